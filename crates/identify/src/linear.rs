//! The least-squares baseline.

use burn::prelude::*;
use cotangent::Dynamics;
use cotangent::machine::{MachineConfig, Setting, actuator_parts};
use cotangent::ops::{columns, values};
use cotangent::state::BlockKind;
use cotangent::{
    Blueprint, Init, LinearConfig, Model, ModelConfig, ModelError, Persist, Plant, Scaling,
    Transitions,
};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Split, TrainError};
use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef, Side};
use serde::{Deserialize, Serialize};

use crate::rig::Rig;
use crate::robust::inner;
use crate::weights::{rebuilt, without_idle_machine};

/// Added to the diagonal of the standardised features' covariance, for features that repeat.
const RIDGE: f64 = 1e-6;

/// The linear model with the least squared one-step error of its increments.
pub fn fit_linear(
    config: &LinearConfig,
    plant: &Plant,
    data: &Transitions,
) -> Result<Model, ModelError> {
    let mut init = Init::new(0, &Device::flex());
    let model = ModelConfig::from(config.clone()).init(plant, data, &mut init)?;
    let chart = config.chart(plant).scaled(&model.blueprint().normalisation)?;
    let features = chart.features(&data.state, data.ports.clone());
    let moment = |with: Tensor<2>| {
        let product = features.clone().transpose().matmul(with) / features.dims()[0] as f64;
        let [rows, columns] = product.dims();
        MatRef::from_row_major_slice(&values(product), rows, columns).to_owned()
    };
    let width = chart.feature_width();
    let covariance = moment(features.clone()) + RIDGE * Mat::<f64>::identity(width, width);
    let cause = "the training data has values too large to fit".into();
    let factor = covariance.llt(Side::Lower).map_err(|_| ModelError { key: "kind", cause })?;
    let solution = factor.solve(moment(chart.increments(&data.state, &data.next)));
    let weights: Vec<_> =
        solution.row_iter().flat_map(|row| row.iter()).map(|&w| w as f32).collect();
    Ok(unflatten(model, &weights))
}

/// For each actuation column that varies, the share of its variance which is no linear function of
/// the state's features and the joints' positions.
pub fn unexplained_shares(
    config: &LinearConfig,
    plant: &Plant,
    data: &Transitions,
) -> Vec<Option<f64>> {
    let Some(ports) = data.ports.clone() else { return Vec::new() };
    let angles = plant.system.blocks().filter(|placed| placed.block.kind == BlockKind::Revolute);
    let parts = [config.chart(plant).features(&data.state, None)].into_iter();
    let features = Tensor::cat(
        parts.chain(angles.map(|placed| columns(&data.state, placed.position))).collect(),
        1,
    );
    let standardised = |table: Tensor<2>| {
        let [rows, width] = table.dims();
        let centred = values(Scaling::of(table.clone()).standardise(table));
        MatRef::from_row_major_slice(&centred, rows, width).to_owned() / (rows as f64).sqrt()
    };
    let (features, ports) = (standardised(features), standardised(ports));
    let (width, moments) = (features.ncols(), inner(features.as_ref(), ports.as_ref()));
    let covariance =
        inner(features.as_ref(), features.as_ref()) + RIDGE * Mat::<f64>::identity(width, width);
    let weights = covariance
        .llt(Side::Lower)
        .map_or(Mat::zeros(width, ports.ncols()), |factor| factor.solve(&moments));
    let share = |port: usize| {
        let variance = ports.col(port).squared_norm_l2();
        (variance > 1e-12)
            .then(|| 1.0 - moments.col(port).transpose() * weights.col(port) / variance)
    };
    (0..plant.system.actuation().len()).map(share).collect()
}

/// That model of the data as it is inside a machine, with the machine around it.
pub(crate) fn fit_rigged(config: &LinearConfig, rig: &Rig) -> Result<Model, ModelError> {
    let inner = fit_linear(config, &rig.inner, &rig.data)?;
    rebuilt(&inner, rig.blueprint(config.clone(), &inner.blueprint().normalisation), 0)
}

/// The settings of a machine as far as a linear model can use them.
pub(crate) fn for_linear(mut machine: MachineConfig, plant: &Plant) -> MachineConfig {
    let parts = actuator_parts(&machine.actuator, plant);
    machine.depends.retain(|part, _| parts.contains(&part.as_str()));
    machine
}

/// The least-squares model behind the actuator and the sensor of a fitted model, which therefore
/// sees the same inputs as that model does.
///
/// # Errors
/// If the data does not suit the plant.
pub fn fit_baseline(model: &Model, split: &Split) -> Result<Model, TrainError> {
    let mut machine = for_linear(model.blueprint().machine(0).config, model.plant());
    for (key, setting) in machine.settings_mut() {
        if let Some(dial) = model.machine().dials().find(|dial| dial.key() == key) {
            *setting = Setting::Fixed(dial.values());
        }
    }
    // Least squares has only the logged velocity to regress on.
    (machine.sensor.velocity_delay, machine.sensor.velocity_lag) = Default::default();
    let rig = Rig::new(&machine, &[], model.plant(), split)?;
    Ok(without_idle_machine(fit_rigged(&model.config().linear_baseline(), &rig)?)?)
}

/// A linear model as plain data, small enough to be kept in another model's notes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredLinear {
    model: Blueprint,
    weights: Vec<f32>,
}

impl StoredLinear {
    /// Takes a result of [`fit_linear`].
    pub fn new(model: &Model) -> Self {
        Self { model: model.blueprint(), weights: flatten(model) }
    }

    /// The model again, on the CPU.
    pub fn model(&self) -> Result<Model, ModelError> {
        let model = Model::build(self.model.clone(), &Device::flex())?;
        let (found, needed) = (self.weights.len(), flatten(&model).len());
        ModelError::check(found == needed, "kind", format!("needs {needed} weights, not {found}"))?;
        Ok(unflatten(model, &self.weights))
    }
}
