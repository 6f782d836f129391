//! `kind = "auto"`.

use serde_json::Value;

use super::{ROD_URDF, summary};
use crate::machines::rod::{PERIOD, PLAIN, error, logs, torques};
use crate::{Folder, cumulative};

fn raced(folder: &Folder) -> Value {
    serde_json::from_str::<Value>(&folder.read("model/model.json")).unwrap()["race"].take()
}

#[test]
fn a_mechanism_gets_a_structured_model_and_no_network_is_trained() {
    let folder = PLAIN.logs();
    assert_eq!(summary(&folder, "")["kind"], "smm");
    assert!(folder.read("c.toml").contains("kind = \"auto\""));
    assert_eq!(raced(&folder)["entries"].as_array().unwrap().len(), 1);
}

#[test]
fn a_linear_system_gets_no_model_that_loses_to_linear() {
    let folder = logs("speed,voltage", |seed| {
        let spin = |speed: &mut f64, volts: f64| {
            Some([std::mem::replace(speed, 0.9 * *speed + volts), volts])
        };
        torques(seed, 1000).into_iter().scan(0.0, spin).collect()
    });
    assert_eq!(summary(&folder, "--set model.budget=5")["kind"], "linear");
    for kind in ["hnn", "sympnet"] {
        folder.refuses(&format!("fit c.toml --set model.kind={kind}"), &["no output block"]);
    }
}

#[test]
fn a_network_wins_where_it_should_and_a_seed_gives_one_model() {
    let folder = logs("speed,voltage", |seed| {
        let spin = |speed: &mut f64, volts: f64| {
            let next =
                *speed + PERIOD * (30.0 * (volts / 2.0).tanh().powi(2) - *speed * speed.abs());
            Some([std::mem::replace(speed, next), volts])
        };
        torques(seed, 1500).into_iter().scan(0.0, spin).collect()
    });
    let [first, second] = [(); 2].map(|()| summary(&folder, "--set model.budget=4"));
    let [own, linear] = ["model", "linear"].map(|who| cumulative(&first, who, "output"));
    assert!(first["kind"] != "linear" && own < 0.3 * linear, "{own} against {linear}");
    assert_eq!(first["sets"], second["sets"]);
    assert!(raced(&folder)["entries"].as_array().unwrap().len() >= 3);
}

#[test]
fn a_wrong_prior_is_reported_and_its_parameters_are_not() {
    let folder = logs("theta,omega,tau", |seed| {
        PLAIN.rows(seed, 1500).iter().map(|&[q, v, u]| [q + 1.3, v, u]).collect()
    });
    // Its joint turns about the vertical, so that no parameter can give it gravity.
    folder.write("rod.urdf", ROD_URDF.replace("0 1 0", "0 0 1").replace("0 0 -1", "1 0 0"));
    for (kind, is_replaced) in [("smm", false), ("auto", true)] {
        let result =
            summary(&folder, &format!("--set model.kind={kind} --set model.urdf=rod.urdf"));
        assert!(
            result["diagnosis"]["remarks"].to_string().contains("The prior is wrong"),
            "{result}"
        );
        assert!(!result["findings"].to_string().contains("Identified parameters"), "{kind}");
        assert_eq!(error(&folder) < 0.005, is_replaced, "{kind}: {}", error(&folder));
    }
}

#[test]
fn a_reversed_torque_is_found_and_leaves_the_parameters_right() {
    let folder = logs("theta,omega,tau", |seed| {
        PLAIN.rows(seed, 1500).iter().map(|&[q, v, u]| [q, v, -u]).collect()
    });
    folder.write("rod.urdf", ROD_URDF);
    let findings = summary(&folder, "--set model.urdf=rod.urdf")["findings"].to_string();
    assert!(findings.contains("pivot: theta, driven by tau reversed"), "{findings}");
    assert!(error(&folder) < 0.005, "{}", error(&folder));
}

#[test]
fn bad_keys_of_a_race_are_named() {
    let folder = PLAIN.logs();
    folder.ok("init train.csv -o c.toml");
    folder.refuses("fit c.toml --set model.budget=0", &["model.budget", "seconds"]);
    folder.refuses("fit c.toml --set model.widht=3", &["widht"]);
    folder.refuses("fit c.toml --set model.urdf=none.urdf", &["none.urdf"]);
}
