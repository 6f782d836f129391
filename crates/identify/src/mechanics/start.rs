//! Least squares on the filtered inverse dynamics, among the physically possible parameters.
//!
//! The equations are linear in the parameters `π`, so the data enters only through `G = YᵀY`. The
//! start minimises `π(θ)ᵀ G π(θ) + |θ|²` over the weights `θ`, which are zero at the given values.

use cotangent::smm::{Regression, Smm};
use cotangent_train::Damping;
use faer::{Col, ColRef, Mat};

use super::equations;
use super::task::Task;
use crate::robust::{inner, outlier_factor, robust_spread};

/// A model's misfit does not average out like noise, so no joint's windows count as more than this
/// many independent ones against the pull of the given values.
const MOST_INDEPENDENT: f64 = 400.0;
/// No joint's equation is trusted beyond this share of the forces in it.
const LEAST_MISFIT: f64 = 1e-3;
/// How often the joints' and the outliers' weights are estimated.
const ROUNDS: usize = 4;
const MOST_STEPS: usize = 60;
/// Where the weights start: off the points at which a parameter that is zero has no slope.
const FIRST_WEIGHT: f64 = 0.03;

/// The model's first weights, or `None` if there are none to fit.
pub(super) fn least_squares(model: &Smm, task: &Task) -> Option<Vec<f32>> {
    let regression = &model.regression().filter(|regression| regression.weight_count() > 0)?;
    let equations = equations::filtered(regression, task);
    let mut weights = Col::from_fn(regression.weight_count(), |_| FIRST_WEIGHT);
    for _ in (0..ROUNDS).take_while(|_| !task.is_stopped()) {
        minimise(regression, &weigh(&equations, &parameters(regression, &weights)), &mut weights);
    }
    Some(weights.iter().map(|&weight| weight as f32).collect())
}

/// `G` at the model's parameters, with each equation divided by its misfit: the inverse covariance
/// of `π`.
pub(super) fn information(model: &Smm, task: &Task) -> Option<Mat<f64>> {
    let equations = equations::filtered(&model.regression()?, task);
    let parameters = model.parameters();
    Some(weigh(&equations, &Col::from_fn(parameters.len(), |k| parameters[k].value)))
}

fn parameters(regression: &Regression, weights: &Col<f64>) -> Col<f64> {
    let weights: Vec<_> = weights.iter().copied().collect();
    ColRef::from_slice(&regression.parameters(&weights, 1)).to_owned()
}

fn weigh(equations: &[Mat<f64>], parameters: &Col<f64>) -> Mat<f64> {
    let mut information = Mat::zeros(parameters.nrows(), parameters.nrows());
    for rows in equations {
        let (errors, count) = (rows * parameters, rows.nrows() as f64);
        let largest = |(column, value): (ColRef<f64>, &f64)| column.norm_l2() * value.abs();
        let forces = rows.col_iter().zip(parameters.iter()).map(largest).fold(0.0, f64::max);
        let misfit =
            robust_spread(errors.iter().copied()).max(LEAST_MISFIT * forces / count.sqrt());
        if misfit > 0.0 {
            let gain = (MOST_INDEPENDENT / count).min(1.0).sqrt() / misfit;
            let factors: Vec<_> =
                errors.iter().map(|e| gain * outlier_factor(e / misfit)).collect();
            let weighted =
                Mat::from_fn(rows.nrows(), rows.ncols(), |i, j| rows[(i, j)] * factors[i]);
            information += inner(weighted.as_ref(), weighted.as_ref());
        }
    }
    information
}

fn minimise(regression: &Regression, information: &Mat<f64>, weights: &mut Col<f64>) {
    let cost = |weights: &Col<f64>| {
        let parameters = parameters(regression, weights);
        (parameters.transpose() * (information * &parameters) + weights.squared_norm_l2()) / 2.0
    };
    let (mut damping, mut present) = (Damping::default(), cost(weights));
    let mut slow_steps = 0;
    for _ in 0..MOST_STEPS {
        let slopes = slopes(regression, weights);
        let pulled = inner(information.as_ref(), slopes.as_ref());
        let identity = Mat::<f64>::identity(weights.nrows(), weights.nrows());
        let curvature = inner(slopes.as_ref(), pulled.as_ref()) + identity;
        let gradient = pulled.transpose() * parameters(regression, weights) + &*weights;
        let tried = |change: &Col<f64>| {
            let moved = &*weights + change;
            Some((cost(&moved), moved))
        };
        let Some(step) = damping.step(curvature, &gradient, present, tried) else { return };
        slow_steps = if present - step.loss < 1e-4 * present { slow_steps + 1 } else { 0 };
        (*weights, present) = (step.found, step.loss);
        if slow_steps == 5 {
            return;
        }
    }
}

/// `∂π/∂θ` by central differences.
fn slopes(regression: &Regression, weights: &Col<f64>) -> Mat<f64> {
    const STEP: f64 = 1e-6;
    let count = weights.nrows();
    let moved = |row: usize| {
        let shift = if row.is_multiple_of(2) { STEP } else { -STEP };
        (0..count).map(move |k| weights[k] + if k == row / 2 { shift } else { 0.0 })
    };
    let sets: Vec<_> = (0..2 * count).flat_map(moved).collect();
    let values = regression.parameters(&sets, 2 * count);
    let width = values.len() / (2 * count);
    let at = |row: usize, i: usize| values[row * width + i];
    Mat::from_fn(width, count, |i, k| (at(2 * k, i) - at(2 * k + 1, i)) / (2.0 * STEP))
}
