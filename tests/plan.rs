//! `simulate`, `plan` and the control experiments.

use std::f64::consts::PI;

use cotangent_dataset::simulate::Simulator;
use serde_json::Value;

use crate::{Folder, PENDULUM};

/// A folder with a `model` that is fitted to a simulated log.
fn fitted(simulate: &str, config: &str, kind: &str) -> Folder {
    let folder = Folder::new();
    folder.ok(&format!("simulate {simulate} -o log.csv"));
    folder.write("config.toml", config);
    let quick = "--set train.steps=800 --set train.horizon=4 --set train.refine=none";
    folder.ok(&format!("fit config.toml -o model --set model.kind={kind} {quick}"));
    folder
}

#[test]
fn simulate_writes_seeded_logs_and_names_bad_options() {
    let folder = Folder::new();
    let log = |options: &str| {
        folder
            .ok(&format!("simulate double_pendulum -o new/log.csv --runs 2 --seconds 1 {options}"));
        folder.table("new/log.csv")
    };
    let (header, rows) = log("");
    assert_eq!(header, "run,t,theta1,theta2,omega1,omega2,tau1,tau2");
    assert_eq!((rows.len(), &rows[101][..2]), (102, &[1.0, 1.0][..]));
    assert_eq!(rows, log("--seed 0").1);
    assert_ne!(rows, log("--seed 1").1);
    folder.refuses("simulate pendulm -o x.csv", &["there are pendulum"]);
    folder.refuses("simulate pendulum -o x.csv --noise -1e-3", &["--noise is -0.001"]);
    folder.refuses("simulate pendulum -o x.csv --seconds 0", &["--seconds is 0"]);
    folder.refuses("simulate pendulum -o new/log.csv/x.csv --runs 1", &["cannot write"]);
}

#[test]
fn a_learned_pendulum_swings_up_either_way_from_plan_csv_alone() {
    let folder = fitted("pendulum --step 0.05", PENDULUM, "calisym");
    let pendulum = Simulator::named("pendulum").unwrap();
    for goal in [PI, -PI] {
        let options = "-o out --bounds -6:6 --simulate pendulum";
        let result = folder.json(&format!("plan model --from 0,0 --to {goal},0 {options}"));
        assert_eq!(result["warnings"], Value::Array(Vec::new()));
        let (header, rows) = folder.table("out/plan.csv");
        assert_eq!(header, "t,theta,omega,tau,gain:tau:theta,gain:tau:omega");
        assert_eq!((rows.len(), rows[60][0]), (61, 3.0));
        assert!(rows.iter().all(|row| row[3].abs() <= 6.0));

        let end = (0..120).fold(vec![0.0; 2], |x, step| {
            let row = &rows[step.min(60)];
            let torque = row[3] + row[4] * (x[0] - row[1]) + row[5] * (x[1] - row[2]);
            pendulum.flow(&x, &[torque.clamp(-6.0, 6.0)], 0.05).unwrap()
        });
        let distance = (end[0] - goal).hypot(end[1]);
        let reported = result["final_distance"].as_f64().unwrap();
        assert!(distance < 1e-2 && (distance - reported).abs() < 1e-3, "{distance}, {reported}");
    }

    let turn = "plan model --from 0,0 --to 6.283,0 -o turn --guesses 3";
    let result = folder.json(&format!("{turn} --bounds -12:12 --simulate pendulum"));
    for end in [&result["goal"], &result["final_state"], &result["simulated"]["final_state"]] {
        assert!((end[0].as_f64().unwrap() - 2.0 * PI).abs() < 0.05, "{result}");
    }
    assert_eq!(result["multi_turn"][0], "theta");
    let (code, _, stderr) = folder.run(&format!("{turn} --bounds -0.5:0.5"));
    assert!(code == Some(1) && stderr.contains("unreachable"), "{stderr}");

    let weak = "plan model --from 0,0 --to pi,0 -o weak --bounds -0.5:0.5 --guesses 1 --json";
    let (code, stdout, stderr) = folder.run(weak);
    assert!(code == Some(1) && stderr.contains("unreachable in 3 s"), "{stderr}");
    assert!(stdout.contains("\"reached\":false") && !folder.path("weak").exists());
}

#[test]
fn a_baseline_plans_on_every_path_with_warnings_and_clear_errors() {
    let folder = fitted("pendulum --step 0.05 --runs 6", PENDULUM, "linear");
    let [fused, eager, ndarray] = ["", "--eager", "--device ndarray"].map(|flag| {
        let short = "--from -0.2,0 --to 0.1,0 --duration 0.5 --guesses 1";
        let flag = if cfg!(feature = "ndarray") || flag.is_empty() { flag } else { "--eager" };
        folder.ok(&format!("plan model -o out {short} {flag}"));
        folder.table("out/plan.csv").1.concat()
    });
    for other in [eager, ndarray] {
        assert!(fused.iter().zip(&other).all(|(a, b)| (a - b).abs() < 1e-2));
    }

    let (code, _, stderr) = folder.run("plan model -o out --from 0,0 --to 0,20 --bounds -200:200");
    assert!(
        stderr.contains("warning: the plan leaves the range of the training data: omega"),
        "{stderr}"
    );
    assert!(code == Some(0) && stderr.contains("cannot hold it there"), "{stderr}");

    for (options, cause) in [
        ("--from 0 --to 0,0", "--from needs a value for each of (theta, omega), and has 1"),
        ("--from 0,0 --to 0,up", "\"up\" is not a number"),
        ("--from 0,0 --to nan,0", "--to has NaN for theta"),
        ("--from 0,0 --to 1,0 --bounds 2:-2", "--bounds of tau are 2.0:-2.0"),
        ("--from 0,0 --to 1,0 --bounds -1:1,-1:1", "one range for each actuator (tau)"),
        ("--from 0,0 --to 1,0 --duration -1", "--duration is -1.0 s"),
        ("--from 0,0 --to 1,0 --contact 1", "--contact"),
        ("--from 0,0 --to 1,0 --simulate acrobot", "does not have the model's state"),
    ] {
        folder.refuses(&format!("plan model -o out {options}"), &[cause]);
    }
}

#[test]
fn a_model_without_actuation_cannot_plan() {
    let folder = fitted("pendulum --runs 2", &PENDULUM.replace("\"tau\"", ""), "linear");
    folder.refuses("plan model --from 0,0 --to 1,0 -o out", &["no actuation"]);
}

#[test]
fn the_simulator_is_matched_by_column_name() {
    let config = r#"data.train = ["log.csv"]
        ports.actuation = ["tau"]
        state = [
            { kind = "revolute", position = ["theta2"], velocity = ["omega2"] },
            { kind = "revolute", position = ["theta1"], velocity = ["omega1"] },
        ]"#;
    let folder = fitted("furuta --runs 12", config, "smm");
    let result = folder.json("plan model --from 0,0,0,0 --to pi,0,1,0 -o out --simulate furuta");
    assert!(result["final_distance"].as_f64().unwrap() < 1e-2, "{result}");
}

#[test]
fn an_acrobot_learned_with_the_defaults_swings_up() {
    let row = Folder::new().json("reproduce control --domains acrobot --models smm --seeds 1");
    assert_eq!((&row["transitions"], &row["successes"]), (&8000.into(), &1.into()), "{row}");
}

#[test]
fn the_mpc_benchmark_reports_a_rate() {
    let result = Folder::new().json("reproduce mpc --model mlp --runs 2");
    let [ms, hz] = ["ms_per_update", "hz"].map(|field| result[field].as_f64().unwrap());
    assert!(result["knots"] == 50 && (ms * hz - 1e3).abs() < 1e-6, "{result}");
}
