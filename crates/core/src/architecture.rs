//! What a kind of model tells the rest of cotangent about itself.

use std::path::{Path, PathBuf};

use cotangent_state::System;

use crate::{Correction, Dynamics, Init, ModelError, Normalisation, Plant, Symmetry, Transitions};

/// A way to train a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipe {
    /// Descent on rollouts from random weights, under the robust loss.
    Descent,
    /// The same for a model that can be nearly exact: the loss is squared if the noise is Gaussian.
    PreciseDescent,
    /// Linear least squares on the model's [features](Architecture::features), which needs no seed.
    LeastSquares,
    /// Identification of a mechanism: inverse dynamics, a choice of terms, and then rollouts.
    Mechanics,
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

    /// How the model is best trained.
    fn recipe(&self) -> Recipe {
        Recipe::Descent
    }

    /// The symmetry and the position correction of the model's features. The baselines that it is
    /// compared with get the same.
    fn features(&self) -> (Symmetry, Correction) {
        Default::default()
    }

    /// The files that [`resolve`](Self::resolve) reads, with relative paths starting at `base`.
    fn files(&self, _base: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Reads the files that the settings name into them, after which they need no file.
    ///
    /// # Errors
    /// If a file cannot be read or does not describe `system`.
    fn resolve(&mut self, _base: &Path, _system: &System) -> Result<(), ModelError> {
        Ok(())
    }

    /// What [`resolve`](Self::resolve) read. A fit is resumed only while this is unchanged.
    fn resolved(&self) -> serde_json::Value {
        serde_json::Value::Null
    }

    /// Replaces each path in the settings, before they are passed on in an export.
    fn map_paths(&mut self, _replace: &dyn Fn(&str) -> String) {}

    /// Whether the settings describe the mechanism, as a URDF does.
    fn has_prior(&self) -> bool {
        false
    }

    /// The parts that conditions can [multiply](crate::Drive::factors). A kind that names none gets
    /// the conditions as ports.
    fn scalable_parts(&self) -> &'static [&'static str] {
        &[]
    }
}
