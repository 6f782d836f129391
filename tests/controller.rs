//! `controller.c` and the stress test, against machines that are not the model.

use std::f64::consts::{PI, TAU};

use cotangent_control::Memory;
use cotangent_dataset::simulate::Simulator;
use cotangent_workflow::{Context, Planned, Request, Trained, control_model};

use crate::Folder;
use crate::export::runners::{compile, output};
use crate::machines::rod::{PLAIN, Rod, counted, csv, fitted, logs};

const WORN: Rod = Rod { delay: 0.05, coulomb: 0.6, ..PLAIN };

/// Prints the commands for the measurements in `measured.txt`.
const REPLAY: &str = r#"#include <stdio.h>
#include "plan/controller.h"
int main(void) {
    float memory[CONTROLLER_MEMORY_WIDTH], seen[CONTROLLER_MEASURED_WIDTH], commands[CONTROLLER_ACTUATION_WIDTH];
    FILE *file = fopen("measured.txt", "r");
    int i;
    controller_reset(memory);
    for (;;) {
        for (i = 0; i < CONTROLLER_MEASURED_WIDTH; i++) if (fscanf(file, "%f", seen + i) != 1) return 0;
        controller_update(memory, seen, commands);
        for (i = 0; i < CONTROLLER_ACTUATION_WIDTH; i++) printf("%.9g\n", (double)commands[i]);
    }
}
"#;

/// Closes the Rust controller's loop around `machine`, which takes the step and the last command and
/// gives a measurement. Checks that the C code gives the same commands.
fn close_loop(
    folder: &Folder,
    request: &Request,
    steps: usize,
    mut machine: impl FnMut(usize, &[f64]) -> Vec<f64>,
) -> Planned {
    let (trained, context) = (Trained::open(folder.path("model")).unwrap(), Context::default());
    let planned = trained.plan_in(&folder.path("plan"), request, &context).unwrap();
    let mut model = control_model(&trained.model, context.backend()).unwrap();
    let (mut memory, mut text) = (Memory::default(), String::new());
    let (mut commands, mut last) = (Vec::new(), planned.plan.resting_ports().to_vec());
    for step in 0..steps {
        let measured = machine(step, &last);
        text.extend(measured.iter().map(|value| format!("{value:e} ")));
        last = planned.controller.update(&mut model, &mut memory, &measured);
        commands.extend(last.clone());
    }
    folder.write("measured.txt", text);
    folder.write("replay.c", REPLAY);
    let printed = output(folder, &mut compile(folder, &["replay.c", "plan/controller.c"]));
    let found: Vec<f64> = printed.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(found.len(), commands.len());
    for (at, (found, exact)) in found.into_iter().zip(commands).enumerate() {
        assert!((found - exact).abs() < 0.02, "command {at}: {found} in C, {exact} in Rust");
    }
    planned
}

/// A model of the worn rod from its encoder alone.
fn worn_rod() -> Folder {
    let rows = |seed| WORN.rows(seed, 2500).into_iter().map(|[q, _, u]| [counted(q), u]).collect();
    let folder = logs("theta,tau", rows);
    fitted(&folder, "");
    folder
}

#[test]
fn an_encoder_is_enough_to_hold_a_late_rod_with_friction_and_a_weak_motor() {
    let (folder, mut request) = (worn_rod(), Request::new([0.0, 0.0], [2.4, 0.0]));
    request.bounds = vec![[-15.0, 15.0]];
    let (mut state, mut commands) = ([0.0; 3], Vec::new());
    let planned = close_loop(&folder, &request, 450, |step, last| {
        commands.push(last[0]);
        state = Rod { gain: 0.85, ..WORN }.step(state, &commands, step);
        // The encoder wraps, and fails now and then.
        let lost = [f64::NAN, f64::INFINITY][step % 2];
        vec![if step % 37 == 20 { lost } else { counted(state[0]).rem_euclid(TAU) }]
    });
    assert!((state[0] - 2.4).abs() < 0.02 && state[1].abs() < 0.2, "{state:?}");
    assert!(planned.holds && planned.stress.delay_margin > 0.01, "{}", planned.stress_summary());
    assert!(folder.read("plan/controller.h").contains(r#"MEASURED_NAMES {"theta", 0}"#));
    assert!(folder.read("plan/report.html").contains("Stress test"));
}

#[test]
fn a_quadrotor_with_lagging_motors_and_noise_flies_a_metre_and_hovers() {
    let (folder, truth) = (Folder::new(), Simulator::named("quadrotor").unwrap());
    folder.ok("simulate quadrotor -o train.csv --runs 12 --seconds 4 --noise 0.002");
    fitted(&folder, "--set model.kind=calisym --set train.steps=1500 --set train.refine=none");
    let hover = |x: f64| [x, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    let (period, mut state, mut thrusts) = (truth.default_step(), hover(0.0).to_vec(), Vec::new());
    let request = Request::new(hover(0.0), hover(1.0));
    close_loop(&folder, &request, (6.0 / period) as usize, |step, last| {
        thrusts = if step == 0 { last.to_vec() } else { std::mem::take(&mut thrusts) };
        let kept = (-period / 0.04).exp();
        thrusts.iter_mut().zip(last).for_each(|(own, to)| *own = to + kept * (*own - to));
        let weak: Vec<_> = thrusts.iter().map(|thrust| 0.95 * thrust).collect();
        state = truth.flow(&state, &weak, period).unwrap();
        let noise = |entry: usize| 0.003 * ((13 * step + entry).pow(2) as f64).sin();
        state.iter().enumerate().map(|(entry, value)| value + noise(entry)).collect()
    });
    assert!((state[0] - 1.0).hypot(state[1]).hypot(state[2]) < 0.1, "{state:?}");
}

#[test]
fn a_plan_takes_names_limits_weights_and_a_reference() {
    let folder = PLAIN.logs();
    fitted(&folder, "");
    let peak = |options: &str, column: usize| {
        let to = "--from theta=-30deg --to theta=30deg --duration 1 --bounds -12:12";
        let result = folder.json(&format!("plan model -o out {to} {options}"));
        assert_eq!(result["goal"], serde_json::json!([30_f64.to_radians(), 0.0]));
        assert!(result["holds_goal"] == true && result["stress"]["share"] == 1.0, "{result}");
        folder.table("out/plan.csv").1.iter().map(|row| row[column].abs()).fold(0.0, f64::max)
    };
    let free = peak("", 2);
    assert!(free > 1.4 && peak("--limits omega=-1.3:1.3", 2) <= 1.3, "{free}");
    assert!(peak("--weights omega=100", 2) < 0.9 * free);

    let wanted = |k: usize| 0.3 * (1.0 - (PI * k as f64 / 25.0).cos());
    folder.write("wanted.csv", csv("theta", &(0..=100).map(|k| [wanted(k)]).collect::<Vec<_>>()));
    let result = folder.json("plan model -o out --track wanted.csv --bounds -20:20");
    assert!(
        result["steps"] == 100 && result["tracking_error"].as_f64().unwrap() < 2e-3,
        "{result}"
    );
    let rows = folder.table("out/plan.csv").1;
    let commands: Vec<_> = rows.iter().map(|row| row[3]).collect();
    let at_75 = (0..75).fold([0.0; 3], |state, row| PLAIN.step(state, &commands, row));
    assert!((at_75[0] - wanted(75)).abs() < 0.01, "{at_75:?}");

    for (options, cause) in [
        ("--from 0,0 --to thet=1", "--to names \"thet\", and there are theta, omega"),
        ("--from 0,0 --to 1,theta=1", "\"1\" is not NAME=VALUE"),
        ("--from 0,0 --to 1,0 --limits theta=0:0.5", "must hold the start and the goal"),
        ("--from 0,0 --to 1,0 --weights tau=0", "--weights gives tau 0"),
        ("--from 0,0 --track wanted.csv", "cannot be used with"),
    ] {
        folder.refuses(&format!("plan model -o out {options}"), &[cause]);
    }
}

#[test]
fn a_controller_with_no_force_to_spare_fails_its_stress_test() {
    let folder = Rod { delay: 0.12, ..PLAIN }.logs();
    fitted(&folder, "--set data.delay=0.12");
    let (code, printed, log) = folder
        .run("plan model -o out --from pi,0 --to pi,0 --duration 0.2 --bounds -0.02:0.02 --json");
    let result: serde_json::Value = serde_json::from_str(&printed).expect(&log);
    assert!(result["holds_goal"] == false && result["stress"]["share"].as_f64().unwrap() < 0.5);
    assert!(code == Some(1) && log.contains("fails its stress test"), "{log}");
}
