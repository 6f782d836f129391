//! One trial: its directory, and the child processes that fit and score it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cotangent::MANIFEST;
use cotangent_dataset::{Source, find_logs};
use toml::Value;
use tracing::subscriber::{NoSubscriber, with_default};

use super::outcome::Outcome;
use super::space::Sweep;
use crate::config::{Config, Overrides};
use crate::failure::Failure;
use crate::job::{Content, sha256};

pub struct Trial<'a> {
    /// From 1.
    pub number: usize,
    /// One for each of the sweep's keys.
    pub values: &'a [Value],
    /// The model directory, within the sweep's.
    pub name: String,
    sweep: &'a Sweep,
    output: &'a Path,
    settings: Vec<String>,
    has_tests: bool,
}

impl<'a> Trial<'a> {
    /// A trial's directory is named by a hash of its config as written and of the files that it reads.
    /// A result therefore outlives edits to the sweep file, and is never taken for another's.
    pub fn all(sweep: &'a Sweep, output: &'a Path) -> Result<Vec<Self>, Failure> {
        let (mut trials, mut refusals, mut files) = (Vec::new(), Vec::new(), HashMap::new());
        for (values, number) in sweep.points.iter().zip(1..) {
            let varied = sweep.keys.iter().zip(values).map(|(key, value)| format!("{key}={value}"));
            let overrides =
                Overrides { settings: sweep.fixed.iter().cloned().chain(varied).collect() };
            // What reading has to say goes into each trial's log when the trial runs.
            let config =
                with_default(NoSubscriber::new(), || Config::read(&sweep.config, &overrides));
            let has_tests = config.as_ref().is_ok_and(|config| !config.data.test.is_empty());
            let identity = config.and_then(|config| identity(&config, &mut files));
            let identity = identity.unwrap_or_else(|failure| {
                refusals.push(failure);
                overrides.settings.join("\n")
            });
            let name = format!("trials/{:.12}", sha256(identity.as_bytes()));
            let settings = overrides.settings;
            trials.push(Self { number, values, name, sweep, output, settings, has_tests });
        }
        if refusals.len() == trials.len() { Err(refusals.swap_remove(0)) } else { Ok(trials) }
    }

    /// The keys that vary, with their values.
    pub fn label(&self) -> String {
        self.settings[self.sweep.fixed.len()..].join(" ")
    }

    fn path(&self, file: &str) -> PathBuf {
        self.output.join(&self.name).join(file)
    }

    pub fn log(&self) -> PathBuf {
        self.path("log.txt")
    }

    /// What the last attempt gave, unless it was scored at another horizon.
    pub fn outcome(&self) -> Option<Outcome> {
        Outcome::read(&self.path(Outcome::FILE), self.sweep.horizon)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.outcome(), Some(Outcome::Done(_)))
    }

    /// Fits and scores the model from wherever an earlier attempt stopped, and stores the outcome.
    pub fn run(&self, device: &[&str]) -> Result<Outcome, Failure> {
        let directory = self.output.join(&self.name);
        fs::create_dir_all(&directory).map_err(|cause| Failure::writing(&directory, &cause))?;
        let lock = super::lock(&directory)?;
        if let Some(done @ Outcome::Done(_)) = self.outcome() {
            return Ok(done);
        }
        let outcome = self.attempt(&directory, &lock, device).unwrap_or_else(|error| {
            // The table is the same wherever the sweep's directory is.
            Outcome::Failed { error: error.replace(&*directory.to_string_lossy(), &self.name) }
        });
        outcome.write(&self.path(Outcome::FILE), self.sweep.horizon)?;
        Ok(outcome)
    }

    fn attempt(&self, directory: &Path, lock: &File, device: &[&str]) -> Result<Outcome, String> {
        let run = |command: &str, target: &Path, flags: Vec<String>| {
            let child = || {
                let mut child = Command::new(std::env::current_exe()?);
                child.arg(command).args(device).args(flags);
                if command == "fit" {
                    let mut output = OsString::from("--output=");
                    output.push(directory);
                    child.arg(output);
                }
                // As its input the child holds the lock too. If the sweep alone is killed, the next
                // one waits for the child that it left.
                child.arg("--").arg(target).stdin(lock.try_clone()?);
                self.output_of(child, command == "fit")
            };
            child().unwrap_or_else(|cause| Err(format!("cannot run {command}: {cause}")))
        };

        // The report is the last thing that `fit` writes. A stored model without it may be one
        // whose training failed, which `--resume` would call finished.
        let content = Content::of(directory);
        if content != Content::Finished || !self.path(crate::report::FILE).exists() {
            let start = if content == Content::Finished { "--force" } else { "--resume" };
            let settings = self.settings.iter().map(|setting| format!("--set={setting}"));
            run("fit", &self.sweep.config, settings.chain([start.into()]).collect())?;
        }
        let eval = |flags: &[&str]| {
            let horizon = self.sweep.horizon.map(|steps| format!("--horizon={steps}"));
            let flags = ["--json"].iter().chain(flags).map(|&flag| flag.into()).chain(horizon);
            run("eval", directory, flags.collect())
        };
        let validation = eval(&["--set=data.test={}"])?;
        let tests = self.has_tests.then(|| eval(&[])).transpose()?;
        Outcome::done(&self.path(MANIFEST), &validation, tests.as_deref())
    }

    /// Runs a child to its end, and returns its standard output or the cause of its failure.
    fn output_of(&self, mut child: Command, log_all: bool) -> io::Result<Result<String, String>> {
        let log = File::options().append(true).create(true).open(self.log())?;
        let before = log.metadata()?.len() as usize;
        let stdout = if log_all { log.try_clone()?.into() } else { Stdio::piped() };
        let output = child.stdout(stdout).stderr(log).output()?;
        if output.status.success() {
            return Ok(Ok(String::from_utf8_lossy(&output.stdout).into()));
        }
        let log = fs::read(self.log())?;
        let said = String::from_utf8_lossy(log.get(before..).unwrap_or_default());
        let error = said.lines().rev().find_map(|line| line.strip_prefix("error: "));
        Ok(Err(error.map_or_else(|| format!("it ended with {}", output.status), Into::into)))
    }
}

/// A config as written, with the hashes of its files. `files` remembers
/// those that other trials share.
fn identity(config: &Config, files: &mut HashMap<PathBuf, String>) -> Result<String, Failure> {
    let Config { data, model, written, base, .. } = config;
    let mut paths = Vec::new();
    for patterns in [&data.train, &data.validation].into_iter().chain(data.test.values()) {
        let logs = find_logs(patterns, base).map_err(|error| config.locate(error))?;
        paths.extend(logs.into_iter().map(|log| log.path));
    }
    if let cotangent::ModelConfig::Smm(smm) = model {
        paths.extend(smm.urdf_path(base));
    }
    let mut identity = written.to_string();
    for path in paths.into_iter().filter(|path| path.is_file()) {
        // `fit` says best why a file cannot be read.
        let hash = |path: &PathBuf| Source::of(path).map(|file| file.sha256).unwrap_or_default();
        identity.push_str(files.entry(path).or_insert_with_key(hash));
    }
    Ok(identity)
}
