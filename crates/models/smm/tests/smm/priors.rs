//! Mechanisms from a URDF or a chain.

use std::fs;

use cotangent_core::ops::values;
use cotangent_core::state::{Block, BlockKind, System};
use nalgebra::{Matrix3, Matrix4};
use serde_json::{Value, from_value, json};

use crate::{assert_close, build, fixtures, scattered, shaken, system, table};

const ARM: &str = "rrrrrrr";

pub fn fixed(mut settings: Value) -> Value {
    (settings["mass"], settings["potential"]) = ("fixed".into(), "fixed".into());
    let viscous = if settings["urdf"].is_null() { "absent" } else { "fixed" };
    settings["friction"] = json!({ "viscous": viscous, "coulomb": "absent" });
    settings
}

fn arm_text() -> String {
    fs::read_to_string(fixtures().join("arm.urdf")).unwrap()
}

/// The mass matrix and accelerations of a URDF with these bytes, at one state.
fn behaviour(urdf: impl AsRef<[u8]>, system: System, mut settings: Value) -> Vec<f64> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, urdf).unwrap();
    settings["urdf"] = file.path().to_str().into();
    let state = table(1, scattered(system.state_width(), 4.0));
    let model = build(system, fixed(settings));
    [values(model.mass_matrix(&state)), values(model.acceleration(&state, None))].concat()
}

#[test]
fn the_arm_agrees_with_mujoco_with_its_fingers_locked_and_free() {
    let cases: Value =
        serde_json::from_slice(&fs::read(fixtures().join("arm.json")).unwrap()).unwrap();
    for (name, joints) in [("arm", ARM), ("hand", "rrrrrrrpp")] {
        let model = build(system(joints, joints.len()), fixed(json!({ "urdf": "arm.urdf" })));
        assert_eq!(cases[name].as_array().unwrap().len(), 3);
        for case in cases[name].as_array().unwrap() {
            let list = |key: &str| from_value::<Vec<f64>>(case[key].clone()).unwrap();
            let state =
                list("position").into_iter().zip(list("velocity")).flat_map(<[f64; 2]>::from);
            let state = table(1, state.collect());
            assert_close(&values(model.mass_matrix(&state)), &list("mass"), 1e-7);
            let found = model.acceleration(&state, Some(table(1, list("force"))));
            assert_close(&values(found), &list("acceleration"), 1e-5);
        }
    }
}

#[test]
fn the_regressors_times_the_parameters_balance_the_models_own_motion() {
    let settings = json!({ "urdf": "arm.urdf", "input": "analytic", "force": "analytic" });
    let model = shaken(build(system(ARM, 2), settings), 0.3);
    let (state, ports) = (table(1, scattered(14, 5.0)), table(1, vec![0.4, -0.9]));
    let accelerations = values(model.acceleration(&state, Some(ports.clone())));
    let half = table(1, accelerations.iter().flat_map(|a| [0.0, a / 2.0]).collect());
    let (before, after) = (state.clone() - half.clone(), state + half);
    let regressors = values(model.regressors(&before, Some(&ports), &after, 1.0).0);
    let parameters = model.parameters();
    assert_eq!(regressors.len(), 7 * parameters.len());
    let balance = |joint: usize| {
        parameters.iter().zip(regressors.chunks(7)).map(|(p, forces)| p.value * forces[joint]).sum()
    };
    assert_close(&(0..7).map(balance).collect::<Vec<f64>>(), &[0.0; 7], 1e-8);
}

#[test]
fn trained_links_are_real_bodies_for_all_weights() {
    let model = shaken(build(system(ARM, 7), json!({ "urdf": "arm.urdf" })), 2.0);
    let parameters: Vec<_> = model.parameters().iter().map(|parameter| parameter.value).collect();
    for p in parameters[..70].chunks(10) {
        let inertia = Matrix3::new(p[4], p[7], p[8], p[7], p[5], p[9], p[8], p[9], p[6]);
        let second = Matrix3::identity() * inertia.trace() / 2.0 - inertia;
        let moments =
            |i: usize, j: usize| if i * j == 0 { p[i + j] } else { second[(i - 1, j - 1)] };
        assert!(Matrix4::from_fn(moments).cholesky().is_some(), "{p:?}");
    }
    assert_eq!(parameters.len(), 70 + 3 * 7 + 49);
    assert!(parameters[70..91].iter().all(|&rotor_or_friction| rotor_or_friction > 0.0));
}

#[test]
fn without_actuation_one_inertia_keeps_its_given_value() {
    let chain = json!({ "chain": { "lengths": [0.7, 0.6], "masses": [1.0, 2.0] } });
    let last = |ports| {
        let model = shaken(build(system("rr", ports), chain.clone()), 0.5);
        values(model.mass_matrix(&table(1, vec![0.3, 0.0, 1.0, 0.0])))[3]
    };
    assert_close(&[last(0)], &[2.0 * 0.6 * 0.6 / 3.0], 1e-7);
    assert!((last(2) - last(0)).abs() > 0.01);
}

#[test]
fn a_chain_on_a_cart_is_the_cartpole() {
    let chain = json!({ "lengths": [1.0], "masses": [1.0, 10.0], "inertias": [1.0], "zero": "up" });
    let model = build(system("pr", 1), fixed(json!({ "chain": chain, "actuated": ["q0"] })));
    let (angle, spin, push) = (0.7_f64, 2.0, 3.0);
    let coupling = 5.0 * angle.cos();
    let forces = [push + 5.0 * angle.sin() * spin * spin, 5.0 * 9.81 * angle.sin()];
    let wanted = [3.5 * forces[0] - coupling * forces[1], 11.0 * forces[1] - coupling * forces[0]];
    let found =
        model.acceleration(&table(1, vec![0.3, -1.0, angle, spin]), Some(table(1, vec![push])));
    assert_close(&values(found), &wanted.map(|x| x / (38.5 - coupling * coupling)), 1e-7);
}

#[test]
fn the_conventions_of_a_chain_describe_one_pendulum() {
    let acceleration = |angles: &str, zero: &str, state: [f64; 4], sign: f64| {
        let chain = json!({ "lengths": [0.7, 0.4], "angles": angles, "zero": zero });
        let model = build(system("rr", 2), fixed(json!({ "chain": chain })));
        values(model.acceleration(&table(1, state.into()), Some(table(1, vec![0.5, -0.2]) * sign)))
    };
    let a = acceleration("relative", "down", [0.4, 1.0, 0.9, -2.0], 1.0);
    assert_close(
        &acceleration("absolute", "down", [0.4, 1.0, 1.3, -1.0], 1.0),
        &[a[0], a[0] + a[1]],
        1e-9,
    );
    let from_the_top = [std::f64::consts::PI - 0.4, -1.0, -0.9, 2.0];
    assert_close(&acceleration("relative", "up", from_the_top, -1.0), &[-a[0], -a[1]], 1e-9);
}

#[test]
fn flaws_that_do_not_touch_the_dynamics_are_passed_over() {
    let wanted = behaviour(arm_text(), system(ARM, 0), json!({}));
    let extras = r#"<!-- <link name="x"> --><material name="grey"/>
        <joint name="weld" type="fixed"><parent link="world"/><child link="base"/></joint>
        <gazebo reference="base"><plugin><joint>joint1</joint></plugin></gazebo></robot>"#;
    let shape = r#"<visual><geometry><cone height="1"/></geometry></visual><inertial>"#;
    let text = arm_text().replace(" velocity=\"3\"", "").replace("</robot>", extras);
    let text = format!("\u{feff}{}", text.replace("<inertial>", shape).replace('\n', "\r\n"));
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), wide] {
        assert_close(&behaviour(bytes, system(ARM, 0), json!({})), &wanted, 1e-12);
    }
}

#[test]
fn joints_are_found_by_name_or_as_mapped() {
    let names = |prefix| (1..=7).rev().map(|j| format!("{prefix}_joint{j}")).collect::<Vec<_>>();
    let block = Block::new(BlockKind::Revolute, &names("q"), &names("dq"));
    let system = System::new::<&str>(vec![block], &[], &[]).unwrap();
    let mapped = |column: fn(usize) -> usize| {
        let joints = (1..=7).map(|j| (format!("joint{j}"), json!(format!("q_joint{}", column(j)))));
        behaviour(arm_text(), system.clone(), json!({ "joints": Value::from_iter(joints) }))
    };
    let by_name = behaviour(arm_text(), system.clone(), json!({}));
    assert_close(&by_name, &mapped(|j| j), 1e-12);
    assert!((by_name[0] - mapped(|j| 8 - j)[0]).abs() > 0.01);
}

#[test]
fn a_mimic_joint_follows_its_leader() {
    let axis = r#"<axis xyz="0 -1 0"/>"#;
    let text =
        arm_text().replace(axis, &format!(r#"{axis}<mimic joint="left_slide" multiplier="2"/>"#));
    let free = behaviour(arm_text(), system("pp", 0), json!({}));
    assert_close(
        &behaviour(text, system("p", 0), json!({}))[..1],
        &[free[0] + 4.0 * free[3]],
        1e-12,
    );
}
