//! How each built-in kind of model is started and trained, and what its parameters mean.
//!
//! [`cotangent_train`] descends on any model. This crate knows what comes before and around that:
//! a start from least squares, the choice of a model's terms, and the stages of its training.

mod figure;
mod linear;
mod mechanics;
mod noise;

use burn::prelude::*;
use cotangent::{Init, Model, ModelConfig, ModelError, Plant, Recipe};
use cotangent_train::{Fitted, Refine, Session, Split, TrainConfig, TrainError, fit};

pub use self::linear::{StoredLinear, fit_linear};

/// Builds a model of a built-in kind for the data, and trains it by the kind's [`Recipe`].
///
/// # Errors
/// If the settings do not suit the plant, and as [`fit`].
pub fn fit_builtin(
    model: &ModelConfig,
    plant: &Plant,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<Model>, TrainError> {
    config.check()?;
    let data = split.transitions(&plant.system)?;
    let untrained = || model.init(plant, &data, &mut Init::new(config.seed, &Device::flex()));
    match model.recipe() {
        Recipe::Descent => fit(untrained()?, split, config, session),
        Recipe::PreciseDescent => {
            let config = noise::settings(model, plant, &data, config)?;
            fit(untrained()?, split, &config, session)
        }
        Recipe::LeastSquares => {
            let scoring = TrainConfig { steps: Some(0), refine: Refine::None, ..config.clone() };
            fit(fit_linear(&model.linear_baseline(), plant, &data)?, split, &scoring, session)
        }
        Recipe::Mechanics => {
            let cause = "has no mechanism to identify".into();
            let settings = model.settings().ok_or(ModelError { key: "kind", cause })?;
            mechanics::identify(settings, plant, split, &data, config, session)
        }
    }
}
