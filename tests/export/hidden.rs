//! Models with hidden entries, in every form, against whole rollouts of `predict`.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::{Dynamics, Model};
use cotangent_fuse::{flatten, unflatten};

use super::runners::{Rows, in_burn, in_c_double, python, worst, write_rows};
use crate::{Folder, PENDULUM};

/// The content of `[model]`.
const CASES: &[&str] = &[
    "kind = 'gru'\nwidth = 6",
    "kind = 'gru'\nwidth = 4\nmembers = 2\nactuator.lag = 0.1",
    "kind = 'calisym'\nhidden = 2\nactuator.delay = 0.05",
    "kind = 'hnn'\nactuator = { timing = 'sampled', slew = 20, backlash = 0.3 }",
    "kind = 'mlp'\nactuator = { servo = 'position', delay = 0.03, saturation = 2 }",
    "kind = 'linear'\nactuator = { timing = 'after', lag = 0.05, dead_zone = 0.2 }",
    "kind = 'smm'\nsensor = { gain = 2, velocity_delay = 0.03 }
     friction = { sticks = true, stribeck = 0.3, hysteresis = 2 }",
];

/// A folder with a `model`, the rows that roll it out from rest, and what `predict` says of them.
fn case(table: &str) -> (Folder, Model, Rows, Rows) {
    let folder = Folder::with_pendulum();
    folder.ok("simulate pendulum -o run.csv --runs 1 --seconds 1.5 --seed 1");
    let columns = &PENDULUM[..PENDULUM.find("[model]").unwrap()];
    let train = "[train]\nsteps = 20\nrefine = 'none'";
    folder.write("c.toml", format!("{columns}{train}\n[model]\nsearch = false\n{table}"));
    folder.ok("fit c.toml -o model");

    let (path, device) = (folder.path("model"), Device::flex());
    let (model, notes) = cotangent::load_as::<Model>(&path, &device).unwrap();
    let shaken = |(i, w): (usize, f32)| w + 0.03 * (i as f32 * 12.9898).sin();
    let weights: Vec<_> = flatten(&model).into_iter().enumerate().map(shaken).collect();
    let model = unflatten(model, &weights);
    cotangent::save(&model, &path, &notes).unwrap();

    folder.ok("predict model run.csv -o out.csv");
    let (log, ahead) = (folder.table("run.csv").1, usize::from(model.takes_next_actuation()));
    let rest = vec![0.0; model.hidden().len()];
    let row = |k: usize| [&log[k][2..4], &rest, &log[k + ahead][4..]].concat();
    let predicted = folder.table("out.csv").1.iter().map(|row| row[4..6].to_vec()).collect();
    let rows = (0..log.len() - 1).map(row).collect();
    (folder, model, rows, predicted)
}

/// The largest difference in the logged entries, as a share of the largest of them.
fn difference(found: &Rows, predicted: &Rows) -> f64 {
    let size = predicted.concat().into_iter().fold(0.0, |most, x| x.abs().max(most));
    worst(&found.iter().map(|state| state[..2].to_vec()).collect(), predicted, |_, _| size)
}

#[test]
fn the_loaded_module_and_c_follow_predict() {
    for table in CASES {
        let (folder, model, rows, predicted) = case(table);
        let width = 2 + model.hidden().len();
        let stepped = |kept: usize| -> Rows {
            let step = |state: &mut Vec<f64>, row: &Vec<f64>| {
                let row = [&state[..kept], &row[kept..]].concat();
                *state = in_burn(&model, &vec![row], DType::F32).remove(0);
                Some(state.clone())
            };
            rows.iter().scan(rows[0].clone(), step).collect()
        };
        folder.ok("export model -o model.c");
        let [loaded, c, forgetful] =
            [stepped(width), in_c_double(&folder, &rows, width).0, stepped(2)]
                .map(|found| difference(&found, &predicted));
        println!("{table}: loaded {loaded:.1e}, C {c:.1e}, without memory {forgetful:.1e}");
        assert!(loaded < 1e-4 && c < 1e-4 && forgetful > 1e-3, "{table}");
    }
}

#[test]
#[ignore = "needs python with onnx and onnxruntime"]
fn onnx_runtime_follows_predict() {
    for table in CASES {
        let (folder, model, rows, predicted) = case(table);
        folder.ok("export model -o model.onnx");
        write_rows(&folder, &rows);
        let mut file = python(&folder, "onnx model.onnx rows.txt --rollout");
        let found = serde_json::from_value(file["next_state"].take()).unwrap();
        println!("{table}: ONNX {:.1e}", difference(&found, &predicted));
        assert!(difference(&found, &predicted) < 1e-4, "{table}");
        assert_eq!(file["metadata"]["hidden_width"], model.hidden().len());
        assert_eq!(file["metadata"]["takes_next_actuation"], model.takes_next_actuation());
    }
}
