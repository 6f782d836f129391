//! The training loss over many windows, and its gradient at some weights.

use cotangent_fuse::Batch;
use faer::Col;

use crate::Trainer;
use crate::placement::Placement;
use crate::problem::Problem;
use crate::remote::Drawn;

/// The loss is taken over windows with at most this many steps in all.
const MAX_STEPS_IN_LOSS: usize = 200_000;

/// The loss that a second-order phase lowers.
pub(super) struct Loss<'a> {
    pub problem: &'a Problem<'a>,
    pub drawn: Drawn,
    pub batch: Batch,
    placement: Placement,
}

impl<'a> Loss<'a> {
    pub fn new(trainer: &'a Trainer) -> Self {
        let problem @ Problem { windows, engine, .. } = &trainer.problem;
        let horizon = windows.horizon;
        let most = problem.config.steps_in_loss.unwrap_or(MAX_STEPS_IN_LOSS);
        let indices = windows.spread((most / (windows.memory + horizon)).max(1));
        let batch = windows.batch(&indices, horizon);
        let placement = Placement::following(&engine.backend, trainer.on_gpu);
        Self { problem, drawn: Drawn { indices, horizon }, batch, placement }
    }

    /// The loss and its gradient, if all of it is finite and the job goes on.
    pub fn finite_gradient(&self, weights: &[f32]) -> Option<(f64, Vec<f32>)> {
        if self.problem.is_stopped() {
            return None;
        }
        let Problem { windows, engine, .. } = self.problem;
        let (loss, gradient) = self.placement.run(
            engine,
            || engine.scan().gradient(weights, &self.batch),
            |gpu| gpu.gradient(weights, windows, &self.drawn),
        );
        (loss.is_finite() && gradient.iter().all(|entry| entry.is_finite()))
            .then_some((loss, gradient))
    }
}

/// Weights with their training loss and its gradient.
pub(super) struct Trial {
    pub weights: Vec<f32>,
    pub loss: f64,
    pub gradient: Col<f64>,
}

impl Trial {
    pub fn at(loss: &Loss, weights: Vec<f32>) -> Option<Self> {
        let (loss, gradient) = loss.finite_gradient(&weights)?;
        Some(Self { weights, loss, gradient: gradient.into_iter().map(f64::from).collect() })
    }

    /// The trial after a change of the weights, if its loss is lower.
    pub fn moved(&self, loss: &Loss, change: &Col<f64>) -> Option<Self> {
        let moved = self.weights.iter().zip(change.iter()).map(|(&w, d)| (f64::from(w) + d) as f32);
        Self::at(loss, moved.collect()).filter(|trial| trial.loss < self.loss)
    }
}
