//! Telling a prior that describes another machine.

use cotangent::ModelConfig;
use cotangent_identify::withhold_parameters;
use cotangent_train::TrainError;
use serde_json::json;

use super::{ACCURATE, Field, MOST_JOINTS, Runner};
use crate::text::number;

/// The key of a fit's notes that says in words why its prior is wrong.
pub(crate) const WRONG_PRIOR: &str = "wrong_prior";
/// A prior is doubted if it leaves this share of the linear model's error,
const DOUBTED: f64 = 0.25;
/// and is wrong if the same kind without it has under this share of its own.
const WRONG: f64 = 0.4;

impl Field<'_> {
    /// Fits a model again without its prior, if that fits poorly. Gives the new one if the prior is wrong.
    pub(super) fn challenge_prior(
        &mut self,
        runner: &mut Runner,
    ) -> Result<Option<Runner>, TrainError> {
        let model = &runner.settings.model;
        let is_poor =
            || runner.error > ACCURATE && runner.error > DOUBTED * self.baseline_error(runner);
        // A fit of a set length is a trial, and says nothing of its prior.
        if !(model.has_prior() && self.train.steps.is_none() && is_poor()) {
            return Ok(None);
        }
        // Without its prior, a robot's model takes many minutes and does no better than a linear one.
        if self.plant.system.state_width() > 2 * MOST_JOINTS {
            let linear = self.baseline_error(runner);
            // Logged contact forces make even the true model of a legged robot fall.
            if linear < WRONG * runner.error && self.plant.system.contact().is_empty() {
                condemn(runner, linear, "for a linear model");
            }
            return Ok(None);
        }
        tracing::info!("the prior fits poorly, so the model is also fitted without it");
        let plain: ModelConfig =
            serde_json::from_value(json!({ model.kind(): {} })).expect("every kind has defaults");
        let mut settings = self.settings(&plain);
        settings.machine.hidden = Some(0);
        let mut rival = self.run(settings)?;
        if rival.error >= WRONG * runner.error {
            return Ok(None);
        }
        let remark = condemn(runner, rival.error, "without");
        rival.fitted.notes.insert(WRONG_PRIOR.into(), remark.into());
        Ok(Some(rival))
    }
}

/// Notes that a runner's prior is wrong, since a rival has a far smaller error. Returns the note.
fn condemn(runner: &mut Runner, error: f64, rival: &str) -> String {
    let remark = format!(
        "The prior is wrong for this log: the relative error is {} with it and {} {rival}. Check the joints' \
         order, signs and zeros, the units, and the direction of gravity.",
        number(runner.error),
        number(error)
    );
    withhold_parameters(&mut runner.fitted);
    runner.fitted.notes.insert(WRONG_PRIOR.into(), remark.clone().into());
    remark
}
