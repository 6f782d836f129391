//! Measures how far a model's symplectic map is from being one.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent_core::Dynamics;
use cotangent_core::ops::{in_f64, values};
use faer::Mat;

use crate::Window;

/// The row-major Jacobian at `point` of a map of `f64` rows to rows of the same width, by burn's
/// autodiff on the CPU.
pub fn jacobian(point: &[f64], map: impl FnOnce(Tensor<2>) -> Tensor<2>) -> Vec<f64> {
    let (width, device) = (point.len(), Device::flex().autodiff());
    let square = |entries: Vec<f64>| {
        Tensor::<2>::from_data(TensorData::new(entries, [width, width]), (&device, DType::F64))
    };
    // Copy `i` of the point gives row `i`, so one backward pass gives them all.
    let copies = square(point.repeat(width)).require_grad();
    let identity = square((0..width * width).map(|at| f64::from(at % (width + 1) == 0)).collect());
    let gradients = (map(copies.clone()) * identity).sum().backward();
    copies.grad(&gradients).map_or_else(|| vec![0.0; width * width], values)
}

/// The largest `max |DᵀJD − J| / ‖D‖₂²` over the windows' starts, in `f64`, for the Jacobian `D`
/// of the model's symplectic map. `None` if it has no such map.
pub fn symplectic_residual(model: &impl Dynamics, windows: &[Window]) -> Option<f64> {
    model.symplectic_map()?;
    let exact = in_f64(model);
    let map = exact.symplectic_map()?;
    let row = |entries: &[f64]| {
        let data = TensorData::new(entries.to_vec(), [1, entries.len()]);
        Tensor::from_data(data, (&Device::flex(), DType::F64))
    };
    let residual = |&Window { run, start }: &Window| {
        let ports = Some(run.ports(start)).filter(|ports| !ports.is_empty()).map(row);
        let point = values(map.lift(row(run.state(start)), ports));
        let (width, half) = (point.len(), point.len() / 2);
        let entries = jacobian(&point, |points| map.apply(points));
        let d = Mat::from_fn(width, width, |i, j| entries[i * width + j]);
        let form =
            Mat::from_fn(width, width, |i, j| f64::from(j == i + half) - f64::from(i == j + half));
        // `min` turns a NaN into infinity.
        ((d.transpose() * &form * &d - &form).norm_max() / squared_norm(&d)).min(f64::INFINITY)
    };
    windows.iter().map(residual).reduce(f64::max)
}

/// `‖D‖₂²` by power iteration, which approaches it from below.
fn squared_norm(d: &Mat<f64>) -> f64 {
    let (gram, mut vector) = (d.transpose() * d, Mat::<f64>::ones(d.ncols(), 1));
    for _ in 0..100 {
        vector = &gram * &vector * vector.norm_l2().recip();
    }
    vector.norm_l2()
}
