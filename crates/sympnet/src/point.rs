use burn::prelude::*;
use cotangent_core::ops::columns;

/// A batch of points of a phase space.
#[derive(Clone, Debug)]
pub struct PhasePoint {
    /// Coordinates, `[batch, half_dim]`.
    pub q: Tensor<2>,
    /// Their conjugate momenta, `[batch, half_dim]`.
    pub p: Tensor<2>,
}

impl PhasePoint {
    /// Splits rows `[q, p]`.
    pub fn split(rows: &Tensor<2>) -> Self {
        let half = rows.dims()[1] / 2;
        Self { q: columns(rows, 0..half), p: columns(rows, half..2 * half) }
    }

    /// The rows `[q, p]`.
    pub fn join(self) -> Tensor<2> {
        Tensor::cat(vec![self.q, self.p], 1)
    }
}
