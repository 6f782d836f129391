//! Least squares on the filtered inverse dynamics, among the physically possible parameters.
//!
//! The equations are linear in the parameters `π`, so the data enters only through `G = YᵀY`. The
//! start minimises `π(θ)ᵀ G π(θ) + |θ|²` over the weights `θ`, which are zero at the given values.

use cotangent::smm::{Regression, Smm, Subspace};
use cotangent_train::Damping;
use faer::{Col, ColRef, Mat, Side};

use super::equations::{self, Equations};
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

/// The data determines a direction of the weights if it is this many times as sure of it as the given
/// values are, in variance.
const DETERMINED: f64 = 10.0;

/// What least squares finds.
#[derive(Clone)]
pub(super) struct Solution {
    /// The model's first weights.
    pub weights: Vec<f32>,
    /// The mean over the equations of the logarithm of their errors.
    pub misfit: f64,
    /// The inverse covariance of the weights, as the data alone gives it.
    curvature: Mat<f64>,
}

impl Solution {
    /// The directions of the links' weights, which are the first `count`, that the data determines.
    pub fn subspace(&self, count: usize) -> Option<Subspace> {
        let eigen =
            self.curvature.submatrix(0, 0, count, count).self_adjoint_eigen(Side::Lower).ok()?;
        let determined = (0..count).filter(|&k| eigen.S()[k] > DETERMINED);
        Some(Subspace {
            origin: self.weights[..count].iter().map(|&weight| weight.into()).collect(),
            directions: determined.map(|k| eigen.U().col(k).iter().copied().collect()).collect(),
        })
    }
}

/// `None` if there are no weights to fit.
pub(super) fn least_squares(model: &Smm, task: &Task) -> Option<Solution> {
    let regression = &model.regression().filter(|regression| regression.weight_count() > 0)?;
    let equations = equations::filtered(model, task)?;
    let mut weights = Col::from_fn(regression.weight_count(), |_| FIRST_WEIGHT);
    let mut weighed = weigh(&equations, &parameters(regression, &weights));
    for _ in (0..ROUNDS).take_while(|_| !task.is_stopped()) {
        minimise(regression, &weighed.0, &mut weights);
        weighed = weigh(&equations, &parameters(regression, &weights));
    }
    let (slopes, (information, misfit)) = (slopes(regression, &weights), weighed);
    let curvature = inner(slopes.as_ref(), inner(information.as_ref(), slopes.as_ref()).as_ref());
    Some(Solution {
        weights: weights.iter().map(|&weight| weight as f32).collect(),
        misfit,
        curvature,
    })
}

/// `G` at the model's parameters, with each equation divided by its misfit: the inverse covariance
/// of `π`.
pub(super) fn information(model: &Smm, task: &Task) -> Option<Mat<f64>> {
    let equations = model.regression().and_then(|_| equations::filtered(model, task))?;
    let parameters = model.parameters();
    Some(weigh(&equations, &Col::from_fn(parameters.len(), |k| parameters[k].value)).0)
}

fn parameters(regression: &Regression, weights: &Col<f64>) -> Col<f64> {
    let weights: Vec<_> = weights.iter().copied().collect();
    ColRef::from_slice(&regression.parameters(&weights, 1)).to_owned()
}

/// `G`, and the [misfit](Solution::misfit).
fn weigh(equations: &Equations, all: &Col<f64>) -> (Mat<f64>, f64) {
    let Equations { columns, rows } = equations;
    let (parameters, share) =
        (&Col::from_fn(columns.len(), |k| all[columns[k]]), (rows.len() as f64).recip());
    let (mut information, mut logarithm) = (Mat::<f64>::zeros(columns.len(), columns.len()), 0.0);
    for rows in rows {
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
            logarithm += share * misfit.ln();
        }
    }
    let mut whole = Mat::zeros(all.nrows(), all.nrows());
    for (i, j) in (0..columns.len()).flat_map(|i| (0..columns.len()).map(move |j| (i, j))) {
        whole[(columns[i], columns[j])] = information[(i, j)];
    }
    (whole, logarithm)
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

/// `∂π/∂θ` by central differences. Weights that act on different parameters are moved together.
fn slopes(regression: &Regression, weights: &Col<f64>) -> Mat<f64> {
    const STEP: f64 = 1e-6;
    let reaches = regression.reaches();
    let turns: Vec<_> = (0..reaches.len())
        .map(|k| reaches[..k].iter().filter(|other| **other == reaches[k]).count())
        .collect();
    let rows = 2 * (1 + turns.iter().max().unwrap_or(&0));
    let moved = |row: usize| {
        let shift = if row.is_multiple_of(2) { STEP } else { -STEP };
        weights
            .iter()
            .zip(&turns)
            .map(move |(weight, &turn)| weight + f64::from(turn == row / 2) * shift)
    };
    let values = regression.parameters(&(0..rows).flat_map(moved).collect::<Vec<_>>(), rows);
    let width = values.len() / rows;
    let slope = |i: usize, turn: usize| {
        (values[2 * turn * width + i] - values[(2 * turn + 1) * width + i]) / (2.0 * STEP)
    };
    Mat::from_fn(
        width,
        turns.len(),
        |i, k| if reaches[k].contains(&i) { slope(i, turns[k]) } else { 0.0 },
    )
}
