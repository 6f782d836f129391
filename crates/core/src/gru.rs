//! The recurrent baseline, on the features and increments of the other baselines.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use serde::{Deserialize, Serialize};

use crate::ops::{columns, tanh};
use crate::{
    Architecture, Chart, Correction, Dynamics, Init, Mlp, ModelError, Normalisation, Origin, Plant,
    ScaledChart, Symmetry, Transitions, with_hidden,
};

/// Settings of [`GruModel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GruConfig {
    /// Values in the memory. Default 32. More fit finer detail and overfit sooner.
    pub width: usize,
    /// What is assumed of rigid bodies. Default: translation and heading.
    pub symmetry: Symmetry,
    /// How the model corrects the kinematic update of the positions. Default: learned.
    pub position_correction: Correction,
}

crate::builders!(new GruConfig {
    with_width(width: usize),
    with_symmetry(symmetry: Symmetry),
    with_position_correction(position_correction: Correction),
});

impl Default for GruConfig {
    fn default() -> Self {
        Self {
            width: 32,
            symmetry: Symmetry::default(),
            position_correction: Correction::default(),
        }
    }
}

impl Architecture for GruConfig {
    type Model = GruModel;

    fn features(&self) -> (Symmetry, Correction) {
        (self.symmetry, self.position_correction)
    }

    fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
        Chart::new(plant, self.symmetry, self.position_correction).normalisation(data)
    }

    fn init(
        &self,
        plant: &Plant,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<GruModel, ModelError> {
        let chart = Chart::new(plant, self.symmetry, self.position_correction);
        let chart = chart.scaled(normalisation)?;
        let (inputs, width) = (chart.feature_width(), self.width);
        ModelError::check_size(3, width, width.saturating_add(inputs))?;
        Ok(GruModel {
            from_features: Mlp::new(inputs, &[], 3 * width, 1.0, init),
            from_memory: init.normal([width, 3 * width], (width as f64).sqrt().recip()),
            output: Mlp::new(width + inputs, &[], chart.increment_width(), 0.01, init),
            chart,
        })
    }
}

/// A gated recurrent unit (Cho et al., arXiv 1406.1078), with a linear path past it.
///
/// Its memory is its hidden state, which is empty at the start of a rollout.
#[derive(Module, Debug)]
pub struct GruModel {
    from_features: Mlp,
    from_memory: Param<Tensor<2>>,
    output: Mlp,
    #[module(skip)]
    chart: ScaledChart,
}

impl Dynamics for GruModel {
    fn plant(&self) -> &Plant {
        self.chart.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let (states, width) = (self.plant().system.state_width(), self.from_memory.dims()[0]);
        let carried = with_hidden(self, state);
        let (state, memory) =
            (columns(&carried, 0..states), columns(&carried, states..states + width));
        let features = self.chart.features(&state, ports);
        let new = self.from_features.forward(features.clone());
        let old = memory.clone().matmul(self.from_memory.val());
        let part = |of: &Tensor<2>, index: usize| columns(of, index * width..(index + 1) * width);
        let (reset, keep) = [0, 1].map(|gate| sigmoid(part(&new, gate) + part(&old, gate))).into();
        let candidate = tanh(part(&new, 2) + reset * part(&old, 2));
        let memory = candidate.clone() + keep * (memory - candidate);
        let increments = self.output.forward(Tensor::cat(vec![memory.clone(), features], 1));
        Tensor::cat(vec![self.chart.advance(&state, increments), memory], 1)
    }

    fn hidden(&self) -> Vec<String> {
        (1..=self.from_memory.dims()[0]).map(|index| format!("memory{index}")).collect()
    }

    fn origin(&self) -> Origin {
        self.chart.origin()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        Some(Self { chart: self.chart.measured_from(datum), ..self.clone() })
    }
}
