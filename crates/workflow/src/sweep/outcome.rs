//! `result.json`: what a trial came to.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::evaluation::Evaluation;
use crate::score::{Scores, mean_ratio};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done(Figures),
    Failed { error: String },
}

/// A figure that is `None` is not finite.
#[derive(Serialize, Deserialize)]
pub struct Figures {
    pub parameters: usize,
    pub validation_loss: Option<f64>,
    /// The validation data, and then the test sets.
    pub sets: Vec<SetFigures>,
}

#[derive(Serialize, Deserialize)]
pub struct SetFigures {
    pub name: String,
    /// The geometric mean over the state groups of the summed error, over that of holding.
    pub relative_error: Option<f64>,
    #[serde(default)]
    pub training_share: f64,
    pub diverged: usize,
    /// Each group with its unit, and its mean error after the last step.
    pub errors: Vec<(String, Option<f64>)>,
}

/// What a trial was scored on, besides its validation data.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Scoring {
    pub horizon: Option<NonZeroUsize>,
    /// The hashes of the test logs.
    #[serde(default)]
    pub tests: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored<O> {
    format_version: u32,
    #[serde(flatten)]
    scoring: Scoring,
    outcome: O,
}

fn finite(figure: f64) -> Option<f64> {
    Some(figure).filter(|figure| figure.is_finite())
}

impl From<&Scores> for SetFigures {
    fn from(Scores { name, training_share, model, hold, .. }: &Scores) -> Self {
        let end = |curve: &cotangent_train::Curve| {
            (
                format!("{} ({})", curve.group, curve.unit),
                curve.mean.last().copied().and_then(finite),
            )
        };
        Self {
            name: name.clone(),
            relative_error: finite(mean_ratio(model, hold)),
            training_share: *training_share,
            diverged: model.diverged,
            errors: model.groups.iter().map(end).collect(),
        }
    }
}

impl Outcome {
    pub const FILE: &str = "result.json";

    pub fn done(evaluation: &Evaluation, validation_loss: Option<f64>) -> Self {
        let sets = evaluation.sets.iter().map(Into::into).collect();
        Self::Done(Figures { parameters: evaluation.parameters, validation_loss, sets })
    }

    /// A file that is missing or damaged is no outcome, and the trial's model is scored again.
    pub fn read(path: &Path, scoring: &Scoring) -> Option<Self> {
        let stored: Stored<Self> = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        (stored.format_version == FORMAT_VERSION && stored.scoring == *scoring)
            .then_some(stored.outcome)
    }

    pub fn write(&self, path: &Path, scoring: &Scoring) -> Result<(), Error> {
        let stored =
            Stored { format_version: FORMAT_VERSION, scoring: scoring.clone(), outcome: self };
        let text = serde_json::to_vec_pretty(&stored).map_err(Error::other)?;
        cotangent_files::write_atomically(path, &text).map_err(|cause| Error::writing(path, &cause))
    }
}
