//! A trained model with all that is needed to use it on logs.

use std::fs;
use std::path::{Path, PathBuf};

use burn::prelude::*;
use cotangent::{Dynamics, MANIFEST, Model, Notes};
use cotangent_dataset::{Blanks, DataConfig, Dataset, Log, find_logs};
use cotangent_train::{Calibration, Session};

use crate::config::Overrides;
use crate::context::Context;
use crate::data::{Set, announced};
use crate::diagnosis::Diagnosis;
use crate::directory::{Claims, INTERIM, METRICS, model_files};
use crate::error::Error;
use crate::learner::Trainable;
use crate::output::Guard;
use crate::paths::{nearby, without_root};
use crate::record::{Record, damaged, migrated};

/// A model, with how its logs are read, the range of its training data and its baseline.
///
/// A model that [`cotangent::save`] stored without notes opens too. It can plan and be exported,
/// and whatever needs logs says which notes it lacks.
#[derive(Clone)]
pub struct Trained<M = Model> {
    /// The module.
    pub model: M,
    /// The notes as they are, where they are no whole record.
    pub(crate) record: Result<Record, Notes>,
    /// How the logs were read in training, if [`Self::with_overrides`] has changed that.
    pub(crate) fitted_options: Option<DataConfig>,
    /// The training curve, as CSV.
    pub(crate) metrics: String,
    /// The directory or the file that it was opened from or trained in.
    pub(crate) location: Option<PathBuf>,
}

impl Trained {
    /// Opens a model of a built-in kind, from its directory or a safetensors export.
    ///
    /// # Errors
    /// If there is no finished model, or a file is damaged or of a later release.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_as(path)
    }
}

impl<M: Trainable> Trained<M> {
    /// Opens a module of a known type.
    ///
    /// # Errors
    /// As [`Trained::open`].
    pub fn open_as(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let path = if path.ends_with(MANIFEST) { path.with_file_name(".") } else { path.into() };
        let mut stored = path.clone();
        if !path.join(MANIFEST).exists() && path.join(Session::CHECKPOINT).exists() {
            let unfinished = format!("{} is not finished", path.display());
            stored.push(INTERIM);
            if !stored.exists() {
                return Err(
                    Error::input(unfinished).help("`cotangent fit` with --resume finishes it")
                );
            }
            tracing::warn!(
                "{unfinished}, so this is its best model so far; `cotangent fit` with --resume goes on"
            );
        }
        let (model, notes) = cotangent::load_as::<M>(&stored, &Device::flex())?;
        let record = Record::from_notes(notes.clone(), &path).map_err(|_| migrated(notes));
        // A model can be used without its metrics.
        let metrics = fs::read_to_string(path.join(METRICS)).unwrap_or_default();
        Ok(Self { model, record, fitted_options: None, metrics, location: Some(path) })
    }

    /// Sets keys of `[data]`, to read logs that differ from the training logs.
    ///
    /// # Errors
    /// If a key is of another table, or its value does not suit it.
    pub fn with_overrides(mut self, overrides: &Overrides) -> Result<Self, Error> {
        let mut record = self.record()?.clone();
        self.fitted_options.get_or_insert_with(|| record.reader.options().clone());
        overrides.apply_to_data(record.reader.options_mut())?;
        Ok(Self { record: Ok(record), ..self })
    }

    /// The same model with another rule for the rows of a log that have no state.
    #[must_use]
    pub fn with_blanks(mut self, blanks: Blanks) -> Self {
        self.record
            .iter_mut()
            .for_each(|record| record.reader = record.reader.clone().with_blanks(blanks));
        self
    }

    /// The same model, which knows the logs that it read in a scratch folder by their names alone.
    #[must_use]
    pub fn without_scratch(mut self, folder: &Path) -> Self {
        let patterns = self.record.iter_mut().flat_map(Record::patterns_mut);
        for pattern in patterns.filter(|pattern| Path::new(pattern).starts_with(folder)) {
            *pattern = without_root(pattern);
        }
        self
    }

    /// What the fit found out, such as the identified parameters, as paragraphs of text.
    pub fn findings(&self) -> &[String] {
        self.record.as_ref().map_or(&[], |record| &record.findings)
    }

    /// How far the fit found that the model can be trusted, unless it is from before fits said so.
    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        self.record.as_ref().ok()?.diagnosis.as_ref()
    }

    /// The loss on the validation data. Holding the start state scores about 0.5.
    pub fn validation_loss(&self) -> Option<f64> {
        Some(self.record.as_ref().ok()?.training.validation_loss)
    }

    /// Why the model was trained on eager burn and not on the fused path, if it was.
    pub fn not_fused_because(&self) -> Option<&str> {
        self.record.as_ref().ok()?.training.not_fused_because.as_deref()
    }

    /// Reads logs as the training logs were read, as one set. The patterns start from the current
    /// folder.
    ///
    /// # Errors
    /// If a log cannot be read, or lacks a column of the model's.
    pub fn read(&self, logs: &[impl AsRef<str>]) -> Result<Set, Error> {
        let patterns: Vec<String> = logs.iter().map(|log| log.as_ref().into()).collect();
        let name = match &patterns[..] {
            [only] => only.clone(),
            several => format!("{} logs", several.len()),
        };
        Ok(Set::of(&name, self.dataset(&find_logs(&patterns, Path::new(""))?)?))
    }

    /// Writes the model's directory, in place of any model that is there.
    ///
    /// # Errors
    /// If it cannot be written, or holds someone else's file under a name that is needed.
    pub fn save(&self, directory: impl AsRef<Path>, context: &Context) -> Result<(), Error> {
        self.store(&Claims::new(directory.as_ref(), &self.guard_logs(context))?)
    }

    /// The notes for a model that is stored in a directory.
    pub(crate) fn notes_in(&self, directory: &Path) -> Result<Notes, Error> {
        let mut record = match self.record.clone() {
            Ok(record) => record,
            Err(notes) => return Ok(notes),
        };
        let folder = self.config_folders().into_iter().find(|folder| folder.join(".").is_dir());
        record.config_folder = folder.and_then(|folder| nearby(directory, &folder));
        record.notes()
    }

    pub(crate) fn store(&self, claims: &Claims) -> Result<(), Error> {
        cotangent::save(&self.model, &claims.directory, &self.notes_in(&claims.directory)?)?;
        claims.remove_pages()?;
        claims.remove_interim()?;
        claims.metrics.write(self.metrics.as_bytes())
    }

    /// The file that an error about the notes should name.
    pub(crate) fn file(&self) -> PathBuf {
        match self.location.clone() {
            Some(directory) if directory.is_dir() => directory.join(MANIFEST),
            other => other.unwrap_or("the model".into()),
        }
    }

    pub(crate) fn record(&self) -> Result<&Record, Error> {
        self.record.as_ref().map_err(|notes| {
            let again = Record::from_notes(notes.clone(), &self.file());
            again.err().expect("these notes were refused before")
        })
    }

    /// Where the config's paths may start from, the likeliest first.
    pub(crate) fn config_folders(&self) -> Vec<PathBuf> {
        let Ok(record) = &self.record else { return Vec::new() };
        let stored = self.location.as_ref().zip(record.config_folder.as_ref());
        let stored = stored.map(|(directory, way)| directory.join(way));
        stored.into_iter().chain([record.typed_folder.clone()]).collect()
    }

    pub(crate) fn linear_baseline(&self) -> Result<Model, Error> {
        match self.record()?.linear_baseline.model() {
            Ok(linear) if linear.plant() == self.model.plant() => Ok(linear),
            Ok(_) => Err(damaged(&self.file(), "its linear baseline models another system")),
            Err(error) => Err(damaged(&self.file(), error)),
        }
    }

    pub(crate) fn interval(&self) -> Result<Option<&Calibration>, Error> {
        match &self.record()?.interval {
            Some(interval) if !interval.fits(&self.model.plant().system) => {
                Err(damaged(&self.file(), "its intervals are those of another system"))
            }
            interval => Ok(interval.as_ref()),
        }
    }

    pub(crate) fn dataset(&self, logs: &[Log]) -> Result<Dataset, Error> {
        let (dataset, plant) = (announced(self.record()?.reader.read(logs)?), self.model.plant());
        if dataset.system != plant.system {
            return Err(damaged(&self.file(), "its reader and its model have other columns"));
        }
        if (dataset.step / plant.period - 1.0).abs() > 1e-9 {
            let (found, needed) = (dataset.step, plant.period);
            let message = format!("data.step is {found} s, and the model's step is {needed} s");
            return Err(Error::input(message).help("another step needs another fit"));
        }
        Ok(dataset)
    }

    /// Protects the config and the logs that the model came from.
    fn guard_logs(&self, context: &Context) -> Guard {
        let mut guard = Guard::new(context);
        let Ok(record) = &self.record else { return guard };
        for folder in self.config_folders() {
            let tests = record.reader.options().test.values();
            let tests = tests.flat_map(|patterns| find_logs(patterns, &folder).unwrap_or_default());
            let fitted = record.sources.iter().map(|source| folder.join(&source.path));
            guard = guard
                .reading("the log", fitted.chain(tests.map(|log| log.path)))
                .reading("the config", record.config_files.iter().map(|file| folder.join(file)));
        }
        guard.reading_logs_with(record.sources.iter().map(|source| source.sha256.clone()))
    }

    /// Protects those, and the stored model.
    pub(crate) fn guard(&self, context: &Context) -> Guard {
        let stored = self.location.as_deref().map(model_files).unwrap_or_default();
        self.guard_logs(context).reading("the model", stored)
    }
}
