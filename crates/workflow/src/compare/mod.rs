//! Trains every model that suits a config's state, and recommends one.

mod candidates;
mod contender;

use std::path::Path;

use cotangent::ModelConfig;
use cotangent_train::Window;

use self::candidates::candidates;
use self::contender::{Candidate, Contender};
use crate::context::Context;
use crate::data::{Data, Set};
use crate::directory::{Claims, REPORT};
use crate::error::{Error, ErrorKind};
use crate::learner::{Builtin, Learner};
use crate::output::{Form, write_together};
use crate::score::{Entry, Ranking, Spread, labelled};

/// Settings of a [`Comparison`].
#[derive(Clone, Debug)]
pub struct ComparisonConfig {
    /// Seeds for each model. Default 3.
    pub seeds: u64,
    /// The built-in candidates to try. Default: all that suit the state.
    pub models: Vec<String>,
    /// Whether to keep the fastest sixth of the training data out of training, and choose on it.
    pub ood: bool,
}

impl Default for ComparisonConfig {
    fn default() -> Self {
        Self { seeds: 3, models: Vec::new(), ood: false }
    }
}

/// Models that are trained on the same data and ranked.
pub struct Comparison<'a> {
    data: Data,
    seeds: u64,
    /// The name of the runs that the choice is made on, and those runs.
    chosen_on: (&'static str, Set),
    candidates: Vec<(String, Box<dyn Candidate + 'a>)>,
}

/// A candidate trained with one seed.
struct Attempt {
    /// `None` if training diverged.
    model: Option<Box<dyn Contender>>,
    seconds: f64,
    /// The error by which the choice is made.
    error: f64,
}

impl<'a> Comparison<'a> {
    /// The directory, within a comparison's, that holds the best seed of the first candidate.
    pub const RECOMMENDED: &'static str = "recommended";

    /// Compares the config's own model with the default of every other kind that suits its state.
    ///
    /// # Errors
    /// If the config's model does not suit the state, or a model is asked for that is no candidate.
    pub fn new(mut data: Data, config: &ComparisonConfig) -> Result<Self, Error> {
        let (name, runs) = if config.ood {
            ("fastest", data.split.take_fastest(&data.plant.system))
        } else {
            ("validation", data.split.validation.clone())
        };
        if runs.is_empty() {
            return Err(Error::input("the logs are too short to hold a part of them out"));
        }
        let mut models = candidates(&data)?;
        let names: Vec<_> = models.iter().map(|(name, _)| name.clone()).collect();
        if let Some(unknown) = config.models.iter().find(|name| !names.contains(name)) {
            return Err(Error::input(format!("--models: \"{unknown}\" is no candidate here"))
                .help(format!("the candidates are {}", names.join(", "))));
        }
        models.retain(|(name, _)| config.models.is_empty() || config.models.contains(name));
        let members = data.config.members;
        let boxed = |(name, model): (String, ModelConfig)| {
            let (mut machine, own) = (data.config.whole_machine(), data.model.scalable_parts());
            // A kind without these parts gets the conditions as ports.
            machine.depends.retain(|part, _| {
                !own.contains(&&**part) || model.scalable_parts().contains(&&**part)
            });
            (name, Box::new(Builtin { model, machine, members, race: None }) as Box<dyn Candidate>)
        };
        let candidates = models.into_iter().map(boxed).collect();
        let (seeds, chosen_on) = (config.seeds.max(1), (name, Set::new(name, runs)));
        Ok(Self { data, seeds, chosen_on, candidates })
    }

    /// Adds a candidate, such as a module of your [`Own`](crate::Own).
    ///
    /// # Errors
    /// If its name is taken, or cannot name a directory.
    pub fn with(mut self, learner: impl Learner + 'a) -> Result<Self, Error> {
        let name = learner.name().to_owned();
        let is_plain = |c: char| c.is_alphanumeric() || "-_ ".contains(c);
        if !name.chars().all(is_plain) || self.candidates.iter().any(|(taken, _)| *taken == name) {
            return Err(Error::input(format!("a candidate cannot be called {name:?}"))
                .help("give it a name of its own, of letters, digits, spaces, - and _"));
        }
        self.candidates.push((name, Box::new(learner)));
        Ok(self)
    }

    /// Trains each candidate and seed in a directory of its own within `output`, going on where an
    /// earlier run stopped. Leaves the ranking, its report and the recommended model there.
    ///
    /// # Errors
    /// As [`Job::train_in`](crate::Job::train_in). A candidate that diverges only ranks last.
    pub fn run(&self, output: impl AsRef<Path>, context: &Context) -> Result<Ranking, Error> {
        let (output, guard) = (output.as_ref(), self.data.guard(context));
        let table = guard.claim(&output.join("ranking.json"), Form::fixed("\"recommended\""))?;
        let report = guard.claim(&output.join(REPORT), Form::page())?;
        let recommended = Claims::new(&output.join(Self::RECOMMENDED), &guard)?.directory;

        let (mut attempts, mut entries) = (Vec::new(), Vec::new());
        for (name, candidate) in &self.candidates {
            let seeds = if candidate.is_random() { self.seeds } else { 1 };
            let attempt = |offset| self.attempt(name, candidate.as_ref(), offset, output, context);
            let own = (0..seeds).map(attempt).collect::<Result<Vec<_>, _>>()?;
            entries.push(self.entry(name, candidate.has_prior(), &own, context));
            attempts.push((name, own));
        }
        let mut ranking = Ranking::new(self.chosen_on.0, entries);
        let attempts_of =
            |name: String| attempts.iter().filter(move |of| *of.0 == name).flat_map(|of| &of.1);
        let best =
            attempts_of(ranking.recommended.clone()).min_by(|a, b| a.error.total_cmp(&b.error));
        let Some(best) = best.and_then(|attempt| attempt.model.as_ref()) else {
            return Err(Error::new(ErrorKind::Diverged, "every candidate diverged"));
        };
        best.save(&recommended, context)?;

        // Only now that the choice is made are the test sets looked at.
        for set in &self.data.tests {
            let title = labelled(&set.name, best.training_share(set)?);
            for entry in &mut ranking.candidates {
                let errors = attempts_of(entry.name.clone())
                    .map(|attempt| error_of(&attempt.model, set, context));
                entry.tests.push((title.clone(), Spread::of(errors)));
            }
        }
        let sets = [std::slice::from_ref(&self.chosen_on.1), &self.data.tests].concat();
        let html = best.page(&ranking, Self::RECOMMENDED, &sets, context)?.html();
        let json = serde_json::to_vec_pretty(&ranking).map_err(Error::other)?;
        write_together(&[(&table, &json), (&report, html.as_bytes())])?;
        tracing::info!("report: {}", report.path().display());
        Ok(ranking)
    }

    fn attempt(
        &self,
        name: &str,
        candidate: &dyn Candidate,
        offset: u64,
        output: &Path,
        context: &Context,
    ) -> Result<Attempt, Error> {
        let seed = self.data.config.train.seed.wrapping_add(offset);
        let directory = output.join(format!("{name}-seed{seed}"));
        let (model, seconds) = match candidate.train(&self.data, seed, &directory, context) {
            Ok((model, seconds)) => (Some(model), seconds),
            Err(error) if *error.kind() == ErrorKind::Diverged => {
                tracing::warn!("{name}, seed {seed}: {}", error.message());
                (None, f64::NAN)
            }
            Err(error) => return Err(error),
        };
        Ok(Attempt { error: error_of(&model, &self.chosen_on.1, context), model, seconds })
    }

    fn entry(&self, name: &str, has_prior: bool, attempts: &[Attempt], context: &Context) -> Entry {
        let model = attempts.iter().find_map(|attempt| attempt.model.as_ref());
        let probe = Window { run: &self.chosen_on.1.runs[0], start: 0 };
        Entry {
            name: name.into(),
            seeds: attempts.len(),
            validation: Spread::of(attempts.iter().map(|attempt| attempt.error)),
            tests: Vec::new(),
            parameters: model.map_or(0, |model| model.parameters()),
            training_s: Spread::of(attempts.iter().map(|attempt| attempt.seconds)).mean,
            step_us: model.map_or(f64::NAN, |model| model.step_time(probe, context)),
            has_prior,
        }
    }
}

fn error_of(model: &Option<Box<dyn Contender>>, set: &Set, context: &Context) -> f64 {
    model.as_ref().map_or(f64::INFINITY, |model| model.relative_error(set, context))
}
