//! The config file of `fit`.

mod overrides;
mod source;

use std::path::{Path, PathBuf};

use cotangent::{Model, ModelConfig};
use cotangent_dataset::{DataConfig, PortsConfig, StateConfig};
use cotangent_train::TrainConfig;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

pub use self::overrides::Overrides;
pub use self::source::Source;
use crate::failure::{Culprit, Failure};

const DEFAULT_KIND: &str = "calisym";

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

pub struct Config {
    pub data: DataConfig,
    pub state: Vec<StateConfig>,
    pub ports: PortsConfig,
    pub model: ModelConfig,
    /// The size of the ensemble: `model.members`, which every kind takes.
    pub members: usize,
    pub train: TrainConfig,
    /// The keys as the user gave them, without defaults and in a fixed order. This names a job in
    /// the same way in a later release, which may know more keys.
    pub written: serde_json::Value,
    /// The folder that relative paths start from.
    pub base: PathBuf,
    source: Source,
}

impl Config {
    pub fn read(path: &Path, overrides: &Overrides) -> Result<Self, Failure> {
        let base = path.parent().unwrap_or(Path::new(""));
        Self::parse(Source::read(path, overrides)?, base, overrides)
    }

    /// A config that is built into the program.
    pub fn builtin(name: &str, text: &str) -> Result<Self, Failure> {
        Self::parse(Source::builtin(name, text), Path::new(""), &Overrides::default())
    }

    fn parse(source: Source, base: &Path, overrides: &Overrides) -> Result<Self, Failure> {
        let mut table = source.table()?;
        let kind = |table: &Table| table.get("model").and_then(|model| model.get("kind")).cloned();
        let written_kind = kind(&table).unwrap_or(DEFAULT_KIND.into());
        overrides.apply(&mut table)?;
        let kind_changed = kind(&table).is_some_and(|kind| kind != written_kind);

        let mut written = serde_json::to_value(&table).map_err(Failure::other)?;
        written.sort_all_objects();
        let sections: Sections = decode(table, "").map_err(|failure| source.locate(failure))?;
        let Sections { data, state, ports, mut model, train } = sections;
        let members = take_members(&mut model).map_err(|failure| source.locate(failure))?;
        let leftover = |key: &str| kind_changed && overrides.that_sets(key).is_none();
        let model = decode_model(model, leftover).map_err(|failure| source.locate(failure))?;
        train.check().map_err(|error| source.locate(error.into()))?;
        Ok(Self { data, state, ports, model, members, train, written, base: base.into(), source })
    }

    /// Adds to an error the place in this config that it is about.
    pub fn locate(&self, error: impl Into<Failure>) -> Failure {
        self.source.locate(error.into())
    }
}

fn take_members(model: &mut Table) -> Result<usize, Failure> {
    let count = model.remove("members").unwrap_or(1.into()).try_into().map_err(
        |error: toml::de::Error| {
            Failure::input(format!("model.members: {}", error.message())).about("model.members")
        },
    )?;
    Model::check_members(count)?;
    Ok(count)
}

/// Reads `[model]` by its kind. A refused key for which `leftover` holds was written for another
/// kind, and is left out.
fn decode_model(mut table: Table, leftover: impl Fn(&str) -> bool) -> Result<ModelConfig, Failure> {
    let kind = match table.remove("kind").unwrap_or(DEFAULT_KIND.into()) {
        Value::String(kind) if ModelConfig::KINDS.contains(&kind.as_str()) => kind,
        other => {
            return Err(Failure::input(format!("model.kind: there is no kind {other}"))
                .help(format!("the kinds are {}", ModelConfig::KINDS.join(", ")))
                .about("model.kind"));
        }
    };
    loop {
        let tagged = Table::from_iter([(kind.clone(), table.clone().into())]);
        let failure = match decode(tagged, "model") {
            Ok(model) => return Ok(model),
            Err(failure) => failure,
        };
        match &failure.culprit {
            Some(Culprit::Key(key))
                if leftover(key) && table.remove(key.split('.').nth(1).unwrap_or("")).is_some() =>
            {
                tracing::info!("{key} is left out, as it does not suit kind = \"{kind}\"");
            }
            _ => return Err(failure),
        }
    }
}

/// Reads a table into a type. A `first` that is not empty replaces the first part of an error's key.
pub fn decode<T: DeserializeOwned>(table: Table, first: &str) -> Result<T, Failure> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let mut parts = overrides::parts(&error.path().to_string());
        if !first.is_empty() {
            parts.splice(..parts.len().min(1), [first.to_owned()]);
        }
        let (key, message) = (parts.join("."), error.inner().message());
        // serde quotes the name at fault and then the names that it knows.
        let mut names = message.split('`').skip(1).step_by(2);
        let failure = if message.starts_with("unknown field") {
            let (name, known) = (names.next().unwrap_or(""), names.collect::<Vec<_>>());
            let distance = |known: &&&str| strsim::damerau_levenshtein(name, known);
            let near = known.iter().filter(|known| distance(known) <= 2).min_by_key(distance);
            Failure::input(format!("unknown key \"{key}\"")).help(match near {
                Some(near) => format!("did you mean \"{near}\"?"),
                None => format!("the keys here are {}", known.join(", ")),
            })
        } else if message.starts_with("missing field") {
            let missing = parts.iter().map(String::as_str).chain(names.next());
            Failure::input(format!("\"{}\" is missing", missing.collect::<Vec<_>>().join(".")))
        } else {
            Failure::input(format!("{key}: {message}"))
        };
        failure.about(key)
    })
}
