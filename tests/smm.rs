//! Structured mechanical models, from their logs to their scores.

use std::fmt::Write;

use serde_json::Value;

use crate::{Folder, PENDULUM, group};

/// The simulated double pendulum with its masses and their places wrong, and no damping.
const ROUGH_URDF: &str = r#"<robot name="pendulum">
  <link name="base"/>
  <link name="upper"><inertial><origin xyz="0 0 -0.7"/><mass value="1.6"/>
    <inertia ixx="0.1" iyy="0.1" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="lower"><inertial><origin xyz="0 0 -0.8"/><mass value="0.6"/>
    <inertia ixx="0.1" iyy="0.1" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="shoulder" type="continuous">
    <parent link="base"/><child link="upper"/><axis xyz="1 0 0"/></joint>
  <joint name="elbow" type="continuous">
    <parent link="upper"/><child link="lower"/><origin xyz="0 0 -1"/><axis xyz="1 0 0"/></joint>
</robot>"#;

/// A noisy log of a driven pendulum of 1 kg at 1 m that `resistance(angle, speed)` holds back.
fn pendulum(resistance: fn(f64, f64) -> f64, settings: &str) -> Folder {
    let mut log = String::from("run,t,theta,omega,tau\n");
    for run in 0..4 {
        let (mut angle, mut speed) = (f64::from(run) - 1.5, 0.0);
        for row in 0..300 {
            let (time, count) = (0.02 * f64::from(row), f64::from(300 * run + row));
            let torque = 3.0 * (1.1 * time + f64::from(run)).sin() + 2.0 * (4.7 * time).sin();
            let noise = [0.73, 1.37].map(|rate| 2e-3 * (rate * count * count).sin());
            writeln!(log, "{run},{time},{},{},{torque}", angle + noise[0], speed + noise[1])
                .unwrap();
            for _ in 0..200 {
                angle += 5e-5 * speed;
                speed += 1e-4 * (torque - 9.81 * angle.sin() - resistance(angle, speed));
                angle += 5e-5 * speed;
            }
        }
    }
    let folder = Folder::new();
    folder.write("log.csv", log);
    folder.write("config.toml", PENDULUM.replace("calisym", "smm") + settings);
    folder
}

fn manifest(folder: &Folder, model: &str) -> Value {
    serde_json::from_str(&folder.read(&format!("{model}/model.json"))).unwrap()
}

#[track_caller]
fn estimate<'a>(manifest: &'a Value, list: &str, name: &str) -> &'a Value {
    let estimates = manifest["identified"][list].as_array().unwrap();
    estimates.iter().find(|estimate| estimate["name"] == name).expect(name)
}

#[track_caller]
fn assert_within(estimate: &Value, truth: f64, share: f64) {
    assert!((estimate["value"].as_f64().unwrap() / truth - 1.0).abs() < share, "{estimate}");
}

/// The angles' RMSE after each step, for each set of an evaluation.
fn angle_errors(scores: &Value, predictor: &str) -> Vec<(String, Vec<f64>)> {
    let of_set = |set: &Value| {
        let alone = serde_json::json!({ "sets": [set] });
        let errors = group(&alone, predictor, "angle")["rmse"].clone();
        (set["name"].as_str().unwrap().into(), serde_json::from_value(errors).unwrap())
    };
    scores["sets"].as_array().unwrap().iter().map(of_set).collect()
}

#[test]
fn damping_is_recovered_with_mass_and_potential_fixed() {
    let settings = "chain = { lengths = [1], centres = [1], inertias = [0] }
        mass = 'fixed'\npotential = 'fixed'";
    let folder = pendulum(|_, speed| 0.1 * speed, settings);
    let printed = folder.ok("fit config.toml -o model");
    assert!(printed.contains("N·m·s/rad  theta.viscous"), "{printed}");
    assert_within(estimate(&manifest(&folder, "model"), "parameters", "theta.viscous"), 0.1, 0.05);
}

#[test]
fn a_rough_urdf_is_corrected_and_then_no_longer_needed() {
    let folder = Folder::new();
    folder.ok("simulate double-pendulum -o log.csv --runs 4 --seconds 5 --noise 0.001");
    folder.ok("simulate double-pendulum -o test.csv --runs 2 --seconds 3 --seed 1");
    folder.write("rough.urdf", ROUGH_URDF);
    let config = PENDULUM.replace("calisym", "smm") + "urdf = 'rough.urdf'\nrefine_lengths = false";
    let two =
        |config: String, name| config.replace(&format!("[\"{name}\"]"), &format!("['{name}*']"));
    folder.write("config.toml", ["theta", "omega", "tau"].into_iter().fold(config, two));
    let printed = folder.ok("fit config.toml -o model");
    assert!(printed.contains("The data cannot determine"), "{printed}");

    let stored = manifest(&folder, "model");
    assert_within(estimate(&stored, "parameters", "lower.mz"), -1.0, 0.01);
    assert_within(estimate(&stored, "parameters", "shoulder.viscous"), 0.5, 0.02);
    assert_within(estimate(&stored, "sums", "upper.mz - lower.m"), -2.0, 0.01);
    assert_within(estimate(&stored, "sums", "upper.Ixx + shoulder.rotor + lower.m"), 2.0, 0.01);
    assert_eq!(estimate(&stored, "parameters", "lower.m")["determined"], false);
    assert_eq!(stored["model"]["config"]["smm"]["symmetric"], true);

    std::fs::remove_file(folder.path("rough.urdf")).unwrap();
    let errors = angle_errors(&folder.json("eval model test.csv"), "model");
    assert!(errors[0].1[24] < 2e-3, "{errors:?}");
    folder.refuses("fit config.toml -o other", &["rough.urdf cannot be read", "config.toml:15"]);
}

#[test]
fn a_centre_of_mass_leaves_the_links_axis_if_the_log_insists() {
    let folder = pendulum(|angle, speed| 0.1 * speed + 0.981 * angle.cos(), "chain.lengths = [1]");
    folder.ok("fit config.toml -o model");
    assert_within(estimate(&manifest(&folder, "model"), "parameters", "link1.mx"), 0.1, 0.02);
}

#[test]
fn a_residual_stays_only_where_the_formula_lacks_something() {
    let settings = "chain = { lengths = [1] }
        potential = { residual = 'fourier', degree = 3 }\n[train]\nsteps = 100";
    let kept = |resistance| {
        let folder = pendulum(resistance, settings);
        folder.ok("fit config.toml -o model");
        let stored = manifest(&folder, "model");
        let residual = &stored["model"]["config"]["smm"]["potential"]["residual"];
        assert_eq!(stored["residuals"]["kept"], residual == "fourier");
        residual == "fourier"
    };
    assert!(!kept(|_, speed| 0.1 * speed));
    assert!(kept(|angle, speed| 0.1 * speed + (3.0 * angle).sin()));
}

#[test]
fn the_defaults_find_the_terms_of_the_cartpole() {
    let folder = Folder::new();
    let printed = folder.ok("fit @/configs/cartpole.toml -o model");
    assert!(printed.contains("mass 4, potential 1, input 1"), "{printed}");
}

fn errors(folder: &Folder, options: &str) -> Vec<f64> {
    let lines = folder.ok(&format!("reproduce data-efficiency --json {options}"));
    lines
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["ours"].as_f64().unwrap())
        .collect()
}

#[test]
fn the_defaults_need_a_sixteenth_of_the_papers_data_for_a_tenth_of_its_error() {
    let found = errors(&Folder::new(), "--models ours --sizes 512");
    assert_eq!(found.len(), 4);
    for (found, published) in found.into_iter().zip([1.9e-4, 1.1e-3, 4.2e-4, 0.068]) {
        assert!(found < published / 10.0, "{found} against {published}");
    }
}

#[test]
fn the_papers_structured_model_beats_its_black_box() {
    let options = "--models smm-c,black-box --domains acrobot --sizes 512 --steps 600";
    let found = errors(&Folder::new(), options);
    assert!(found[0] < found[1], "{found:?}");
}

/// The angles' RMSE after half a second on the real pendulum's test logs, by their names.
fn real_errors(config: &str) -> impl Fn(&str) -> f64 {
    let folder = Folder::new();
    folder.ok(&format!("fit @/configs/{config} -o model"));
    let errors = angle_errors(&folder.json("eval model --horizon 100 --stride 10"), "model");
    move |name| errors.iter().find(|set| set.0 == name).unwrap().1[99]
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn with_its_urdf_the_real_pendulum_is_ahead_of_classical_identification() {
    let error = real_errors("real_double_pendulum.toml");
    for (name, classical) in [
        ("similar_1", 0.132),
        ("similar_2", 0.114),
        ("slow_full_range", 0.257),
        ("swing_up", 0.262),
        ("elbow_over", 0.522),
    ] {
        assert!(error(name) <= classical, "{name}: {}", error(name));
    }
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn without_a_prior_the_real_pendulum_is_predicted_outside_its_training_data() {
    let errors = ["slow_full_range", "swing_up", "elbow_over"]
        .map(real_errors("real_double_pendulum_no_prior.toml --set model.search=false"));
    assert!(errors.iter().product::<f64>().cbrt() < 0.65, "{errors:?}");
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn the_free_pendulum_is_predicted_over_whole_test_pieces() {
    let folder = Folder::new();
    folder.ok("fit @/configs/free_pendulum.toml -o model --set model.search=false");
    // The shortest of the four pieces has this many steps, and the others nine more.
    let scores = folder.json("eval model --horizon 2657 --stride 2657");
    let overall = |predictor| {
        let errors = angle_errors(&scores, predictor).remove(0).1;
        (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt()
    };
    assert!((overall("hold") - 0.240).abs() < 0.002, "{}", overall("hold"));
    assert!(overall("model") < 0.010, "{}", overall("model"));
}
