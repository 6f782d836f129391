//! Arms and legged robots, from their URDF and back into a simulator.

mod arms;
mod legs;

use std::process::Command;

use serde_json::Value;

use crate::export::runners::output;
use crate::{Folder, group, repository};

/// The joints' RMSE after some steps, on a log.
#[track_caller]
fn joint_error(folder: &Folder, log: &str, steps: usize, stride: usize) -> f64 {
    let scores = folder.json(&format!("eval model {log} --horizon {steps} --stride {stride}"));
    group(&scores, "model", "angle")["rmse"][steps - 1].as_f64().unwrap()
}

/// The same for `model.xml` in MuJoCo.
#[track_caller]
fn error_in_mujoco(folder: &Folder, log: &str, options: &str) -> f64 {
    let mut command = Command::new("python");
    command
        .arg(repository("scripts/run_mjcf.py"))
        .args(["model.xml", log])
        .args(options.split(' '));
    output(folder, &mut command).trim().parse().unwrap()
}

fn manifest(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("model/model.json")).unwrap()
}

/// A parameter that the model in `model/` has identified.
#[track_caller]
fn identified(folder: &Folder, name: &str) -> f64 {
    let parameters = manifest(folder)["identified"]["parameters"].take();
    let found = parameters.as_array().unwrap().iter().find(|one| one["name"] == name);
    found.expect(name)["value"].as_f64().unwrap()
}

#[track_caller]
fn assert_near(found: f64, truth: f64, share: f64) {
    assert!((found / truth - 1.0).abs() < share, "{found} is not {truth}");
}

/// A path in the outside data.
fn data(path: &str) -> String {
    format!("{}/{path}", std::env::var("COTANGENT_DATA").unwrap())
}
