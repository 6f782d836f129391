//! What is added to the positions that the trapezoid rule gives.

use burn::prelude::*;
use cotangent_state::{BlockKind, Placed};
use serde::{Deserialize, Serialize};

use crate::linalg::Cholesky;
use crate::ops::{columns, matrix, row, values};

/// The ridge on a vector's covariance, as a share of its mean variance. It keeps a direction in
/// which the log hardly moved from getting a large gain.
const RIDGE: f64 = 0.01;

/// How a model may depart from the kinematic update of the positions. Logged velocities are often
/// not quite the derivatives of the logged positions. Blocks that log momenta always learn theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Correction {
    /// The network predicts it from all features.
    #[default]
    Learned,
    /// Each joint and each vector gets an affine function of its own velocity, by least squares.
    /// That holds a sensor's gain, misalignment and bias, and carries over to other motions.
    Linear,
    /// None.
    None,
}

fn vector_width(placed: &Placed) -> usize {
    if matches!(placed.block.kind, BlockKind::Revolute | BlockKind::Prismatic) { 1 } else { 3 }
}

/// The number of a block's gains: for each vector a row-major matrix, then an offset.
pub(crate) fn gain_count(placed: &Placed) -> usize {
    placed.velocity.len() * (vector_width(placed) + 1)
}

/// The gains that best give the displacements which the trapezoid rule `missed`.
pub(crate) fn fit(placed: &Placed, velocity: &Tensor<2>, missed: &Tensor<2>) -> Vec<f64> {
    let (width, count) = (vector_width(placed), velocity.dims()[0] as f64);
    let vector = |first: usize| {
        let [x, y] = [velocity, missed].map(|all| columns(all, first..first + width));
        let centre = x.clone().mean_dim(0);
        let x = x - centre.clone();
        let mut covariance = values(x.clone().transpose().matmul(x.clone()) / count);
        let variance = covariance.iter().step_by(width + 1).sum::<f64>() / width as f64;
        covariance.iter_mut().step_by(width + 1).for_each(|own| *own += RIDGE * variance + 1e-12);
        let rows = covariance.chunks(width).map(|part| row(part, &x).expand([width, width]));
        let moments = y.clone().transpose().matmul(x.clone()) / count;
        let gain = Cholesky::of_rows(&rows.collect::<Vec<_>>()).solve(moments).transpose();
        let offset = y.mean_dim(0) - centre.matmul(gain.clone());
        [values(gain), values(offset)].concat()
    };
    (0..placed.velocity.len()).step_by(width).flat_map(vector).collect()
}

/// The correction for a block's velocities.
pub(crate) fn apply(placed: &Placed, gains: &[f64], velocity: &Tensor<2>) -> Tensor<2> {
    let width = vector_width(placed);
    let vector = |(index, gains): (usize, &[f64])| {
        let (gain, offset) = gains.split_at(width * width);
        let own = columns(velocity, index * width..(index + 1) * width);
        own.matmul(matrix(gain, width, velocity)) + row(offset, velocity)
    };
    Tensor::cat(gains.chunks(width * (width + 1)).enumerate().map(vector).collect(), 1)
}
