use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::Folder;

const FIT: &str = "fit config.toml --set train.steps=8000 --set train.refine=none";

/// The step that the checkpoint has reached, if there is one.
fn step(folder: &Folder) -> Option<u64> {
    let text = fs::read(folder.path("broken/checkpoint.json")).unwrap_or_default();
    let checkpoint: Value = serde_json::from_slice(&text).unwrap_or_default();
    checkpoint["stages"][0]["step"].as_u64()
}

/// Starts a fit and returns once its checkpoint has moved on.
fn started(folder: &Folder) -> Child {
    let mut command = folder.command(&format!("{FIT} -o broken --resume"));
    let before = step(folder);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    while step(folder) == before && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(2));
    }
    child
}

#[test]
fn a_fit_that_is_interrupted_and_killed_resumes_to_the_same_model() {
    let folder = Folder::with_pendulum();
    folder.ok(&format!("{FIT} -o unbroken"));

    let child = started(&folder);
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("--resume"));
    folder.refuses(&format!("{FIT} -o broken"), &["unfinished", "--resume"]);
    folder.refuses(&format!("{FIT} -o broken --resume --set train.seed=5"), &["another config"]);
    folder.refuses("eval broken", &["not finished"]);

    let (reached, mut child) = (step(&folder), started(&folder));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(step(&folder) > reached);

    folder.ok(&format!("{FIT} -o broken --resume"));
    for file in ["model.json", "metrics.csv"] {
        assert_eq!(
            folder.read(&format!("broken/{file}")),
            folder.read(&format!("unbroken/{file}"))
        );
    }
    assert!(!folder.path("broken/checkpoint.json").exists());
}
