//! The learned energy along predictions.

use burn::prelude::*;
use cotangent::Dynamics;

/// The learned energy of row-major states, if the model has one.
pub fn energies(model: &impl Dynamics, states: &[f64]) -> Option<Vec<f64>> {
    let width = model.plant().system.state_width() as i64;
    let states = Tensor::<1>::from_data(states, &Device::flex());
    model.energy(states.reshape([-1, width])).map(cotangent::ops::values)
}
