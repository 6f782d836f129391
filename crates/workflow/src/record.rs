//! What `model.json` keeps beside the model.

use std::path::{Path, PathBuf};

use cotangent::{Notes, Ranges, StoreError};
use cotangent_dataset::{Reader, Source};
use cotangent_identify::StoredLinear;
use cotangent_train::{Calibration, TrainConfig};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnosis::Diagnosis;
use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::inverse::Smoothing;
use crate::paths::without_root;

/// The notes without which a model cannot be used on logs, and what each is.
const NEEDED: [(&str, &str); 5] = [
    ("reader", "how its logs are read"),
    ("sources", "which logs it was trained on"),
    ("ranges", "the ranges of its training data"),
    ("training", "how it was trained"),
    ("linear_baseline", "the linear model that it is scored beside"),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    /// How logs are read.
    pub reader: Reader,
    /// The folder from which the reader's file patterns start, as seen from the model's directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_folder: Option<PathBuf>,
    /// The same folder as it was typed. It is tried from the current folder if the logs are not in
    /// the first, as when the model alone has been moved.
    #[serde(default)]
    pub typed_folder: PathBuf,
    /// The config and the files that its model names, from that folder.
    #[serde(default)]
    pub config_files: Vec<PathBuf>,
    /// The training and validation logs, from that folder, with their hashes.
    pub sources: Vec<Source>,
    #[serde(default)]
    pub fingerprint: Option<Fingerprint>,
    pub ranges: Ranges,
    pub training: Training,
    /// The least-squares model of the same data, which is scored beside this one.
    pub linear_baseline: StoredLinear,
    /// The model's intervals.
    pub interval: Option<Calibration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    /// The text of the model's URDF or MJCF file, into which an export writes what was identified.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prior: Option<String>,
    /// How the inverse dynamics read a log, if the model has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inverse: Option<Smoothing>,
    /// What the fit found out, as text.
    #[serde(default)]
    pub findings: Vec<String>,
    /// The same as data, and any notes of the user's.
    #[serde(flatten)]
    pub further: Notes,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Training {
    /// A hash of the config and the data.
    pub job: String,
    pub settings: TrainConfig,
    pub horizon: usize,
    pub validation_loss: f64,
    #[serde(default)]
    pub validation_steps: Option<usize>,
    pub device: String,
    /// Why the model's step was not fused, if it was not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_fused_because: Option<String>,
}

/// The notes in today's layout. Format version 1 has the features' ranges under `envelope`.
pub fn migrated(mut notes: Notes) -> Notes {
    if let (Some(features), Some(Value::Object(ranges))) =
        (notes.shift_remove("envelope"), notes.get_mut("ranges"))
    {
        ranges.insert("features".into(), features);
    }
    notes
}

pub fn damaged(file: &Path, cause: impl ToString) -> Error {
    StoreError::Damaged { path: file.into(), cause: cause.to_string() }.into()
}

impl Record {
    /// Reads the notes of the model in `file`.
    pub fn from_notes(notes: Notes, file: &Path) -> Result<Self, Error> {
        let missing = NEEDED.iter().filter(|(key, _)| !notes.contains_key(*key));
        let missing: Vec<_> = missing.map(|(key, what)| format!("{what} (`{key}`)")).collect();
        if !missing.is_empty() {
            let (file, missing) = (file.display(), missing.join(", "));
            return Err(Error::input(format!("{file} was saved without the notes on {missing}"))
                .help(
                    "fit and save it through cotangent-workflow, or save it with the notes that \
                     `load_as` gave; `plan` and `export` need none",
                ));
        }
        serde_path_to_error::deserialize(Value::from(migrated(notes)))
            .map_err(|error| damaged(file, error))
    }

    pub fn notes(&self) -> Result<Notes, Error> {
        serde_json::to_value(self).and_then(serde_json::from_value).map_err(Error::other)
    }

    /// The record with no absolute path, for a file that is passed on.
    pub fn without_roots(mut self) -> Self {
        let unrooted = |path: &Path| PathBuf::from(without_root(&path.to_string_lossy()));
        // A prior may name its meshes from the root.
        (self.config_folder, self.prior) = (None, None);
        if unrooted(&self.typed_folder) != self.typed_folder {
            self.typed_folder.clear();
        }
        let sources = self.sources.iter_mut().map(|source| &mut source.path);
        sources.chain(&mut self.config_files).for_each(|path| *path = unrooted(path));
        self.patterns_mut().for_each(|pattern| *pattern = without_root(pattern));
        self
    }

    /// The patterns of the training, validation and test logs.
    pub fn patterns_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let data = self.reader.options_mut();
        [&mut data.train, &mut data.validation].into_iter().chain(data.test.values_mut()).flatten()
    }
}
