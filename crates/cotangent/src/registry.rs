//! The built-in kinds of model.

use std::sync::Arc;

use burn::prelude::*;
use cotangent_calisym::{CaLiSym, CaLiSymConfig};
use cotangent_core::{
    Architecture, Dynamics, Init, LinearConfig, LinearModel, MlpConfig, MlpModel, ModelError,
    Normalisation, Plant, Step, SymplecticMap, Transitions,
};
use cotangent_hnn::{Hnn, HnnConfig};
use cotangent_smm::{Smm, SmmConfig};
use cotangent_sympnet::{SympNetConfig, SympNetModel};
use serde::{Deserialize, Serialize};

use crate::Persist;

/// Declares, from one line a kind, the enum of settings, the enum of modules and their dispatch.
macro_rules! registry {
    ($($(#[$doc:meta])* $name:literal => $kind:ident($config:ty, $module:ty),)*) => {
        /// A built-in kind of model and its settings.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "a job holds one, and it is seldom moved")]
        pub enum ModelConfig {
            $($(#[$doc])* #[serde(rename = $name)] $kind($config),)*
        }

        impl ModelConfig {
            /// The names of all kinds.
            pub const KINDS: &[&str] = &[$($name),*];

            /// The kind's name in a config.
            pub fn kind(&self) -> &'static str {
                match self { $(Self::$kind(_) => $name,)* }
            }

            fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
                match self { $(Self::$kind(config) => config.normalisation(plant, data),)* }
            }
        }

        #[derive(Module, Debug)]
        #[allow(clippy::large_enum_variant, reason = "a model holds one, and is seldom moved")]
        enum Network {
            $($kind($module),)*
        }

        impl Network {
            fn new(blueprint: &Blueprint, init: &mut Init) -> Result<Self, ModelError> {
                let Blueprint { config, plant, normalisation } = blueprint;
                Ok(match config {
                    $(ModelConfig::$kind(c) => Self::$kind(c.init(plant, normalisation, init)?),)*
                })
            }
        }

        impl Dynamics for Model {
            fn plant(&self) -> &Plant {
                &self.blueprint.plant
            }

            fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
                match &self.network { $(Network::$kind(net) => net.step(state, ports),)* }
            }

            fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
                match &self.network { $(Network::$kind(net) => net.training_step(state, ports),)* }
            }

            fn weight_penalty(&self) -> Option<Tensor<1>> {
                match &self.network { $(Network::$kind(net) => net.weight_penalty(),)* }
            }

            fn origin(&self, state: &[f64]) -> Vec<f64> {
                match &self.network { $(Network::$kind(net) => net.origin(state),)* }
            }

            fn energy(&self, state: Tensor<2>) -> Option<Tensor<2>> {
                match &self.network { $(Network::$kind(net) => Dynamics::energy(net, state),)* }
            }

            fn symplectic_map(&self) -> Option<&dyn SymplecticMap> {
                match &self.network { $(Network::$kind(net) => net.symplectic_map(),)* }
            }
        }
    };
}

registry! {
    /// A SympNet on a lifted phase space, for driven and dissipative systems.
    "calisym" => CaLiSym(CaLiSymConfig, CaLiSym),
    /// A SympNet on `(q, p)` itself, for conservative systems.
    "sympnet" => SympNet(SympNetConfig, SympNetModel),
    /// A learned Hamiltonian, with optional friction and ports, and an integrator.
    "hnn" => Hnn(HnnConfig, Hnn),
    /// A mass matrix, a potential and forces, each learned or taken from a prior.
    "smm" => Smm(SmmConfig, Smm),
    /// The neural baseline.
    "mlp" => Mlp(MlpConfig, MlpModel),
    /// The least-squares baseline.
    "linear" => Linear(LinearConfig, LinearModel),
}

impl ModelConfig {
    /// An untrained model, normalised for `data`.
    pub fn init(
        &self,
        plant: &Plant,
        data: &Transitions,
        init: &mut Init,
    ) -> Result<Model, ModelError> {
        let normalisation = self.normalisation(plant, data);
        Model::new(Blueprint { config: self.clone(), plant: plant.clone(), normalisation }, init)
    }

    /// The linear model that sees the same features as this one.
    pub fn linear_baseline(&self) -> LinearConfig {
        match self {
            Self::CaLiSym(config) => LinearConfig::new(config.symmetry, config.position_correction),
            Self::Mlp(config) => LinearConfig::new(config.symmetry, config.position_correction),
            Self::Linear(config) => config.clone(),
            Self::SympNet(_) | Self::Hnn(_) | Self::Smm(_) => LinearConfig::default(),
        }
    }
}

/// All of a built-in model but its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blueprint {
    /// The kind and its settings.
    pub config: ModelConfig,
    /// The system and the period.
    pub plant: Plant,
    /// The scales taken from the training data.
    pub normalisation: Normalisation,
}

/// A model of any built-in kind.
#[derive(Module, Debug)]
pub struct Model {
    network: Network,
    #[module(skip)]
    blueprint: Arc<Blueprint>,
}

impl Model {
    fn new(blueprint: Blueprint, init: &mut Init) -> Result<Self, ModelError> {
        let period = blueprint.plant.period;
        let cause = format!("needs a positive period, not {period}");
        ModelError::check(period > 0.0 && period.is_finite(), "kind", cause)?;
        Ok(Self { network: Network::new(&blueprint, init)?, blueprint: Arc::new(blueprint) })
    }

    /// The kind and its settings.
    pub fn config(&self) -> &ModelConfig {
        &self.blueprint.config
    }
}

impl Persist for Model {
    type Blueprint = Blueprint;

    fn blueprint(&self) -> Blueprint {
        Blueprint::clone(&self.blueprint)
    }

    fn build(blueprint: Blueprint, device: &Device) -> Result<Self, ModelError> {
        Self::new(blueprint, &mut Init::new(0, device))
    }
}
