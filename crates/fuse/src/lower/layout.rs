//! Operations that move or choose elements. With constant indices they make no nodes.

use burn::backend::ir::{BaseOperationIr, ScalarIr};
use burn::tensor::Slice;

use super::arithmetic::truncate;
use super::{Array, Lowered, Lowering, unsupported};
use crate::FuseError;
use crate::graph::{Id, Matrix};
use crate::op::Op;

/// Rewrites an index into a slice as an index into the array of `shape` that it was cut from.
fn into_whole(index: &mut [usize], slices: &[Slice], shape: &[usize]) {
    for ((entry, slice), &length) in index.iter_mut().zip(slices).zip(shape) {
        let (range, step) = slice.to_range_and_step(length);
        let distance = *entry * step.unsigned_abs();
        *entry = if step > 0 { range.start + distance } else { range.end - 1 - distance };
    }
}

impl Lowering<'_> {
    pub(super) fn layout(&mut self, operation: &BaseOperationIr) -> Lowered {
        use BaseOperationIr as B;
        let shape = self.shape.clone();
        Ok(match operation {
            B::Reshape(op) => Array { shape, ids: self.array(&op.input).ids },
            B::Expand(op) => self.array(&op.input).remap(&shape, |_| {}),
            // An index past an axis wraps around, which repeats the array.
            B::RepeatDim(op) => self.array(&op.tensor).remap(&shape, |_| {}),
            B::SwapDims(op) => self.array(&op.input).remap(&shape, |i| i.swap(op.dim1, op.dim2)),
            B::Permute(op) => self.array(&op.input).remap(&shape, |index| {
                let permuted = index.to_vec();
                op.axes.iter().zip(permuted).for_each(|(&axis, entry)| index[axis] = entry);
            }),
            B::Flip(op) => self.array(&op.input).remap(&shape, |index| {
                op.axes.iter().for_each(|&axis| index[axis] = shape[axis] - 1 - index[axis]);
            }),
            B::Slice(op) => {
                let whole = &self.arrays[&op.tensor.id];
                whole.remap(&shape, |index| into_whole(index, &op.ranges, &whole.shape))
            }
            B::SliceAssign(op) => {
                let (mut whole, part) = (self.array(&op.tensor), self.array(&op.value));
                let places = Array { ids: (0..whole.ids.len() as Id).collect(), shape };
                let places = places.remap(&part.shape, |i| into_whole(i, &op.ranges, &whole.shape));
                places.ids.iter().zip(part.ids).for_each(|(&at, id)| whole.ids[at as usize] = id);
                whole
            }
            B::Cat(op) => {
                let parts = op.tensors.iter().map(|tensor| &self.arrays[&tensor.id]);
                let sources: Vec<_> = parts
                    .flat_map(|part| (0..part.shape[op.dim]).map(move |i| (part, i)))
                    .collect();
                Array::from_fn(&shape, |index| {
                    let (part, entry) = sources[index[op.dim]];
                    part.beside(index, op.dim, entry)
                })
            }
            B::Select(op) => {
                self.select(&self.array(&op.tensor), op.dim, &self.array(&op.indices))?
            }
            B::Gather(op) => {
                self.gather(&self.array(&op.tensor), op.dim, &self.array(&op.indices))?
            }
            B::MaskWhere(op) => {
                let arrays = [&op.mask, &op.value, &op.tensor].map(|tensor| self.array(tensor));
                self.zip(arrays.each_ref(), |g, operands| g.apply(Op::Select, operands))
            }
            B::MaskFill(op) => {
                let arrays = [self.array(&op.mask), self.filled(op.value), self.array(&op.tensor)];
                self.zip(arrays.each_ref(), |g, operands| g.apply(Op::Select, operands))
            }
            B::Equal(op) | B::NotEqual(op) => {
                let same = matches!(operation, B::Equal(_));
                self.equal(&self.array(&op.lhs), &self.array(&op.rhs), same)
            }
            B::EqualElem(op) | B::NotEqualElem(op) => {
                let rhs = self.filled(op.rhs);
                self.equal(&self.array(&op.lhs), &rhs, matches!(operation, B::EqualElem(_)))
            }
            B::Cast(op) if op.input.dtype.is_float() && !op.out.dtype.is_float() => {
                self.map(&op.input, truncate)
            }
            B::Cast(op) => self.array(&op.input),
            B::Zeros(_) | B::Empty(_) => self.filled(ScalarIr::Float(0.0)),
            B::Ones(_) => self.filled(ScalarIr::Float(1.0)),
            other => return Err(unsupported(other)),
        })
    }

    fn equal(&mut self, lhs: &Array, rhs: &Array, same: bool) -> Array {
        self.zip([lhs, rhs], |g, [a, b]| {
            let equal = g.binary(Op::Equal, a, b);
            if same { equal } else { g.constant_with(Op::Sub, 1.0, equal) }
        })
    }

    fn select(&mut self, source: &Array, axis: usize, indices: &Array) -> Lowered {
        let inner: usize = source.shape[axis + 1..].iter().product();
        let rows = source.shape[axis];
        let table = Matrix::from_fn(rows, source.ids.len() / rows, |row, column| {
            source.ids[(column / inner * rows + row) * inner + column % inner]
        });
        let chosen = indices.ids.iter().map(|&index| self.row(&table, index, "Select"));
        let chosen = chosen.collect::<Result<Vec<_>, _>>()?;
        let outer = table.columns / inner;
        let ids =
            Array::from_fn(&[outer, chosen.len(), inner], |i| chosen[i[1]][i[0] * inner + i[2]]);
        Ok(Array { shape: self.shape.clone(), ids: ids.ids })
    }

    fn gather(&mut self, source: &Array, axis: usize, indices: &Array) -> Lowered {
        let mut failure = None;
        let gathered = Array::from_fn(&indices.shape, |index| {
            let line = source.line(index, axis);
            let table = Matrix { rows: line.len(), columns: 1, entries: line.into() };
            let row = self.row(&table, indices.at(index), "Gather");
            row.map_err(|error| failure = Some(error)).map_or(0, |row| row[0])
        });
        failure.map_or(Ok(gathered), Err)
    }

    /// A table's row. An index that is not constant needs a table that all samples share.
    fn row(&mut self, table: &Matrix, index: Id, name: &str) -> Result<Vec<Id>, FuseError> {
        match self.graph.value(index) {
            Some(row) if (0.0..table.rows as f32).contains(&row) => {
                Ok((0..table.columns).map(|column| table.at(row as usize, column)).collect())
            }
            None if !table.entries.iter().any(|&id| self.graph.varies(id)) => {
                let index = self.graph.spread(index);
                Ok(self.graph.lookup(table.clone(), index))
            }
            _ => {
                Err(FuseError::Unsupported(format!("{name} by a computed index into sample data")))
            }
        }
    }
}
