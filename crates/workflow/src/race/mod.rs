//! `kind = "auto"`: the kinds that suit a state are tried, and the best on held-out data is kept.

mod networks;
mod prior;

use std::ops::Range;

use burn::prelude::*;
use cotangent::machine::MachineConfig;
use cotangent::{Init, LinearConfig, Model, ModelConfig, Plant, Recipe};
use cotangent_identify::{fit_baseline, fit_machine};
use cotangent_train::{Fitted, Session, Split, TrainConfig, TrainError};
use serde::Serialize;
use serde_json::json;

pub(crate) use self::prior::WRONG_PRIOR;
use crate::score::{merit, relative_error};
use crate::text::number;

/// A structured model with a relative error under this is not challenged by networks.
const ACCURATE: f64 = 0.03;
/// Without a prior, a structured model is tried up to this many joints.
const MOST_JOINTS: usize = 4;

/// The settings of `kind = "auto"`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Race {
    /// The kinds that may win, with their settings. The linear model always may.
    pub contenders: Vec<ModelConfig>,
    /// The work that networks may take, as the seconds that two cores need for it.
    pub budget: f64,
    /// What the linear model and the networks see.
    pub features: LinearConfig,
    /// Whether a body's heading is tried as a further feature.
    pub tunes_symmetry: bool,
}

impl Race {
    /// The name of this kind in a config.
    pub const KIND: &str = "auto";
    /// In s.
    pub const DEFAULT_BUDGET: f64 = 60.0;

    /// The race without the contenders that cannot be built for the data.
    pub(crate) fn suited(mut self, plant: &Plant, split: &Split) -> Result<Self, TrainError> {
        let (steps, mut refusal) = (split.transitions(&plant.system)?, None);
        self.contenders.retain(|model| {
            let built = model.init(plant, &steps, &mut Init::new(0, &Device::flex()));
            built.map_err(|error| _ = refusal.get_or_insert(error)).is_ok()
        });
        match refusal.filter(|_| self.contenders.is_empty()) {
            Some(error) => Err(error.into()),
            None => Ok(self),
        }
    }
}

/// All that decides a fit but its data.
#[derive(Clone)]
pub(crate) struct Settings {
    pub model: ModelConfig,
    pub machine: MachineConfig,
    pub train: TrainConfig,
}

/// A model that has been trained.
struct Runner {
    fitted: Fitted<Model>,
    settings: Settings,
    /// Its relative error on the validation data.
    error: f64,
    /// The session's stages that it took.
    stages: Range<usize>,
}

impl Runner {
    /// Its name and its error.
    fn entry(&self) -> (String, f64) {
        let model = &self.settings.model;
        (model.kind().to_owned() + if model.has_prior() { "-prior" } else { "" }, self.error)
    }

    fn merit(&self) -> f64 {
        merit(self.error, self.fitted.model.num_params(), self.settings.model.has_prior())
    }
}

/// The runner with the best merit. The entries of the rest are added to `others`.
fn best_of(mut runners: Vec<Runner>, others: &mut Vec<(String, f64)>) -> Option<Runner> {
    runners.sort_by(|a, b| b.merit().total_cmp(&a.merit()));
    let best = runners.pop();
    others.extend(runners.iter().map(Runner::entry));
    best
}

/// What every fit of a job shares.
pub(crate) struct Field<'a> {
    pub plant: &'a Plant,
    pub split: &'a Split,
    pub machine: &'a MachineConfig,
    pub train: &'a TrainConfig,
    pub session: &'a mut Session,
}

impl Field<'_> {
    pub fn settings(&self, model: &ModelConfig) -> Settings {
        Settings { model: model.clone(), machine: self.machine.clone(), train: self.train.clone() }
    }

    /// The same for a rival of another kind, which gets as ports the conditions that it has no part for.
    fn rival_settings(&self, model: &ModelConfig) -> Settings {
        let mut settings = self.settings(model);
        let is_actuators = |part: &str| ["gain", "kp"].contains(&part);
        settings.machine.depends.retain(|part, _| {
            is_actuators(part) || model.scalable_parts().contains(&part.as_str())
        });
        settings
    }

    fn error_of(&self, model: &Model) -> f64 {
        // `min` turns a NaN into infinity.
        relative_error(model, &self.split.validation, self.session.backend()).min(f64::INFINITY)
    }

    /// The error of the linear model that a runner's scores would stand beside.
    fn baseline_error(&self, runner: &Runner) -> f64 {
        fit_baseline(&runner.fitted.model, self.split)
            .map_or(f64::INFINITY, |linear| self.error_of(&linear))
    }

    fn loses_to_linear(&self, runner: &Runner) -> bool {
        self.baseline_error(runner) < runner.error
    }

    fn run(&mut self, settings: Settings) -> Result<Runner, TrainError> {
        let (Settings { model, machine, train }, first) = (&settings, self.session.stages());
        let fitted = fit_machine(model, machine, self.plant, self.split, train, self.session)?;
        let error =
            if fitted.failure.is_some() { f64::INFINITY } else { self.error_of(&fitted.model) };
        Ok(Runner { fitted, settings, error, stages: first..self.session.stages() })
    }

    /// The result of a job, whose training curve then shows no other runner.
    fn finish(&mut self, winner: Runner, first_stage: usize) -> (Fitted<Model>, Settings) {
        self.session.forget_metrics(first_stage..winner.stages.start);
        self.session.forget_metrics(winner.stages.end..self.session.stages());
        (winner.fitted, winner.settings)
    }

    /// Fits a kind that has a prior, and tells if that prior is wrong.
    pub fn with_prior(
        &mut self,
        model: &ModelConfig,
    ) -> Result<(Fitted<Model>, Settings), TrainError> {
        let mut runner = self.run(self.settings(model))?;
        self.challenge_prior(&mut runner)?;
        let first = runner.stages.start;
        Ok(self.finish(runner, first))
    }

    pub fn race(&mut self, race: &Race) -> Result<(Fitted<Model>, Settings), TrainError> {
        let (first, mut runners) = (self.session.stages(), Vec::new());
        let joints = self.plant.system.state_width() / 2;
        let is_structured = |model: &&ModelConfig| {
            model.recipe() == Recipe::Mechanics
                && (joints <= MOST_JOINTS || model.has_prior() || race.contenders.len() == 1)
        };
        for model in race.contenders.iter().filter(is_structured) {
            tracing::info!("trying {}", model.kind());
            let mut runner = self.run(self.settings(model))?;
            let rival = self.challenge_prior(&mut runner)?;
            runners.extend([runner].into_iter().chain(rival));
        }
        let mut others = Vec::new();
        let mut winner = best_of(runners, &mut others);
        if !winner
            .as_ref()
            .is_some_and(|runner| runner.error < ACCURATE && !self.loses_to_linear(runner))
        {
            let linear = self.run(self.rival_settings(&race.features.clone().into()))?;
            let to_beat = winner.as_ref().map_or(f64::INFINITY, Runner::merit);
            let network = self.race_networks(race, &linear, to_beat, &mut others)?;
            // Its small size earns the linear model no allowance, and nothing that loses to it may win.
            let (better, worse): (Vec<_>, Vec<_>) = winner
                .into_iter()
                .chain(network)
                .partition(|runner| runner.error < linear.error && !self.loses_to_linear(runner));
            others.extend(worse.iter().map(Runner::entry));
            winner = best_of(better, &mut others);
            match &winner {
                Some(_) => others.push(linear.entry()),
                None => winner = Some(linear),
            }
        }
        let mut winner = winner.expect("the linear model stands in");
        let listed: Vec<_> =
            others.iter().map(|(name, error)| format!("{name} {}", number(*error))).collect();
        let against = match listed.is_empty() {
            true => "which leaves little for another kind to gain".into(),
            false => format!("against {}", listed.join(", ")),
        };
        let (name, error) = winner.entry();
        let finding = format!(
            "The kind is {name}, with a relative error of {} on the validation data, {against}.",
            number(error)
        );
        let all = [winner.entry()].into_iter().chain(others);
        winner.fitted.findings.insert(0, finding);
        let entries: Vec<_> =
            all.map(|(name, error)| json!({ "name": name, "error": error })).collect();
        winner
            .fitted
            .notes
            .insert("race".into(), json!({ "entries": entries, "train": winner.settings.train }));
        Ok(self.finish(winner, first))
    }
}
