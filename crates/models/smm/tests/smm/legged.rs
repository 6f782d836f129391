//! A floating base, contact and the split integrator.

use std::fs;

use burn::prelude::*;
use cotangent_core::Dynamics;
use cotangent_core::ops::{columns, pick, values};
use cotangent_core::state::{Block, BlockKind, Body, Frame, System};
use cotangent_smm::Smm;
use serde_json::{Value, from_value, json};

use crate::priors::fixed;
use crate::{assert_close, build, fixtures, scattered, shaken, system, table, try_build};

const JOINTS: [&str; 5] = ["left_roll", "left_pitch", "left_knee", "right_pitch", "right_slide"];
const FORCES: [&str; 6] = ["left_fx", "left_fy", "left_fz", "right_fx", "right_fy", "right_fz"];

fn base(body: Body) -> Block {
    let position = ["x", "y", "z", "qw", "qx", "qy", "qz"];
    Block::new(BlockKind::Body(body), &position, &["vx", "vy", "vz", "wx", "wy", "wz"])
}

pub fn walker(body: Body, contact: &[&str]) -> System {
    let names = |prefix: &str, joints: &[&str]| {
        joints.iter().map(|j| format!("{prefix}_{j}")).collect::<Vec<_>>()
    };
    let block = |kind, joints| Block::new(kind, &names("q", joints), &names("dq", joints));
    let blocks = vec![
        base(body),
        block(BlockKind::Revolute, &JOINTS[..4]),
        block(BlockKind::Prismatic, &JOINTS[4..]),
    ];
    System::new(
        blocks,
        &names("tau", &JOINTS),
        &contact.iter().map(|&name| name.into()).collect::<Vec<_>>(),
    )
    .unwrap()
}

/// Each case's state, ports, acceleration and energy.
pub fn cases() -> Vec<[Vec<f64>; 4]> {
    let all: Value =
        serde_json::from_slice(&fs::read(fixtures().join("walker.json")).unwrap()).unwrap();
    let case = |case: &Value| {
        ["state", "ports", "acceleration", "energy"]
            .map(|key| from_value(case[key].clone()).unwrap())
    };
    all["cases"].as_array().unwrap().iter().map(case).collect()
}

fn after(model: &Smm, start: &[f64], ports: &[f64], steps: usize) -> Vec<f64> {
    let ports = (!ports.is_empty()).then(|| table(1, ports.into()));
    values(model.rollout(table(1, start.into()), vec![ports; steps]).pop().unwrap())
}

#[test]
fn a_floating_base_under_logged_forces_agrees_with_mujoco() {
    let model = build(walker(Body::default(), &FORCES), fixed(json!({ "urdf": "walker.xml" })));
    assert_eq!(cases().len(), 4);
    for [state, ports, acceleration, energy] in cases() {
        let (state, ports) = (table(1, state), table(1, ports));
        assert_close(&values(model.acceleration(&state, Some(ports.clone()))), &acceleration, 1e-6);
        assert_close(&values(model.energy(state.clone()).unwrap()), &energy, 1e-6);
        let torques = model.inverse(state, table(1, acceleration), Some(ports.clone())).unwrap();
        assert_close(&values(torques), &values(ports)[..5], 1e-5);
    }
}

#[test]
fn every_frame_of_the_bases_velocities_describes_one_motion() {
    let turned = Body {
        velocity_frame: Frame::Body,
        angular_velocity_frame: Frame::World,
        ..Body::default()
    };
    let [usual, other] = [Body::default(), turned]
        .map(|body| build(walker(body, &FORCES), fixed(json!({ "urdf": "walker.xml" }))));
    let converted = |state: Vec<f64>| {
        let state = table(1, state);
        let attitude = columns(&state, 3..7);
        let velocity = cotangent_core::rotation::to_body(&attitude, columns(&state, 7..10));
        let spin = cotangent_core::rotation::to_world(&attitude, columns(&state, 10..13));
        values(Tensor::cat(vec![columns(&state, 0..7), velocity, spin, columns(&state, 13..23)], 1))
    };
    let [state, ports, ..] = cases().remove(0);
    let found = after(&other, &converted(state.clone()), &ports, 3);
    assert_close(&found, &converted(after(&usual, &state, &ports, 3)), 1e-9);

    let (state, ports) = (table(1, converted(state)), table(1, ports));
    let rates = other.acceleration(&state, Some(ports.clone()));
    assert_close(
        &values(other.inverse(state, rates, Some(ports.clone())).unwrap()),
        &values(ports)[..5],
        1e-6,
    );
}

#[test]
fn the_split_integrator_has_order_two() {
    let [floating, ports, ..] = cases().remove(1);
    let arm = (
        system("rrrrrrr", 7),
        "arm.urdf",
        scattered(14, 1.0),
        scattered(7, 2.0).iter().map(|x| 0.01 * x).collect(),
    );
    for (system, urdf, start, ports) in
        [(walker(Body::default(), &FORCES), "walker.xml", floating, ports), arm]
    {
        let end = |substeps: usize| {
            let mut settings =
                fixed(json!({ "urdf": urdf, "integrator": "split", "substeps": substeps }));
            settings["friction"]["viscous"] = "absent".into();
            after(&build(system.clone(), settings), &start, &ports, 1)
        };
        let exact = end(32);
        let error = |substeps| {
            end(substeps).iter().zip(&exact).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
        };
        let order = (error(2) / error(4)).log2();
        assert!((1.8..2.3).contains(&order), "{urdf}: {order}");
    }
}

#[test]
fn both_integrators_step_one_model() {
    let end = |integrator: &str| {
        let friction = json!({ "hysteresis": 0.5, "load": 0.1, "coulomb_speed": 0.5 });
        let chain = json!({ "lengths": [0.7, 0.4] });
        let settings = json!({ "chain": chain, "friction": friction, "integrator": integrator, "substeps": 16 });
        after(
            &shaken(build(system("prr", 3), settings), 0.02),
            &scattered(6, 1.0),
            &[1.0, -0.5, 0.2],
            2,
        )
    };
    assert_close(&end("split"), &end("rk4"), 2e-4);
}

#[test]
fn the_regressors_balance_a_floating_base() {
    let model =
        shaken(build(walker(Body::default(), &FORCES), json!({ "urdf": "walker.xml" })), 0.2);
    let [state, ports, ..] = cases().remove(2).map(|values| table(1, values));
    let rates = model.acceleration(&state, Some(ports.clone())) / 2.0;
    // Each velocity's place among the rates, or that of a zero.
    let places = [&[11; 7][..], &[0, 1, 2, 3, 4, 5], &[11; 4], &[6, 7, 8, 9], &[11, 10]].concat();
    let half = pick(&Tensor::cat(vec![rates, table(1, vec![0.0])], 1), &places);
    let regressors = values(
        model.regressors(&(state.clone() - half.clone()), Some(&ports), &(state + half), 1.0).0,
    );
    let parameters = model.parameters();
    let balance = |row: usize| {
        parameters.iter().zip(regressors.chunks(11)).map(|(p, forces)| p.value * forces[row]).sum()
    };
    assert_close(&(0..11).map(balance).collect::<Vec<f64>>(), &[0.0; 11], 1e-7);
}

/// A block of 2 kg that slides along x and z, with these settings of its contact.
fn puck(contact: Value) -> Smm {
    let file = tempfile::NamedTempFile::new().unwrap();
    let body = r#"<joint name="a" type="slide" axis="1 0 0" range="-0.5 0.5"/><joint name="b" type="slide"/>
        <geom size="0.1" mass="2"/>"#;
    fs::write(
        &file,
        format!("<mujoco><worldbody><body name='puck'>{body}</body></worldbody></mujoco>"),
    )
    .unwrap();
    build(system("pp", 0), fixed(json!({ "urdf": file.path(), "contact": contact })))
}

#[test]
fn a_foot_rests_as_deep_as_its_spring_says_and_slides_against_its_friction() {
    let contact = json!({ "links": ["puck"], "floor": 1.0, "stiffness": 4000, "friction": 0.5 });
    let model = puck(contact);
    let rest = 1.1 - 2.0 * 9.81 / 4000.0;
    assert_close(&after(&model, &[0.0, 0.0, 1.15, 0.0], &[], 50), &[0.0, 0.0, rest, 0.0], 1e-4);
    let slid = after(&model, &[0.0, 1.0, rest, 0.0], &[], 50);
    assert!(
        (slid[0] / (1.0 / (2.0 * 0.5 * 9.81)) - 1.0).abs() < 0.2 && slid[1].abs() < 1e-3,
        "{slid:?}"
    );
    let flying = after(&model, &[0.0, 1.0, 2.0, 0.0], &[], 10);
    assert_close(&flying, &[0.1, 1.0, 2.0 - 9.81 * 0.005, -0.981], 1e-6);
}

#[test]
fn a_floor_of_any_stiffness_gives_no_energy_to_a_fall() {
    for (stiffness, damping, inertia) in
        [(1e3, 10.0, 0.1), (1e6, 1e3, 1e-3), (1e9, 1e6, 1e-3), (1e5, 1e3, 10.0)]
    {
        let model = puck(
            json!({ "links": ["puck"], "stiffness": stiffness, "damping": damping, "inertia": inertia }),
        );
        let states = model.rollout(table(1, vec![0.0, 0.0, 0.15, 0.0]), vec![None; 40]);
        let heights: Vec<_> = states.into_iter().map(|state| values(state)[2]).collect();
        assert!(heights[12..].iter().all(|z| (0.0..0.15).contains(z)), "{stiffness}: {heights:?}");
    }
}

#[test]
fn a_joint_stops_at_its_limits_only_if_asked() {
    let end = |stops: bool, speed: f64| {
        after(&puck(json!({ "stops": stops })), &[0.4 * speed, speed, 0.0, 0.0], &[], 40)[0]
    };
    for speed in [-1.0, 1.0] {
        assert!((0.4..0.505).contains(&(end(true, speed) * speed)), "{}", end(true, speed));
        assert_close(&[end(false, speed)], &[0.8 * speed], 1e-6);
    }
}

#[test]
fn what_a_floating_base_cannot_have_is_refused() {
    let refusal = |contact: &[&str], settings: Value| {
        try_build(walker(Body::default(), contact), settings).map(drop).unwrap_err().to_string()
    };
    let with = |key: &str, value: Value| json!({ "urdf": "walker.xml", key: value });
    for (contact, settings, words) in [
        (&[][..], json!({}), "model.urdf: is needed for a floating base"),
        (&[], with("integrator", "rk4".into()), "must be \"split\""),
        (&[], with("mass", "net".into()), "analytic or fixed"),
        (
            &[],
            with("contact", json!({ "links": ["nose"] })),
            "\"nose\" is not among the moving links trunk",
        ),
        (&[], with("contact", json!({ "stiffness": -1 })), "contact.stiffness: must be positive"),
        (
            &["weight"],
            json!({ "urdf": "walker.xml" }),
            "cannot tell how the contact ports weight act",
        ),
    ] {
        let error = refusal(contact, settings);
        assert!(error.contains(words), "{error}");
    }
}
