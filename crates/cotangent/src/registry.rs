//! The built-in kinds of model.

use std::any::Any;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use burn::prelude::*;
use cotangent_calisym::{CaLiSym, CaLiSymConfig};
use cotangent_core::machine::{Rigging, inner_plant};
use cotangent_core::ops::columns;
use cotangent_core::state::System;
use cotangent_core::{
    Architecture, Drive, Dynamics, GruConfig, GruModel, Init, LinearConfig, LinearModel, MlpConfig,
    MlpModel, ModelError, Normalisation, Origin, Plant, Recipe, Step, SymplecticMap, Transitions,
};
use cotangent_hnn::{Hnn, HnnConfig};
use cotangent_smm::{Smm, SmmConfig};
use cotangent_sympnet::{SympNetConfig, SympNetModel};
use serde::{Deserialize, Serialize};

use crate::{Blueprint, Model};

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

            /// The settings, if they are of this type.
            pub fn settings<A: Architecture + 'static>(&self) -> Option<&A> {
                match self { $(Self::$kind(config) => (config as &dyn Any).downcast_ref(),)* }
            }

            /// The same, to be changed.
            pub fn settings_mut<A: Architecture + 'static>(&mut self) -> Option<&mut A> {
                match self { $(Self::$kind(config) => (config as &mut dyn Any).downcast_mut(),)* }
            }

            /// The linear model that sees the same features as this one.
            pub fn linear_baseline(&self) -> LinearConfig {
                let (symmetry, correction) = match self { $(Self::$kind(c) => c.features(),)* };
                LinearConfig::new(symmetry, correction)
            }

            /// See [`Architecture::recipe`].
            pub fn recipe(&self) -> Recipe {
                match self { $(Self::$kind(config) => config.recipe(),)* }
            }

            /// See [`Architecture::files`].
            pub fn files(&self, base: &Path) -> Vec<PathBuf> {
                match self { $(Self::$kind(config) => config.files(base),)* }
            }

            /// See [`Architecture::resolve`].
            pub fn resolve(&mut self, base: &Path, system: &System) -> Result<(), ModelError> {
                match self { $(Self::$kind(config) => config.resolve(base, system),)* }
            }

            /// See [`Architecture::resolved`].
            pub fn resolved(&self) -> serde_json::Value {
                match self { $(Self::$kind(config) => config.resolved(),)* }
            }

            /// See [`Architecture::has_prior`].
            pub fn has_prior(&self) -> bool {
                match self { $(Self::$kind(config) => config.has_prior(),)* }
            }

            pub(crate) fn map_paths(&mut self, replace: &dyn Fn(&str) -> String) {
                match self { $(Self::$kind(config) => config.map_paths(replace),)* }
            }

            /// See [`Architecture::scalable_parts`].
            pub fn scalable_parts(&self) -> &'static [&'static str] {
                match self { $(Self::$kind(config) => config.scalable_parts(),)* }
            }

            /// See [`Architecture::normalisation`].
            pub fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
                match self { $(Self::$kind(config) => config.normalisation(plant, data),)* }
            }
        }

        $(impl From<$config> for ModelConfig {
            fn from(config: $config) -> Self {
                Self::$kind(config)
            }
        })*

        #[derive(Module, Debug)]
        #[allow(clippy::large_enum_variant, reason = "a model holds one, and is seldom moved")]
        pub(crate) enum Network {
            $($kind($module),)*
        }

        impl Network {
            pub fn new(
                config: &ModelConfig,
                plant: &Plant,
                normalisation: &Normalisation,
                init: &mut Init,
            ) -> Result<Self, ModelError> {
                Ok(match config {
                    $(ModelConfig::$kind(c) => Self::$kind(c.init(plant, normalisation, init)?),)*
                })
            }
        }

        impl Dynamics for Network {
            fn plant(&self) -> &Plant {
                match self { $(Self::$kind(net) => Dynamics::plant(net),)* }
            }

            fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
                match self { $(Self::$kind(net) => Dynamics::step(net, state, ports),)* }
            }

            fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
                match self { $(Self::$kind(net) => Dynamics::training_step(net, state, ports),)* }
            }

            fn driven_step(&self, state: Tensor<2>, drive: &Drive) -> Step {
                match self { $(Self::$kind(net) => Dynamics::driven_step(net, state, drive),)* }
            }

            fn driven_inverse(
                &self,
                state: Tensor<2>,
                acceleration: Tensor<2>,
                ports: Tensor<2>,
                factors: &BTreeMap<String, Tensor<2>>,
            ) -> Result<Tensor<2>, ModelError> {
                match self {
                    $(Self::$kind(net) => net.driven_inverse(state, acceleration, ports, factors),)*
                }
            }

            fn hidden(&self) -> Vec<String> {
                match self { $(Self::$kind(net) => Dynamics::hidden(net),)* }
            }

            fn memory(&self) -> usize {
                match self { $(Self::$kind(net) => Dynamics::memory(net),)* }
            }

            fn weight_penalty(&self) -> Option<Tensor<1>> {
                match self { $(Self::$kind(net) => Dynamics::weight_penalty(net),)* }
            }

            fn origin(&self) -> Origin {
                match self { $(Self::$kind(net) => Dynamics::origin(net),)* }
            }

            fn measured_from(&self, datum: &[f64]) -> Option<Self> {
                match self {
                    $(Self::$kind(net) => Dynamics::measured_from(net, datum).map(Self::$kind),)*
                }
            }

            fn energy(&self, state: Tensor<2>) -> Option<Tensor<2>> {
                match self { $(Self::$kind(net) => Dynamics::energy(net, state),)* }
            }

            fn symplectic_map(&self) -> Option<&dyn SymplecticMap> {
                match self { $(Self::$kind(net) => Dynamics::symplectic_map(net),)* }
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
    /// The recurrent baseline.
    "gru" => Gru(GruConfig, GruModel),
    /// The least-squares baseline.
    "linear" => Linear(LinearConfig, LinearModel),
}

impl ModelConfig {
    /// The kind of a config that names none.
    pub const DEFAULT_KIND: &str = "calisym";

    /// An untrained model, normalised for `data`.
    pub fn init(
        &self,
        plant: &Plant,
        data: &Transitions,
        init: &mut Init,
    ) -> Result<Model, ModelError> {
        let inner = self.inner_plant(plant);
        let passed = inner.system.port_width();
        let ports = data.ports.as_ref().filter(|_| passed > 0).map(|all| columns(all, 0..passed));
        let normalisation = self.normalisation(&inner, &Transitions { ports, ..data.clone() });
        Blueprint::new(self.clone(), plant, normalisation, Rigging::default()).init(init)
    }

    /// The plant of this kind's own module, inside its [`Machine`](crate::machine::Machine).
    pub fn inner_plant(&self, plant: &Plant) -> Plant {
        inner_plant(plant, self.scalable_parts())
    }
}
