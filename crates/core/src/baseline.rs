//! The models that a structured one has to beat. They see the same features, and predict the
//! same increments, as the reduced CaLiSym lift.

use burn::module::Param;
use burn::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    Architecture, Chart, Correction, Dynamics, Init, Mlp, ModelError, Normalisation, Origin, Plant,
    Recipe, ScaledChart, Symmetry, Transitions,
};

/// Settings of [`MlpModel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MlpConfig {
    /// Hidden layers. Default 2. More fit finer detail and train more slowly.
    pub layers: usize,
    /// Units in each hidden layer. Default 64. More fit finer detail and overfit sooner.
    pub width: usize,
    /// What is assumed of rigid bodies. Default: translation and heading.
    pub symmetry: Symmetry,
    /// How the model corrects the kinematic update of the positions. Default: learned.
    pub position_correction: Correction,
}

crate::builders!(new MlpConfig {
    with_layers(layers: usize),
    with_width(width: usize),
    with_symmetry(symmetry: Symmetry),
    with_position_correction(position_correction: Correction),
});

impl Default for MlpConfig {
    fn default() -> Self {
        Self {
            layers: 2,
            width: 64,
            symmetry: Symmetry::default(),
            position_correction: Correction::default(),
        }
    }
}

impl Architecture for MlpConfig {
    type Model = MlpModel;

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
    ) -> Result<MlpModel, ModelError> {
        let chart = Chart::new(plant, self.symmetry, self.position_correction);
        let chart = chart.scaled(normalisation)?;
        let (inputs, outputs) = (chart.feature_width(), chart.increment_width());
        ModelError::check_size(self.layers, self.width, self.width.max(inputs))?;
        let net = Mlp::new(inputs, &vec![self.width; self.layers], outputs, 0.01, init);
        Ok(MlpModel { net: net.with_skip(init), chart })
    }
}

/// A `tanh` network with a linear skip path, from features to standardised increments.
#[derive(Module, Debug)]
pub struct MlpModel {
    net: Mlp,
    #[module(skip)]
    chart: ScaledChart,
}

impl Dynamics for MlpModel {
    fn plant(&self) -> &Plant {
        self.chart.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.chart.advance(&state, self.net.forward(self.chart.features(&state, ports)))
    }

    fn origin(&self) -> Origin {
        self.chart.origin()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        Some(Self { chart: self.chart.measured_from(datum), ..self.clone() })
    }
}

/// Settings of [`LinearModel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LinearConfig {
    /// What is assumed of rigid bodies. Default: translation and heading.
    pub symmetry: Symmetry,
    /// How the model corrects the kinematic update of the positions. Default: learned.
    pub position_correction: Correction,
}

crate::builders!(LinearConfig {
    with_symmetry(symmetry: Symmetry),
    with_position_correction(position_correction: Correction),
});

impl LinearConfig {
    /// The linear model on the features of a model with these settings.
    pub fn new(symmetry: Symmetry, position_correction: Correction) -> Self {
        Self { symmetry, position_correction }
    }

    /// The features and increments that the model relates.
    pub fn chart(&self, plant: &Plant) -> Chart {
        Chart::new(plant, self.symmetry, self.position_correction)
    }
}

impl Default for LinearConfig {
    fn default() -> Self {
        Self::new(Symmetry::default(), Correction::default())
    }
}

impl Architecture for LinearConfig {
    type Model = LinearModel;

    fn recipe(&self) -> Recipe {
        Recipe::LeastSquares
    }

    fn features(&self) -> (Symmetry, Correction) {
        (self.symmetry, self.position_correction)
    }

    fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
        self.chart(plant).normalisation(data)
    }

    fn init(
        &self,
        plant: &Plant,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<LinearModel, ModelError> {
        let chart = self.chart(plant).scaled(normalisation)?;
        let weight = init.zeros([chart.feature_width(), chart.increment_width()]);
        Ok(LinearModel { weight, chart })
    }
}

/// Standardised increments that are linear in the standardised features.
///
/// Its only parameter is the matrix `[features, increments]`; both sides have zero mean.
#[derive(Module, Debug)]
pub struct LinearModel {
    weight: Param<Tensor<2>>,
    #[module(skip)]
    chart: ScaledChart,
}

impl Dynamics for LinearModel {
    fn plant(&self) -> &Plant {
        self.chart.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.chart.advance(&state, self.chart.features(&state, ports).matmul(self.weight.val()))
    }

    fn origin(&self) -> Origin {
        self.chart.origin()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        Some(Self { chart: self.chart.measured_from(datum), ..self.clone() })
    }
}
