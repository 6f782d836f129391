//! Matrix and cross products.

use burn::backend::ir::LinearOpIr;

use super::{Array, Lowered, Lowering};
use crate::graph::Matrix;
use crate::op::Op;

impl Lowering<'_> {
    pub(super) fn linear(&mut self, op: &LinearOpIr) -> Lowered {
        let (x, weight) = (self.array(&op.x), self.array(&op.weight));
        let (rows, columns) = (weight.shape[0], weight.shape[1]);
        self.check_size(weight.ids.len())?;
        let x = Matrix { rows: x.ids.len() / rows, columns: rows, entries: x.ids.into() };
        let product = self.product(&x, &Matrix { rows, columns, entries: weight.ids.into() })?;
        let product = Array { shape: self.shape.clone(), ids: product.entries.to_vec() };
        self.graph.begin_group();
        Ok(match &op.bias {
            Some(bias) => {
                self.zip([&product, &self.array(bias)], |g, [a, b]| g.binary(Op::Add, a, b))
            }
            None => product,
        })
    }

    /// Multiplies over the last two axes and broadcasts over the others.
    pub(super) fn matmul(&mut self, lhs: &Array, rhs: &Array) -> Lowered {
        let shape = self.shape.clone();
        let mut stack = shape.clone();
        stack[shape.len() - 2..].fill(1);
        let matrices = |array: &Array| {
            let (rows, columns) = (array.shape[shape.len() - 2], array.shape[shape.len() - 1]);
            let starts = Array::from_fn(&stack, |index| array.offset(index) as u32).ids;
            let entries = |start: u32| array.ids[start as usize..][..rows * columns].into();
            starts
                .into_iter()
                .map(|start| Matrix { rows, columns, entries: entries(start) })
                .collect()
        };
        let (left, right): (Vec<_>, Vec<_>) = (matrices(lhs), matrices(rhs));
        let mut ids = Vec::new();
        for (left, right) in left.iter().zip(&right) {
            ids.extend(self.product(left, right)?.entries.iter());
        }
        Ok(Array { shape, ids })
    }

    fn product(&mut self, left: &Matrix, right: &Matrix) -> Result<Matrix, crate::FuseError> {
        let varies = |matrix: &Matrix| matrix.entries.iter().any(|&id| self.graph.varies(id));
        let (left_varies, right_varies) = (varies(left), varies(right));
        if right_varies && !left_varies {
            return Ok(self.product(&right.transposed(), &left.transposed())?.transposed());
        }
        if left_varies == right_varies {
            self.check_size(2 * left.entries.len() * right.columns)?;
        }
        let mut entries = Vec::new();
        for row in left.entries.chunks(left.columns) {
            if right_varies {
                let pairs = |j| row.iter().enumerate().map(move |(i, &id)| (id, right.at(i, j)));
                entries.extend((0..right.columns).map(|j| self.graph.dot(pairs(j))));
            } else {
                entries.extend(self.graph.dense(row, right));
            }
        }
        Ok(Matrix { rows: left.rows, columns: right.columns, entries: entries.into() })
    }

    pub(super) fn cross(&mut self, lhs: &Array, rhs: &Array, axis: usize) -> Array {
        Array::from_fn(&self.shape, |index| {
            let (a, b) = (lhs.line(index, axis), rhs.line(index, axis));
            let (i, j) = ((index[axis] + 1) % 3, (index[axis] + 2) % 3);
            let ahead = self.graph.binary(Op::Mul, a[i], b[j]);
            let behind = self.graph.binary(Op::Mul, a[j], b[i]);
            self.graph.binary(Op::Sub, ahead, behind)
        })
    }
}
