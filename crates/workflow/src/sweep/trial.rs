//! One trial: its settings, its directory, and its fit.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cotangent::MANIFEST;
use cotangent_dataset::find_logs;
use cotangent_train::Session;
use toml::Value;
use tracing::subscriber::{NoSubscriber, with_default};

use super::loader::Loader;
use super::lock::lock;
use super::outcome::{Outcome, Scoring};
use super::space::Sweep;
use crate::config::{Config, Overrides};
use crate::context::Context;
use crate::error::{Error, ErrorKind};
use crate::score::Measure;

/// The folder of the trials' directories.
const TRIALS: &str = "trials";
/// The digits of a job's hash that name its directory.
const DIGITS: usize = 12;

pub struct Trial<'a> {
    /// From 1.
    pub number: usize,
    /// One for each of the sweep's keys.
    pub values: &'a [Value],
    /// The model directory, within the sweep's.
    pub name: String,
    sweep: &'a Sweep,
    output: &'a Path,
    overrides: Overrides,
    scoring: Scoring,
}

impl<'a> Trial<'a> {
    /// A trial's directory is named by the hash of its job. A result therefore outlives edits to the
    /// sweep file, and is never taken for another's.
    pub fn all(sweep: &'a Sweep, output: &'a Path) -> Result<Vec<Self>, Error> {
        let trial = |(values, number): (&'a Vec<Value>, usize)| {
            let varied = sweep.keys.iter().zip(values).map(|(key, value)| format!("{key}={value}"));
            let overrides = Overrides::new(sweep.fixed.iter().cloned().chain(varied));
            // This name stays if the trial turns out to have no job.
            let name =
                directory_name(&cotangent_files::sha256(overrides.settings.join("\n").as_bytes()));
            let scoring = Scoring { horizon: sweep.horizon, tests: Vec::new() };
            Self { number, values, name, sweep, output, overrides, scoring }
        };
        let mut trials: Vec<_> = sweep.points.iter().zip(1..).map(trial).collect();
        // What reading has to say goes into each trial's log when the trial runs.
        with_default(NoSubscriber::new(), || name_by_job(&mut trials))?;

        let mut moved =
            directories_of_jobs(output, trials.iter().map(|trial| &trial.name).collect());
        for trial in trials.iter_mut().filter(|trial| !trial.directory().exists()) {
            trial.name = moved.remove(&trial.name).unwrap_or(trial.name.clone());
        }
        Ok(trials)
    }

    fn config(&self) -> Result<Config, Error> {
        let config = Config::read_with(&self.sweep.config, &self.overrides)?;
        let data = &config.data;
        for patterns in [&data.train, &data.validation].into_iter().chain(data.test.values()) {
            find_logs(patterns, &config.base).map_err(|error| config.locate(error))?;
        }
        Ok(config)
    }

    /// The keys that vary, with their values.
    pub fn label(&self) -> String {
        self.overrides.settings[self.sweep.fixed.len()..].join(" ")
    }

    fn directory(&self) -> PathBuf {
        self.output.join(&self.name)
    }

    pub fn log(&self) -> PathBuf {
        self.directory().join("log.txt")
    }

    /// What the last attempt gave, unless it was scored at another horizon or on other test logs.
    pub fn outcome(&self) -> Option<Outcome> {
        Outcome::read(&self.directory().join(Outcome::FILE), &self.scoring)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.outcome(), Some(Outcome::Done(_)))
    }

    /// Fits and scores the model from wherever an earlier attempt stopped, and stores the outcome.
    pub fn run(&self, loader: &mut Loader, context: &Context) -> Result<Outcome, Error> {
        let directory = self.directory();
        let _lock = lock(&directory)?;
        if let Some(done @ Outcome::Done(_)) = self.outcome() {
            return Ok(done);
        }
        let log = File::options().append(true).create(true).open(self.log());
        let log = Arc::new(log.map_err(|cause| Error::writing(&self.log(), &cause))?);
        let lines = tracing_subscriber::fmt().with_writer(log.clone()).with_ansi(false);
        let attempt = AssertUnwindSafe(|| self.attempt(loader, context));
        let result = with_default(lines.without_time().with_target(false).finish(), || {
            catch_unwind(attempt)
        });
        let outcome = match result.unwrap_or_else(|_| Err(Error::other("it crashed"))) {
            Ok(done) => done,
            Err(error) if *error.kind() == ErrorKind::Interrupted => {
                return Err(error.help("the same command goes on from here"));
            }
            Err(error) => {
                // The table has the cause even if the log cannot take it.
                let _ = writeln!(&*log, "error: {error}");
                // The table is the same wherever the sweep's directory is.
                let error = error.message().replace(&*directory.to_string_lossy(), &self.name);
                Outcome::Failed { error }
            }
        };
        outcome.write(&directory.join(Outcome::FILE), &self.scoring)?;
        Ok(outcome)
    }

    fn attempt(&self, loader: &mut Loader, context: &Context) -> Result<Outcome, Error> {
        let data = loader.load(&self.config()?)?;
        let fit = data.job().fit_in(self.directory(), true, context)?;
        let evaluation = match self.sweep.horizon {
            Some(steps) => {
                let measure = Measure { horizon: Some(steps.get()), ..Measure::default() };
                fit.trained.evaluate(&data.sets(), measure, context)?
            }
            None => fit.evaluation,
        };
        tracing::info!("{evaluation}");
        Ok(Outcome::done(&evaluation, fit.trained.validation_loss()))
    }
}

fn directory_name(hash: &str) -> String {
    format!("{TRIALS}/{hash:.DIGITS$}")
}

/// Names each trial whose logs can be read. Fails if none has a valid config.
fn name_by_job(trials: &mut [Trial]) -> Result<(), Error> {
    let (mut valid, mut refusal) = (Vec::new(), None);
    for trial in trials {
        match trial.config() {
            Ok(config) => valid.push((Loader::key(&config).to_string(), config, trial)),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    if let (true, Some(refusal)) = (valid.is_empty(), refusal) {
        return Err(refusal);
    }
    valid.sort_by(|a, b| a.0.cmp(&b.0));
    let mut loader = Loader::default();
    for (_, config, trial) in valid {
        if let Ok(data) = loader.load(&config) {
            trial.name = directory_name(&data.job().hash());
            let tests = data.tests.iter().flat_map(|set| &set.sources);
            trial.scoring.tests = tests.map(|source| source.sha256.clone()).collect();
        }
    }
    Ok(())
}

/// For each directory that no trial is named after, the name of the job whose model or checkpoint it
/// holds, and its own. A sweep of the first release named its directories by another hash.
fn directories_of_jobs(output: &Path, wanted: HashSet<&String>) -> HashMap<String, String> {
    let job_of = |name: String| {
        let read = |file: &str| {
            serde_json::from_slice::<serde_json::Value>(
                &fs::read(output.join(&name).join(file)).ok()?,
            )
            .ok()
        };
        let job = read(Session::CHECKPOINT).or_else(|| Some(read(MANIFEST)?["training"].take()))?;
        Some((directory_name(job["job"].as_str()?), name))
    };
    let entries = fs::read_dir(output.join(TRIALS)).into_iter().flatten().flatten();
    let names = entries.map(|entry| format!("{TRIALS}/{}", entry.file_name().display()));
    names.filter(|name| !wanted.contains(name)).filter_map(job_of).collect()
}
