//! How a structured mechanical model is started, and the stages in which it is trained.
//!
//! 1. A prior's parameters start from least squares on the filtered inverse dynamics, and a
//!    Fourier series keeps only the terms that the data asks for.
//! 2. That model is refined on rollouts.
//! 3. Residuals are added at zero and trained, and stay only if the validation loss falls.

mod equations;
mod findings;
mod identified;
mod robust;
mod rollouts;
mod selection;
mod start;
mod stepwise;
mod substeps;
mod task;

use std::ops::Range;

use burn::prelude::*;
use cotangent::smm::{Kind, Smm, SmmConfig};
use cotangent::state::Trajectory;
use cotangent::{Architecture, Init, Model, ModelConfig, Plant, Transitions};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{
    Fitted, Refine, Session, Split, TrainConfig, TrainError, fit, fit_to_optimum, steps_in,
    validation_loss,
};

use self::task::{Task, WORTHWHILE};

/// Windows are lengthened while the validation loss is in this range: the model is then neither
/// exact already, nor so far off that its rollouts part from the log. Holding still scores 0.5.
const LENGTHENED_LOSSES: Range<f64> = 1e-4..0.015;
/// With this many training steps for each weight, a model without a net does not overfit.
const STEPS_PER_WEIGHT: usize = 100;
/// In s.
const LONGEST_DURATION: f64 = 2.0;
const MOST_STEPS_IN_WINDOW: usize = 2000;

/// Builds and trains a model with a mass matrix, a potential and forces.
pub(super) fn identify(
    config: &SmmConfig,
    plant: &Plant,
    split: &Split,
    data: &Transitions,
    training: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<Model>, TrainError> {
    let (normalisation, stop) = (config.normalisation(plant, data), session.stop_flag());
    let task = Task { plant, split, data, training, normalisation, stop };
    let settled = task.build(config, &[])?.config().clone();
    let mut plain = settled.without_residuals();
    if settled.has_prior() && !plant.system.contact().is_empty() && plain.input != settled.input {
        tracing::warn!(
            "nothing says where the contact forces act, so the parameters are first identified \
             without them and may absorb them; model.input.value can give the whole input map"
        );
    }
    let mut fitted = task.fit_plain(&plain, session)?;
    while let Some(finer) =
        substeps::finer(&task, &fitted.model)?.filter(|_| config.substeps.is_none())
    {
        plain.substeps = Some(finer);
        let rival = task.fit_plain(&plain, session)?;
        let loss = task.score(&rival.model, Some(fitted.horizon), session)?;
        if rival.failure.is_some() || loss >= WORTHWHILE * fitted.validation_loss {
            break;
        }
        fitted = rival;
    }
    if settled != settled.without_residuals() {
        fitted = task.try_residuals(fitted, &settled, session)?;
    }
    let chosen = ModelConfig::from(fitted.model.config().clone());
    let model = chosen.init(plant, data, &mut Init::new(training.seed, &Device::flex()))?;
    Ok(fitted.map(|trained| unflatten(model, &flatten(&trained))))
}

/// The weights, with friction that an earlier stage drove to zero put where it can grow again.
fn revived(model: &Smm) -> Vec<f32> {
    let mut weights = flatten(model);
    weights.iter_mut().zip(model.least_weights()).for_each(|(w, least)| *w = w.max(least as f32));
    weights
}

impl Task<'_> {
    /// A stable model, and whether least squares gave its weights.
    fn start(&self, config: &SmmConfig) -> Result<(Smm, bool), TrainError> {
        let start = start::least_squares(&self.build(config, &[])?, self);
        let weights = start.as_deref().unwrap_or_default();
        let mut stable = config.clone();
        if config.substeps.is_none() {
            stable.substeps = Some(substeps::stable(self, &self.build(config, weights)?));
        }
        Ok((self.build(&stable, weights)?, start.is_some()))
    }

    /// The validation loss on windows of the given length.
    fn score(
        &self,
        model: &Smm,
        horizon: Option<usize>,
        session: &Session,
    ) -> Result<f64, TrainError> {
        let training = TrainConfig { horizon, ..self.training.clone() };
        validation_loss(model, self.split, &training, session.backend())
    }

    /// As [`fit`], but a model that is too small to overfit is trained to its optimum.
    fn converge(
        &self,
        model: Smm,
        training: &TrainConfig,
        session: &mut Session,
    ) -> Result<Fitted<Smm>, TrainError> {
        if steps_in(&self.split.train) < STEPS_PER_WEIGHT * flatten(&model).len() {
            fit(model, self.split, training, session)
        } else {
            fit_to_optimum(model, self.split, training, session)
        }
    }

    /// Starts and refines a model that has no residual.
    fn fit_plain(
        &self,
        config: &SmmConfig,
        session: &mut Session,
    ) -> Result<Fitted<Smm>, TrainError> {
        let (mut model, mut started) = self.start(config)?;
        let trained = |model: &Smm| model.parameters().iter().filter(|p| p.trained).count();
        if started && config.symmetric.is_none() {
            let mut symmetric = config.clone();
            symmetric.symmetric = Some(true);
            if trained(&self.build(&symmetric, &[])?) < trained(&model) {
                let (rival, horizon) = (self.start(&symmetric)?.0, self.training.horizon);
                let loss = self.score(&rival, horizon, session)?;
                if self.score(&model, horizon, session)? >= WORTHWHILE * loss {
                    model = rival;
                }
            }
        }
        let parts = [&config.mass, &config.potential, &config.input, &config.force];
        let has_net = parts.iter().any(|part| part.kind == Kind::Net);
        let offered = model.open_terms().iter().flatten().count();
        let selected =
            if offered > 0 && !has_net { selection::select(self, &model, session)? } else { None };
        started |= selected.is_some();
        let model = selected.unwrap_or(model);
        // A start that was cut short must not reach the checkpoint.
        session.check_stop()?;

        let mut fitted = if started {
            self.refine(model, session)?
        } else {
            fit(model, self.split, self.training, session)?
        };
        let information = start::information(&fitted.model, self);
        findings::describe(&mut fitted, information, offered);
        Ok(fitted)
    }

    /// Trains a model that starts near its optimum.
    fn refine(&self, model: Smm, session: &mut Session) -> Result<Fitted<Smm>, TrainError> {
        let mut training = self.training.clone();
        // Near the optimum Adam only jitters, so it runs only if nothing else will.
        let second_order = matches!(training.refine, Refine::Auto | Refine::Lm);
        let steps = if second_order && session.backend().is_fused() { 0 } else { 500 };
        training.steps = training.steps.or(Some(steps));
        training.learning_rate = training.learning_rate.or(Some(1e-3));
        let mut fitted = self.converge(model, &training, session)?;

        // Slight friction shows only over long rollouts, which a good model can afford.
        let longest = self.longest_horizon();
        while self.training.horizon.is_none()
            && self.training.multi_step_weight > 0.0
            && session.backend().is_fused()
            && LENGTHENED_LOSSES.contains(&fitted.validation_loss)
            && 2 * fitted.horizon <= longest
        {
            training.horizon = Some(longest.min(6 * fitted.horizon));
            let model = self.build(fitted.model.config(), &revived(&fitted.model))?;
            fitted = self.converge(model, &training, session)?;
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
        let timely = (LONGEST_DURATION / self.plant.period) as usize;
        (typical(train).min(typical(validation)) * 3 / 4).min(timely).min(MOST_STEPS_IN_WINDOW)
    }

    fn try_residuals(
        &self,
        mut plain: Fitted<Smm>,
        settled: &SmmConfig,
        session: &mut Session,
    ) -> Result<Fitted<Smm>, TrainError> {
        let mut config = plain.model.config().clone();
        config.mass.residual = settled.mass.residual;
        config.potential.residual = settled.potential.residual;
        config.input.residual = settled.input.residual;
        config.force.residual = settled.force.residual;
        config.friction.learned = settled.friction.learned;
        let mut training = self.training.clone();
        training.learning_rate = training.learning_rate.or(Some(1e-3));
        training.horizon = Some(plain.horizon);
        let model = self.build(&config, &revived(&plain.model))?;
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
