//! The damped Gauss–Newton step of Levenberg and Marquardt.

use faer::{Col, Mat};

use crate::Cholesky;

/// Bounds on the damping.
const BOUNDS: (f64, f64) = (1e-12, 1e3);

/// The damping `λ`, relative to the mean curvature. It is carried from one step to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Damping(pub f64);

impl Default for Damping {
    fn default() -> Self {
        Self(1e-3)
    }
}

/// A step that lowered the loss.
pub struct DampedStep<T> {
    /// The loss after the step.
    pub loss: f64,
    /// What else its trial gave.
    pub found: T,
    /// The factor of the damped matrix.
    pub factor: Cholesky,
}

impl Damping {
    /// Solves `(H + λ D) δ = −g` with rising `λ`, until the loss after `δ` is under `present`.
    ///
    /// `curvature` is the lower triangle of `H`, an approximation of the loss's Hessian, and
    /// `gradient` is its gradient `g`. `trial` gives the loss after a change, which may be infinite,
    /// or `None` to give up. The result is `None` if no step lowers the loss.
    pub fn step<T>(
        &mut self,
        mut curvature: Mat<f64>,
        gradient: &Col<f64>,
        present: f64,
        mut trial: impl FnMut(&Col<f64>) -> Option<(f64, T)>,
    ) -> Option<DampedStep<T>> {
        let (Self(damping), downhill, size) = (self, -gradient, gradient.nrows());
        let diagonal: Vec<_> = (0..size).map(|i| curvature[(i, i)]).collect();
        let mean = diagonal.iter().sum::<f64>() / size as f64;
        // Halfway between Levenberg's identity, which suits networks, and Marquardt's diagonal,
        // which suits physical parameters of unlike sizes.
        let scales: Vec<_> = diagonal.iter().map(|d| (d * mean).sqrt() + 1e-3 * mean).collect();
        let mut raise = 3.0;
        while *damping < BOUNDS.1 && mean.is_normal() {
            for (i, (diagonal, scale)) in diagonal.iter().zip(&scales).enumerate() {
                curvature[(i, i)] = diagonal + *damping * scale;
            }
            if let Some(factor) = Cholesky::new(curvature.clone()) {
                let change = factor.solve(&downhill);
                let (loss, found) = trial(&change)?;
                if loss < present {
                    let term =
                        |i: usize| change[i] * (downhill[i] + *damping * scales[i] * change[i]);
                    let expected = 0.5 * (0..size).map(term).sum::<f64>();
                    let gain = (present - loss) / expected;
                    // Nielsen's update: lower the damping as far as the model proved right.
                    *damping =
                        (*damping * (1.0 - (2.0 * gain - 1.0).powi(3)).max(0.2)).max(BOUNDS.0);
                    return Some(DampedStep { loss, found, factor });
                }
            }
            *damping *= raise;
            raise *= 2.0;
        }
        None
    }
}
