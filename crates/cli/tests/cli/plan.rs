//! `simulate`, `plan` and the control experiments.

use std::f64::consts::PI;
use std::fs;
use std::path::Path;
use std::process::Command;

use cotangent_dataset::simulate::Simulator;
use serde_json::Value;
use tempfile::TempDir;

/// Runs a command line in a folder, checks its exit code, and returns its output and its errors.
fn run(folder: &Path, line: &str, code: i32) -> (String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cotangent"));
    let output = command.current_dir(folder).args(line.split(' ')).output().unwrap();
    let [out, errors] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{line}\n{errors}");
    (out, errors)
}

fn read_csv(path: &Path) -> (String, Vec<Vec<f64>>) {
    let text = fs::read_to_string(path).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    (header.into(), rows.lines().map(row).collect())
}

const PENDULUM: &str = r#"state = [{ kind = "revolute", position = ["theta"], velocity = ["omega"] }]
ports.actuation = ["tau"]"#;

/// A folder with a simulated `log.csv` and the `model` that is fitted to it.
fn fitted(simulate: &str, layout: &str, kind: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    run(folder.path(), &format!("simulate {simulate} -o log.csv"), 0);
    let config = format!(
        "{layout}\ndata.train = [\"log.csv\"]\nmodel.kind = \"{kind}\"\n\
         train = {{ steps = 800, horizon = 4, refine = \"none\" }}"
    );
    fs::write(folder.path().join("config.toml"), config).unwrap();
    run(folder.path(), "fit config.toml -o model", 0);
    folder
}

#[test]
fn simulate_writes_seeded_logs_and_names_bad_options() {
    let folder = TempDir::new().unwrap();
    let log = |options: &str| {
        run(
            folder.path(),
            &format!("simulate double_pendulum -o new/log.csv --runs 2 {options}"),
            0,
        );
        read_csv(&folder.path().join("new/log.csv"))
    };
    let (header, rows) = log("--seconds 1");
    assert_eq!(header, "run,t,theta1,theta2,omega1,omega2,tau1,tau2");
    assert_eq!((rows.len(), &rows[101][..2]), (102, &[1.0, 1.0][..]));
    assert_eq!(rows, log("--seconds 1 --seed 0").1);
    assert_ne!(rows, log("--seconds 1 --seed 1").1);
    for (line, cause) in [
        ("simulate pendulm -o x.csv", "there are pendulum"),
        ("simulate pendulum -o x.csv --noise -1e-3", "--noise is -0.001"),
        ("simulate pendulum -o x.csv --seconds 0", "--seconds is 0"),
        ("simulate pendulum -o new/log.csv/x.csv --runs 1", "cannot write"),
    ] {
        let errors = run(folder.path(), line, 2).1;
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_learned_pendulum_swings_up_either_way_from_plan_csv_alone() {
    let folder = fitted("pendulum --step 0.05", PENDULUM, "calisym");
    let pendulum = Simulator::named("pendulum").unwrap();
    for goal in [PI, -PI] {
        let line = format!(
            "plan model --from 0,0 --to {goal},0 -o out --bounds -6:6 --simulate pendulum --json"
        );
        let (out, errors) = run(folder.path(), &line, 0);
        assert!(!errors.contains("warning"), "{errors}");
        let (header, rows) = read_csv(&folder.path().join("out/plan.csv"));
        assert_eq!(header, "t,theta,omega,tau,gain:tau:theta,gain:tau:omega");
        assert_eq!((rows.len(), rows[60][0]), (61, 3.0));
        assert!(rows.iter().all(|row| row[3].abs() <= 6.0));

        let end = (0..120).fold(vec![0.0; 2], |x, step| {
            let row = &rows[step.min(60)];
            let torque = row[3] + row[4] * (x[0] - row[1]) + row[5] * (x[1] - row[2]);
            pendulum.flow(&x, &[torque.clamp(-6.0, 6.0)], 0.05).unwrap()
        });
        let distance = (end[0] - goal).hypot(end[1]);
        let reported =
            serde_json::from_str::<Value>(&out).unwrap()["final_distance"].as_f64().unwrap();
        assert!(distance < 1e-2 && (distance - reported).abs() < 1e-3, "{distance}, {reported}");
    }

    let line = "plan model --from 0,0 --to pi,0 -o weak --bounds -0.5:0.5 --guesses 1 --json";
    let (out, errors) = run(folder.path(), line, 1);
    assert!(errors.contains("unreachable in 3 s") && out.contains("\"reached\":false"), "{errors}");
    assert!(!folder.path().join("weak").exists());
}

#[test]
fn a_baseline_plans_on_every_path_with_warnings_and_clear_errors() {
    let folder = fitted("pendulum --step 0.05 --runs 6", PENDULUM, "linear");
    let plan =
        |options: &str, code| run(folder.path(), &format!("plan model -o out {options}"), code).1;
    let [fused, eager] = ["", " --eager"].map(|flag| {
        plan(&format!("--from -0.2,0 --to 0.1,0 --duration 0.5 --guesses 1{flag}"), 0);
        read_csv(&folder.path().join("out/plan.csv")).1.concat()
    });
    assert!(fused.iter().zip(&eager).all(|(a, b)| (a - b).abs() < 1e-2));

    let errors = plan("--from 0,0 --to 0,20 --bounds -200:200", 0);
    assert!(errors.contains("leaves the range of the training data: omega"), "{errors}");
    assert!(errors.contains("cannot hold it there"), "{errors}");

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
        let errors = plan(options, 2);
        assert!(errors.contains(cause), "{errors}");
    }
}

#[test]
fn a_model_without_actuation_cannot_plan() {
    let folder = fitted("pendulum --runs 2", PENDULUM.lines().next().unwrap(), "linear");
    let errors = run(folder.path(), "plan model --from 0,0 --to 1,0 -o out", 2).1;
    assert!(errors.contains("no actuation"), "{errors}");
}

#[test]
fn the_control_table_has_a_row_for_the_true_model() {
    let line = "reproduce control --domains furuta --models true --seeds 1 --json";
    let row: Value = serde_json::from_str(&run(Path::new("."), line, 0).0).unwrap();
    assert_eq!((&row["transitions"], &row["successes"]), (&8000.into(), &1.into()), "{row}");
}
