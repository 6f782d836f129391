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
use cotangent_train::{Fitted, Refine, Session, Split, TrainConfig, TrainError, fit_together};

pub use self::linear::{StoredLinear, fit_baseline, fit_linear, unexplained_shares};
pub use self::mechanics::{interim_fit, parameter_sums, withhold_parameters};
use self::rig::Rig;
use self::search::Wanted;

/// Builds a model of a built-in kind for the data, and trains it by the kind's [`Recipe`]. It has no
/// actuator or sensor, and none is looked for.
///
/// # Errors
/// If the settings do not suit the plant, and as [`cotangent_train::fit`].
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
    Ok(fit_entries(&[Entry { model, machine, config }], plant, split, session)?.swap_remove(0))
}

/// What [`fit_machine`] takes besides the data.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// The kind and its settings.
    pub model: &'a ModelConfig,
    /// The parts around it.
    pub machine: &'a MachineConfig,
    /// Its training.
    pub config: &'a TrainConfig,
}

/// As a call of [`fit_machine`] for each entry. Those kinds that have no stages are trained
/// [together](fit_together), which takes less time.
///
/// # Errors
/// As [`fit_builtin`].
pub fn fit_entries(
    entries: &[Entry],
    plant: &Plant,
    split: &Split,
    session: &mut Session,
) -> Result<Vec<Fitted<Model>>, TrainError> {
    let (mut staged, mut unstaged) = (Vec::new(), Vec::new());
    let mut last_rig: Option<(&Entry, Rig)> = None;
    for entry @ &Entry { model, config, .. } in entries {
        config.check()?;
        let mut machine = entry.machine.clone();
        machine.search &= session.allows_search() && search::has_enough(split);
        let hidden = machine.hidden;
        let wanted = Wanted::take(&mut machine);
        search::apply_hints(&mut machine, plant, split)?;
        let fitted = if model.recipe() == Recipe::Mechanics {
            let cause = "has no mechanism to identify".into();
            let settings = model.settings().ok_or(ModelError { key: "kind", cause })?;
            Some(mechanics::identify(settings, machine, &wanted, plant, split, config, session)?)
        } else {
            // The search does not depend on the seed, so an ensemble's members share one.
            let known =
                last_rig.take().filter(|(of, _)| (of.model, of.machine) == (model, entry.machine));
            let rig = match known {
                Some((_, rig)) => rig,
                None => {
                    let machine =
                        search::on_linear(model, machine, &wanted, plant, split, session)?;
                    Rig::new(&machine, model.scalable_parts(), plant, split)?
                }
            };
            unstaged.push(started(model, &rig, config)?);
            last_rig = Some((entry, rig));
            None
        };
        // Learned entries would cover up what is wrong with a prior.
        let is_open =
            wanted.searches && model.recipe() != Recipe::LeastSquares && !model.has_prior();
        staged.push((fitted, hidden, is_open, config));
    }

    let mut trained = fit_together(&unstaged, split, session)?.into_iter();
    let finish = |(fitted, hidden, is_open, config): (Option<_>, _, _, _)| {
        let fitted = fitted.or_else(|| trained.next()).expect("each entry has been trained");
        let mut fitted = hidden::add(fitted, hidden, is_open, split, config, session)?;
        fitted.model = weights::without_idle_machine(fitted.model)?;
        parts::describe(&mut fitted);
        Ok(fitted)
    };
    staged.into_iter().map(finish).collect()
}

/// The untrained model of a kind that has no stages, and how to train it.
fn started(
    model: &ModelConfig,
    rig: &Rig,
    config: &TrainConfig,
) -> Result<(Model, TrainConfig), TrainError> {
    if model.recipe() == Recipe::LeastSquares {
        let scoring = TrainConfig { steps: Some(0), refine: Refine::None, ..config.clone() };
        return Ok((linear::fit_rigged(&model.linear_baseline(), rig)?, scoring));
    }
    let config = match model.recipe() {
        Recipe::PreciseDescent => noise::settings(model, &rig.inner, &rig.data, config)?,
        _ => config.clone(),
    };
    let blueprint = rig.blueprint(model.clone(), &model.normalisation(&rig.inner, &rig.data));
    Ok((blueprint.init(&mut Init::new(config.seed, &Device::flex()))?, config))
}
