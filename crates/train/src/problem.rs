//! A model, its data and its loss, seen as functions of a flat vector of weights.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cotangent_core::{Dynamics, check_hidden};
use cotangent_fuse::{Batch, TrainingLayer, layers_in_training_mode};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::backend::Engine;
use crate::objective::Objective;
use crate::windows::{Windows, training_horizon};
use crate::{Backend, Split, TrainConfig, TrainError};

/// The most windows that the validation loss is taken over.
const VALIDATION_WINDOWS: usize = 1024;
/// A validation window counts as no worse than this, so that models which diverge in some
/// windows can still be ranked. Holding the start state scores about 0.5.
const DIVERGED_LOSS: f64 = 1e3;
/// The standard errors by which a validation loss must be lower to count as better.
const CHANCE_ERRORS: f64 = 2.5;

pub(crate) struct Problem<'a> {
    pub config: &'a TrainConfig,
    pub windows: Windows<'a>,
    pub objective: Objective,
    pub engine: Engine,
    /// Raised when the job is to end. Long computations then give up early.
    pub stop: Arc<AtomicBool>,
    /// The windows on which the best weights are chosen.
    validation: Windows<'a>,
    validation_batch: OnceCell<Batch>,
    /// The held-out windows, where the weights are chosen on the training windows in their place.
    held_out: Option<Batch>,
}

impl<'a> Problem<'a> {
    pub fn new<M: Dynamics + 'static>(
        model: &M,
        split: &'a Split,
        config: &'a TrainConfig,
        backend: &Backend,
    ) -> Result<Self, TrainError> {
        if let Some(TrainingLayer { path, kind }) =
            layers_in_training_mode(model).into_iter().next()
        {
            return Err(TrainError::TrainingMode { path, kind });
        }
        check_hidden(model)?;
        let plant = model.plant();
        config.check_for(&plant.system)?;
        split.check(&plant.system)?;
        let horizon = training_horizon(config, &split.train, plant.period);
        let windows = Windows::new(model, &split.train, horizon, config);
        let validation = Windows::new(model, &split.validation, horizon, config);
        let masked = windows.any_masked() || validation.any_masked();
        let objective = Objective::new(&plant.system, &windows, masked, config);
        let engine =
            backend.prepare(objective.losses(model, backend.device()), true, &windows.probe());
        let (validation_batch, stop, held_out) = (OnceCell::new(), Arc::default(), None);
        Ok(Self {
            config,
            windows,
            objective,
            engine,
            stop,
            validation,
            validation_batch,
            held_out,
        })
    }

    /// From now on chooses the weights on the training windows.
    pub fn choose_on_training(&mut self) {
        self.held_out = Some(self.validation_batch().clone());
        (self.validation, self.validation_batch) = (self.windows.clone(), OnceCell::new());
    }

    /// The loss on held-out windows of weights whose [`Self::validation_loss`] is `chosen_by`.
    pub fn held_out_loss(&self, weights: &[f32], chosen_by: f64) -> f64 {
        let of_batch = |batch| mean_loss(batch, &self.engine.scan().outputs(weights, batch));
        self.held_out.as_ref().map_or(chosen_by, of_batch)
    }

    /// What a progress display may call the validation loss, if `best` is the least so far.
    pub fn shown_loss(&self, best: f64) -> f64 {
        if self.held_out.is_some() { f64::INFINITY } else { best }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn validation_batch(&self) -> &Batch {
        self.validation_batch.get_or_init(|| {
            let indices = self.validation.spread(VALIDATION_WINDOWS);
            self.validation.batch(&indices, self.validation.horizon)
        })
    }

    /// The loss of the errors on the validation windows, without penalties. Always finite.
    pub fn validation_loss(&self, weights: &[f32]) -> f64 {
        self.validation_loss_of(&self.engine.scan().outputs(weights, self.validation_batch()))
    }

    /// The same from the outputs for [`Self::validation_batch`].
    pub fn validation_loss_of(&self, outputs: &[f32]) -> f64 {
        mean_loss(self.validation_batch(), outputs)
    }

    /// By how much weights that are no better can still win on the validation loss: with `n` noisy
    /// values, by a share of `z² / n` at `z` standard errors. It matters only for small data.
    pub fn chance_factor(&self) -> f64 {
        let width = self.validation.window(0).run.state(0).len();
        let values = self.validation.count() * self.validation.horizon * width;
        1.0 + (CHANCE_ERRORS.powi(2) / values as f64).min(0.05)
    }

    /// The training loss of a batch, with penalties.
    pub fn loss(&self, weights: &[f32], batch: &Batch) -> f64 {
        let outputs = self.engine.scan().outputs(weights, batch);
        outputs.into_iter().map(f64::from).sum::<f64>() / batch.samples as f64
    }
}

/// A generator that depends only on the seed and on `stream`, so a resumed job needs no state.
pub(crate) fn random(config: &TrainConfig, stream: u64) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(config.seed);
    // The initial weights come from stream 0.
    random.set_stream(stream + 1);
    random
}

fn mean_loss(batch: &Batch, outputs: &[f32]) -> f64 {
    let of_window = |steps: &[f32]| {
        // `min` also replaces a NaN.
        steps.iter().step_by(2).map(|&loss| f64::from(loss)).sum::<f64>().min(DIVERGED_LOSS)
    };
    outputs.chunks(2 * batch.horizon).map(of_window).sum::<f64>() / batch.samples as f64
}
