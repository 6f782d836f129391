//! What earlier releases stored still opens. `scripts/format_fixture.sh` made the files, once.

use std::fs;

use cotangent::ModelConfig;

use crate::{Folder, repository};

const FIXTURES: &str = "tests/fixtures/v1";

fn assert_close(folder: &Folder, found: &str, recorded: &str, tolerance: f64) {
    let recorded = repository(&format!("{FIXTURES}/{recorded}"));
    let (found, recorded) = (folder.table(found), folder.table(recorded.to_str().unwrap()));
    assert_eq!((&found.0, found.1.len()), (&recorded.0, recorded.1.len()));
    for (a, b) in found.1.concat().iter().zip(recorded.1.concat()) {
        assert!((a - b).abs() <= tolerance * (1.0 + b.abs()), "{a} against {b}");
    }
}

#[test]
fn a_model_of_each_kind_gives_its_recorded_predictions() {
    let folder = Folder::new();
    for kind in ModelConfig::KINDS.iter().chain(&["ensemble", "prior"]) {
        let log = if *kind == "sympnet" { "quartic" } else { "pendulum" };
        folder.ok(&format!(
            "predict @/{FIXTURES}/{kind} @/{FIXTURES}/{log}.csv -o out.csv --horizon 3 --stride 50"
        ));
        assert_close(&folder, "out.csv", &format!("{kind}/predicted.csv"), 1e-4);
    }
}

#[test]
fn a_checkpoint_resumes_under_its_config() {
    let folder = Folder::new();
    fs::create_dir(folder.path("model")).unwrap();
    let checkpoint = repository(&format!("{FIXTURES}/checkpoint.json"));
    fs::copy(&checkpoint, folder.path("model/checkpoint.json")).unwrap();
    folder.ok(&format!("fit @/{FIXTURES}/unfinished.toml -o model --resume"));

    let stored: serde_json::Value = serde_json::from_slice(&fs::read(checkpoint).unwrap()).unwrap();
    let first = stored["metrics"][0]["validation_loss"].as_f64().unwrap();
    let metrics = folder.read("model/metrics.csv");
    assert!(metrics.lines().nth(1).unwrap().contains(&format!("{first:.6e}")), "{metrics}");
    assert!(metrics.lines().count() > 1 + stored["metrics"].as_array().unwrap().len());
}
