//! Damped Gauss–Newton steps for the small problems that start a model.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::{Accum, Col, Mat, MatRef, Par, Side};

/// Bounds on the damping, relative to the curvature.
const DAMPING: (f64, f64) = (1e-12, 1e4);

/// `AᵀB`, on one thread so that it is the same for any number of them.
pub(super) fn inner(a: MatRef<f64>, b: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(a.ncols(), b.ncols());
    matmul(&mut product, Accum::Replace, a.transpose(), b, 1.0, Par::Seq);
    product
}

/// The standard deviation that the bulk of some errors has, whatever a few outliers do.
pub(super) fn robust_spread(errors: impl Iterator<Item = f64>) -> f64 {
    let mut sizes: Vec<_> = errors.map(f64::abs).collect();
    let place = sizes.len() * 3 / 4;
    // Three quarters of a normal distribution lie within 1.15 standard deviations.
    *sizes.select_nth_unstable_by(place, f64::total_cmp).1 / 1.15
}

/// Huber's weight for an error in standard deviations, as a factor on its row.
pub(super) fn outlier_factor(error: f64) -> f64 {
    (3.0 / error.abs()).min(1.0).sqrt()
}

/// Levenberg–Marquardt's damping, carried from step to step.
pub(super) struct Damping(f64);

impl Damping {
    pub fn new() -> Self {
        Self(1e-3)
    }

    /// Solves `(H + λ D) δ = −g` with rising `λ` until `cost(δ)` is under `present`, and gives
    /// that step with its cost.
    pub fn step(
        &mut self,
        mut curvature: Mat<f64>,
        gradient: &Col<f64>,
        present: f64,
        cost: impl Fn(&Col<f64>) -> f64,
    ) -> Option<(Col<f64>, f64)> {
        let diagonal: Vec<_> = (0..gradient.nrows()).map(|i| curvature[(i, i)]).collect();
        let mean = diagonal.iter().sum::<f64>() / diagonal.len() as f64;
        while self.0 < DAMPING.1 && mean.is_normal() {
            for (i, entry) in diagonal.iter().enumerate() {
                curvature[(i, i)] = entry + self.0 * ((entry * mean).sqrt() + 1e-3 * mean);
            }
            if let Ok(factor) = curvature.llt(Side::Lower) {
                let change = -factor.solve(gradient);
                let found = cost(&change);
                if found < present {
                    self.0 = (self.0 / 8.0).max(DAMPING.0);
                    return Some((change, found));
                }
            }
            self.0 *= 6.0;
        }
        *self = Self::new();
        None
    }
}
