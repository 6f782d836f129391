//! The training loss and its gradient at some weights.

use cotangent_fuse::Batch;
use faer::Col;

use crate::problem::Problem;

/// Weights with their training loss and its gradient.
pub(super) struct Trial {
    pub weights: Vec<f32>,
    pub loss: f64,
    pub gradient: Col<f64>,
}

impl Trial {
    pub fn at(problem: &Problem, batch: &Batch, weights: Vec<f32>) -> Option<Self> {
        let (loss, gradient) = finite_gradient(problem, &weights, batch)?;
        Some(Self { weights, loss, gradient: gradient.into_iter().map(f64::from).collect() })
    }

    /// The trial after a change of the weights, if its loss is lower.
    pub fn moved(&self, problem: &Problem, batch: &Batch, change: &Col<f64>) -> Option<Self> {
        let moved = self.weights.iter().zip(change.iter()).map(|(&w, d)| (f64::from(w) + d) as f32);
        Self::at(problem, batch, moved.collect()).filter(|trial| trial.loss < self.loss)
    }
}

/// The gradient of the training loss, if all of it is finite and the job goes on.
pub(super) fn finite_gradient(
    problem: &Problem,
    weights: &[f32],
    batch: &Batch,
) -> Option<(f64, Vec<f32>)> {
    if problem.is_stopped() {
        return None;
    }
    let (loss, gradient) = problem.engine.scan().gradient(weights, batch);
    (loss.is_finite() && gradient.iter().all(|entry| entry.is_finite())).then_some((loss, gradient))
}
