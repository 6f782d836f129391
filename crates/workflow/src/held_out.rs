//! Finds the data that a stored model was not trained on.

use std::path::{Path, PathBuf};

use cotangent_dataset::{DataConfig, Log, Source, find_logs, mend_jumps};
use cotangent_train::{Split, steps_in};

use crate::data::{Set, hold_out};
use crate::error::Error;
use crate::learner::Trainable;
use crate::trained::Trained;

impl<M: Trainable> Trained<M> {
    /// The config's test sets, or else the validation data.
    ///
    /// # Errors
    /// If the logs are not where they were, or as [`validation`](Self::validation).
    pub fn held_out(&self) -> Result<Vec<Set>, Error> {
        let tests = &self.record()?.reader.options().test;
        if tests.is_empty() {
            return Ok(vec![self.validation()?]);
        }
        let read = |(name, patterns): (&String, &Vec<String>)| {
            Ok(Set::of(name, self.dataset(&self.find(|folder| Ok(find_logs(patterns, folder)?))?)?))
        };
        tests.iter().map(read).collect()
    }

    /// The very samples on which the fit was validated, whatever other logs have joined them.
    ///
    /// # Errors
    /// If one of the logs is gone or changed, or is now to be read in another way.
    pub fn validation(&self) -> Result<Set, Error> {
        let record = self.record()?;
        let options = record.reader.options();
        let fitted = self.fitted_options.as_ref().unwrap_or(options);
        if options.validation != fitted.validation && !options.validation.is_empty() {
            let logs = self.find(|folder| Ok(find_logs(&options.validation, folder)?))?;
            return Ok(Set::of("validation", self.dataset(&logs)?));
        }
        if without_paths(options) != without_paths(fitted) {
            return Err(not_found("--set reads the logs in another way than the fit did"));
        }
        let runs = if fitted.validation.is_empty() {
            let logs =
                self.find(|folder| same_logs(&options.train, folder, &record.sources, true))?;
            let (runs, system) = (self.dataset(&logs)?.runs, &self.model.plant().system);
            // A model without a fingerprint was split with any copies among its runs.
            match record.fingerprint {
                Some(_) => hold_out(system, mend_jumps(system, runs).0).validation,
                None => Split::hold_out(runs).validation,
            }
        } else {
            let logs =
                self.find(|folder| same_logs(&fitted.validation, folder, &record.sources, false))?;
            self.dataset(&logs)?.runs
        };
        match record.training.validation_steps {
            Some(steps) if steps != steps_in(&runs) => Err(not_found(format!(
                "it had {steps} steps, and the logs now give {}",
                steps_in(&runs)
            ))),
            _ => Ok(Set::new("validation", runs)),
        }
    }

    /// The logs from the first of the config's possible folders that has them.
    fn find(&self, search: impl Fn(&Path) -> Result<Vec<Log>, Error>) -> Result<Vec<Log>, Error> {
        let found = self.config_folders().into_iter().map(|folder| search(&folder));
        let first = found.reduce(|first, next| first.or_else(|error| next.map_err(|_| error)));
        first.unwrap_or(Ok(Vec::new())).map_err(|error| {
            error.help("the config's logs are not as `fit` found them: name a log to score")
        })
    }
}

fn not_found(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("the validation data cannot be found again: {cause}"))
        .help("name a log to score")
}

fn without_paths(options: &DataConfig) -> DataConfig {
    let mut options = options.clone();
    options.train.clear();
    options.validation.clear();
    options.test.clear();
    options
}

/// Of the logs that patterns name, those with the content of `sources`, in the order of `sources`.
/// With `all`, each source must be among them.
fn same_logs(
    patterns: &[String],
    folder: &Path,
    sources: &[Source],
    all: bool,
) -> Result<Vec<Log>, Error> {
    let mut logs = find_logs(patterns, folder)?;
    let mut files: Vec<(PathBuf, String)> = Vec::new();
    for Log { path, .. } in &logs {
        if files.iter().all(|(known, _)| known != path) {
            files.push((path.clone(), Source::of(path).map(|own| own.sha256).unwrap_or_default()));
        }
    }
    let mut chosen = Vec::new();
    for source in sources {
        let alike = (0..files.len()).filter(|&index| files[index].1 == source.sha256);
        match alike.min_by_key(|&index| files[index].0.file_name() != source.path.file_name()) {
            Some(index) => chosen.push(files.remove(index).0),
            None if all => {
                return Err(not_found(format!("{} is gone or changed", source.path.display())));
            }
            None => {}
        }
    }
    let place = |log: &Log| chosen.iter().position(|path| *path == log.path);
    logs.retain(|log| place(log).is_some());
    // Several variables of one file may lie between those of another, and then keep their order.
    if logs.len() == chosen.len() {
        logs.sort_by_key(place);
    }
    if logs.is_empty() { Err(not_found("its logs are gone or changed")) } else { Ok(logs) }
}
