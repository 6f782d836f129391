//! What the stages of an identification share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use burn::prelude::*;
use cotangent::smm::{Smm, SmmConfig};
use cotangent::{Architecture, Init, Normalisation, Plant, Transitions};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Split, TrainConfig, TrainError};

/// Residuals, further substeps and a broken symmetry must bring the validation loss under this
/// share. Less of a gain is within what chance gives, and each costs time or extrapolates worse.
pub(super) const WORTHWHILE: f64 = 0.9;

/// What every stage works from.
pub(super) struct Task<'a> {
    pub plant: &'a Plant,
    pub split: &'a Split,
    pub data: &'a Transitions,
    pub training: &'a TrainConfig,
    pub normalisation: Normalisation,
    pub stop: Arc<AtomicBool>,
}

impl Task<'_> {
    /// A model whose first weights are the given ones.
    pub fn build(&self, config: &SmmConfig, first: &[f32]) -> Result<Smm, TrainError> {
        let mut init = Init::new(self.training.seed, &Device::flex());
        let model = config.init(self.plant, &self.normalisation, &mut init)?;
        let mut weights = flatten(&model);
        weights[..first.len()].copy_from_slice(first);
        Ok(unflatten(model, &weights))
    }

    /// Whether the session is to end, so that a long computation should give up.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
