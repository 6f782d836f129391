//! Settings and files that cannot be used.

use std::fs;

use cotangent_core::state::{Block, BlockKind, System};
use serde_json::{Value, json};

use crate::{build, fixtures, system, try_build};

#[track_caller]
fn refuses(system: System, settings: Value, words: &str) {
    let error = try_build(system, settings.clone()).map(drop).unwrap_err().to_string();
    assert!(error.contains(words), "{settings}: {error}");
}

#[test]
fn settings_that_do_not_suit_the_system_are_named() {
    let chain = json!({ "lengths": [1, 1] });
    for (settings, words) in [
        (json!({ "mass": "analytic" }), "model.mass: needs model.urdf or model.chain"),
        (json!({ "mass": { "kind": "net", "residual": "net" } }), "only if it is analytic"),
        (json!({ "force": { "residual": "fixed" } }), "model.force: its residual"),
        (json!({ "force": "fixed" }), "needs a `value`"),
        (json!({ "input": "fixed" }), "model.actuated: must list"),
        (json!({ "input": { "value": [[1]] } }), "2 rows of 1"),
        (json!({ "actuated": ["q7"] }), "\"q7\" is neither"),
        (json!({ "friction": { "viscous": "net" } }), "model.friction.viscous"),
        (json!({ "substeps": 0 }), "model.substeps"),
        (json!({ "mass": "net", "width": 1_000_000 }), "model.width"),
        (json!({ "potential": { "degree": 99 } }), "degree 99"),
        (
            json!({ "mass": { "terms": [{ "output": 9, "orders": [0, 0], "sine": false }] } }),
            "do not fit",
        ),
        (json!({ "chain": { "lengths": [1] } }), "has 1 values, and this state needs 2"),
        (json!({ "chain": { "lengths": [1, -1] } }), "-1 is out of range"),
        (json!({ "chain": chain, "joints": { "a": "q0" } }), "there is no model.urdf"),
        (json!({ "urdf": "none.urdf" }), "none.urdf cannot be read"),
        (json!({ "urdf": "${NO_SUCH_FOLDER}/a.urdf" }), "variable NO_SUCH_FOLDER"),
        (json!({ "urdf": "arm.urdf" }), "cannot tell which of the URDF's joints (joint1, joint2"),
        (json!({ "urdf": "arm.urdf", "joints": { "elbow": "q0" } }), "no moving joint \"elbow\""),
        (json!({ "urdf": "arm.urdf", "joints": { "joint1": "q0" } }), "for the column \"q1\""),
        (
            json!({ "urdf": "arm.urdf", "joints": { "joint1": "q0", "left_slide": "q1" } }),
            "is prismatic",
        ),
    ] {
        refuses(system("rr", 1), settings, words);
    }
    refuses(
        system("rrrrrrr", 0),
        json!({ "mass": { "kind": "fourier", "degree": 2 } }),
        "more than 20000 terms",
    );
    let link = Block::new(BlockKind::Sphere, &["a", "b", "c"], &["d", "e", "f"]);
    refuses(System::new::<&str>(vec![link], &[], &[]).unwrap(), json!({}), "state block 1");
}

#[test]
fn a_broken_urdf_is_refused_with_the_cause() {
    let arm = fs::read_to_string(fixtures().join("arm.urdf")).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, words) in [
        (String::new(), "not a valid URDF"),
        (arm[..arm.len() / 2].into(), "not a valid URDF"),
        (arm.replace("<inertial>", "<xacro:if/><inertial>"), "xacro"),
        (arm.replace("\"fixed\"", "\"floating\""), "floating joint \"mount\""),
        (arm.replace("<child link=\"hand\"", "<child link=\"wrist\""), "two parents"),
        (arm.replace("<parent link=\"flange\"", "<parent link=\"left_finger\""), "loop"),
        (arm.replace("<parent link=\"flange\"", "<parent link=\"typo\""), "not one tree"),
        (arm.replace("<link name=\"wrist\"", "<link name=\"typo\""), "does not define \"wrist\""),
        (arm.replace("0 0.8 0.6", "0 0 0"), "axis of length zero"),
        (arm.replace("\"4.2\"", "\"-4.2\""), "the mass -4.2"),
        (arm.replace("<axis xyz=\"0 -1 0\"/>", "<mimic joint=\"typo\"/>"), "no joint \"typo\""),
        (arm.replace("0 0 0.16", "0 0 1e300"), "out of range"),
    ] {
        fs::write(&file, text).unwrap();
        refuses(system("rrrrrrr", 0), json!({ "urdf": file.path() }), words);
    }
}

#[test]
fn the_order_of_the_columns_does_not_overrule_their_names() {
    let names =
        |prefix| ["joint2", "joint1", "c", "d", "e", "f", "g"].map(|j| format!("{prefix}_{j}"));
    let block = Block::new(BlockKind::Revolute, &names("q"), &names("dq"));
    let system = System::new::<&str>(vec![block], &[], &[]).unwrap();
    refuses(system, json!({ "urdf": "arm.urdf" }), "cannot tell which");
}

#[test]
fn a_stored_mechanism_needs_no_file_and_is_checked() {
    let model = build(system("rrrrrrr", 0), json!({ "urdf": "arm.urdf" }));
    let mut stored = serde_json::to_value(model.config()).unwrap();
    stored["urdf"] = Value::Null;
    build(system("rrrrrrr", 0), stored.clone());
    stored["mechanism"]["links"][2]["parent"] = 5.into();
    refuses(system("rrrrrrr", 0), stored, "no place in the tree");
}
