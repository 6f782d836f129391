use cotangent_fuse::Batch;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::{finite_gradient, secant};
use crate::problem::Problem;

/// Bounds on the damping, relative to the mean curvature.
const DAMPING: (f64, f64) = (1e-12, 1e3);
/// A step that lowers the loss by less than this share is the last.
const LEAST_GAIN: f64 = 3e-4;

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

/// One Levenberg–Marquardt step: solves `(H + λ D) δ = −g`, raising `λ` until the loss falls, and
/// then spends up to `gradients` more evaluations on [`secant`] steps with the same matrix.
///
/// `gauss_newton` is the lower triangle of `H`. It may come from a subsample, while the gradient
/// and the test of a step use all of `batch`, so a step cannot overfit that subsample.
pub(super) fn step(
    problem: &Problem,
    batch: &Batch,
    mut gauss_newton: Mat<f64>,
    gradients: usize,
    start: Trial,
    damping: &mut f64,
) -> Option<Trial> {
    let (downhill, size) = (-&start.gradient, start.weights.len());
    let diagonal: Vec<_> = (0..size).map(|i| gauss_newton[(i, i)]).collect();
    let mean = diagonal.iter().sum::<f64>() / diagonal.len() as f64;
    // Halfway between Levenberg's identity, which suits networks, and Marquardt's diagonal, which
    // suits physical parameters of unlike sizes.
    let scales: Vec<_> = diagonal.iter().map(|d| (d * mean).sqrt() + 1e-3 * mean).collect();
    let mut raise = 3.0;
    while *damping < DAMPING.1 && mean.is_normal() {
        for (i, (diagonal, scale)) in diagonal.iter().zip(&scales).enumerate() {
            gauss_newton[(i, i)] = diagonal + *damping * scale;
        }
        if let Ok(factor) = gauss_newton.llt(Side::Lower) {
            let change = factor.solve(&downhill);
            if let Some(found) = start.moved(problem, batch, &change) {
                let term = |i: usize| change[i] * (downhill[i] + *damping * scales[i] * change[i]);
                let expected = 0.5 * (0..size).map(term).sum::<f64>();
                let gain = (start.loss - found.loss) / expected;
                // Nielsen's update: lower the damping as far as the model proved right.
                *damping = (*damping * (1.0 - (2.0 * gain - 1.0).powi(3)).max(0.2)).max(DAMPING.0);
                let converged = (1.0 - LEAST_GAIN) * start.loss;
                let end = secant::follow(problem, batch, &factor, [start, found], gradients);
                return (end.loss < converged).then_some(end);
            }
        }
        *damping *= raise;
        raise *= 2.0;
    }
    None
}
