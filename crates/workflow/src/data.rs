//! The logs that a config names, read and split.

use std::path::{Path, PathBuf};

use cotangent::state::{System, Trajectory};
use cotangent::{ModelConfig, Plant};
use cotangent_dataset::{Dataset, Jump, Reader, Source, find_logs, mend_jumps};
use cotangent_train::{Split, steps_in};

use crate::config::Config;
use crate::error::Error;
use crate::fingerprint::{Fingerprint, drop_copies};
use crate::race::Race;

/// Validation logs are refused if more than this share of them is training data.
const MOST_SHARED: f64 = 0.1;

/// Runs that are scored together.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Set {
    /// What tables call them.
    pub name: String,
    /// The runs.
    pub runs: Vec<Trajectory>,
    /// The files that they were read from, where those hold nothing else.
    pub(crate) sources: Vec<Source>,
}

impl Set {
    /// Runs under a name.
    pub fn new(name: impl Into<String>, runs: Vec<Trajectory>) -> Self {
        Self { name: name.into(), runs, sources: Vec::new() }
    }

    pub(crate) fn of(name: &str, dataset: Dataset) -> Self {
        Self { name: name.into(), runs: dataset.runs, sources: dataset.sources }
    }
}

/// A config with its logs.
#[derive(Clone)]
pub struct Data {
    /// The system that the logs describe, and their period.
    pub plant: Plant,
    /// What is trained on, and what the best weights are chosen on.
    pub split: Split,
    /// The config's test sets.
    pub tests: Vec<Set>,
    /// What is probably wrong with the logs or the config.
    pub warnings: Vec<String>,
    pub(crate) config: Config,
    /// The config's model, with the files that it names read into it.
    pub(crate) model: ModelConfig,
    /// The config's race, between those of its contenders that suit the logs.
    pub(crate) race: Option<Race>,
    /// Where the training logs jump.
    pub(crate) jumps: Vec<Jump>,
    pub(crate) reader: Reader,
    /// SI units for each unit of the first training log's actuation.
    pub(crate) actuation_units: Vec<f64>,
    /// The training logs, and then the validation logs.
    pub(crate) sources: Vec<Source>,
}

impl Config {
    /// Reads the logs, and any file that the model names.
    ///
    /// # Errors
    /// If a file cannot be read as the config describes it, or if the validation logs repeat the
    /// training logs.
    pub fn load(&self) -> Result<Data, Error> {
        let data = Data::read(self).map_err(|error| self.locate(error))?;
        let (train, validation) = (steps_in(&data.split.train), steps_in(&data.split.validation));
        let period = data.plant.period as f32;
        tracing::info!("{train} steps of {period} s to train on, {validation} to validate");
        Ok(data)
    }
}

impl Data {
    fn read(config: &Config) -> Result<Self, Error> {
        let Config { data, state, ports, base, .. } = config;
        let mut warnings = Vec::new();
        let mut noted = |dataset: Dataset| {
            warnings.extend(dataset.warnings.iter().cloned());
            announced(dataset)
        };
        if config.modelled_delay() > 0.0 && !config.machine.actuator.delay.is_auto() {
            let cause = "data.delay and model.actuator.delay say the same thing: keep one";
            return Err(Error::input(cause).about("data.delay"));
        }
        let logs = find_logs(&data.train, base)?;
        let (reader, train) = Reader::fit_for(config.modelled_delay(), data, state, ports, &logs)?;
        let actuation_units = train.actuation_units(0).to_vec();
        let Dataset { system, step, runs, mut sources, .. } = noted(train);
        let mut read = |patterns| reader.read(&find_logs(patterns, base)?).map(&mut noted);
        let (runs, jumps) = mend_jumps(&system, runs);
        let split = if data.validation.is_empty() {
            hold_out(&system, runs)
        } else {
            let validation = read(&data.validation)?;
            sources.extend(validation.sources);
            check_apart(&system, Split { train: runs, validation: validation.runs })?
        };
        // Read now, so that a fault in a test log shows before training and not after.
        let tests = data.test.iter().map(|(name, logs)| Ok(Set::of(name, read(logs)?)));
        let tests = tests.collect::<Result<_, Error>>()?;
        let (plant, model) = (Plant { system, period: step }, config.model.clone());
        let mut all = Self {
            plant,
            split,
            tests,
            warnings,
            config: config.clone(),
            model,
            race: None,
            jumps,
            reader,
            actuation_units,
            sources,
        };
        all.adopt(config)?;
        Ok(all)
    }

    /// The config.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The same logs under a config that reads them in the same way.
    pub(crate) fn adopt(&mut self, config: &Config) -> Result<(), Error> {
        let resolved = |model: &ModelConfig| {
            self.resolved(model, &config.base).map_err(|error| config.locate(error))
        };
        let (model, race) = match &config.race {
            None => (resolved(&config.model)?, None),
            Some(race) => {
                let contenders = race.contenders.iter().map(resolved).collect::<Result<_, _>>()?;
                let race = Race { contenders, ..race.clone() }
                    .suited(&self.plant, &self.split)
                    .map_err(|error| config.locate(error))?;
                (race.contenders[0].clone(), Some(race))
            }
        };
        (self.config, self.model, self.race) = (config.clone(), model, race);
        Ok(())
    }

    /// A model with the files that it names read into it.
    fn resolved(&self, model: &ModelConfig, base: &Path) -> Result<ModelConfig, Error> {
        let read = |system: &System| {
            let mut model = model.clone();
            model.resolve(base, system).map(|()| model)
        };
        let (system, names) = (&self.plant.system, self.reader.joint_names());
        let own = read(system)?;
        let named = system.renamed(|name| names.get(name).map_or(name, String::as_str).into());
        match named.ok().filter(|named| named != system).and_then(|named| read(&named).ok()) {
            Some(by_name) if by_name.resolved() != own.resolved() => {
                let example = names.values().next().map_or("", String::as_str);
                Err(Error::input("the log names its joints in another order than the URDF has them")
                    .help(format!("write the columns by their joints' names, as in \"{example}\", or give model.joints"))
                    .about("model.urdf"))
            }
            _ => Ok(own),
        }
    }

    /// The validation data, and then the test sets.
    pub fn sets(&self) -> Vec<Set> {
        let validation = Set::new("validation", self.split.validation.clone());
        [validation].into_iter().chain(self.tests.iter().cloned()).collect()
    }

    /// The config's file, and those that its model names.
    pub(crate) fn config_files(&self) -> Vec<PathBuf> {
        let named = self.model.files(&self.config.base);
        self.config.file().map(PathBuf::from).into_iter().chain(named).collect()
    }

    pub(crate) fn log_files(&self) -> Vec<PathBuf> {
        let tests = self.tests.iter().flat_map(|set| &set.sources);
        self.sources.iter().chain(tests).map(|source| source.path.clone()).collect()
    }
}

/// Holds out a part of the training logs, of which the rest has no copy.
pub(crate) fn hold_out(system: &System, mut runs: Vec<Trajectory>) -> Split {
    match drop_copies(system, &mut runs) {
        0 => {}
        count => {
            tracing::warn!("{count} of the training runs are copies of others, and are left out")
        }
    }
    Split::hold_out(runs)
}

fn check_apart(system: &System, split: Split) -> Result<Split, Error> {
    let share = Fingerprint::of(system, &split.train).share(system, &split.validation);
    if share <= MOST_SHARED {
        return Ok(split);
    }
    let percent = 100.0 * share;
    Err(Error::input(format!("{percent:.0} % of the validation data is also training data"))
        .help("take those logs out of data.train, or leave data.validation out to have a part held out")
        .about("data.validation"))
}

/// Logs what the reader did and what it doubts.
pub(crate) fn announced(dataset: Dataset) -> Dataset {
    dataset.notes.iter().for_each(|note| tracing::info!("{note}"));
    dataset.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    dataset
}
