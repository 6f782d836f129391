//! What `fit` keeps in `model.json` beside the model, and what other commands read from there.

use std::path::{Path, PathBuf};

use burn::prelude::*;
use cotangent::{Dynamics, MANIFEST, Model, Notes, StoreError};
use cotangent_control::Ranges;
use cotangent_dataset::{Dataset, Log, Reader, Source, Trajectory, find_logs};
use cotangent_train::{Backend, Calibration, Envelope, StoredLinear, TrainConfig};
use serde::{Deserialize, Serialize};

use crate::config::Overrides;
use crate::failure::Failure;
use crate::scores::{Measure, Scores};

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// How logs are read.
    pub reader: Reader,
    /// The folder from which the reader's file patterns start.
    pub config_folder: PathBuf,
    /// The training and validation logs, with their hashes.
    pub sources: Vec<Source>,
    pub ranges: Ranges,
    /// The same in the model's features, by which `predict` flags steps.
    pub envelope: Envelope,
    pub training: Training,
    /// The least-squares model of the same data, which `eval` scores beside this one.
    pub linear_baseline: StoredLinear,
    /// An ensemble's intervals.
    pub interval: Option<Calibration>,
}

#[derive(Serialize, Deserialize)]
pub struct Training {
    /// A hash of the config and the data.
    pub job: String,
    pub settings: TrainConfig,
    pub horizon: usize,
    pub validation_loss: f64,
    pub device: String,
}

impl Record {
    pub fn notes(&self) -> Result<Notes, Failure> {
        serde_json::to_value(self).and_then(serde_json::from_value).map_err(Failure::other)
    }
}

/// A model directory that `fit` wrote.
pub struct Stored {
    pub model: Model,
    pub record: Record,
    manifest: PathBuf,
}

impl Stored {
    pub fn new(model: Model, record: Record, directory: &Path) -> Self {
        Self { model, record, manifest: directory.join(MANIFEST) }
    }

    pub fn open(directory: &Path, overrides: &Overrides) -> Result<Self, Failure> {
        let manifest = directory.join(MANIFEST);
        if !manifest.exists() && directory.join(cotangent_train::Session::CHECKPOINT).exists() {
            return Err(Failure::input(format!("{} is not finished", directory.display()))
                .help("`cotangent fit` with --resume finishes it"));
        }
        let (model, notes) = cotangent::load_as::<Model>(directory, &Device::flex())?;
        let mut record: Record = serde_path_to_error::deserialize(serde_json::Value::from(notes))
            .map_err(|error| damaged(&manifest, error))?;
        overrides.apply_to_data(record.reader.options_mut())?;
        Ok(Self { model, record, manifest })
    }

    pub fn linear_baseline(&self) -> Result<Model, Failure> {
        match self.record.linear_baseline.model() {
            Ok(linear) if linear.plant() == self.model.plant() => Ok(linear),
            Ok(_) => Err(damaged(&self.manifest, "its linear baseline models another system")),
            Err(error) => Err(damaged(&self.manifest, error)),
        }
    }

    /// Scores the model and the baselines on named sets of runs.
    pub fn score(
        &self,
        sets: &[(String, Vec<Trajectory>)],
        measure: Measure,
        backend: &Backend,
    ) -> Result<Vec<Scores>, Failure> {
        let (linear, interval) = (self.linear_baseline()?, self.record.interval.as_ref());
        let score = |(name, runs): &(String, Vec<Trajectory>)| {
            Scores::new(name, runs, [&self.model, &linear], interval, measure, backend)
        };
        sets.iter().map(score).collect()
    }

    /// Reads logs as the training logs were read.
    pub fn read(&self, logs: &[Log]) -> Result<Dataset, Failure> {
        let (dataset, plant) = (announced(self.record.reader.read(logs)?), self.model.plant());
        if dataset.system != plant.system {
            return Err(damaged(&self.manifest, "its reader and its model have other columns"));
        }
        if (dataset.step / plant.period - 1.0).abs() > 1e-9 {
            let (found, needed) = (dataset.step, plant.period);
            let message = format!("data.step is {found} s, and the model's step is {needed} s");
            return Err(Failure::input(message).help("another step needs another fit"));
        }
        Ok(dataset)
    }

    /// Reads logs that are named on the command line.
    pub fn read_named(&self, patterns: &[String]) -> Result<Dataset, Failure> {
        self.read(&find_logs(patterns, Path::new(""))?)
    }
}

/// Logs what the reader did and what it doubts.
pub fn announced(dataset: Dataset) -> Dataset {
    dataset.notes.iter().for_each(|note| tracing::info!("{note}"));
    dataset.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    dataset
}

fn damaged(manifest: &Path, cause: impl ToString) -> Failure {
    StoreError::Damaged { path: manifest.into(), cause: cause.to_string() }.into()
}
