//! A constant offset on a position changes no result.

use std::f64::consts::{PI, TAU};

use burn::prelude::*;
use cotangent::ops::{in_f64, values};
use cotangent::{Centred, Dynamics, Model, ModelConfig, Transitions};
use cotangent_control::{ControlModel, Cost, Mpc, MpcConfig};
use serde_json::Value;

use crate::Folder;

/// A northing, which no `f32` holds exactly.
pub const MAP: f64 = 5_412_345.678;
const MANY_TURNS: f64 = 1e6 * TAU;

/// A simulated system, the tables that describe its log, and how the log is changed.
#[derive(Clone, Copy)]
pub struct Scene {
    system: &'static str,
    tables: &'static str,
    /// Columns that are divided by 1,000, in the near log as in the far one.
    shrunk: &'static [&'static str],
    /// What the far log adds to columns.
    offsets: &'static [(&'static str, f64)],
}

pub const CARTPOLE: Scene = Scene {
    system: "cartpole",
    tables: "ports.actuation = ['force']
        state = [
            { kind = 'prismatic', position = ['x'], velocity = ['v'] },
            { kind = 'revolute', position = ['theta'], velocity = ['omega'] },
        ]",
    shrunk: &[],
    offsets: &[("x", MAP), ("theta", MANY_TURNS)],
};

/// Motion of millimetres, 100 m from zero.
pub const STAGE: Scene = Scene { shrunk: &["x", "v"], offsets: &[("x", 100.0)], ..CARTPOLE };

pub const QUADROTOR: Scene = Scene {
    system: "quadrotor",
    tables: "ports.actuation = ['thrust*']
        [[state]]\nkind = 'body'\nposition = ['x', 'y', 'z']
        orientation = { w = 'qw', x = 'qx', y = 'qy', z = 'qz' }
        velocity = ['vx', 'vy', 'vz']\nangular_velocity = ['wx', 'wy', 'wz']",
    shrunk: &[],
    offsets: &[("x", -0.1 * MAP), ("y", MAP), ("z", 400.0)],
};

/// The second coordinate is read as an angle, so that both kinds of joint are covered.
const QUARTIC: Scene = Scene {
    system: "quartic",
    tables: "state = [
            { kind = 'prismatic', position = ['q1'], momentum = ['p1'] },
            { kind = 'revolute', position = ['q2'], momentum = ['p2'] },
        ]",
    shrunk: &[],
    offsets: &[("q1", MAP), ("q2", MANY_TURNS)],
};

const ARM: Scene = Scene {
    system: "double-pendulum",
    tables: "ports.actuation = ['tau1', 'tau2']
        state = [{ kind = 'revolute', position = ['theta*'], velocity = ['omega*'] }]",
    shrunk: &[],
    offsets: &[("theta1", MANY_TURNS), ("theta2", -3.0 * MANY_TURNS)],
};

/// A scene, and the `[model]` table for it.
const CASES: &[(Scene, &str)] = &[
    (CARTPOLE, "kind = 'calisym'\nlayers = 2"),
    (CARTPOLE, "kind = 'calisym'\nlayers = 2\nlift = 'plain'"),
    (CARTPOLE, "kind = 'hnn'\nwidth = 4\nsubsteps = 1"),
    (CARTPOLE, "kind = 'smm'\nsubsteps = 1"),
    (CARTPOLE, "kind = 'smm'\nsubsteps = 1\nchain = { lengths = [1.0], zero = 'up' }"),
    (CARTPOLE, "kind = 'mlp'\nwidth = 4\nmembers = 2"),
    (CARTPOLE, "kind = 'gru'\nwidth = 4"),
    (STAGE, "kind = 'linear'"),
    (Scene { offsets: &[("x", MAP)], ..STAGE }, "kind = 'mlp'\nwidth = 4"),
    (QUARTIC, "kind = 'sympnet'\nlayers = 2"),
    (
        ARM,
        "kind = 'smm'\nsubsteps = 1\nperiodic = false\nchain = { lengths = [1.0, 1.0], angles = 'absolute' }",
    ),
    (QUADROTOR, "kind = 'linear'\nsymmetry = 'translation_and_heading'"),
    (QUADROTOR, "kind = 'linear'\nsymmetry = 'translation'"),
    (QUADROTOR, "kind = 'mlp'\nwidth = 4\nsymmetry = 'none'"),
    (QUADROTOR, "kind = 'calisym'\nlayers = 1\nlift = 'plain'"),
];

impl Scene {
    /// A folder with the scene's `log.csv`, far from zero or near it, and a `config.toml`.
    fn logged(&self, model: &str, far: bool) -> Folder {
        let (folder, system) = (Folder::new(), self.system);
        folder.ok(&format!("simulate {system} -o log.csv --runs 3 --seconds 2 --step 0.02"));
        let (header, rows) = folder.table("log.csv");
        let cell = |(name, value): (&str, &f64)| {
            let scale = if self.shrunk.contains(&name) { 1e-3 } else { 1.0 };
            (scale * value + if far { self.offset(name) } else { 0.0 }).to_string()
        };
        let line = |row: &Vec<f64>| header.split(',').zip(row).map(cell).collect::<Vec<_>>();
        let lines: Vec<_> = rows.iter().map(|row| line(row).join(",")).collect();
        folder.write("log.csv", format!("{header}\n{}\n", lines.join("\n")));
        let settings = "data = { train = ['log.csv'], run = 'run' }
            train = { steps = 20, horizon = 4, refine = 'none' }";
        folder.write("config.toml", format!("{settings}\n{}\n[model]\n{model}", self.tables));
        folder
    }

    /// The same with a `model` fitted to the log.
    pub fn fitted(&self, model: &str, far: bool) -> Folder {
        let folder = self.logged(model, far);
        folder.ok("fit config.toml -o model");
        folder
    }

    fn offset(&self, column: &str) -> f64 {
        self.offsets.iter().find(|(name, _)| *name == column).map_or(0.0, |(_, offset)| *offset)
    }
}

fn loaded(folder: &Folder) -> Model {
    cotangent::load(folder.path("model"), &Device::flex()).unwrap()
}

/// The validation loss, and each group's error for the model and for the stored linear baseline.
fn errors(folder: &Folder) -> Vec<f64> {
    let manifest: Value = serde_json::from_str(&folder.read("model/model.json")).unwrap();
    let set = &folder.json("eval model --horizon 10")["sets"][0];
    let groups = ["model", "linear"].map(|of| set[of]["groups"].as_array().unwrap());
    let errors = groups.into_iter().flatten().map(|group| &group["cumulative"]);
    errors.chain([&manifest["training"]["validation_loss"]]).map(|x| x.as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_alike(near: &[f64], far: &[f64], case: &str) {
    let alike = near.iter().zip(far).all(|(near, far)| (far / near - 1.0).abs() < 0.03);
    assert!(alike && near.len() == far.len(), "{case}\n{near:?}\n{far:?}");
}

/// Checks in `f64` that the centred model is the one whose `step` takes the log's coordinates.
#[track_caller]
fn assert_centring_is_exact(folder: &Folder, case: &str) {
    let model = in_f64(&loaded(folder));
    let (system, row) = (&model.plant().system, &folder.table("log.csv").1[20]);
    let (state, ports) = row[2..].split_at(system.state_width());
    let change = |model: &Model, state: Vec<f64>| {
        let row = Transitions::new(system, state.clone(), ports.into(), state);
        let next = model.step(row.state.clone(), row.ports);
        values(cotangent::ops::columns(&next, 0..system.state_width()) - row.state)
    };
    let Centred { model: centred, origin } = Centred::of(&model);
    let local = state.iter().zip(origin.at(state)).map(|(x, origin)| x - origin).collect();
    for (plain, centred) in change(&model, state.into()).into_iter().zip(change(&centred, local)) {
        assert!((plain - centred).abs() < 1e-7, "{case}: {plain} against {centred}");
    }
}

#[test]
fn the_cases_hold_every_kind() {
    for kind in ModelConfig::KINDS {
        assert!(CASES.iter().any(|(_, table)| table.contains(&format!("'{kind}'"))), "{kind}");
    }
}

#[test]
fn every_kind_fits_and_scores_alike_near_zero_and_far_from_it() {
    for (scene, table) in CASES {
        let case = format!("{}, {}", scene.system, table.replace('\n', ", "));
        let [near, far] = [false, true].map(|far| scene.fitted(table, far));
        println!("{case}\n{:?}\n{:?}", errors(&near), errors(&far));
        assert_alike(&errors(&near), &errors(&far), &case);
        assert_centring_is_exact(&far, &case);
        let model = loaded(&near);
        let datum = model.origin().datum(model.plant().system.state_width());
        assert!(datum.iter().all(|&value| value == 0.0), "{case} needs no datum near zero");
    }
}

#[test]
fn predictions_and_energies_differ_by_the_offset_alone() {
    let [(header, near), (_, far)] = [false, true].map(|far| {
        let folder = CARTPOLE.fitted("kind = 'hnn'\nwidth = 4\nsubsteps = 1", far);
        folder.ok("predict model log.csv -o out.csv --horizon 20 --stride 25 --energy");
        folder.table("out.csv")
    });
    assert!(header.contains("energy") && !near.is_empty() && near.len() == far.len());
    for (near, far) in near.iter().zip(&far) {
        for ((name, near), far) in header.split(',').zip(near).zip(far) {
            let far =
                far - CARTPOLE.offset(name.trim_end_matches("_low").trim_end_matches("_high"));
            assert!((far - near).abs() < 1e-3 * (1.0 + near.abs()), "{name}: {far} against {near}");
        }
    }
}

#[test]
fn a_first_integral_is_read_in_the_logs_coordinates() {
    let scene = Scene { offsets: &[("q1", MAP)], ..QUARTIC };
    let [near, far] = [(0.0, false), (MAP, true)].map(|(centre, far)| {
        let integral = format!("first_integral = '(q1 - {centre})^2 + p1^2'");
        errors(&scene.fitted(&format!("kind = 'hnn'\nwidth = 4\n{integral}"), far))
    });
    assert_alike(&near, &far, "a first integral");
}

#[test]
fn a_prior_sees_the_true_length_of_a_telescoping_boom() {
    let urdf = r#"<robot name="boom"><link name="base"/><link name="arm"/>
      <link name="tip"><inertial><mass value="1"/>
        <inertia ixx="0.1" ixy="0" ixz="0" iyy="0.1" iyz="0" izz="0.1"/></inertial></link>
      <joint name="theta" type="continuous">
        <parent link="base"/><child link="arm"/><axis xyz="0 1 0"/></joint>
      <joint name="x" type="prismatic"><parent link="arm"/><child link="tip"/><axis xyz="0 0 1"/>
        <limit lower="0" upper="3" effort="1" velocity="1"/></joint></robot>"#;
    let table = "kind = 'smm'\nurdf = 'boom.urdf'\nsubsteps = 1\nactuated = ['x']
        mass = 'fixed'\npotential = 'fixed'\nfriction = { viscous = 'absent' }";
    let folder = Scene { offsets: &[("x", 2.0)], ..STAGE }.logged(table, true);
    folder.write("boom.urdf", urdf);
    // The log is not that of a boom, so the fit may report a poor model; it stores one all the same.
    let (_, _, stderr) = folder.run("fit config.toml -o model");
    assert!(folder.path("model/model.json").exists(), "{stderr}");
    assert!((loaded(&folder).origin().shift(0).datum() - 2.0).abs() < 0.1);
    assert_centring_is_exact(&folder, "a boom");
}

#[test]
fn plans_and_mpc_act_alike_near_zero_and_far_from_it() {
    let [near, far] = [false, true].map(|far| {
        let folder = CARTPOLE.fitted("kind = 'linear'", far);
        let [x, turns] = ["x", "theta"].map(|name| if far { CARTPOLE.offset(name) } else { 0.0 });
        let [start, goal] = [0.0, 0.3].map(|travel| [x + travel, 0.0, turns + PI, 0.0]);
        let [from, to] = [start, goal].map(|state| state.map(|value| value.to_string()).join(","));
        // So poor a model fails the stress test, and its plan is written all the same.
        let plan = format!("plan model --from {from} --to {to} -o out --guesses 1 --json");
        let result: Value = serde_json::from_str(&folder.run(&plan).1).unwrap();
        assert!(result["model_distance"].as_f64().unwrap() < 1e-2, "{result}");
        let rows = folder.table("out/plan.csv").1;
        let mut efforts = vec![rows.iter().map(|row| row[5].abs()).sum()];

        let model = loaded(&folder);
        for model in [ControlModel::new(&model), ControlModel::eager(&model, &Device::flex())] {
            let cost = Cost { state: vec![10.0, 1.0, 1.0, 1.0], input: vec![1e-3] };
            let mut config = MpcConfig::new(cost, vec![[-40.0, 40.0]]);
            (config.horizon, config.cold_iterations) = (10, 3);
            let mut mpc = Mpc::new(model.unwrap(), config).unwrap();
            efforts.extend(mpc.update(&start, &goal, &[]).unwrap());
        }
        efforts
    });
    assert_alike(&near, &far, "the plan's effort, and MPC's first force fused and eager");
}
