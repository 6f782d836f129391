//! Training on rollouts, from a start near the optimum.

use std::ops::Range;

use cotangent::Model;
use cotangent::smm::{Smm, SmmConfig};
use cotangent::state::Trajectory;
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{
    Fitted, Refine, Session, Split, TrainConfig, TrainError, fit, fit_to_optimum, steps_in,
    validation_loss,
};

use super::findings;
use super::task::{Task, WORTHWHILE, mechanics};
use crate::weights::by_weight;

/// Windows are lengthened while the validation loss is in this range: the model is then neither
/// exact already, nor so far off that its rollouts part from the log. Holding still scores 0.5.
const LENGTHENED_LOSSES: Range<f64> = 1e-4..0.015;
/// With this many training steps for each weight, a model without a net does not overfit.
const STEPS_PER_WEIGHT: usize = 100;
/// In s.
const LONGEST_DURATION: f64 = 2.0;
const MOST_STEPS_IN_WINDOW: usize = 2000;
const LANDING_STEPS: usize = 3;

/// What the errors of velocities that were not logged are multiplied by, in a model that is accurate
/// enough for the faults of smoothing to matter.
const ESTIMATE_EMPHASIS: f64 = 0.05;

/// The model, with friction that an earlier stage drove to zero put where it can grow again.
fn revived(model: Model) -> Model {
    let (mut weights, least) =
        (flatten(&model), by_weight(&model, Smm::least_weights, f64::NEG_INFINITY));
    weights.iter_mut().zip(least).for_each(|(weight, least)| *weight = weight.max(least as f32));
    unflatten(model, &weights)
}

impl Task<'_> {
    pub fn discount_estimates(&mut self) {
        let estimated = &self.split.train[0].estimator().entries;
        let groups = self.rig.plant.system.groups().into_iter();
        for group in groups.filter(|group| estimated.contains(&group.entries.start)) {
            self.training.emphasis.entry(group.name).or_insert(ESTIMATE_EMPHASIS);
        }
    }

    /// The validation loss on windows of the given length.
    pub fn score(
        &self,
        model: &Model,
        horizon: Option<usize>,
        session: &Session,
    ) -> Result<f64, TrainError> {
        let training = TrainConfig { horizon, ..self.training.clone() };
        validation_loss(model, self.split, &training, session.backend())
    }

    /// As [`fit`], but a model that is too small to overfit is trained to its optimum.
    fn converge(
        &self,
        model: Model,
        training: &TrainConfig,
        session: &mut Session,
    ) -> Result<Fitted<Model>, TrainError> {
        let may_overfit = steps_in(&self.split.train) < STEPS_PER_WEIGHT * flatten(&model).len();
        self.watched(model, session, |model, session| match may_overfit || self.confines {
            true => fit(model, self.split, training, session),
            false => fit_to_optimum(model, self.split, training, session),
        })
    }

    /// Trains a model, and leaves the best so far in the session however that ends.
    pub fn watched(
        &self,
        model: Model,
        session: &mut Session,
        train: impl FnOnce(Model, &mut Session) -> Result<Fitted<Model>, TrainError>,
    ) -> Result<Fitted<Model>, TrainError> {
        let (stages, result) = (session.stages(), train(model.clone(), session));
        if let Some(best) = session.latest_weights().filter(|_| session.stages() > stages) {
            session.keep_interim(unflatten(model, best));
        }
        result
    }

    /// Fits the floor and the stops on windows so short that wrong ones cannot lead them astray. The
    /// other weights bend to a floor that is still wrong, so they are then put back.
    pub fn land(&self, model: Model, session: &mut Session) -> Result<Model, TrainError> {
        let mut training = self.training.clone();
        (training.horizon, training.steps) = (Some(LANDING_STEPS), Some(0));
        let (mut weights, count) = (flatten(&model), mechanics(&model).contact_weight_count());
        let landed = flatten(&self.converge(model.clone(), &training, session)?.model);
        let first = weights.len() - count;
        weights[first..].copy_from_slice(&landed[first..]);
        Ok(self.with_acting_contact(unflatten(model, &weights)))
    }

    /// Trains a model that starts near its optimum.
    pub fn refine(&self, model: Model, session: &mut Session) -> Result<Fitted<Model>, TrainError> {
        let mut training = self.training.clone();
        // Near the optimum Adam only jitters, so it runs only if nothing else will.
        let second_order = matches!(training.refine, Refine::Auto | Refine::Lm);
        let steps = if second_order && session.backend().is_fused() { 0 } else { 500 };
        training.steps = training.steps.or(Some(steps));
        training.learning_rate = training.learning_rate.or(Some(1e-3));
        let mut fitted = self.converge(model, &training, session)?;

        // Slight friction shows only over long rollouts, which a good model can afford. A robot's
        // is never slight.
        let longest = self.longest_horizon();
        while self.training.horizon.is_none()
            && !self.confines
            && self.training.multi_step_weight > 0.0
            && session.backend().is_fused()
            && LENGTHENED_LOSSES.contains(&fitted.validation_loss)
            && 2 * fitted.horizon <= longest
        {
            training.horizon = Some(longest.min(6 * fitted.horizon));
            fitted = self.converge(revived(fitted.model), &training, session)?;
        }
        Ok(fitted)
    }

    /// The most steps in a window for which both halves of the data still have many windows.
    fn longest_horizon(&self) -> usize {
        let typical = |runs: &[Trajectory]| {
            let weighted: usize = runs.iter().map(|run| (run.len() - 1).pow(2)).sum();
            weighted / steps_in(runs).max(1)
        };
        let Split { train, validation } = self.split;
        let timely = (LONGEST_DURATION / self.rig.plant.period) as usize;
        (typical(train).min(typical(validation)) * 3 / 4).min(timely).min(MOST_STEPS_IN_WINDOW)
    }

    pub fn try_residuals(
        &self,
        mut plain: Fitted<Model>,
        settled: &SmmConfig,
        session: &mut Session,
    ) -> Result<Fitted<Model>, TrainError> {
        let mut config = mechanics(&plain.model).config().clone();
        config.mass.residual = settled.mass.residual;
        config.potential.residual = settled.potential.residual;
        config.input.residual = settled.input.residual;
        config.force.residual = settled.force.residual;
        config.friction.learned = settled.friction.learned;
        config.contact.residual = settled.contact.residual;
        let mut training = self.training.clone();
        training.learning_rate = training.learning_rate.or(Some(1e-3));
        training.horizon = Some(plain.horizon);
        let model = revived(self.changed(&plain.model, config)?);
        let mut rival = fit(model, self.split, &training, session)?;
        let kept =
            rival.failure.is_none() && rival.validation_loss < WORTHWHILE * plain.validation_loss;
        findings::describe_gate(&mut plain, rival.validation_loss, kept);
        if !kept {
            return Ok(plain);
        }
        (rival.findings, rival.notes) = (plain.findings, plain.notes);
        Ok(rival)
    }
}
