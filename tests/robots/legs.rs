//! Robots with a floating base.

use super::{assert_near, data, error_in_mujoco, identified, joint_error};
use crate::manual::commands;
use crate::{Folder, group};

#[test]
fn the_guide_fits_a_hopper_that_then_hops_in_mujoco() {
    let folder = Folder::new();
    let guide = commands("docs/legged.md");
    let printed: String = guide
        .iter()
        .take_while(|command| !command.contains("configs/"))
        .map(|command| folder.ok(command))
        .collect();
    assert!(printed.contains("The feet are foot,"), "{printed}");
    assert_near(identified(&folder, "leg.viscous"), 6.0, 0.2);
    assert_near(identified(&folder, "contact.stiffness"), 4e4, 0.5);
    let scores = folder.json("eval model test.csv --horizon 20");
    let error = |predictor| group(&scores, predictor, "angle")["rmse"][19].as_f64().unwrap();
    assert!(error("model") < 0.1 * error("linear").min(error("hold")), "{}", error("model"));
    let in_mujoco =
        error_in_mujoco(&folder, "test.csv", "--positions q_* --velocities dq_* --horizon 20");
    assert!(in_mujoco < 0.2 * error("hold"), "{in_mujoco}");

    folder.ok("predict model test.csv --inverse -o efforts.csv");
    let (found, logged) = (folder.table("efforts.csv").1, folder.table("test.csv").1);
    let squares = |of: &dyn Fn(f64, f64) -> f64| {
        found.iter().zip(&logged).map(|(a, b)| of(a[4], b[23]).powi(2)).sum::<f64>()
    };
    assert!(squares(&|a, b| a - b) < 0.02 * squares(&|_, b| b));
}

#[test]
fn commands_to_soft_servos_serve_in_place_of_torques() {
    let folder = Folder::new();
    folder.ok("simulate hopper -o log.csv --runs 4 --seconds 4");
    let (header, rows) = folder.table("log.csv");
    let mut log = header.replace("tau_", "q_des_") + "\n";
    for pair in rows.windows(2).filter(|pair| pair[0][0] == pair[1][0]) {
        let mut row = pair[0].clone();
        for (port, joint, stiffness) in [(21, 15, 40.0), (22, 16, 40.0), (23, 19, 2000.0)] {
            row[port] = (pair[0][joint] + pair[1][joint]) / 2.0 + row[port] / stiffness;
        }
        log += &(row.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n");
    }
    folder.write("log.csv", log);
    folder.ok("init log.csv --urdf @/data/hopper.urdf -o hopper.toml");
    let printed = folder.ok("fit hopper.toml -o model");
    assert!(printed.contains("has a position servo"), "{printed}");
    let scores = folder.json("eval model --horizon 20");
    let error = |predictor| group(&scores, predictor, "angle")["rmse"][19].as_f64().unwrap();
    assert!(error("model") < 0.1 * error("hold"), "{}", error("model"));
}

#[test]
fn the_pose_of_an_arms_tool_is_no_floating_base() {
    let folder = Folder::new();
    folder.ok("simulate hopper -o log.csv --runs 1 --seconds 3");
    let urdf = std::fs::read_to_string(crate::repository("data/hopper.urdf")).unwrap();
    folder.write("arm.urdf", urdf.replace("foot", "tool"));
    let config = folder.ok("init log.csv --urdf arm.urdf");
    assert!(
        config.contains("kind = \"prismatic\"") && !config.contains("kind = \"body\""),
        "{config}"
    );
    assert!(!config.contains("are angles"), "{config}");
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn the_quadruped_is_predicted_without_its_forces() {
    let folder = Folder::new();
    folder.ok("fit @/configs/quadruped_prior.toml -o model --set model.search=false --set train.refine_steps=10");
    assert!(joint_error(&folder, &data("quadruped/ood.parquet"), 10, 10) < 0.04);
}
