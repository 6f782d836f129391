//! Controllers on models with hidden entries, against the true machine.

use std::f64::consts::PI;

use burn::prelude::*;
use cotangent_control::{ControlModel, Cost, Mpc, MpcConfig};

use super::rod::{PLAIN, Rod, fitted};

const LATE: Rod = Rod { delay: 0.12, ..PLAIN };
/// The same delay given, and ignored.
const SETTINGS: [&str; 2] =
    ["--set data.delay=0.12", "--set model.kind=smm --set model.search=false"];

/// The true state after a policy has run for 6 s from rest.
fn run(rod: Rod, mut policy: impl FnMut(usize, [f64; 2]) -> f64) -> [f64; 3] {
    let mut commands = vec![0.0];
    (0..300).fold([0.0; 3], |state, step| {
        commands.push(policy(step, [state[0], state[1]]));
        rod.step(state, &commands, step + 1)
    })
}

#[test]
fn mpc_holds_a_late_pendulum_only_if_it_knows_the_delay() {
    let folder = LATE.logs();
    let [told, untold] = SETTINGS.map(|settings| {
        fitted(&folder, settings);
        let model = cotangent::load(folder.path("model"), &Device::flex()).unwrap();
        let cost = Cost { state: vec![1000.0, 1.0], input: vec![1e-3] };
        let config = MpcConfig::new(cost, vec![[-20.0, 20.0]]);
        let mut mpc = Mpc::new(ControlModel::new(&model).unwrap(), config).unwrap();
        let [q, v, _] = run(LATE, |_, state| mpc.update(&state, &[1.0, 0.0], &[]).unwrap()[0]);
        (q - 1.0).hypot(v)
    });
    assert!(told < 0.01 && untold > 0.1, "{told} against {untold}");
}

#[test]
fn a_late_pendulum_swings_up_from_plan_csv_alone() {
    let folder = LATE.logs();
    fitted(&folder, SETTINGS[0]);
    folder.ok("plan model --from 0,0 --to pi,0 -o out --bounds -10:10");
    let (header, rows) = folder.table("out/plan.csv");
    let names: Vec<_> = header.split(',').collect();
    let width = names.iter().position(|name| *name == "tau").unwrap() - 1;
    assert_eq!(names[3..5], ["started", "tau.past1"]);

    // The hidden entries are the flag and the commands that were given, the latest first.
    let mut given = rows[0][4..=width].to_vec();
    let [q, v, _] = run(LATE, |step, [q, v]| {
        let row = &rows[step.min(rows.len() - 1)];
        let state = [&[q, v, 1.0][..], &given].concat();
        let feedback = (0..width).map(|k| row[width + 2 + k] * (state[k] - row[1 + k]));
        let command = (row[width + 1] + feedback.sum::<f64>()).clamp(-10.0, 10.0);
        given.rotate_right(1);
        given[0] = command;
        command
    });
    assert!((q - PI).hypot(v) < 0.01, "{q}, {v}");
}

#[test]
fn friction_that_sticks_holds_a_joint_still_until_a_plan_moves_it() {
    let rod = Rod { coulomb: 3.0, ..PLAIN };
    let folder = rod.logs();
    assert_eq!(fitted(&folder, "")["sticks"], true);
    folder.write("held.csv", super::rod::csv("theta,omega,tau", &[[0.1, 0.0, 3.0]; 500]));
    folder.ok("predict model held.csv -o out.csv");
    let end = folder.table("out.csv").1.pop().unwrap();
    assert!((end[4] - 0.1).abs() < 1e-5, "{end:?}");

    folder.ok("plan model --from 0,0 --to 0.8,0 -o out --duration 1.5");
    let rows = folder.table("out/plan.csv").1;
    let [q, v, _] = run(rod, |step, [q, v]| {
        let row = &rows[step.min(rows.len() - 1)];
        row[3] + row[4] * (q - row[1]) + row[5] * (v - row[2])
    });
    assert!((q - 0.8).hypot(v) < 0.02, "{q}, {v}");
}
