//! Arms on a fixed base.

use std::fs::{self, File};
use std::process::Command;

use burn::prelude::*;
use cotangent::Dynamics;
use cotangent::ops::{columns, values};

use super::{assert_near, data, error_in_mujoco, identified, joint_error, manifest};
use crate::export::runners::{compile, output};
use crate::manual::commands;
use crate::{Folder, repository};

const WINDOWS: &str = "--positions q_* --velocities dq_* --horizon 50 --stride 25";

/// A folder with `arm.urdf`, MuJoCo's logs of one case, and the config that `init` proposes.
fn arm(case: &str) -> Folder {
    let folder = Folder::new();
    output(&folder, Command::new("python").arg(repository("tests/robots/make_log.py")).arg(case));
    fs::copy(repository("tests/robots/arm.urdf"), folder.path("arm.urdf")).unwrap();
    folder.ok("init log.csv --urdf arm.urdf -o config.toml");
    folder
}

/// `‖a − b‖ / ‖b‖` over the last `count` columns of two tables.
fn relative_error(found: &[Vec<f64>], truth: &[Vec<f64>], count: usize) -> f64 {
    assert_eq!(found.len(), truth.len());
    let pairs = || {
        found.iter().zip(truth).flat_map(|(a, b)| a.iter().rev().zip(b.iter().rev()).take(count))
    };
    (pairs().map(|(a, b)| (a - b).powi(2)).sum::<f64>() / pairs().map(|(_, b)| b * b).sum::<f64>())
        .sqrt()
}

#[test]
fn an_arm_goes_from_its_urdf_to_mujoco_and_to_feed_forward_torques() {
    let folder = arm("free");
    let printed = folder.ok("fit config.toml -o model");
    assert!(printed.contains("\n  waist") && !printed.contains("upper.m +"), "{printed}");
    assert!(folder.read("model/report.html").contains("sums of parameters"));
    assert_near(identified(&folder, "elbow.viscous"), 0.5, 0.05);
    assert_near(identified(&folder, "shoulder.coulomb"), 0.3, 0.1);
    // The turret only turns about its centre, so no log shows its mass.
    assert_near(identified(&folder, "turret.m"), 2.0, 0.02);
    assert!(joint_error(&folder, "test.csv", 50, 25) < 0.01);

    fs::create_dir(folder.path("meshes")).unwrap();
    folder.write(
        "meshes/lower.obj",
        "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
    );
    let (_, _, said) = folder.run("export model --format mjcf -o model.xml");
    assert!(said.contains("missing.stl") && said.contains("passes the limits of elbow"), "{said}");
    assert!(folder.read("model.xml").contains("file=\"meshes/lower.obj\""));
    assert!(error_in_mujoco(&folder, "test.csv", WINDOWS) < 0.01);
    folder.refuses("export model -o arm.urdf --force", &["arm.urdf"]);
    fs::remove_file(folder.path("arm.urdf")).unwrap();
    assert!(folder.run("export model -o new.urdf").2.contains("cannot hold the rotor inertias"));
    assert!(folder.read("new.urdf").contains("package://arm/meshes/lower.obj"));

    folder.ok("predict model test.csv --inverse -o torques.csv");
    let ((header, torques), (_, log)) = (folder.table("torques.csv"), folder.table("test.csv"));
    assert_eq!(header, "run,t,tau_waist,tau_shoulder,tau_elbow");
    assert!(relative_error(&torques, &log, 3) < 0.04, "{}", relative_error(&torques, &log, 3));
    let motion = folder.read("test.csv");
    folder.write(
        "motion.csv",
        motion
            .lines()
            .map(|line| line.rsplitn(4, ',').last().unwrap().to_owned() + "\n")
            .collect::<String>(),
    );
    folder.ok("predict model motion.csv --inverse -o planned.csv");
    assert_eq!(folder.read("planned.csv"), folder.read("torques.csv"));

    let row = [0.3, -0.5, 0.4, 1.0, -0.7, 0.9, 2.0, 3.0, -4.0];
    folder.write("rows.txt", row.map(|x| x.to_string()).join(" "));
    folder.ok("export model -o model.c");
    let mut program = compile(
        &folder,
        &["-I.", repository("tests/robots/inverse.c").to_str().unwrap(), "model.c"],
    );
    let printed = output(&folder, program.stdin(File::open(folder.path("rows.txt")).unwrap()));
    let (model, row) = (
        cotangent::load(folder.path("model"), &Device::flex()).unwrap(),
        Tensor::<2>::from_floats([row], &Device::flex()),
    );
    let wanted = values(model.inverse(columns(&row, 0..6), columns(&row, 6..9), None).unwrap());
    let in_c = printed.split_whitespace().map(|x| x.parse().unwrap()).collect();
    assert!(relative_error(&[in_c], &[wanted], 3) < 1e-5);
}

#[test]
fn the_guide_can_be_followed() {
    let folder = arm("free");
    let printed: String = commands("docs/arm.md").iter().map(|line| folder.ok(line)).collect();
    assert!(
        printed.contains("The payload on tool0") && folder.read("arm.h").contains("arm_inverse")
    );
}

#[test]
fn a_payload_is_found_at_its_link() {
    let folder = arm("free");
    let printed =
        folder.ok("fit config.toml -o model --set model.payload=tool0 --set model.search=false");
    assert!(printed.contains("The payload on tool0 has a mass of"), "{printed}");
    let payload = manifest(&folder)["identified"]["payload"].take();
    assert_near(payload["mass"].as_f64().unwrap(), 0.5, 0.02);
    for (axis, truth) in [0.01, 0.02, 0.05].into_iter().enumerate() {
        assert!((payload["centre"][axis].as_f64().unwrap() - truth).abs() < 0.005, "{payload}");
    }
    folder.refuses(
        "fit config.toml -o other --set model.payload=base",
        &["model.payload", "moving links turret"],
    );
}

#[test]
fn logged_forces_are_not_taken_for_mass() {
    let folder = arm("pushed");
    let config = folder.read("config.toml");
    let (start, end) = (config.find("[ports]").unwrap(), config.find("[model]").unwrap());
    let with = |contact: &str| {
        format!(
            "{}[ports]\nactuation = ['tau_*']\ncontact = {contact}\n{}",
            &config[..start],
            &config[end..]
        )
    };
    folder.write("config.toml", with("['fx', 'fy', 'fz']"));
    let printed = folder.ok("fit config.toml -o model --set model.search=false");
    assert!(printed.contains("act on tool0, in the link's own axes."), "{printed}");
    let moment = 0.15 + 0.5 * (0.3 + 0.01 * 1_f64.cos() + 0.05 * 1_f64.sin());
    assert_near(identified(&folder, "lower.mx"), moment, 0.02);

    // With a fourth column, neither names nor order say where the forces act.
    let log = folder.read("log.csv").replace("fx,fy,fz", "a,b,c");
    let widened = log.lines().enumerate().map(|(row, line)| {
        format!("{line},{}\n", if row == 0 { "d".into() } else { (row % 7).to_string() })
    });
    folder.write("log.csv", widened.collect::<String>());
    folder.write("config.toml", with("['a', 'b', 'c', 'd']"));
    let printed =
        folder.ok("fit config.toml -o model --force --set train.steps=5 --set train.refine=none");
    assert!(printed.contains("no known place"), "{printed}");
    let model = cotangent::load(folder.path("model"), &Device::flex()).unwrap();
    let found =
        model.as_smm().unwrap().parameters().into_iter().find(|p| p.name == "lower.mx").unwrap();
    assert_near(found.value, moment, 0.1);
}

#[test]
fn a_joint_that_meets_its_limits_gets_stops() {
    let folder = arm("stopped");
    let printed = folder.ok("fit config.toml -o model --set model.search=false");
    assert!(printed.contains("These joints stop at their limits: elbow."), "{printed}");
    assert!(joint_error(&folder, "test.csv", 50, 25) < 0.02, "{printed}");
    folder.ok("export model -o model.xml");
    assert!(error_in_mujoco(&folder, "test.csv", WINDOWS) < 0.03);
}

#[test]
fn a_servo_goes_into_mujoco_and_has_commands_for_its_inverse() {
    let folder = arm("servo");
    folder.ok("fit config.toml -o model");
    folder.ok("export model -o model.xml");
    assert!(error_in_mujoco(&folder, "test.csv", WINDOWS) < 0.01);
    folder.ok("predict model test.csv --inverse -o goals.csv");
    let error = relative_error(&folder.table("goals.csv").1, &folder.table("test.csv").1, 3);
    assert!(error < 0.02, "{error}");
}

#[cfg(unix)]
#[test]
fn a_fit_that_is_stopped_leaves_its_best_model() {
    use std::process::Stdio;
    use std::time::Duration;

    let folder = arm("free");
    let fit = "fit config.toml -o model --set model.search=false";
    let mut child =
        folder.command(fit).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path("model/checkpoint.json").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(folder.run("export model -o early.xml").2.contains("is not finished"));
    assert!(joint_error(&folder, "test.csv", 50, 25) < 0.03);
    folder.ok(&format!("{fit} --resume"));
    assert!(!folder.path("model/interim.safetensors").exists());
}

#[test]
fn a_model_without_links_says_so() {
    let folder = Folder::with_pendulum();
    folder.ok("fit config.toml -o model --set model.kind=linear");
    folder.refuses("export model -o model.urdf", &["kind linear has no links", "--urdf"]);
    folder.refuses("predict model log.csv --inverse -o out.csv", &["only kind = \"smm\""]);
}

#[test]
fn the_cost_of_a_step_is_reported_for_both_integrators() {
    let row = Folder::new().json("reproduce joint-cost --joints 3");
    assert!(
        row["split_us"][1].as_f64() > Some(0.0) && row["rk4_us"][1].as_f64() > Some(0.0),
        "{row}"
    );
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn the_simulated_arm_is_identified_from_its_torques() {
    let (folder, fast) = (Folder::new(), data("arm/fast_torque.parquet"));
    folder.ok(&format!(
        "init {} --urdf {} -o config.toml",
        data("arm/train_torque.parquet"),
        data("ur10e/ur10e.urdf")
    ));
    folder.ok("fit config.toml -o model");
    assert!(joint_error(&folder, &fast, 100, 20) < 0.006);
    folder.ok("export model -o model.xml");
    assert!(error_in_mujoco(&folder, &fast, "--positions q? --velocities dq? --ramp") < 0.007);
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn the_real_arms_torques_are_explained_better_than_by_least_squares() {
    let folder = Folder::new();
    folder.ok("fit @/configs/ur10e.toml -o model");
    folder.ok(&format!("predict model {} --inverse -o torques.csv", data("ur10e/test.csv")));
    let (logged, text) = (folder.table(&data("ur10e/test.csv")).1, folder.read("torques.csv"));
    let row = |line: &str| line.split(',').skip(1).map(|cell| cell.parse().unwrap()).collect();
    let found: Vec<Vec<f64>> = text.lines().skip(1).map(row).collect();
    let nearest = |row: &Vec<f64>| {
        found[((row[0] / found[1][0]).round() as usize).min(found.len() - 1)].clone()
    };
    let error = relative_error(&logged.iter().map(nearest).collect::<Vec<_>>(), &logged, 6);
    assert!(error < 0.0635, "{error}");
}
