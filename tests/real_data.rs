//! CaLiSym on other people's measurements.

use std::path::Path;

use crate::{Folder, cumulative};

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn the_quadrotor_model_is_ahead_of_the_best_published_figures() {
    let folder = Folder::new();
    folder.ok("fit @/configs/nanodrone.toml");
    let scores = folder.json("eval runs/nanodrone --horizon 50 --stride 1");
    for (group, held, published) in [
        ("position", 17.68, 2.32),
        ("velocity", 38.72, 10.40),
        ("attitude", 8.29, 5.10),
        ("body_rate", 28.98, 28.99),
    ] {
        assert!((cumulative(&scores, "hold", group) - held).abs() < 0.006, "{group}");
        let found = cumulative(&scores, "model", group);
        assert!(found < published, "{group}: {found}");
    }
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn the_defaults_work_on_five_seconds_of_a_real_flight() {
    let folder = Folder::new();
    let flight = Path::new(&std::env::var("COTANGENT_DATA").unwrap())
        .join("nanodrone/train/random_run1.csv");
    let flight = std::fs::read_to_string(flight).unwrap();
    let lines: Vec<_> = flight.lines().collect();
    for (name, rows) in [("short.csv", 1000..1500), ("later.csv", 1500..2500)] {
        folder.write(name, [&lines[..1], &lines[rows]].concat().join("\n"));
    }
    let config = std::fs::read_to_string(crate::repository("configs/nanodrone.toml")).unwrap();
    let columns = &config[config.find("[[state]]").unwrap()..config.find("[model]").unwrap()];
    folder.write("short.toml", format!("[data]\ntrain = [\"short.csv\"]\n{columns}"));
    folder.ok("fit short.toml --set train.refine_steps=3");
    let scores = folder.json("eval runs/short later.csv");
    for group in ["position", "velocity"] {
        let ratio = cumulative(&scores, "model", group) / cumulative(&scores, "hold", group);
        assert!(ratio < 0.7, "{group}: {ratio}");
    }
    assert_eq!(scores["sets"][0]["model"]["diverged"], 0);
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn a_short_fit_of_the_quadruped_beats_the_linear_model() {
    let folder = Folder::new();
    let fitted = folder.json("fit @/configs/quadruped.toml --set train.steps=600");
    for group in ["attitude", "velocity", "angle", "angular_velocity"] {
        let ratio = cumulative(&fitted, "model", group) / cumulative(&fitted, "linear", group);
        assert!(ratio < 0.8, "{group}: {ratio}");
    }
    assert_eq!(fitted["sets"][1]["model"]["diverged"], 0);
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn unedited_fits_of_a_sampled_input_and_of_a_hysteresis_reach_their_marks() {
    let printed =
        Folder::new().ok("reproduce benchmarks --only silverbox,bouc-wen --unedited --json");
    let rows = printed.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let errors: Vec<_> = rows.map(|row| row["error"].as_f64().unwrap()).collect();
    // Silverbox's arrow and multisine in mV, and Bouc–Wen in 1e-5 m.
    assert!(
        errors.len() == 3 && errors.iter().zip([0.7, 0.6, 4.5]).all(|(a, b)| *a < b),
        "{errors:?}"
    );
}
