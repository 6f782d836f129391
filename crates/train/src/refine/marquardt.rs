use cotangent_fuse::Batch;
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::finite_gradient;
use crate::problem::Problem;

/// Bounds on the damping, relative to the mean curvature.
const DAMPING: (f64, f64) = (1e-12, 1e3);

/// One Levenberg–Marquardt step: solves `(H + λ D) δ = −g`, raising `λ` until the loss falls.
///
/// `gauss_newton` is the lower triangle of `H`. It may come from a subsample, while the gradient
/// and the test of a step use all of `batch`, so a step cannot overfit that subsample.
pub(super) fn step(
    problem: &Problem,
    batch: &Batch,
    mut gauss_newton: Mat<f64>,
    weights: &mut Vec<f32>,
    damping: &mut f64,
) -> Option<f64> {
    let (loss, gradient) = finite_gradient(problem, weights, batch)?;
    let downhill = Col::from_fn(gradient.len(), |i| -f64::from(gradient[i]));
    let diagonal: Vec<_> = (0..weights.len()).map(|i| gauss_newton[(i, i)]).collect();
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
            let moved: Vec<_> = weights
                .iter()
                .zip(change.iter())
                .map(|(&w, d)| (f64::from(w) + d) as f32)
                .collect();
            let found = problem.loss(&moved, batch);
            if found < loss {
                let term = |i: usize| change[i] * (downhill[i] + *damping * scales[i] * change[i]);
                let gain = (loss - found) / (0.5 * (0..moved.len()).map(term).sum::<f64>());
                // Nielsen's update: lower the damping as far as the model proved right.
                *damping = (*damping * (1.0 - (2.0 * gain - 1.0).powi(3)).max(0.2)).max(DAMPING.0);
                *weights = moved;
                return Some(found);
            }
        }
        *damping *= raise;
        raise *= 2.0;
    }
    None
}
