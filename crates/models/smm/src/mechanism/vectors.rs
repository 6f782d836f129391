//! Tensor operations on a list of vectors or rotations for each sample.
//!
//! Products are written entry by entry, so that those with a constant zero cost nothing once fused.

use burn::prelude::*;
use cotangent_core::ops::row;

/// Constants `[1, count, width]`, with the device and dtype of `like`.
pub fn listed(values: &[f64], width: usize, like: &Tensor<2>) -> Tensor<3> {
    row(values, like).reshape([1, values.len() / width, width])
}

/// The listed items of `[batch, count, width]`.
pub fn items<const D: usize>(list: &Tensor<D>, indices: &[usize]) -> Tensor<D> {
    let data = TensorData::new(indices.iter().map(|&i| i as i64).collect(), [indices.len()]);
    list.clone().select(1, Tensor::<1, Int>::from_data(data, &list.device()))
}

/// `a × b` for two lists of one shape.
pub fn crossed(a: &Tensor<3>, b: &Tensor<3>) -> Tensor<3> {
    a.clone().cross(b.clone(), 2)
}

/// `a · b`, `[batch, count, 1]`.
pub fn dotted(a: &Tensor<3>, b: &Tensor<3>) -> Tensor<3> {
    (a.clone() * b.clone()).sum_dim(2)
}

/// `A x` for matrices `[batch, count, rows, columns]` and vectors `[batch, count, columns]`.
pub fn mapped(matrices: &Tensor<4>, x: &Tensor<3>) -> Tensor<3> {
    (matrices.clone() * x.clone().unsqueeze_dim(2)).sum_dim(3).squeeze_dim(3)
}

/// `A B` for two lists of matrices.
pub fn composed(a: &Tensor<4>, b: &Tensor<4>) -> Tensor<4> {
    (a.clone().unsqueeze_dim::<5>(4) * b.clone().unsqueeze_dim(2)).sum_dim(3).squeeze_dim(3)
}

/// `a bᵀ` for two lists of vectors.
pub fn spanned(a: &Tensor<3>, b: &Tensor<3>) -> Tensor<4> {
    a.clone().unsqueeze_dim::<4>(3) * b.clone().unsqueeze_dim(2)
}

/// The angular and the linear halves of twists or wrenches.
pub fn halves(spatial: &Tensor<3>) -> (Tensor<3>, Tensor<3>) {
    (spatial.clone().narrow(2, 0, 3), spatial.clone().narrow(2, 3, 3))
}

/// The inverse of [`halves`].
pub fn joined(angular: Tensor<3>, linear: Tensor<3>) -> Tensor<3> {
    Tensor::cat(vec![angular, linear], 2)
}

/// Sums of a list's items. Once fused, sums that start with the same items share that work, so the
/// sums along a chain take time in proportion to its length.
#[derive(Clone, Debug)]
pub struct Sums {
    /// The items in the order in which they are added.
    order: Vec<usize>,
    /// Row-major `[sums, order]`: 1 for an item that counts.
    mask: Vec<f64>,
}

impl Sums {
    pub fn new(
        sums: usize,
        order: impl Iterator<Item = usize>,
        counts: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let order: Vec<_> = order.collect();
        let of_sum =
            |sum| order.iter().map(|&item| f64::from(counts(sum, item))).collect::<Vec<_>>();
        Self { mask: (0..sums).flat_map(of_sum).collect(), order }
    }

    /// # Shapes
    /// - `list`: `[batch, items, width]`
    /// - result: `[batch, sums, width]`
    pub fn of(&self, list: &Tensor<3>) -> Tensor<3> {
        let shape = [1, self.mask.len() / self.order.len(), self.order.len(), 1];
        let data = TensorData::new(self.mask.clone(), shape);
        let mask = Tensor::<4>::from_data(data, (&list.device(), list.dtype()));
        (items(list, &self.order).unsqueeze_dim::<4>(1) * mask).sum_dim(2).squeeze_dim(2)
    }
}
