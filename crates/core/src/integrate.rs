//! Explicit Runge–Kutta methods, differentiable and in ordinary tensor operations.

use burn::prelude::*;

/// The Butcher tableau of an explicit method for `y' = f(y)`:
/// `kᵢ = f(y + h Σⱼ aᵢⱼ kⱼ)` and `y⁺ = y + h Σᵢ bᵢ kᵢ`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tableau {
    /// The rows of `a` from the second stage on, each up to the diagonal.
    a: &'static [&'static [f64]],
    b: &'static [f64],
}

impl Tableau {
    /// The explicit Euler method, of order 1.
    pub const EULER: Self = Self { a: &[], b: &[1.0] };

    /// The classical method of order 4 (Kutta, 1901).
    pub const RK4: Self = Self {
        a: &[&[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
        b: &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
    };

    /// `y⁺ − y` for one step of length `h`.
    ///
    /// # Shapes
    /// - `y`, the argument and the value of `field`, result: `[batch, width]`
    pub fn increment(
        &self,
        y: &Tensor<2>,
        h: f64,
        mut field: impl FnMut(Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let mut slopes = vec![field(y.clone())];
        for row in self.a {
            let stage = y.clone() + combine(row, &slopes, h);
            slopes.push(field(stage));
        }
        combine(self.b, &slopes, h)
    }

    /// The state after `duration`, in `substeps` equal steps. See [`in_substeps`].
    pub fn advance(
        &self,
        y: Tensor<2>,
        duration: f64,
        substeps: usize,
        mut field: impl FnMut(Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        in_substeps(y, duration, substeps, |y, h| self.increment(y, h, &mut field))
    }

    /// As [`advance`](Self::advance), for a field that also takes the share of `duration` that
    /// has passed.
    pub fn advance_in_time(
        &self,
        y: Tensor<2>,
        duration: f64,
        substeps: usize,
        field: impl Fn(Tensor<2>, f64) -> Tensor<2>,
    ) -> Tensor<2> {
        let nodes = || [0.0].into_iter().chain(self.a.iter().map(|row| row.iter().sum()));
        let mut times = (0..).flat_map(|done| nodes().map(move |node| f64::from(done) + node));
        let count = substeps.max(1) as f64;
        self.advance(y, duration, substeps, |y| field(y, times.next().unwrap_or(count) / count))
    }
}

/// The state after `duration`, in `substeps` (at least one) equal steps of any method that gives
/// `increment(y, h) = y⁺ − y`.
///
/// The increments are summed among themselves and added to the start once, so the result is
/// rounded once at the size of the state however many substeps there are.
pub fn in_substeps(
    y: Tensor<2>,
    duration: f64,
    substeps: usize,
    mut increment: impl FnMut(&Tensor<2>, f64) -> Tensor<2>,
) -> Tensor<2> {
    let h = duration / substeps.max(1) as f64;
    let mut total = increment(&y, h);
    for _ in 1..substeps {
        total = total.clone() + increment(&(y.clone() + total), h);
    }
    y + total
}

/// `h Σᵢ weightsᵢ slopesᵢ`.
fn combine(weights: &[f64], slopes: &[Tensor<2>], h: f64) -> Tensor<2> {
    let terms = weights.iter().zip(slopes).filter(|(weight, _)| **weight != 0.0);
    let sum = terms.map(|(weight, slope)| slope.clone() * (h * weight)).reduce(Tensor::add);
    sum.expect("every row of a tableau has a weight that is not zero")
}
