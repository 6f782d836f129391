//! Tensor operations on one small matrix per sample.

use burn::prelude::*;
pub use cotangent_core::ops::pick;
use cotangent_core::ops::{columns, row};

/// The listed columns, and zero for each `None`.
pub fn pick_or_zero(rows: &Tensor<2>, indices: &[Option<usize>]) -> Tensor<2> {
    let zero = rows.dims()[1];
    let padded = Tensor::cat(vec![rows.clone(), repeated(&[0.0], rows)], 1);
    pick(&padded, &indices.iter().map(|index| index.unwrap_or(zero)).collect::<Vec<_>>())
}

/// One column, `[batch, 1]`.
pub fn column(rows: &Tensor<2>, index: usize) -> Tensor<2> {
    columns(rows, index..index + 1)
}

/// The same constants for each sample of `like`.
pub fn repeated(values: &[f64], like: &Tensor<2>) -> Tensor<2> {
    row(values, like).expand([like.dims()[0], values.len()])
}

/// Each column times its constant.
pub fn scaled(rows: Tensor<2>, factors: &[f64]) -> Tensor<2> {
    row(factors, &rows) * rows
}

/// Rows read as row-major matrices of the given height.
pub fn fold(rows: Tensor<2>, height: usize) -> Tensor<3> {
    let [batch, width] = rows.dims();
    rows.reshape([batch, height, width / height])
}

/// Matrices as row-major rows.
pub fn unfold(matrices: Tensor<3>) -> Tensor<2> {
    let [batch, height, width] = matrices.dims();
    matrices.reshape([batch, height * width])
}

/// `A x` for each sample.
pub fn apply(matrices: &Tensor<3>, x: &Tensor<2>) -> Tensor<2> {
    unfold((matrices.clone() * x.clone().unsqueeze_dim(1)).sum_dim(2))
}

/// `Aᵀ x` for each sample.
pub fn apply_transposed(matrices: &Tensor<3>, x: &Tensor<2>) -> Tensor<2> {
    unfold((matrices.clone() * x.clone().unsqueeze_dim(2)).sum_dim(1))
}

/// `a bᵀ` for each sample.
pub fn outer(a: &Tensor<2>, b: &Tensor<2>) -> Tensor<3> {
    a.clone().unsqueeze_dim::<3>(2) * b.clone().unsqueeze_dim(1)
}

/// Every row of every sample's matrix times one shared matrix.
pub fn times(matrices: Tensor<3>, shared: Tensor<2>) -> Tensor<3> {
    let ([batch, height, inner], width) = (matrices.dims(), shared.dims()[1]);
    matrices.reshape([batch * height, inner]).matmul(shared).reshape([batch, height, width])
}

/// The diagonal matrices with these entries.
pub fn diagonal(entries: &Tensor<2>) -> Tensor<3> {
    square(entries, entries.dims()[1], |i, j| (i == j).then_some(i))
}

/// The matrices whose entry `(i, j)` is the column that `source` names, or zero.
pub fn square(
    entries: &Tensor<2>,
    size: usize,
    source: impl Fn(usize, usize) -> Option<usize>,
) -> Tensor<3> {
    let sources: Vec<_> = (0..size * size).map(|at| source(at / size, at % size)).collect();
    fold(pick_or_zero(entries, &sources), size)
}

/// The entries `(i, j)` of a lower triangle, row by row.
pub fn triangle(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

/// The place in [`triangle`] of an entry or its mirror image.
pub fn packed(i: usize, j: usize) -> usize {
    i.max(j) * (i.max(j) + 1) / 2 + i.min(j)
}

/// The lower triangular matrices with these [`triangle`] entries.
pub fn lower(entries: &Tensor<2>, size: usize) -> Tensor<3> {
    square(entries, size, |i, j| (i >= j).then(|| packed(i, j)))
}
