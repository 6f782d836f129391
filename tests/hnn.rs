//! Hamiltonian networks and SympNets, from a log to a prediction, and the paper's experiments.

use serde_json::Value;

use crate::{Folder, cumulative};

const OSCILLATOR: &str = r#"[data]
train = ["log.csv"]
run = "run"

[[state]]
kind = "prismatic"
position = ["q1", "q2"]
momentum = ["p1", "p2"]

[model]
kind = "hnn"
"#;

fn with_oscillator() -> Folder {
    let folder = Folder::new();
    folder.ok("simulate separable-integral -o log.csv --runs 60 --seconds 1");
    folder.write("config.toml", OSCILLATOR);
    folder
}

/// The model's summed error of a state group over the linear baseline's.
fn over_linear(evaluation: &Value, name: &str) -> f64 {
    cumulative(evaluation, "model", name) / cumulative(evaluation, "linear", name)
}

#[test]
fn the_example_chain_stays_on_its_spheres_and_keeps_the_true_energy() {
    let folder = Folder::new();
    folder.ok("fit @/configs/spherical_chain.toml -o model --set train.refine_steps=5");
    folder.ok("simulate spherical-chain-2 -o fresh.csv --runs 4 --seconds 5 --seed 77");
    assert!(over_linear(&folder.json("eval model fresh.csv"), "direction") < 0.01);
    folder.ok("predict model fresh.csv -o out.csv --energy");
    let (header, rows) = folder.table("out.csv");
    assert!(header.ends_with("p2z_high,energy"), "{header}");
    let dot = |a: &[f64], b: &[f64]| (0..3).map(|i| a[i] * b[i]).sum::<f64>();
    for row in &rows {
        for link in row[4..16].chunks(6) {
            assert!((dot(link, link) - 1.0).abs() < 1e-5 && dot(link, &link[3..]).abs() < 1e-5);
        }
        let first = rows.iter().find(|first| first[0] == row[0]).unwrap();
        assert!((row[40] - first[40]).abs() < 1e-3, "{} from {}", row[40], first[40]);
    }
}

#[test]
fn a_damped_driven_pendulum_is_fitted_from_velocities() {
    let folder = Folder::with_pendulum();
    folder.ok("fit config.toml -o model --set model.kind=hnn --set train.refine_steps=10");
    assert!(over_linear(&folder.json("eval model"), "angle") < 0.2);
}

#[test]
fn symplectic_models_fit_an_oscillator_and_eval_confirms_their_structure() {
    let folder = with_oscillator();
    for (settings, bound) in [
        ("model.integrator=verlet", 0.2),
        ("model.integrator=midpoint --set model.form=general --set model.width=8", 0.2),
        ("model.kind=sympnet --set model.width=8", 0.2),
        // Sixteen polynomial ridges are few for a quartic in four variables.
        ("model.kind=sympnet --set model.layer=p", 0.7),
    ] {
        let brief = "--set train.steps=600 --set train.refine_steps=4";
        folder.ok(&format!("fit config.toml -o model --force {brief} --set {settings}"));
        let evaluation = folder.json("eval model");
        assert!(over_linear(&evaluation, "momentum") < bound, "{settings}");
        let residual = evaluation["sets"][0]["symplectic_residual"].as_f64().unwrap();
        assert!(residual < 1e-7, "{settings}: {residual}");
    }
}

#[test]
fn settings_that_make_no_sense_are_refused_with_the_reason() {
    let folder = with_oscillator();
    let fit = |settings: &str| format!("fit config.toml -o model --set {settings}");
    folder.refuses(&fit("model.integrator=cf4"), &["model.integrator", "sphere blocks"]);
    folder.refuses(&fit("model.integrator=rk5"), &["rk5", "rattle"]);
    folder.refuses(&fit("model.first_integral=q1^2+v1^2"), &["no column \"v1\""]);
    folder.refuses("reproduce five-link --only theirs", &["no five-link experiment"]);
    folder.refuses("reproduce integrators --points 1", &["--points"]);
}

#[test]
fn five_links_train_without_a_nan_for_ten_seeds() {
    let folder = Folder::new();
    folder.ok("simulate spherical-chain-5 -o log.csv --runs 60 --seconds 0.1");
    let link = |i| {
        format!("[[state]]\nkind = \"sphere\"\nposition = [\"q{i}*\"]\nmomentum = [\"p{i}*\"]\n")
    };
    let links: String = (1..=5).map(link).collect();
    let rest = "[model]\nkind = \"hnn\"\n[train]\nsteps = 150\nrefine = \"none\"\n";
    folder.write("config.toml", format!("[data]\ntrain = [\"log.csv\"]\n{links}{rest}"));
    for seed in 0..10 {
        let command = format!("fit config.toml -o model --force --set train.seed={seed}");
        let (code, stdout, stderr) = folder.run(&command);
        assert!(code == Some(0) && !stderr.contains("not finite"), "seed {seed}: {stderr}");
        let loss = stdout.split("validation loss ").nth(1).and_then(|rest| rest.lines().next());
        assert!(loss.unwrap().parse::<f64>().unwrap() < 0.25, "seed {seed}: {stdout}");
    }
}

/// The figures of `reproduce`, by variant and measure.
fn reproduce(arguments: &str) -> impl Fn(&str, &str) -> f64 + use<> {
    let lines = Folder::new().ok(&format!("reproduce {arguments} --json"));
    let rows: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    move |variant, measure| {
        let is_it = |row: &&Value| {
            row["variant"].as_str().unwrap().starts_with(variant) && row["measure"] == measure
        };
        rows.iter().find(is_it).unwrap()["ours"].as_f64().unwrap()
    }
}

#[test]
fn under_the_authors_protocol_fourth_order_methods_beat_first_order_ones() {
    let figure = reproduce("integrators --only theirs --seeds 1");
    for (measure, authors) in
        [("E1", [2.63e-6, 2.37e-6, 3.86e-7, 4.81e-7]), ("E2", [2.65e-3, 2.61e-3, 4.73e-4, 5.47e-4])]
    {
        let ours = ["euler", "lie_euler", "rk4", "cf4"].map(|variant| figure(variant, measure));
        assert!(ours.iter().zip(authors).all(|(ours, theirs)| *ours < 3.0 * theirs), "{ours:?}");
        assert!(ours[2].max(ours[3]) < ours[0].min(ours[1]), "{ours:?}");
    }
}

#[test]
fn our_defaults_reach_a_tenth_of_the_authors_errors() {
    assert!(reproduce("two-link --only ours --seeds 1")("default", "E1") < 2e-8);
    assert!(reproduce("quartic --only ours --seeds 1")("default", "E1") < 6.6e-6);
}

#[test]
fn a_known_first_integral_helps_against_noise() {
    let figure = reproduce("first-integral --only ours");
    let (without, with) = (figure("default", "E1"), figure("default with the penalty", "E1"));
    assert!(with < 1.2e-3 && with < without, "{with:e} against {without:e}");
}

#[test]
fn sympnets_reach_the_reference_errors() {
    let figure = reproduce("sympnet --only theirs --seeds 1");
    assert!(figure("la", "one-step MSE") < 1e-8 && figure("g", "one-step MSE") < 1e-5);
}
