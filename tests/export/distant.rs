//! Whole rollouts of exported models that were trained far from zero.

use serde_json::{Value, json};

use super::runners::{
    Rows, in_c, in_c_double, in_onnx, python, worst, worst_derivative, write_rows,
};
use crate::Folder;
use crate::offsets::{CARTPOLE, QUADROTOR, STAGE, Scene};

const STEPS: usize = 50;

/// Between them these have every kind of shift: a body's position, a datum and whole turns.
const CASES: &[(Scene, &str)] = &[
    (QUADROTOR, "kind = 'linear'"),
    (QUADROTOR, "kind = 'linear'\nsymmetry = 'none'"),
    (CARTPOLE, "kind = 'mlp'\nwidth = 4"),
    (STAGE, "kind = 'linear'"),
];

/// The start of a log, and the states that `predict` gives from its first row.
struct Rollout {
    folder: Folder,
    rows: Rows,
    predicted: Rows,
    states: usize,
}

impl Rollout {
    fn new(scene: &Scene, table: &str, far: bool) -> Self {
        let folder = scene.fitted(table, far);
        folder.ok(&format!("predict model log.csv -o out.csv --horizon {STEPS} --stride 1000"));
        let manifest: Value = serde_json::from_str(&folder.read("model/model.json")).unwrap();
        let states = manifest["ranges"]["state"].as_array().unwrap().len();
        let (log, out) = (folder.table("log.csv").1, folder.table("out.csv").1);
        let rows = log[..STEPS].iter().map(|row| row[2..].to_vec()).collect();
        let predicted = out[..STEPS].iter().map(|row| row[4..][..states].to_vec()).collect();
        Self { folder, rows, predicted, states }
    }

    /// The largest error, as a share of how far that column moves from the start.
    fn error(&self, found: &Rows) -> f64 {
        let travel = |column: usize| {
            let distances = self.predicted.iter().map(|row| row[column] - self.rows[0][column]);
            distances.map(f64::abs).fold(0.0, f64::max)
        };
        worst(found, &self.predicted, |_, column| travel(column))
    }

    /// Each predicted state but the last, with the ports that act on it.
    fn visited(&self) -> Rows {
        let states = [&self.rows[0]].into_iter().chain(&self.predicted);
        let with_ports = |(state, row): (&Vec<f64>, &Vec<f64>)| {
            [&state[..self.states], &row[self.states..]].concat()
        };
        states.zip(&self.rows).map(with_ports).collect()
    }

    /// Checks single steps in `f32`, which can be no better than the rounding of the state.
    #[track_caller]
    fn check_rounded(&self, found: &Rows) {
        let rounding = |row: usize, column: usize| 1e-2 + 3e-7 * self.predicted[row][column].abs();
        assert!(worst(found, &self.predicted, rounding) < 1.0);
    }

    /// What `export` says on standard error.
    fn export(&self, options: &str) -> String {
        let (code, _, stderr) = self.folder.run(&format!("export model {options}"));
        assert_eq!(code, Some(0), "{stderr}");
        stderr
    }

    /// The type of the state in `model.onnx`, and its rollout.
    fn in_onnx(&self) -> (Value, Rows) {
        write_rows(&self.folder, &self.rows);
        let file = python(&self.folder, "onnx model.onnx rows.txt --rollout");
        assert_eq!(file["inputs"][0][1], file["outputs"][0][1]);
        (file["inputs"][0][1].clone(), serde_json::from_value(file["next_state"].clone()).unwrap())
    }
}

#[test]
fn c_on_doubles_follows_predict_far_from_zero() {
    for (scene, table) in CASES {
        let [near, far] = [false, true].map(|far| Rollout::new(scene, table, far));
        assert!(!near.export("-o model.c").contains("warning"), "{table}");
        assert!(far.export("-o model.c").contains("call model_step_double"), "{table}");
        assert!(near.folder.read("model.h").contains("MODEL_NEEDS_DOUBLE 0"));
        assert!(far.folder.read("model.h").contains("MODEL_NEEDS_DOUBLE 1"));

        let (states, jacobians) = in_c_double(&far.folder, &far.rows, far.states);
        println!("{table}: {:.1e}", far.error(&states));
        assert!(far.error(&states) < 1e-4, "{table}");
        let near_jacobians = in_c(&near.folder, &near.visited(), near.states).1;
        assert!(worst_derivative(&jacobians, &near_jacobians) < 1e-3, "{table}");
    }
}

/// At 100 m an `f32` rounds the position by a hundredth of its spread, so the step stays close.
#[test]
fn c_on_floats_takes_the_logs_coordinates() {
    let far = Rollout::new(&STAGE, "kind = 'linear'", true);
    far.export("-o model.c");
    far.check_rounded(&in_c(&far.folder, &far.visited(), far.states).0);
}

#[test]
#[ignore = "needs python with onnx and onnxruntime"]
fn onnx_takes_doubles_where_it_must_and_follows_predict() {
    for (scene, table) in CASES {
        let far = Rollout::new(scene, table, true);
        assert!(far.export("-o model.onnx").contains("are float64"), "{table}");
        let (kind, states) = far.in_onnx();
        println!("{table}: {:.1e}", far.error(&states));
        assert!(kind == "tensor(double)" && far.error(&states) < 1e-4, "{table}");

        assert!(far.export("-o model.onnx --single").contains("only near zero"), "{table}");
        let (kind, states) = far.in_onnx();
        assert!(kind == "tensor(float)" && far.error(&states) > 1e-3, "{table}");
    }
}

#[test]
#[ignore = "needs python with onnx and onnxruntime"]
fn onnx_has_the_precision_that_is_asked_for() {
    let near = Rollout::new(&QUADROTOR, "kind = 'linear'", false);
    for (option, wanted) in [("", "tensor(float)"), ("--double", "tensor(double)")] {
        assert!(!near.export(&format!("-o model.onnx {option}")).contains("warning"));
        let (kind, states) = near.in_onnx();
        assert!(kind == json!(wanted) && near.error(&states) < 1e-4, "{option}");
    }
    let far = Rollout::new(&STAGE, "kind = 'linear'", true);
    far.export("-o model.onnx --single");
    far.check_rounded(&in_onnx(&far.folder, &far.visited()).0);
}
