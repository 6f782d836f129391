//! How each built-in kind of model is started and trained, and what its parameters mean.
//!
//! [`cotangent_train`] descends on any model. This crate knows what comes before and around that:
//! a start from least squares, the search for a machine's parts, the choice of a model's terms, and the stages of its training.

mod figure;
mod hidden;
mod linear;
mod mechanics;
mod noise;
mod parts;
mod rig;
mod robust;
mod rollouts;
mod search;
mod stepwise;
mod weights;

use burn::prelude::*;
use cotangent::machine::MachineConfig;
use cotangent::{Init, Model, ModelConfig, ModelError, Plant, Recipe};
use cotangent_train::{Fitted, Refine, Session, Split, TrainConfig, TrainError, fit};

pub use self::linear::{StoredLinear, fit_baseline, fit_linear, unexplained_shares};
pub use self::mechanics::withhold_parameters;
use self::rig::Rig;
use self::search::Wanted;

/// Builds a model of a built-in kind for the data, and trains it by the kind's [`Recipe`]. It has no
/// actuator or sensor, and none is looked for.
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
    fit_machine(model, &MachineConfig::new().with_search(false), plant, split, config, session)
}

/// As [`fit_builtin`], with the parts around the model that `machine` gives or leaves to the search.
///
/// # Errors
/// As [`fit_builtin`].
pub fn fit_machine(
    model: &ModelConfig,
    machine: &MachineConfig,
    plant: &Plant,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<Model>, TrainError> {
    config.check()?;
    let mut machine = machine.clone();
    machine.search &= session.allows_search() && search::has_enough(split);
    let hidden = machine.hidden;
    let wanted = Wanted::take(&mut machine);
    search::apply_hints(&mut machine, plant, split)?;

    let mut fitted = match model.recipe() {
        Recipe::Mechanics => {
            let cause = "has no mechanism to identify".into();
            let settings = model.settings().ok_or(ModelError { key: "kind", cause })?;
            mechanics::identify(settings, machine, &wanted, plant, split, config, session)?
        }
        _ => {
            let machine = search::on_linear(model, machine, &wanted, plant, split, session)?;
            let rig = Rig::new(&machine, model.scalable_parts(), plant, split)?;
            descend(model, &rig, split, config, session)?
        }
    };
    // Learned entries would cover up what is wrong with a prior.
    let is_open = wanted.searches && model.recipe() != Recipe::LeastSquares && !model.has_prior();
    fitted = hidden::add(fitted, hidden, is_open, split, config, session)?;
    fitted.model = weights::without_idle_machine(fitted.model)?;
    parts::describe(&mut fitted);
    Ok(fitted)
}

/// Trains a kind that has no stages.
fn descend(
    model: &ModelConfig,
    rig: &Rig,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<Model>, TrainError> {
    if model.recipe() == Recipe::LeastSquares {
        let scoring = TrainConfig { steps: Some(0), refine: Refine::None, ..config.clone() };
        return fit(linear::fit_rigged(&model.linear_baseline(), rig)?, split, &scoring, session);
    }
    let config = match model.recipe() {
        Recipe::PreciseDescent => noise::settings(model, &rig.inner, &rig.data, config)?,
        _ => config.clone(),
    };
    let blueprint = rig.blueprint(model.clone(), &model.normalisation(&rig.inner, &rig.data));
    fit(blueprint.init(&mut Init::new(config.seed, &Device::flex()))?, split, &config, session)
}
