//! What the stages of an identification share.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use burn::prelude::*;
use cotangent::smm::{Smm, SmmConfig};
use cotangent::state::BlockKind;
use cotangent::{Architecture, Init, Model, Normalisation, Persist};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Split, TrainConfig, TrainError};

use crate::rig::Rig;
use crate::weights::rebuilt;

/// Residuals and further substeps must bring the validation loss under this
/// share. Less of a gain is within what chance gives, and each costs time or extrapolates worse.
pub(super) const WORTHWHILE: f64 = 0.9;

/// What every stage works from.
#[derive(Clone)]
pub(super) struct Task<'a> {
    /// The logged data.
    pub split: &'a Split,
    /// The machine as it was before any search, and the data inside it.
    pub rig: Rig,
    pub training: TrainConfig,
    pub normalisation: Normalisation,
    pub stop: Arc<AtomicBool>,
    /// Whether the links' weights are confined to the directions that the data determines.
    pub confines: bool,
    /// What least squares has given for some settings, and whether it gave their weights.
    pub regressed: RefCell<Vec<(SmmConfig, (Smm, bool))>>,
}

impl Task<'_> {
    /// The mechanics alone, whose first weights are the given ones.
    pub fn build(&self, config: &SmmConfig, first: &[f32]) -> Result<Smm, TrainError> {
        let mut init = Init::new(self.training.seed, &Device::flex());
        let model = config.init(&self.rig.inner, &self.normalisation, &mut init)?;
        let mut weights = flatten(&model);
        weights[..first.len()].copy_from_slice(first);
        Ok(unflatten(model, &weights))
    }

    /// Those mechanics inside the machine.
    pub fn rigged(&self, smm: &Smm) -> Result<Model, TrainError> {
        let blueprint = self.rig.blueprint(smm.config().clone(), &self.normalisation);
        let model = blueprint.init(&mut Init::new(self.training.seed, &Device::flex()))?;
        let weights = [flatten(model.machine()), flatten(smm)].concat();
        Ok(unflatten(model, &weights))
    }

    /// A model with other settings of its mechanics, and with the weights that both have.
    pub fn changed(&self, model: &Model, config: SmmConfig) -> Result<Model, TrainError> {
        let mut blueprint = model.blueprint();
        blueprint.config = config.into();
        Ok(rebuilt(model, blueprint, self.training.seed)?)
    }

    pub fn floats(&self) -> bool {
        self.rig.inner.system.blocks().any(|placed| matches!(placed.block.kind, BlockKind::Body(_)))
    }

    /// Whether the session is to end, so that a long computation should give up.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// The mechanics of a model that a [`Task`] built.
pub(super) fn mechanics(model: &Model) -> &Smm {
    model.as_smm().expect("every model of an identification is a single structured one")
}

/// The same model with ten weights for each link again, as it is stored.
pub(super) fn unconfined(model: Model) -> Result<Model, TrainError> {
    let (smm, first) = (mechanics(&model), model.machine().num_params());
    let Some(subspace) = &smm.config().subspace else { return Ok(model) };
    let (mut weights, mut blueprint) = (flatten(&model), model.blueprint());
    weights.splice(
        first..first + subspace.directions.len(),
        smm.link_weights().iter().map(|&w| w as f32),
    );
    blueprint.config = SmmConfig { subspace: None, ..smm.config().clone() }.into();
    Ok(unflatten(rebuilt(&model, blueprint, 0)?, &weights))
}
