//! Linear algebra on one small matrix per sample, unrolled into ordinary tensor operations so that
//! it is differentiable, runs on every backend and can be fused.

use burn::prelude::*;

use crate::ops::{columns, dot};

/// The factor `L` of a symmetric positive definite matrix `L Lᵀ` for each sample.
#[derive(Clone, Debug)]
pub struct Cholesky {
    /// Column `j` of `L` from the diagonal down, `[batch, size − j]`.
    columns: Vec<Tensor<2>>,
}

impl Cholesky {
    /// Factorises the matrix with these rows, each `[batch, size]`. It reads them from the diagonal
    /// on. A matrix that is not positive definite gives NaN.
    pub fn of_rows(rows: &[Tensor<2>]) -> Self {
        let tails = rows.iter().enumerate().map(|(j, row)| columns(row, j..rows.len()));
        Self::factorise(tails.collect())
    }

    /// Takes `L` itself, by its `entry(i, j)`, `[batch, 1]`, for `i ≥ j`.
    pub fn from_factor(size: usize, entry: impl FnMut(usize, usize) -> Tensor<2>) -> Self {
        Self { columns: lower_columns(size, entry) }
    }

    fn factorise(lower: Vec<Tensor<2>>) -> Self {
        let size = lower.len();
        let mut factor: Vec<Tensor<2>> = Vec::with_capacity(size);
        for (j, mut column) in lower.into_iter().enumerate() {
            for (k, earlier) in factor.iter().enumerate() {
                let tail = columns(earlier, j - k..size - k);
                column = column - head(&tail) * tail;
            }
            factor.push(column.clone() / head(&column).sqrt());
        }
        Self { columns: factor }
    }

    /// The `x` with `L Lᵀ x = rhs`.
    ///
    /// # Shapes
    /// - `rhs`, result: `[batch, size]`
    pub fn solve(&self, rhs: Tensor<2>) -> Tensor<2> {
        let (mut rest, mut halfway) = (rhs, Vec::new());
        for column in &self.columns {
            let entry = head(&rest) / head(column);
            if let (Some(below), Some(later)) = (tail(column), tail(&rest)) {
                rest = later - below * entry.clone();
            }
            halfway.push(entry);
        }
        let mut solved: Vec<Tensor<2>> = Vec::new();
        for (column, entry) in self.columns.iter().zip(halfway).rev() {
            let known = tail(column).map(|below| dot(&below, &Tensor::cat(solved.clone(), 1)));
            solved.insert(0, known.into_iter().fold(entry, Tensor::sub) / head(column));
        }
        Tensor::cat(solved, 1)
    }
}

fn lower_columns(size: usize, mut entry: impl FnMut(usize, usize) -> Tensor<2>) -> Vec<Tensor<2>> {
    (0..size).map(|j| Tensor::cat((j..size).map(|i| entry(i, j)).collect(), 1)).collect()
}

fn head(rows: &Tensor<2>) -> Tensor<2> {
    columns(rows, 0..1)
}

fn tail(rows: &Tensor<2>) -> Option<Tensor<2>> {
    let width = rows.dims()[1];
    (width > 1).then(|| columns(rows, 1..width))
}
