//! What can be fitted: a built-in kind, or a module of your own.

use burn::prelude::*;
use cotangent::machine::{MachineConfig, Setting};
use cotangent::{
    Dynamics, Init, LinearConfig, Model, ModelConfig, ModelError, Persist, Plant, Recipe,
    Transitions,
};
use cotangent_identify::{Entry, fit_baseline, fit_entries, fit_linear, interim_fit};
use cotangent_train::{Fitted, Session, Split, TrainConfig, TrainError};

use crate::race::{Field, Race, Settings};

/// The distance between the seeds of an ensemble's members, so that ensembles with nearby seeds
/// share none.
const MEMBER_SEEDS: u64 = 1 << 32;

/// A module that the workflow can train, score and store.
pub trait Trainable: Dynamics + Persist + 'static {}

impl<M: Dynamics + Persist + 'static> Trainable for M {}

/// A way to get a trained model from data.
pub trait Learner {
    /// The model.
    type Model: Trainable;

    /// What tells this learner from others on the same data, in tables and directories' names.
    fn name(&self) -> &str;

    /// Builds a model and trains it.
    ///
    /// # Errors
    /// As [`cotangent_train::fit`].
    fn fit(
        &self,
        plant: &Plant,
        split: &Split,
        train: &TrainConfig,
        session: &mut Session,
    ) -> Result<Fitted<Self::Model>, TrainError>;

    /// The best model of a [`fit`](Self::fit) that was stopped, if it left one in the session.
    ///
    /// # Errors
    /// If that model cannot be scored.
    fn interim(
        &self,
        _split: &Split,
        _train: &TrainConfig,
        _session: &mut Session,
    ) -> Result<Option<Fitted<Self::Model>>, TrainError> {
        Ok(None)
    }

    /// The features of the linear model that it is scored beside.
    fn baseline(&self) -> LinearConfig {
        LinearConfig::default()
    }

    /// That linear model, for a model that [`fit`](Self::fit) gave.
    ///
    /// # Errors
    /// If the data does not suit the model.
    fn fit_baseline(&self, model: &Self::Model, split: &Split) -> Result<Model, TrainError> {
        let plant = model.plant();
        Ok(fit_linear(&self.baseline(), plant, &split.transitions(&plant.system)?)?)
    }

    /// The delay of the actuation that the model is given, in s. It must be the config's `data.delay`.
    fn given_delay(&self) -> f64 {
        0.0
    }

    /// Whatever else decides the result, besides the name and the config. A fit is resumed only
    /// while this is unchanged.
    fn identity(&self) -> serde_json::Value {
        serde_json::Value::Null
    }

    /// Whether the seed makes a difference.
    fn is_random(&self) -> bool {
        true
    }

    /// Whether it starts from a description of the mechanism.
    fn has_prior(&self) -> bool {
        false
    }
}

impl<L: Learner> Learner for &L {
    type Model = L::Model;

    fn name(&self) -> &str {
        L::name(self)
    }

    fn fit(
        &self,
        plant: &Plant,
        split: &Split,
        train: &TrainConfig,
        session: &mut Session,
    ) -> Result<Fitted<L::Model>, TrainError> {
        L::fit(self, plant, split, train, session)
    }

    fn interim(
        &self,
        split: &Split,
        train: &TrainConfig,
        session: &mut Session,
    ) -> Result<Option<Fitted<L::Model>>, TrainError> {
        L::interim(self, split, train, session)
    }

    fn baseline(&self) -> LinearConfig {
        L::baseline(self)
    }

    fn fit_baseline(&self, model: &L::Model, split: &Split) -> Result<Model, TrainError> {
        L::fit_baseline(self, model, split)
    }

    fn given_delay(&self) -> f64 {
        L::given_delay(self)
    }

    fn identity(&self) -> serde_json::Value {
        L::identity(self)
    }

    fn is_random(&self) -> bool {
        L::is_random(self)
    }

    fn has_prior(&self) -> bool {
        L::has_prior(self)
    }
}

/// A model of a built-in kind, or an ensemble of them.
#[derive(Clone, Debug)]
pub struct Builtin {
    /// The kind and its settings.
    pub model: ModelConfig,
    /// The actuator, the sensor and the hidden state around it.
    pub machine: MachineConfig,
    /// The size of the ensemble.
    pub members: usize,
    /// What chooses the kind and its settings, in place of `model`.
    pub race: Option<Race>,
}

impl Learner for Builtin {
    type Model = Model;

    fn name(&self) -> &str {
        if self.race.is_some() { Race::KIND } else { self.model.kind() }
    }

    /// The findings are the first member's, and the validation loss is the members' mean.
    fn fit(
        &self,
        plant: &Plant,
        split: &Split,
        train: &TrainConfig,
        session: &mut Session,
    ) -> Result<Fitted<Model>, TrainError> {
        let count = self.members;
        Model::check_members(count)?;
        let mut field = Field { plant, split, machine: &self.machine, train, session };
        // A race, or the challenge of a prior, settles the recipe with the first member.
        let (first, recipe) = match &self.race {
            Some(race) => field.race(race).map(|(first, recipe)| (Some(first), recipe))?,
            None if self.model.has_prior() => {
                field.with_prior(&self.model).map(|(first, recipe)| (Some(first), recipe))?
            }
            None => (None, field.settings(&self.model)),
        };
        let mut members = Vec::from_iter(first);
        let Settings { model, machine, train: config } = &recipe;
        let seeded = |index: usize| {
            config.clone().with_seed(train.seed.wrapping_add(index as u64 * MEMBER_SEEDS))
        };
        let configs: Vec<_> = (members.len()..count).map(seeded).collect();
        if count > 1 {
            tracing::info!("training members {} to {count} of the ensemble", members.len() + 1);
        }
        let entries: Vec<_> =
            configs.iter().map(|config| Entry { model, machine, config }).collect();
        members.extend(fit_entries(&entries, plant, split, session)?);
        let models: Vec<_> = members.iter().map(|member| member.model.clone()).collect();
        let loss = members.iter().map(|member| member.validation_loss).sum::<f64>() / count as f64;
        let failure = members.iter().find_map(|member| member.failure.clone());
        let mut whole = members.swap_remove(0);
        whole.model = Model::ensemble(&models)?;
        whole.validation_loss = loss;
        whole.failure = failure;
        Ok(whole)
    }

    fn interim(
        &self,
        split: &Split,
        train: &TrainConfig,
        session: &mut Session,
    ) -> Result<Option<Fitted<Model>>, TrainError> {
        interim_fit(split, train, session)
    }

    fn baseline(&self) -> LinearConfig {
        self.race.as_ref().map_or(self.model.linear_baseline(), |race| race.features.clone())
    }

    fn fit_baseline(&self, model: &Model, split: &Split) -> Result<Model, TrainError> {
        fit_baseline(model, split)
    }

    fn given_delay(&self) -> f64 {
        if let Setting::Fixed(delay) = &self.machine.actuator.delay {
            delay.first().copied().unwrap_or(0.0)
        } else {
            0.0
        }
    }

    fn identity(&self) -> serde_json::Value {
        self.model.resolved()
    }

    fn is_random(&self) -> bool {
        self.model.recipe() != Recipe::LeastSquares
    }

    fn has_prior(&self) -> bool {
        self.model.has_prior()
    }
}

/// A module of your own, trained by descent on rollouts.
pub struct Own<F> {
    name: String,
    build: F,
}

impl<M, F: Fn(&Plant, &Transitions, &mut Init) -> Result<M, ModelError>> Own<F> {
    /// `build` gives the untrained module, from the system, steps of the training data to take
    /// scales from, and a seeded source of weights.
    pub fn new(name: impl Into<String>, build: F) -> Self {
        Self { name: name.into(), build }
    }
}

impl<M: Trainable, F: Fn(&Plant, &Transitions, &mut Init) -> Result<M, ModelError>> Learner
    for Own<F>
{
    type Model = M;

    fn name(&self) -> &str {
        &self.name
    }

    fn fit(
        &self,
        plant: &Plant,
        split: &Split,
        train: &TrainConfig,
        session: &mut Session,
    ) -> Result<Fitted<M>, TrainError> {
        let mut init = Init::new(train.seed, &Device::flex());
        let model = (self.build)(plant, &split.transitions(&plant.system)?, &mut init)?;
        let cause = "the module's plant is not the one that the logs describe";
        ModelError::check(model.plant() == plant, "kind", cause)?;
        cotangent_train::fit(model, split, train, session)
    }
}
