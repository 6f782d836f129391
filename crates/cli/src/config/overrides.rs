//! The `--set KEY=VALUE` flag.

use toml::{Table, Value};

use crate::failure::Failure;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Overrides {
    /// Override a config key, as in train.seed=3 or state.0.kind=prismatic
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub settings: Vec<String>,
}

/// The parts of a dotted key, in which `state[0]` is the same as `state.0`.
pub fn parts(key: &str) -> Vec<String> {
    let plain = |part: &str| -> Vec<String> {
        part.split(['.', '[', ']'])
            .map(str::trim)
            .filter(|p| !p.is_empty())
            .map(Into::into)
            .collect()
    };
    // What lies between quotes is one part, whatever it holds.
    let pieces = key.split('"').enumerate();
    pieces
        .flat_map(|(i, piece)| if i % 2 == 0 { plain(piece) } else { vec![piece.into()] })
        .collect()
}

impl Overrides {
    /// Sets each key. A value that is not TOML is taken as a string.
    pub fn apply(&self, table: &mut Table) -> Result<(), Failure> {
        let mut root = Value::Table(std::mem::take(table));
        for setting in &self.settings {
            let refuse = |cause: String| Failure::input(format!("--set {setting}: {cause}"));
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
    pub fn that_sets(&self, key: &str) -> Option<String> {
        let overlaps = |setting: &&String| {
            let set = parts(setting.split('=').next().unwrap_or(""));
            set.iter().zip(&parts(key)).all(|(a, b)| a == b)
        };
        self.settings.iter().rfind(overlaps).map(|setting| format!("--set {setting}"))
    }

    /// The last flag whose value holds this text.
    pub fn that_holds(&self, text: &str) -> Option<String> {
        let holds = |setting: &&String| setting.split_once('=').is_some_and(|s| s.1.contains(text));
        self.settings.iter().rfind(holds).map(|setting| format!("--set {setting}"))
    }

    /// Applies flags for `[data]` to a reader's settings. Other keys cannot change after a fit.
    pub fn apply_to_data(&self, data: &mut cotangent_dataset::DataConfig) -> Result<(), Failure> {
        #[derive(serde::Serialize, serde::Deserialize)]
        struct Only<T> {
            data: T,
        }
        let mut table = Table::try_from(Only { data: &*data }).map_err(Failure::other)?;
        self.apply(&mut table)?;
        if let Some(flag) =
            table.keys().filter(|key| *key != "data").find_map(|k| self.that_sets(k))
        {
            return Err(Failure::input(format!("{flag}: only keys of [data] apply here"))
                .help("they say how a log is read; the others take effect in `cotangent fit`"));
        }
        *data = super::decode::<Only<_>>(table, "").map_err(|failure| failure.at("--set"))?.data;
        Ok(())
    }
}
