//! Large symmetric matrices on all threads. The work is cut by the matrix's size alone, so the
//! result does not depend on their number, as it would with faer's own parallel routines.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::prelude::{Reborrow, ReborrowMut};
use faer::{Accum, Col, Mat, MatMut, MatRef, Par, Side};

/// One thread takes a block with up to this many rows and columns.
const BLOCK: usize = 384;

/// Where so many rows or columns are cut in two, which keeps the SIMD kernels' blocks whole.
fn half(count: usize) -> usize {
    (count / 2).next_multiple_of(48)
}

/// Adds `factor × A Aᵀ` to the lower triangle of `sum`.
pub(crate) fn add_square(sum: MatMut<f64>, a: MatRef<f64>, factor: f64) {
    if sum.nrows() <= BLOCK {
        let (lower, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
        let right = a.transpose();
        return triangular::matmul(
            sum,
            lower,
            Accum::Add,
            a,
            whole,
            right,
            whole,
            factor,
            Par::Seq,
        );
    }
    let cut = half(sum.nrows());
    let ((first, _, between, last), (upper, lower)) =
        (sum.split_at_mut(cut, cut), a.split_at_row(cut));
    rayon::join(
        || add_product(between, lower, upper, factor),
        || rayon::join(|| add_square(first, upper, factor), || add_square(last, lower, factor)),
    );
}

/// Adds `factor × A Bᵀ`.
fn add_product(sum: MatMut<f64>, a: MatRef<f64>, b: MatRef<f64>, factor: f64) {
    if sum.nrows().max(sum.ncols()) <= BLOCK {
        matmul(sum, Accum::Add, a, b.transpose(), factor, Par::Seq);
    } else if sum.nrows() > sum.ncols() {
        let cut = half(sum.nrows());
        let (sum, a) = (sum.split_at_row_mut(cut), a.split_at_row(cut));
        rayon::join(|| add_product(sum.0, a.0, b, factor), || add_product(sum.1, a.1, b, factor));
    } else {
        let cut = half(sum.ncols());
        let (sum, b) = (sum.split_at_col_mut(cut), b.split_at_row(cut));
        rayon::join(|| add_product(sum.0, a, b.0, factor), || add_product(sum.1, a, b.1, factor));
    }
}

/// The factor `L` of a positive definite matrix `L Lᵀ`.
pub struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Reads the lower triangle. `None` if the matrix is not positive definite.
    pub(crate) fn new(mut matrix: Mat<f64>) -> Option<Self> {
        let mut rest = matrix.as_mut();
        while rest.nrows() > 0 {
            let size = rest.nrows().min(BLOCK);
            let (mut corner, _, mut below, mut last) = rest.split_at_mut(size, size);
            let factor = corner.llt(Side::Lower).ok()?;
            corner.copy_from(factor.L());
            divide(below.rb_mut(), factor.L());
            add_square(last.rb_mut(), below.rb(), -1.0);
            rest = last;
        }
        Some(Self(matrix))
    }

    /// The matrix's inverse times a column.
    pub fn solve(&self, column: &Col<f64>) -> Col<f64> {
        let mut solution = column.clone();
        self.0.solve_lower_triangular_in_place(&mut solution);
        self.0.transpose().solve_upper_triangular_in_place(&mut solution);
        solution
    }
}

/// Multiplies `rows` by `L⁻ᵀ`.
fn divide(rows: MatMut<f64>, lower: MatRef<f64>) {
    if rows.nrows() <= BLOCK {
        return lower.solve_lower_triangular_in_place(rows.transpose_mut());
    }
    let cut = half(rows.nrows());
    let (first, last) = rows.split_at_row_mut(cut);
    rayon::join(|| divide(first, lower), || divide(last, lower));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_equations_of_many_blocks_are_solved_alike_on_any_number_of_threads() {
        let size = 3 * BLOCK + 7;
        let a = Mat::from_fn(size, 40, |i, j| ((i * 7919 + j * j * 31) as f64).sin());
        let wanted = Col::from_fn(size, |i| (i as f64).cos());
        let moments = &a * (a.transpose() * &wanted) + &wanted;
        let factor = |sign: f64| {
            let mut matrix = Mat::identity(size, size);
            add_square(matrix.as_mut(), a.as_ref(), sign);
            Cholesky::new(matrix)
        };
        let [alone, shared] = [1, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| factor(1.0).unwrap().solve(&moments))
        });
        assert!((&alone - &wanted).norm_max() < 1e-9);
        assert_eq!(alone, shared);
        assert!(factor(-1.0).is_none());
    }

    #[test]
    fn no_dependency_has_turned_faers_own_threads_on() {
        assert_eq!(faer::get_global_parallelism(), Par::Seq);
    }
}
