//! Keys that are set over a config's own.

use toml::{Table, Value};

use super::decode::{decode, parts};
use crate::error::Error;

/// Settings of the form `KEY=VALUE`, as the `--set` flag takes them: `train.seed=3`.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// In the order in which they apply.
    pub settings: Vec<String>,
}

impl Overrides {
    /// Takes the settings in order. They are checked when they are applied.
    pub fn new(settings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { settings: settings.into_iter().map(Into::into).collect() }
    }

    /// Sets each key. A value that is not TOML is taken as a string.
    pub(crate) fn apply(&self, table: &mut Table) -> Result<(), Error> {
        let mut root = Value::Table(std::mem::take(table));
        for setting in &self.settings {
            let refuse = |cause: String| Error::input(format!("--set {setting}: {cause}"));
            let Some((key, text)) =
                setting.split_once('=').filter(|(key, _)| !parts(key).is_empty())
            else {
                return Err(refuse("it must read KEY=VALUE".into()));
            };
            let mut place = &mut root;
            for part in parts(key) {
                place = match place {
                    Value::Table(table) => table.entry(part).or_insert(Table::new().into()),
                    Value::Array(items) => {
                        let count = items.len();
                        let item = part.parse().ok().and_then(|index: usize| items.get_mut(index));
                        item.ok_or_else(|| {
                            refuse(format!("\"{part}\" is not an index, from 0, of {count} items"))
                        })?
                    }
                    _ => return Err(refuse(format!("what comes before \"{part}\" is no table"))),
                };
            }
            let text = text.trim();
            *place = match text.parse().unwrap_or_else(|_| Value::from(text)) {
                single @ Value::String(_) if place.is_array() => Value::Array(vec![single]),
                value => value,
            };
        }
        *table = root.try_into().expect("the root stays a table");
        Ok(())
    }

    /// The last flag that sets this key, a table around it, or something inside it.
    pub(crate) fn that_sets(&self, key: &str) -> Option<String> {
        let overlaps = |setting: &&String| {
            let set = parts(setting.split('=').next().unwrap_or(""));
            set.iter().zip(&parts(key)).all(|(a, b)| a == b)
        };
        self.settings.iter().rfind(overlaps).map(|setting| format!("--set {setting}"))
    }

    /// The last flag whose value holds this text.
    pub(crate) fn that_holds(&self, text: &str) -> Option<String> {
        let holds = |setting: &&String| setting.split_once('=').is_some_and(|s| s.1.contains(text));
        self.settings.iter().rfind(holds).map(|setting| format!("--set {setting}"))
    }

    /// Applies flags for `[data]` to a reader's settings. Other keys cannot change after a fit.
    ///
    /// # Errors
    /// If a key is of another table, or its value does not suit it.
    pub fn apply_to_data(&self, data: &mut cotangent_dataset::DataConfig) -> Result<(), Error> {
        #[derive(serde::Serialize, serde::Deserialize)]
        struct Only<T> {
            data: T,
        }
        let mut table = Table::try_from(Only { data: &*data }).map_err(Error::other)?;
        self.apply(&mut table)?;
        if let Some(flag) =
            table.keys().filter(|key| *key != "data").find_map(|k| self.that_sets(k))
        {
            return Err(Error::input(format!("{flag}: only keys of [data] apply here"))
                .help("they say how a log is read; the others take effect in `cotangent fit`"));
        }
        *data = decode::<Only<_>>(table, "").map_err(|error| error.at("--set"))?.data;
        Ok(())
    }
}
