//! What earlier releases stored still opens. `scripts/format_fixture.sh` made the files, once.

use std::fs;

use cotangent::ModelConfig;
use serde_json::Value;

use crate::{Folder, repository};

const V1: &str = "tests/fixtures/v1";
const V2: &str = "tests/fixtures/v2";
const PREDICT: &str = "--horizon 3 --stride 50 -o";

fn assert_close(folder: &Folder, found: &str, recorded: &str) {
    assert_within(folder, found, recorded, 1e-4);
}

fn assert_within(folder: &Folder, found: &str, recorded: &str, tolerance: f64) {
    let (found, recorded) = (folder.table(found), folder.table(recorded));
    assert_eq!((&found.0, found.1.len()), (&recorded.0, recorded.1.len()));
    for (a, b) in found.1.concat().iter().zip(recorded.1.concat()) {
        assert!((a - b).abs() <= tolerance * (1.0 + b.abs()), "{a} against {b}");
    }
}

#[test]
fn a_model_of_each_kind_gives_its_recorded_predictions() {
    let folder = Folder::new();
    for (fixtures, further) in [(V1, &[][..]), (V2, &["actuator", "friction", "legged"])] {
        for kind in ModelConfig::KINDS.iter().chain(&["ensemble", "prior"]).chain(further) {
            let log = match *kind {
                "sympnet" => "quartic",
                "legged" => "hopper",
                _ => "pendulum",
            };
            folder.ok(&format!(
                "predict @/{fixtures}/{kind} @/{fixtures}/{log}.csv {PREDICT} out.csv"
            ));
            let recorded = repository(&format!("{fixtures}/{kind}/predicted.csv"));
            assert_close(&folder, "out.csv", recorded.to_str().unwrap());
        }
    }
}

#[test]
fn a_checkpoint_resumes_under_its_config() {
    for fixtures in [V1, V2] {
        let folder = Folder::new();
        fs::create_dir(folder.path("model")).unwrap();
        let checkpoint = repository(&format!("{fixtures}/checkpoint.json"));
        fs::copy(&checkpoint, folder.path("model/checkpoint.json")).unwrap();
        folder.ok(&format!("fit @/{fixtures}/unfinished.toml -o model --resume"));

        let stored: Value = serde_json::from_slice(&fs::read(checkpoint).unwrap()).unwrap();
        let first = stored["metrics"][0]["validation_loss"].as_f64().unwrap();
        let metrics = folder.read("model/metrics.csv");
        assert!(metrics.lines().nth(1).unwrap().contains(&format!("{first:.6e}")), "{metrics}");
        assert!(metrics.lines().count() > 1 + stored["metrics"].as_array().unwrap().len());
    }
}

/// Version 1 shifted the log's actuation by `data.delay`, and gave that to a model without a delay.
#[test]
fn a_first_version_delay_moves_into_the_model() {
    for kind in ["smm", "gru", "ensemble"] {
        let folder = Folder::new();
        fs::create_dir(folder.path("late")).unwrap();
        for file in fs::read_dir(repository(&format!("{V1}/{kind}"))).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path("late").join(file.file_name())).unwrap();
        }
        let mut stored: Value = serde_json::from_str(&folder.read("late/model.json")).unwrap();
        stored["reader"]["options"]["delay"] = 0.04.into();
        folder.write("late/model.json", stored.to_string());

        let (header, rows) =
            folder.table(repository(&format!("{V1}/pendulum.csv")).to_str().unwrap());
        let shifted = |(k, row): (usize, &Vec<f64>)| {
            let earlier = rows[k.saturating_sub(2)..].iter().find(|other| other[0] == row[0]);
            format!("{},{},{},{},{}\n", row[0], row[1], row[2], row[3], earlier.unwrap()[4])
        };
        let lines: String = rows.iter().enumerate().map(shifted).collect();
        folder.write("shifted.csv", format!("{header}\n{lines}"));

        folder.ok(&format!("predict late @/{V1}/pendulum.csv {PREDICT} found.csv"));
        folder.ok(&format!("predict @/{V1}/{kind} shifted.csv {PREDICT} before.csv"));
        // A GRU faintly remembers the two commands from before its warm-up, which are not known.
        assert_within(&folder, "found.csv", "before.csv", if kind == "gru" { 5e-3 } else { 1e-4 });
        folder.ok("export late -o late.c");
        assert!(folder.read("late.h").contains("tau.past2"), "{kind}");
    }
}
