//! The XML of a URDF: what is read, what is passed over, and the limits.

use cotangent_core::Architecture;
use std::fs;
use std::path::Path;

use cotangent_smm::{Mechanism, SmmConfig};
use serde_json::{Value, from_value, json};

use crate::{assert_close, system};

const PENDULUM: &str = r#"<robot name="pendulum">
<link name="base"/>
<link name="rod"><inertial>
  <origin xyz="0.1 0.2 -0.5" rpy="0.3 0.5 0.7"/>
  <mass value="2"/>
  <inertia ixx="0.1" iyy="0.2" izz="0.25" ixy="0.01" ixz="0.02" iyz="0.03"/>
</inertial></link>
<joint name="pivot" type="continuous">
  <parent link="base"/><child link="rod"/>
  <origin rpy="0 0 1"/>
  <dynamics damping="0.3" friction="0.4"/>
</joint>
</robot>"#;

/// The mechanism of a file in which only `pivot` is logged.
fn read(bytes: impl AsRef<[u8]>) -> Result<Mechanism, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let settings = json!({ "urdf": file.path(), "joints": { "pivot": "q0" } });
    let mut config: SmmConfig = from_value(settings).unwrap();
    config.resolve(Path::new(""), &system("r", 1)).map_err(|error| error.to_string())?;
    Ok(config.mechanism.unwrap())
}

fn first_link(text: &str) -> Value {
    serde_json::to_value(read(text).unwrap()).unwrap()["links"][0].take()
}

/// The pendulum with more elements, from line 13 on.
fn with(more: &str) -> String {
    PENDULUM.replace("</robot>", &format!("{more}</robot>"))
}

#[track_caller]
fn refuses(text: &str, words: &str) {
    let error = read(text).unwrap_err();
    assert!(error.contains(words), "{error}");
}

#[test]
fn a_joint_has_its_damping_its_friction_and_the_default_axis() {
    let link = first_link(PENDULUM);
    assert_eq!([&link["damping"], &link["friction"], &link["inertia"][0]], [0.3, 0.4, 2.0]);
    assert_eq!(link["axis"], json!([1.0, 0.0, 0.0]));
}

#[test]
fn other_elements_and_all_of_xmls_syntax_leave_the_mechanism_as_it_is() {
    let wanted = read(PENDULUM);
    assert!(wanted.is_ok());
    for text in [
        with(r#"<ros2_control name="a->b"><joint name="pivot"/></ros2_control>"#),
        with(r#"<gazebo><![CDATA[</gazebo><link name="rod"/>]]> R&D <xacro:if/></gazebo>"#),
        with(r#"<material name=grey name="twice"/><drake:link name="rod"/>"#),
        PENDULUM.replace("</joint>", r#"<drake:rotor_inertia value="1"/></joint>"#),
        PENDULUM.replace("</joint>", r#"<limit effort="lots"><origin xyz="?"/></limit></joint>"#),
        PENDULUM.replace(r#"<mass value="2"/>"#, "<mass\n value = ' &#50; '></mass >"),
        format!("\n<?xml version=\"1.0\"?><!DOCTYPE robot [<!ELEMENT robot ANY>]>{PENDULUM}"),
    ] {
        assert_eq!(read(&text), wanted, "{text}");
    }
}

#[test]
fn the_encoding_does_not_matter() {
    let declared = |name| format!("<?xml version='1.0' encoding='{name}'?><!-- µ -->{PENDULUM}");
    let wide = format!("\u{feff}{}", declared("UTF-16"));
    for bytes in [
        format!("\u{feff}{}", declared("UTF-8")).into_bytes(),
        wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        wide.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        declared("ISO-8859-1").chars().map(|letter| letter as u8).collect(),
    ] {
        assert_eq!(read(bytes).unwrap(), read(PENDULUM).unwrap());
    }
}

#[test]
fn a_quaternion_turns_a_frame_from_version_1_1_on() {
    let axes =
        |text: &str| from_value::<Vec<Vec<f64>>>(first_link(text)["axes"].take()).unwrap().concat();
    let quaternion = format!(r#"quat_xyzw="0 0 {} {}""#, 0.5_f64.sin(), 0.5_f64.cos());
    let old = PENDULUM.replace(r#"rpy="0 0 1""#, &quaternion);
    let new = old.replace("<robot ", r#"<robot version="1.1" "#);
    assert_close(&axes(&new), &axes(PENDULUM), 1e-12);
    assert_eq!(axes(&old), axes(&PENDULUM.replace("0 0 1", "0 0 0")));
    refuses(&new.replace("quat_xyzw", r#"rpy="0 0 1" quat_xyzw"#), "line 10: <origin> has both");
}

#[test]
fn a_flaw_is_named_with_its_line() {
    for (from, to, words) in [
        (r#"value="2""#, r#"value="2,5""#, r#"line 5: <mass> has value="2,5""#),
        (r#"value="2""#, "value=2", "line 5: <mass> has a broken attribute"),
        (r#"<mass value="2"/>"#, "", "line 3: <inertial> has no <mass>"),
        (r#" iyz="0.03""#, "", "line 6: <inertia> lacks the attribute iyz"),
        ("0 0 1", "0 1", r#"line 10: <origin> has rpy="0 1", where it needs 3 numbers"#),
        ("<dynamics", "<origin/><dynamics", "line 11: <origin> appears twice in one <joint>"),
        ("continuous", "hinge", r#"the hinge joint "pivot" at line 8"#),
        ("</inertial>", "", "line 7: "),
        ("</robot>", "", "the file ends before"),
        ("robot", "sdf", "line 1: <sdf> is the outermost element"),
        ("</robot>", "<xacro:leg/></robot>", "xacro file (line 13)"),
    ] {
        refuses(&PENDULUM.replace(from, to), words);
    }
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| with(&["<a>".repeat(depth), "</a>".repeat(depth)].concat());
    assert_eq!(read(nested(255)).unwrap(), read(PENDULUM).unwrap());
    refuses(&nested(10_000), "line 13: elements are nested more than 256 deep");
}

#[test]
fn a_chain_of_links_has_a_limit() {
    // One line a link, each hung from the one before.
    let chain = |count: usize, kind: &str, inside: &str| {
        let link = |index: usize| {
            let parent = index.checked_sub(1).map_or("rod".into(), |last| format!("l{last}"));
            format!(
                "<link name='l{index}'/><joint name='j{index}' type='{kind}'>\
                 <parent link='{parent}'/><child link='l{index}'/>{inside}</joint>\n"
            )
        };
        with(&(0..count).map(link).collect::<String>())
    };
    assert_eq!(read(chain(4094, "fixed", "")).unwrap(), read(PENDULUM).unwrap());
    refuses(&chain(50_000, "fixed", ""), "the limit of 4096 links at line 4107");
    let follows = "<mimic joint='pivot'/>";
    refuses(&chain(200, "revolute", follows), "the limit of 128 moving links at line 140");
    refuses(&chain(4000, "revolute", "<mimic joint='j0'/>"), "(line 13) mimic a loop");
}
