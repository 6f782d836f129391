use burn::prelude::*;
use burn::tensor::DType;
use cotangent_state::System;
use serde::{Deserialize, Serialize};

use crate::{Dynamics, Init, Normalisation};

/// The most parameters that a model may have. It stops a mistyped size from exhausting memory.
const MAX_PARAMETERS: usize = 20_000_000;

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

/// The settings of one kind of model, which know how to build it.
pub trait Architecture {
    /// The module that the settings describe.
    type Model: Dynamics;

    /// The scales that the model needs from its training data.
    fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation;

    /// A model with fresh weights.
    fn init(
        &self,
        plant: &Plant,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<Self::Model, ModelError>;
}

/// A model setting that is out of range or does not suit the system.
#[derive(Debug, thiserror::Error)]
#[error("model.{key}: {cause}")]
pub struct ModelError {
    /// The key of the setting in the config's `[model]` table.
    pub key: &'static str,
    /// What is wrong with it.
    pub cause: String,
}

impl ModelError {
    /// Fails with `cause` unless `holds`.
    pub fn check(holds: bool, key: &'static str, cause: impl ToString) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { key, cause: cause.to_string() }) }
    }

    /// Checks that a penalty's weight is a finite number that is not negative.
    pub fn check_weight(key: &'static str, value: f64) -> Result<(), Self> {
        Self::check((0.0..f64::INFINITY).contains(&value), key, format!("{value} is not 0 or more"))
    }

    /// Checks the depth and width of a network whose layers have about `width × fan_in` weights.
    pub fn check_size(layers: usize, width: usize, fan_in: usize) -> Result<(), Self> {
        Self::check((1..=1000).contains(&layers), "layers", format!("{layers} is not 1 to 1000"))?;
        Self::check(width > 0, "width", "must be at least 1")?;
        Self::check(
            layers.saturating_mul(width).saturating_mul(fan_in) <= MAX_PARAMETERS,
            "width",
            format!("{layers} layers of {width} pass the limit of {MAX_PARAMETERS} parameters"),
        )
    }
}
