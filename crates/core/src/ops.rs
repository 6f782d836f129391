//! Small tensor operations on batches of row vectors, `[batch, width]`.

use std::ops::Range;

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use burn::tensor::DType;

/// A constant `[1, width]` with the device and dtype of `like`.
pub fn row(values: &[f64], like: &Tensor<2>) -> Tensor<2> {
    matrix(values, 1, like)
}

/// A row-major constant with the device and dtype of `like`.
pub fn matrix(values: &[f64], rows: usize, like: &Tensor<2>) -> Tensor<2> {
    let data = TensorData::new(values.to_vec(), [rows, values.len() / rows]);
    Tensor::from_data(data, (&like.device(), like.dtype()))
}

/// A range of columns.
pub fn columns(rows: &Tensor<2>, range: Range<usize>) -> Tensor<2> {
    rows.clone().narrow(1, range.start, range.len())
}

/// The rows with `count` zeros appended to each.
pub fn with_zeros(rows: Tensor<2>, count: usize) -> Tensor<2> {
    if count == 0 {
        return rows;
    }
    let zeros = Tensor::zeros([rows.dims()[0], count], (&rows.device(), rows.dtype()));
    Tensor::cat(vec![rows, zeros], 1)
}

/// The listed columns, in that order.
pub fn pick(rows: &Tensor<2>, indices: &[usize]) -> Tensor<2> {
    let data = TensorData::new(indices.iter().map(|&i| i as i64).collect(), [indices.len()]);
    rows.clone().select(1, Tensor::<1, Int>::from_data(data, &rows.device()))
}

/// The rows with the listed columns replaced by those of `new`.
pub fn with_columns(rows: &Tensor<2>, indices: &[usize], new: Tensor<2>) -> Tensor<2> {
    let width = rows.dims()[1];
    let mut sources: Vec<_> = (0..width).collect();
    indices.iter().zip(width..).for_each(|(&index, source)| sources[index] = source);
    pick(&Tensor::cat(vec![rows.clone(), new], 1), &sources)
}

/// Each value brought within its bounds, which may have one row or one column.
pub fn between(x: Tensor<2>, low: Tensor<2>, high: Tensor<2>) -> Tensor<2> {
    let [low, high] = [low, high].map(|bound| bound.expand(x.dims()));
    let (under, over) = (x.clone().lower(low.clone()), high.clone().lower(x.clone()));
    x.mask_where(under, low).mask_where(over, high)
}

/// Each value brought within `±limit`.
pub fn limited(x: Tensor<2>, limit: Tensor<2>) -> Tensor<2> {
    between(x, -limit.clone(), limit)
}

/// The dot product of each pair of rows, `[batch, 1]`.
pub fn dot(a: &Tensor<2>, b: &Tensor<2>) -> Tensor<2> {
    (a.clone() * b.clone()).sum_dim(1)
}

/// The cross product of each pair of rows; both are `[batch, 3]`.
pub fn cross(a: &Tensor<2>, b: &Tensor<2>) -> Tensor<2> {
    a.clone().cross(b.clone(), 1)
}

/// Each row at unit length.
pub fn unit(rows: Tensor<2>) -> Tensor<2> {
    let length = dot(&rows, &rows).sqrt();
    rows / length
}

/// `tanh` with its argument clamped, because some GPU drivers overflow to NaN. The clamp lies
/// where `tanh` rounds to ±1 even in `f64`, and the fused path removes it.
pub fn tanh(x: Tensor<2>) -> Tensor<2> {
    x.clamp(-20.0, 20.0).tanh()
}

/// A tensor's values on the host, row-major.
///
/// # Panics
/// If the device fails, as burn's own `into_data` does.
pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f64> {
    tensor.into_data().iter::<f64>().collect()
}

/// The module with its weights in `f64` on the CPU, for checks near round-off.
pub fn in_f64<M: Module>(module: &M) -> M {
    struct Widen;
    impl ModuleMapper for Widen {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            param.map(|weights| weights.cast(DType::F64))
        }
    }
    module.valid().to_device(&Device::flex()).map(&mut Widen)
}
