//! The learned energy along predictions.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::Dynamics;
use cotangent::ops::{in_f64, values};

/// The learned energy of row-major states, if the model has one.
pub fn energies(model: &impl Dynamics, states: &[f64]) -> Option<Vec<f64>> {
    let width = model.plant().system.state_width() as i64;
    // Single precision would round a distant position by more than it moves.
    let states = Tensor::<1>::from_data(states, (&Device::flex(), DType::F64));
    in_f64(model).energy(states.reshape([-1, width])).map(values)
}
