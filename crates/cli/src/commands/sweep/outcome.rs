//! `result.json`: what a trial came to.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::scores::mean_ratio;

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
    pub diverged: usize,
    /// Each group with its unit, and its mean error after the last step.
    pub errors: Vec<(String, Option<f64>)>,
}

#[derive(Serialize, Deserialize)]
struct Stored<O> {
    format_version: u32,
    horizon: Option<NonZeroUsize>,
    outcome: O,
}

/// What is needed of `eval --json`.
#[derive(Deserialize)]
struct Evaluation {
    parameters: usize,
    sets: Vec<Scores>,
}

#[derive(Deserialize)]
struct Scores {
    name: String,
    model: Score,
    hold: Score,
}

#[derive(Deserialize)]
struct Score {
    diverged: usize,
    groups: Vec<Curve>,
}

#[derive(Deserialize)]
struct Curve {
    group: String,
    unit: String,
    mean: Vec<Option<f64>>,
    cumulative: Option<f64>,
}

impl From<Scores> for SetFigures {
    fn from(Scores { name, model, hold }: Scores) -> Self {
        let total = |curve: &Curve| curve.cumulative.unwrap_or(f64::INFINITY);
        let pairs = model.groups.iter().zip(&hold.groups).map(|(a, b)| [total(a), total(b)]);
        let end = |curve: &Curve| {
            (format!("{} ({})", curve.group, curve.unit), curve.mean.last().copied().flatten())
        };
        Self {
            name,
            relative_error: Some(mean_ratio(pairs)).filter(|mean| mean.is_finite()),
            diverged: model.diverged,
            errors: model.groups.iter().map(end).collect(),
        }
    }
}

impl Outcome {
    pub const FILE: &str = "result.json";

    /// From a model's manifest and what `eval --json` printed.
    pub fn done(manifest: &Path, validation: &str, tests: Option<&str>) -> Result<Self, String> {
        let read = || -> Result<_, Box<dyn std::error::Error>> {
            let manifest: serde_json::Value = serde_json::from_slice(&fs::read(manifest)?)?;
            let Evaluation { parameters, mut sets } = serde_json::from_str(validation)?;
            if let Some(tests) = tests {
                sets.extend(serde_json::from_str::<Evaluation>(tests)?.sets);
            }
            let validation_loss = manifest["training"]["validation_loss"].as_f64();
            let sets = sets.into_iter().map(Into::into).collect();
            Ok(Self::Done(Figures { parameters, validation_loss, sets }))
        };
        read().map_err(|cause| format!("cannot read the scores: {cause}"))
    }

    /// A file that is missing or damaged is no outcome, and the trial's model is scored again.
    pub fn read(path: &Path, horizon: Option<NonZeroUsize>) -> Option<Self> {
        let stored: Stored<Self> = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        (stored.format_version == FORMAT_VERSION && stored.horizon == horizon)
            .then_some(stored.outcome)
    }

    pub fn write(&self, path: &Path, horizon: Option<NonZeroUsize>) -> Result<(), Failure> {
        let stored = Stored { format_version: FORMAT_VERSION, horizon, outcome: self };
        let text = serde_json::to_vec_pretty(&stored).map_err(Failure::other)?;
        Ok(cotangent::write_atomically(path, &text)?)
    }
}
