//! Identified mechanisms, written as URDF and MJCF and read again.

use std::fs;

use burn::prelude::*;
use cotangent_core::machine::{ActuatorConfig, Machine, Rigging};
use cotangent_core::ops::values;
use cotangent_core::state::{Body, System};
use cotangent_core::{Dynamics, Init};
use cotangent_smm::{Smm, Written};
use serde_json::{Value, json};

use crate::legged::{cases, walker};
use crate::priors::fixed;
use crate::{assert_close, build, fixtures, scattered, shaken, system, table};

/// The model as a URDF and as MJCF.
fn written(model: &Smm, prior: Option<&str>) -> [Written; 2] {
    let machine =
        Machine::new(&Rigging::default(), model.plant(), &[], &mut Init::new(0, &Device::flex()))
            .unwrap();
    let actuator = ActuatorConfig::default();
    let identified = model.identified(&machine, &actuator, prior).unwrap();
    [identified.urdf(), identified.mjcf(&|_| None, &[])]
}

fn read(text: &str, system: &System, mut settings: Value) -> Smm {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    settings["urdf"] = file.path().to_str().into();
    build(system.clone(), settings)
}

/// Checks that both files have the model's mass matrix and weight, and the URDF all but its rotors.
#[track_caller]
fn assert_kept(model: &Smm, prior: Option<&str>, state: Vec<f64>) -> [Written; 2] {
    let (files, state) = (written(model, prior), table(1, state));
    let rotors: Vec<_> = model
        .parameters()
        .into_iter()
        .filter(|p| p.name.ends_with(".rotor"))
        .map(|p| p.value)
        .collect();
    for (file, lacks_rotors) in files.iter().zip([true, false]) {
        let again = read(&file.text, &model.plant().system, fixed(json!({})));
        assert!(again.config().mechanism.as_ref().unwrap().impossible.is_empty());
        let mut mass = values(again.mass_matrix(&state));
        let size = mass.len().isqrt();
        for (entry, rotor) in mass.iter_mut().step_by(size + 1).rev().zip(rotors.iter().rev()) {
            *entry += f64::from(lacks_rotors) * rotor;
        }
        assert_close(&mass, &values(model.mass_matrix(&state)), 1e-5);
    }
    files
}

fn arm_text() -> String {
    fs::read_to_string(fixtures().join("arm.urdf")).unwrap()
}

#[test]
fn an_arm_with_any_weights_is_read_back_as_it_was_written() {
    for size in [0.1, 1.0] {
        let model = shaken(build(system("rrrrrrr", 7), json!({ "urdf": "arm.urdf" })), size);
        let [urdf, mjcf] = assert_kept(&model, Some(&arm_text()), scattered(14, 1.0));
        assert_eq!(urdf.left_out, ["the rotor inertias"]);
        assert!(
            mjcf.left_out.is_empty()
                && mjcf.remarks.iter().any(|remark| remark.contains("left_slide, right_slide"))
        );
    }
}

#[test]
fn a_floating_base_and_a_chain_are_too() {
    let prior = fs::read_to_string(fixtures().join("walker.xml")).unwrap();
    let settings = json!({ "urdf": "walker.xml", "refine_lengths": false });
    let model = shaken(build(walker(Body::default(), &[]), settings), 0.2);
    let [_, mjcf] = assert_kept(&model, Some(&prior), cases().remove(0)[0].clone());
    assert!(mjcf.text.contains("<freejoint/>") && mjcf.text.contains("type=\"plane\""));

    let model = shaken(
        build(system("prr", 1), json!({ "chain": { "lengths": [0.7, 0.4] }, "actuated": ["q0"] })),
        0.3,
    );
    assert_kept(&model, None, scattered(6, 1.0));
}

#[test]
fn a_payload_is_one_more_link_and_leaves_the_others_as_they_were_typed() {
    let model =
        shaken(build(system("rrrrrrr", 7), json!({ "urdf": "arm.urdf", "payload": "hand" })), 0.3);
    let prior = arm_text().replace("</robot>", "<!-- R&D --><gazebo a='1'/>\n</robot>");
    let [urdf, _] = assert_kept(&model, Some(&prior), scattered(14, 1.0));
    let kept = |text: &str| {
        text.lines()
            .filter(|line| !line.contains("<dynamics"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let (old, new) = (kept(&prior), kept(&urdf.text));
    let added = old.len() - 1..new.len() - 1;
    assert_eq!(old[..added.start], new[..added.start]);
    assert!(new[added].concat().contains("<parent link=\"hand\"/>"), "{}", urdf.text);
}

#[test]
fn an_impossible_inertia_is_repaired_and_named_and_another_file_is_refused() {
    let prior = r#"<?xml version="1.0" encoding="UTF-16"?><robot name='a "b" &amp; c'><link name="base"/><link name="a&lt;b"><inertial>
        <mass value='2'/><inertia ixx="1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial></link><link name="bare"/>
        <joint name="j&amp;1" type="continuous"><parent link="base"/><child link="a&lt;b"/></joint>
        <joint name="k" type="continuous"><parent link="a&lt;b"/><child link="bare"/><axis xyz="0 1 0"/></joint></robot>"#;
    let model = shaken(read(prior, &system("rr", 2), json!({})), 0.2);
    assert_eq!(model.config().mechanism.as_ref().unwrap().impossible, ["a<b"]);
    let [urdf, _] = assert_kept(&model, Some(prior), scattered(4, 1.0));
    assert!(
        urdf.remarks[0].contains("impossible inertia of a<b")
            && urdf.text.contains("encoding=\"UTF-8\"")
    );

    let machine =
        Machine::new(&Rigging::default(), model.plant(), &[], &mut Init::new(0, &Device::flex()))
            .unwrap();
    let error = model
        .identified(&machine, &ActuatorConfig::default(), Some(&prior.replace("'2'", "'3'")))
        .map(drop);
    assert!(error.unwrap_err().to_string().contains("has changed since the fit"));
}
