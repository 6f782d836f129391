//! Choosing a network and its training by short trials, within a budget of work.

use burn::prelude::*;
use cotangent::state::{BlockKind, Trajectory};
use cotangent::{Dynamics, Init, Model, ModelConfig, Persist, Recipe, Symmetry};
use cotangent_identify::{Entry, fit_entries};
use cotangent_train::{Fitted, Refine, Split, TrainConfig, TrainError, training_horizon};
use serde_json::json;

use super::{Field, Race, Runner, Settings};
use crate::score::{merit, relative_error};

/// Two cores do about this much in a second, in weights × model steps of a batch.
const WORK_PER_SECOND: f64 = 5e9;
/// What a step costs besides its weights, counted as further weights.
const OVERHEAD: f64 = 1500.0;
/// The shares of the budget for a kind's first trial, for each later one, and for the last fit.
const SHARES: [f64; 3] = [0.025, 0.07, 0.4];
/// The Adam steps that those may take, at least and at most.
const STEPS: [(usize, usize); 3] = [(50, 500), (100, 1500), (300, 6000)];
/// Full training brings a first trial's error down to no less than this share.
const HOPE: f64 = 0.4;
/// An error within this factor of the best is close to it. A second kind then goes on too.
const CLOSE: f64 = 1.15;
/// A change of settings must bring the error under this share.
const WORTHWHILE: f64 = 0.98;
/// A memory makes a model harder to start, to plan with and to export, so it must gain this factor.
const MEMORY_HANDICAP: f64 = 1.2;
/// The strongest of these that is close to the best is taken, since new motion is further from the
/// training data than any held-out run.
const WEIGHT_DECAYS: [f64; 2] = [0.3, 1.0];

type Change = Box<dyn Fn(&mut Settings)>;

/// Settings that have been tried.
struct Trial {
    settings: Settings,
    /// The relative error on the validation data.
    error: f64,
    /// Its geometric mean with that on the runs which are unlike the others.
    score: f64,
    parameters: usize,
}

/// The data of the trials.
struct Course {
    split: Split,
    unlike: Vec<Trajectory>,
    budget: f64,
}

impl Field<'_> {
    /// The best network, fully trained, unless none has a chance against the merit `to_beat`. The
    /// kinds that are dropped are added to `dropped`.
    pub(super) fn race_networks(
        &mut self,
        race: &Race,
        linear: &Runner,
        to_beat: f64,
        dropped: &mut Vec<(String, f64)>,
    ) -> Result<Option<Runner>, TrainError> {
        let mut split = self.split.clone();
        let course =
            Course { unlike: split.take_unlike(&self.plant.system), split, budget: race.budget };
        // The search for the machine's parts would give each network the same ones.
        let mut machine = linear.fitted.model.blueprint().machine(0).config;
        machine.depends.extend(linear.settings.machine.depends.clone());
        (machine.search, machine.hidden) = (false, self.machine.hidden);

        let is_network = |model: &&ModelConfig| {
            ![Recipe::Mechanics, Recipe::LeastSquares].contains(&model.recipe())
        };
        let starter = |model: &ModelConfig| {
            tracing::info!("trying {}", model.kind());
            Settings { machine: machine.clone(), ..self.settings(model) }
        };
        let starters = race.contenders.iter().filter(is_network).map(starter).collect();
        let mut trials = self.trials(starters, &course, 0)?;
        trials.sort_by(|a, b| a.score.total_cmp(&b.score));
        let least = trials.first().map_or(0.0, |best| best.score);
        let mut finalists = Vec::new();
        for (rank, trial) in trials.into_iter().enumerate() {
            let has_hope = merit(HOPE * trial.error, trial.parameters, false) < to_beat
                && HOPE * trial.error < linear.error;
            match rank < 2 && trial.score <= CLOSE * least && has_hope {
                true => finalists.push(trial.settings),
                false => dropped.push(trial.entry()),
            }
        }
        let mut finalists = self.trials(finalists, &course, 1)?;
        finalists.sort_by(|a, b| b.score.total_cmp(&a.score));
        let Some(mut best) = finalists.pop() else { return Ok(None) };
        dropped.extend(finalists.iter().map(Trial::entry));

        tracing::info!("tuning {}", best.settings.model.kind());
        let mut least = best.score;
        let decayed = WEIGHT_DECAYS.into_iter().filter(|_| self.train.weight_decay == 0.0).map(
            |weight_decay| {
                let train = TrainConfig { weight_decay, ..best.settings.train.clone() };
                Settings { train, ..best.settings.clone() }
            },
        );
        for rival in self.trials(decayed.collect(), &course, 1)? {
            least = least.min(rival.score);
            if rival.score > CLOSE * least {
                break;
            }
            best = rival;
        }
        for change in self.changes(race) {
            let mut settings = best.settings.clone();
            change(&mut settings);
            if (&settings.model, &settings.train) != (&best.settings.model, &best.settings.train) {
                let rival = self.trials(vec![settings], &course, 1)?.swap_remove(0);
                best = if rival.score < WORTHWHILE * best.score { rival } else { best };
            }
        }
        let mut settings = best.settings;
        let (given, affordable) =
            (settings.train.steps, self.affordable(&settings, race.budget, 2)?);
        // Within the budget, training chooses its own length and may stop early.
        settings.train.steps = given.or(Some(affordable).filter(|&steps| steps < STEPS[2].1));
        // A second-order finish would undo the decay.
        if (settings.train.steps != given || settings.train.weight_decay > 0.0)
            && settings.train.refine == Refine::Auto
        {
            settings.train.refine = Refine::None;
        }
        self.run(settings).map(Some)
    }

    /// The changes that are tried in turn, of the settings that the config leaves at their defaults.
    fn changes(&self, race: &Race) -> Vec<Change> {
        let mut changes: Vec<Change> = Vec::new();
        let usual = training_horizon(self.train, &self.split.train, self.plant.period);
        if self.train.horizon.is_none() && usual >= 16 {
            changes.push(Box::new(move |settings| settings.train.horizon = Some(usual / 2)));
        }
        if race.tunes_symmetry
            && self
                .plant
                .system
                .blocks()
                .any(|placed| matches!(placed.block.kind, BlockKind::Body(_)))
        {
            changes.push(Box::new(|settings| {
                let mut keys = json!(settings.model);
                keys[settings.model.kind()]["symmetry"] = json!(Symmetry::Translation);
                settings.model = serde_json::from_value(keys).unwrap_or(settings.model.clone());
            }));
        }
        changes
    }

    /// The Adam steps that a round's share of the budget pays for.
    fn affordable(
        &self,
        settings: &Settings,
        budget: f64,
        round: usize,
    ) -> Result<usize, TrainError> {
        let model = self.untrained(&settings.model)?;
        let horizon = training_horizon(&settings.train, &self.split.train, self.plant.period)
            + model.memory();
        let evaluations =
            if settings.model.recipe() == Recipe::PreciseDescent { 10.0 } else { 1.0 };
        let work = (evaluations * model.num_params() as f64 + OVERHEAD)
            * (settings.train.batch.unwrap_or(64) * horizon) as f64;
        let most = (STEPS[round].1 as f64 * (budget / Race::DEFAULT_BUDGET).max(1.0)) as usize;
        Ok(((SHARES[round] * budget * WORK_PER_SECOND / work) as usize).clamp(STEPS[round].0, most))
    }

    fn untrained(&self, model: &ModelConfig) -> Result<Model, TrainError> {
        Ok(model.init(
            self.plant,
            &self.split.transitions(&self.plant.system)?,
            &mut Init::new(0, &Device::flex()),
        )?)
    }

    /// Short fits, which run side by side.
    fn trials(
        &mut self,
        all: Vec<Settings>,
        course: &Course,
        round: usize,
    ) -> Result<Vec<Trial>, TrainError> {
        let shortened = |settings: &Settings| {
            let affordable = self.affordable(settings, course.budget, round)?;
            let steps = Some(affordable.min(settings.train.steps.unwrap_or(usize::MAX)));
            Ok(TrainConfig { steps, refine: Refine::None, ..settings.train.clone() })
        };
        let configs = all.iter().map(shortened).collect::<Result<Vec<_>, TrainError>>()?;
        let entries = all.iter().zip(&configs);
        let entries: Vec<_> = entries
            .map(|(Settings { model, machine, .. }, config)| Entry { model, machine, config })
            .collect();
        let fitted = fit_entries(&entries, self.plant, &course.split, self.session)?;
        Ok(all
            .into_iter()
            .zip(&fitted)
            .map(|(settings, fitted)| self.scored(settings, fitted, course))
            .collect())
    }

    fn scored(&self, settings: Settings, fitted: &Fitted<Model>, course: &Course) -> Trial {
        let error =
            if fitted.failure.is_some() { f64::INFINITY } else { self.error_of(&fitted.model) };
        let on_unlike = match course.unlike.is_empty() {
            true => error,
            false => relative_error(&fitted.model, &course.unlike, self.session.backend())
                .min(f64::INFINITY),
        };
        let TrainConfig { weight_decay, horizon, .. } = settings.train;
        tracing::debug!(
            "{}, decay {weight_decay}, horizon {horizon:?}: {error:.4} on validation, {on_unlike:.4} on unlike runs",
            settings.model.kind()
        );
        let has_memory = fitted.model.hidden().len() > fitted.model.machine().hidden().len();
        Trial {
            settings,
            error,
            score: (error * on_unlike).sqrt() * if has_memory { MEMORY_HANDICAP } else { 1.0 },
            parameters: fitted.model.num_params(),
        }
    }
}

impl Trial {
    fn entry(&self) -> (String, f64) {
        (format!("{} (a short trial)", self.settings.model.kind()), self.error)
    }
}
