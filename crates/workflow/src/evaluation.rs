//! Scoring a trained model on sets of runs.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::context::Context;
use crate::data::Set;
use crate::directory::EVALUATION;
use crate::error::Error;
use crate::learner::Trainable;
use crate::output::Form;
use crate::report;
use crate::score::{Measure, Scores};
use crate::trained::Trained;

/// A model's errors beside the baselines'. It is displayed as a table for each set, and serialised
/// as `eval --json` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The model's kind.
    pub kind: &'static str,
    /// Its number of parameters.
    pub parameters: usize,
    /// The scores on each set.
    pub sets: Vec<Scores>,
}

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.sets.iter().map(Scores::to_string).collect::<Vec<_>>().join("\n\n"))
    }
}

impl<M: Trainable> Trained<M> {
    /// Scores the model's open-loop rollouts, and those of the baselines.
    ///
    /// # Errors
    /// If no window of the horizon fits into a set.
    pub fn evaluate(
        &self,
        sets: &[Set],
        measure: Measure,
        context: &Context,
    ) -> Result<Evaluation, Error> {
        let (linear, interval) = (self.linear_baseline()?, self.interval()?);
        let score = |set: &Set| {
            context.check_stop()?;
            let scores =
                Scores::new(set, &self.model, &linear, interval, measure, context.backend())?;
            let scores = Scores { training_share: self.training_share(set)?, ..scores };
            if scores.training_share > 0.0 {
                tracing::warn!("{}: these errors flatter the model", scores.title());
            }
            Ok(scores)
        };
        let sets = sets.iter().map(score).collect::<Result<_, Error>>()?;
        Ok(Evaluation { kind: self.model.kind(), parameters: self.model.num_params(), sets })
    }

    /// The share of a set that the model was trained on. A model without a fingerprint knows only
    /// whole files, and counts their validation parts too.
    pub(crate) fn training_share(&self, set: &Set) -> Result<f64, Error> {
        let record = self.record()?;
        if let Some(fingerprint) = &record.fingerprint {
            return Ok(fingerprint.share(&self.model.plant().system, &set.runs));
        }
        let is_known = |hash: &String| record.sources.iter().any(|known| known.sha256 == *hash);
        let known = set.sources.iter().filter(|source| is_known(&source.sha256)).count();
        Ok(known as f64 / set.sources.len().max(1) as f64)
    }

    /// The report on an evaluation of these sets, as one HTML page.
    ///
    /// # Errors
    /// If the sets hold no step.
    pub fn report(&self, sets: &[Set], evaluation: &Evaluation) -> Result<String, Error> {
        Ok(report::page("Evaluation", self, sets, &evaluation.sets)?.html())
    }

    /// Writes that report to `file`, or else to `eval.html` if the model has a directory where that
    /// can be done.
    ///
    /// # Errors
    /// If `file` cannot be written or may not be replaced.
    pub fn write_report(
        &self,
        file: Option<&Path>,
        sets: &[Set],
        evaluation: &Evaluation,
        context: &Context,
    ) -> Result<(), Error> {
        let logs = sets.iter().flat_map(|set| &set.sources).map(|source| source.path.clone());
        let guard = self.guard(context).reading("the log", logs);
        let write = |file: &Path| {
            guard.claim(file, Form::page())?.write(self.report(sets, evaluation)?.as_bytes())?;
            tracing::info!("report: {}", file.display());
            Ok(())
        };
        match (file, self.location.as_ref().filter(|location| location.is_dir())) {
            (Some(file), _) => write(file),
            (None, Some(directory)) => {
                write(&directory.join(EVALUATION)).or_else(|error: Error| {
                    tracing::warn!(
                        "{}; --report FILE writes the report elsewhere",
                        error.message()
                    );
                    Ok(())
                })
            }
            (None, None) => Ok(()),
        }
    }
}
