//! How each built-in kind of model is started and trained.

mod hnn;
mod smm;

use burn::prelude::*;
use cotangent::{Init, Model, ModelConfig, Plant};

use crate::{Fitted, Refine, Session, Split, TrainConfig, TrainError, fit, fit_linear};

/// Builds a model of a built-in kind for the data, and trains it in the way that suits the kind.
pub fn fit_builtin(
    model: &ModelConfig,
    plant: &Plant,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<Model>, TrainError> {
    config.check()?;
    let data = split.transitions(&plant.system)?;
    let mut init = Init::new(config.seed, &Device::flex());
    match model {
        ModelConfig::Linear(linear) => {
            let scoring = TrainConfig { steps: Some(0), refine: Refine::None, ..config.clone() };
            fit(fit_linear(linear, plant, &data)?, split, &scoring, session)
        }
        ModelConfig::Smm(smm) => smm::fit_smm(smm, plant, split, &data, config, session),
        ModelConfig::Hnn(_) | ModelConfig::SympNet(_) => {
            let config = hnn::settings(model, plant, &data, config)?;
            fit(model.init(plant, &data, &mut init)?, split, &config, session)
        }
        _ => fit(model.init(plant, &data, &mut init)?, split, config, session),
    }
}
