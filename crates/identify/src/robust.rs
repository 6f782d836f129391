//! Pieces of robust least squares.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::{Accum, Col, Mat, MatRef, Par, Side};

/// `AᵀB`, on one thread so that it is the same for any number of them.
pub(crate) fn inner(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(a.ncols(), b.ncols());
    matmul(&mut product, Accum::Replace, a.transpose(), b, 1.0, Par::Seq);
    product
}

/// Solves normal equations whose diagonal is raised by a share of itself and by a floor, unless
/// they are singular even so.
pub(crate) fn ridge_solve(
    mut products: Mat<f64>,
    slopes: &Col<f64>,
    [share, floor]: [f64; 2],
) -> Option<Col<f64>> {
    (0..products.nrows()).for_each(|i| products[(i, i)] = products[(i, i)] * (1.0 + share) + floor);
    Some(products.llt(Side::Lower).ok()?.solve(slopes))
}

/// The standard deviation that the bulk of some errors has, whatever a few outliers do.
pub(crate) fn robust_spread(errors: impl Iterator<Item = f64>) -> f64 {
    let mut sizes: Vec<_> = errors.map(f64::abs).collect();
    let place = sizes.len() * 3 / 4;
    // Three quarters of a normal distribution lie within 1.15 standard deviations.
    *sizes.select_nth_unstable_by(place, f64::total_cmp).1 / 1.15
}

/// Huber's weight for an error in standard deviations, as a factor on its row.
pub(crate) fn outlier_factor(error: f64) -> f64 {
    (3.0 / error.abs()).min(1.0).sqrt()
}
