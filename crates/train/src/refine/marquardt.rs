use cotangent_fuse::Batch;
use faer::Mat;

use super::secant;
use super::trial::Trial;
use crate::problem::Problem;
use crate::{DampedStep, Damping};

/// A step that lowers the loss by less than this share is the last.
const LEAST_GAIN: f64 = 3e-4;

/// One Levenberg–Marquardt step, which
/// then spends up to `gradients` more evaluations on [`secant`] steps with the same matrix.
///
/// `gauss_newton` is the lower triangle of `H`. It may come from a subsample, while the gradient
/// and the test of a step use all of `batch`, so a step cannot overfit that subsample.
pub(super) fn step(
    problem: &Problem,
    batch: &Batch,
    gauss_newton: Mat<f64>,
    gradients: usize,
    start: Trial,
    damping: &mut Damping,
) -> Option<Trial> {
    let trial = |change: &_| {
        let moved = start.moved(problem, batch, change);
        let loss = moved.as_ref().map_or(f64::INFINITY, |moved| moved.loss);
        (!problem.is_stopped()).then_some((loss, moved))
    };
    let DampedStep { found, factor, .. } =
        damping.step(gauss_newton, &start.gradient, start.loss, trial)?;
    let converged = (1.0 - LEAST_GAIN) * start.loss;
    let end = secant::follow(problem, batch, &factor, [start, found?], gradients);
    (end.loss < converged).then_some(end)
}
