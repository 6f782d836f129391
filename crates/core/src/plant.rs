//! What a model is built for: a sampled system, and logged steps of it.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent_state::System;
use serde::{Deserialize, Serialize};

/// A system sampled at a fixed period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plant {
    /// The layout of the state and the ports.
    pub system: System,
    /// The length of one model step, in s.
    pub period: f64,
}

/// Logged steps, row by row in `f64` on the CPU, from which a model takes its normalisation.
#[derive(Clone, Debug)]
pub struct Transitions {
    /// `[rows, state_width]`
    pub state: Tensor<2>,
    /// `[rows, port_width]`, if the system has ports.
    pub ports: Option<Tensor<2>>,
    /// The state one period later, `[rows, state_width]`.
    pub next: Tensor<2>,
}

impl Transitions {
    /// Takes row-major values with the same number of rows, which must be at least one.
    pub fn new(system: &System, state: Vec<f64>, ports: Vec<f64>, next: Vec<f64>) -> Self {
        let rows = state.len() / system.state_width();
        let table = |values: Vec<f64>| {
            let shape = [rows, values.len() / rows];
            Tensor::from_data(TensorData::new(values, shape), (&Device::flex(), DType::F64))
        };
        let ports = (!ports.is_empty()).then(|| table(ports));
        Self { state: table(state), ports, next: table(next) }
    }
}
