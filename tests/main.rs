//! The `cotangent` binary, run as a user would run it.

mod bad_input;
mod choosing;
mod controller;
mod defaults;
mod end_to_end;
mod export;
mod formats;
#[cfg(feature = "gpu")]
mod gpu;
mod held_out;
mod hnn;
#[cfg(unix)]
mod interruption;
mod library;
mod logs;
mod machines;
mod manual;
mod offsets;
mod outputs;
mod plan;
mod real_data;
mod report;
mod robots;
mod smm;
mod snippets;
mod sweep;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Settings that make a fit take a moment.
const QUICK: &str = "--set train.steps=40 --set train.refine=none";

/// A path inside the repository.
fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// A config for a pendulum's `log.csv`.
const PENDULUM: &str = r#"[data]
train = ["log.csv"]
run = "run"

[[state]]
kind = "revolute"
position = ["theta"]
velocity = ["omega"]

[ports]
actuation = ["tau"]

[model]
kind = "calisym"
"#;

/// An empty folder in which commands run. Arguments are split at spaces, and `@/` in one stands
/// for the repository.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with a simulated `log.csv` and `config.toml`.
    fn with_pendulum() -> Self {
        let folder = Self::new();
        folder.ok("simulate pendulum -o log.csv --runs 3 --seconds 4");
        folder.write("config.toml", PENDULUM);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// A CSV file's header and its rows of numbers.
    fn table(&self, name: &str) -> (String, Vec<Vec<f64>>) {
        let text = self.read(name);
        let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
        (text.lines().next().unwrap().into(), text.lines().skip(1).map(row).collect())
    }

    fn command(&self, arguments: &str) -> Command {
        let root = repository("");
        let mut command = Command::new(env!("CARGO_BIN_EXE_cotangent"));
        command.args(arguments.split_whitespace().map(|a| a.replace("@/", root.to_str().unwrap())));
        command.current_dir(&self.0);
        command
    }

    /// The exit code, standard output and standard error.
    fn run(&self, arguments: &str) -> (Option<i32>, String, String) {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code(), text(output.stdout), text(output.stderr))
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn ok(&self, arguments: &str) -> String {
        let (code, stdout, stderr) = self.run(arguments);
        assert_eq!(code, Some(0), "{arguments}\n{stderr}");
        stdout
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    /// Checks that a command exits with 2 and a message that holds all of `words`.
    #[track_caller]
    fn refuses(&self, arguments: &str, words: &[&str]) {
        let (code, _, stderr) = self.run(arguments);
        assert_eq!(code, Some(2), "{arguments}\n{stderr}");
        assert!(words.iter().all(|word| stderr.contains(word)), "{words:?} in\n{stderr}");
    }
}

/// A state group's entry in `eval --json`'s first set, for `model`, `linear` or `hold`.
fn group<'a>(evaluation: &'a Value, predictor: &str, name: &str) -> &'a Value {
    let groups = evaluation["sets"][0][predictor]["groups"].as_array().unwrap();
    groups.iter().find(|group| group["group"] == name).unwrap()
}

fn cumulative(evaluation: &Value, predictor: &str, name: &str) -> f64 {
    group(evaluation, predictor, name)["cumulative"].as_f64().unwrap()
}
