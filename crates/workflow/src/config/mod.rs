//! The config file of `fit`.

mod decode;
mod model;
mod overrides;
mod source;

use std::path::{Path, PathBuf};

use cotangent::ModelConfig;
use cotangent::machine::{self, MachineConfig};
use cotangent_dataset::{DataConfig, PortsConfig, Setting, StateConfig};
use cotangent_train::TrainConfig;
use serde::Deserialize;
use toml::Table;

pub use self::decode::decode;
pub use self::overrides::Overrides;
pub(crate) use self::source::Source;
use crate::error::Error;
use crate::race::Race;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sections {
    data: DataConfig,
    state: Vec<StateConfig>,
    #[serde(default)]
    ports: PortsConfig,
    #[serde(default)]
    model: Table,
    #[serde(default)]
    train: TrainConfig,
}

/// Which logs to read, what their columns mean, and what model to fit to them.
#[derive(Clone)]
pub struct Config {
    /// The `[data]` table.
    pub data: DataConfig,
    /// The `[[state]]` blocks.
    pub state: Vec<StateConfig>,
    /// The `[ports]` table.
    pub ports: PortsConfig,
    /// The `[model]` table. Under `kind = "auto"` it is the first of the contenders.
    pub model: ModelConfig,
    /// Under `kind = "auto"`, what chooses the model.
    pub race: Option<Race>,
    /// The keys of `[model]` on the actuator, the sensor and the hidden state, which every kind takes.
    pub machine: MachineConfig,
    /// The size of the ensemble: `model.members`, which every kind takes.
    pub members: usize,
    /// The `[train]` table.
    pub train: TrainConfig,
    /// The folder that relative paths start from.
    pub base: PathBuf,
    /// The keys as the user gave them, without defaults and in a fixed order.
    written: serde_json::Value,
    /// The value of [`Self::settings`] that those keys gave.
    as_parsed: serde_json::Value,
    source: Source,
}

impl Config {
    /// Reads a TOML file.
    ///
    /// # Errors
    /// If the file cannot be read, or has a key that is unknown or out of range.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_with(path, &Overrides::default())
    }

    /// Reads a TOML file, and then sets some keys.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn read_with(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Self, Error> {
        let path = path.as_ref();
        let base = path.parent().unwrap_or(Path::new(""));
        Self::parse(Source::read(path, overrides)?, base, overrides)
    }

    /// Parses TOML whose paths start from the current folder.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        Self::from_toml_with(text, &Overrides::default())
    }

    /// Parses such TOML, and then sets some keys.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn from_toml_with(text: &str, overrides: &Overrides) -> Result<Self, Error> {
        Self::parse(Source::from_text(text, overrides), Path::new(""), overrides)
    }

    /// The same config with another model, such as `MlpConfig::new().with_width(128)`.
    #[must_use]
    pub fn with_model(self, model: impl Into<ModelConfig>) -> Self {
        Self { model: model.into(), race: None, ..self }
    }

    /// The same config with other training settings.
    #[must_use]
    pub fn with_train(self, train: TrainConfig) -> Self {
        Self { train, ..self }
    }

    /// The part of `data.delay` that becomes the actuator's. A negative one is a fault of the log's
    /// clock, and is left to the reader.
    pub(crate) fn modelled_delay(&self) -> f64 {
        let is_driven = !self.ports.actuation.is_empty();
        if let (Some(Setting::Number(delay)), true) = (&self.data.delay, is_driven) {
            delay.max(0.0)
        } else {
            0.0
        }
    }

    /// The machine's settings, with that delay.
    pub(crate) fn whole_machine(&self) -> MachineConfig {
        let mut machine = self.machine.clone();
        if self.modelled_delay() > 0.0 {
            machine.actuator.delay = machine::Setting::Fixed(vec![self.modelled_delay()]);
        }
        machine
    }

    /// The file that the config was read from, if any.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.source.file()
    }

    fn settings(&self) -> serde_json::Value {
        let Self { data, state, ports, model, machine, members, train, race, .. } = self;
        serde_json::json!([data, state, ports, model, machine, members, train, race])
    }

    /// What tells this config from others. It is the keys as they were written, which a later
    /// release with more defaults reads the same, unless a program has changed the settings since.
    pub(crate) fn identity(&self) -> serde_json::Value {
        let settings = self.settings();
        if settings == self.as_parsed { self.written.clone() } else { settings }
    }

    fn parse(source: Source, base: &Path, overrides: &Overrides) -> Result<Self, Error> {
        let mut table = source.table()?;
        let kind = |table: &Table| table.get("model").and_then(|model| model.get("kind")).cloned();
        let written_kind = kind(&table).unwrap_or(ModelConfig::DEFAULT_KIND.into());
        overrides.apply(&mut table)?;
        let kind_changed = kind(&table).is_some_and(|kind| kind != written_kind);

        let mut written = serde_json::to_value(&table).map_err(Error::other)?;
        written.sort_all_objects();
        let sections: Sections = decode(table, "").map_err(|error| source.locate(error))?;
        let Sections { data, state, ports, mut model, train } = sections;
        let members = model::take_members(&mut model).map_err(|error| source.locate(error))?;
        let machine = model::take_machine(&mut model).map_err(|error| source.locate(error))?;
        let leftover = |key: &str| kind_changed && overrides.that_sets(key).is_none();
        let (model, race) = model::decode(model, leftover).map_err(|error| source.locate(error))?;
        train.check().map_err(|error| source.locate(error.into()))?;
        let (base, as_parsed) = (base.into(), serde_json::Value::Null);
        let config = Self {
            data,
            state,
            ports,
            model,
            race,
            machine,
            members,
            train,
            base,
            written,
            as_parsed,
            source,
        };
        Ok(Self { as_parsed: config.settings(), ..config })
    }

    /// Adds to an error the place in this config that it is about.
    pub(crate) fn locate(&self, error: impl Into<Error>) -> Error {
        self.source.locate(error.into())
    }
}
