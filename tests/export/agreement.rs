//! Every kind of model, in every form, against `predict`. `--nocapture` shows the differences.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::{Dynamics, Model, ModelConfig};
use cotangent_fuse::{flatten, unflatten};
use serde_json::json;

use super::runners::{Rows, central_differences, in_burn, in_c, in_onnx, worst, worst_derivative};
use crate::Folder;

/// A system, and the `[model]` table for it.
const CASES: &[(&str, &str)] = &[
    ("quadrotor", "kind = 'calisym'"),
    ("quadrotor", "kind = 'calisym'\nlift = 'plain'\nlayers = 2"),
    ("double-pendulum", "kind = 'calisym'\nlayer = 'grb'"),
    ("quartic", "kind = 'sympnet'"),
    ("double-pendulum", "kind = 'hnn'"),
    ("spherical-chain-2", "kind = 'hnn'"),
    ("double-pendulum", "kind = 'smm'"),
    ("quadrotor", "kind = 'mlp'"),
    ("quadrotor", "kind = 'mlp'\nwidth = 9\nmembers = 3"),
    ("double-pendulum", "kind = 'gru'"),
    ("double-pendulum", "kind = 'linear'"),
];

/// The tables of a config that describe a system's log.
fn columns(system: &str) -> String {
    let sphere = |k: usize| {
        format!(
            "[[state]]\nkind = 'sphere'\nposition = ['q{k}x', 'q{k}y', 'q{k}z']
             momentum = ['p{k}x', 'p{k}y', 'p{k}z']\n"
        )
    };
    match system {
        "quadrotor" => "[[state]]\nkind = 'body'\nposition = ['x', 'y', 'z']
            orientation = { w = 'qw', x = 'qx', y = 'qy', z = 'qz' }
            velocity = ['vx', 'vy', 'vz']\nangular_velocity = ['wx', 'wy', 'wz']
            [ports]\nactuation = ['thrust*']"
            .into(),
        "double-pendulum" => "[[state]]\nkind = 'revolute'\nposition = ['theta1', 'theta2']
            velocity = ['omega1', 'omega2']\n[ports]\nactuation = ['tau1', 'tau2']"
            .into(),
        "quartic" => "[[state]]\nkind = 'prismatic'\nposition = ['q*']\nmomentum = ['p*']".into(),
        _ => sphere(1) + &sphere(2),
    }
}

/// A folder with a `model`, and what `predict` says of it.
struct Case {
    name: String,
    folder: Folder,
    model: Model,
    rows: Rows,
    predicted: Rows,
    /// Each state column's largest magnitude in the training data.
    magnitudes: Vec<f64>,
}

impl Case {
    fn new(system: &str, table: &str) -> Self {
        let folder = Folder::new();
        folder.ok(&format!("simulate {system} -o log.csv --runs 3 --seconds 1 --step 0.02"));
        let data = "[data]\ntrain = ['log.csv']\nrun = 'run'";
        let train = "[train]\nsteps = 2\nhorizon = 1\nrefine = 'none'";
        folder.write("c.toml", format!("{data}\n{}\n{train}\n[model]\n{table}", columns(system)));
        folder.ok("fit c.toml -o model");

        // Weights near zero would hide the parts of the model that lie behind them.
        let (path, device) = (folder.path("model"), Device::flex());
        let (model, notes) = cotangent::load_as::<Model>(&path, &device).unwrap();
        let shaken = |(i, w): (usize, f32)| w + 0.03 * (i as f32 * 12.9898).sin();
        let weights: Vec<_> = flatten(&model).into_iter().enumerate().map(shaken).collect();
        cotangent::save(&unflatten(model, &weights), &path, &notes).unwrap();
        let model = cotangent::load(&path, &device).unwrap();

        folder.ok("predict model log.csv -o out.csv --horizon 1 --stride 5");
        let (log, out) = (folder.table("log.csv").1, folder.table("out.csv").1);
        let start = |row: &Vec<f64>| row[0] as usize * log.len() / 3 + row[1] as usize;
        let ranges: Vec<[f64; 2]> =
            serde_json::from_value(notes["ranges"]["state"].clone()).unwrap();
        let whole = |row: &Vec<f64>| {
            let (state, ports) = log[start(row)][2..].split_at(ranges.len());
            [state, &vec![0.0; model.hidden().len()], ports].concat()
        };
        Self {
            name: format!("{system}, {}", table.replace('\n', ", ")),
            rows: out.iter().map(whole).collect(),
            predicted: out.iter().map(|row| row[4..][..ranges.len()].to_vec()).collect(),
            magnitudes: ranges.iter().map(|[low, high]| low.abs().max(high.abs())).collect(),
            folder,
            model,
        }
    }

    #[track_caller]
    fn check(&self, form: &str, found: &Rows) {
        let error = |found: &Rows| {
            let own = found.iter().map(|row| row[..self.magnitudes.len()].to_vec()).collect();
            worst(&own, &self.predicted, |_, column| self.magnitudes[column])
        };
        println!("{}: {form} {:.1e}", self.name, error(found));
        assert!(error(found) < 1e-5, "{}: {form}", self.name);
        assert!(error(&self.rows) > 1e-3, "{}: the step does next to nothing", self.name);
    }
}

#[test]
fn the_cases_hold_every_kind() {
    for kind in ModelConfig::KINDS {
        assert!(CASES.iter().any(|(_, table)| table.contains(&format!("'{kind}'"))), "{kind}");
    }
}

#[test]
fn the_loaded_module_and_c_agree_with_predict() {
    for (system, table) in CASES {
        let case = Case::new(system, table);
        let Case { name, folder, model, rows, .. } = &case;
        let loaded = in_burn(model, rows, DType::F32);
        case.check("loaded", &loaded);

        folder.ok("export model --format safetensors -o model.safetensors");
        let back = cotangent::load(folder.path("model.safetensors"), &Device::flex()).unwrap();
        assert_eq!(in_burn(&back, rows, DType::F32), loaded, "{name}");

        folder.ok("export model --format c -o model.c");
        let (next, jacobians) = in_c(folder, rows, loaded[0].len());
        case.check("C", &next);
        let error = worst_derivative(&jacobians, &central_differences(model, rows));
        println!("{name}: Jacobian {error:.1e}");
        assert!(error < 1e-3, "{name}");
    }
}

#[test]
#[ignore = "needs python with onnx and onnxruntime"]
fn onnx_runtime_agrees_with_predict() {
    for (system, table) in CASES {
        let case = Case::new(system, table);
        case.folder.ok("export model --format onnx -o model.onnx");
        let (next, file) = in_onnx(&case.folder, &case.rows);
        case.check("ONNX", &next);

        let system = &case.model.plant().system.clone().with_hidden(case.model.hidden());
        let rows = |name, width: usize| json!([name, "tensor(float)", ["batch", width]]);
        let mut inputs = vec![rows("state", system.state_width())];
        inputs.extend((system.port_width() > 0).then(|| rows("ports", system.port_width())));
        assert_eq!(file["inputs"], json!(inputs));
        assert_eq!(file["outputs"], json!([rows("next_state", system.state_width())]));
        let header = case.folder.table("log.csv").0;
        let names: Vec<_> = header.split(',').skip(2).map(String::from).collect();
        let (own, ports) = names.split_at(case.magnitudes.len());
        let states = [own, &case.model.hidden()].concat();
        let metadata = ["state_names", "port_names", "period_s"].map(|key| &file["metadata"][key]);
        assert_eq!(json!(metadata), json!([states, ports, 0.02]));
    }
}
