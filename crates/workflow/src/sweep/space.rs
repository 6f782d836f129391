//! The sweep file, and the settings of each trial that it asks for.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Table, Value};

use crate::config::{Overrides, Source, decode};
use crate::error::Error;

const MOST_TRIALS: usize = 100_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    config: PathBuf,
    horizon: Option<NonZeroUsize>,
    draws: Option<NonZeroUsize>,
    #[serde(default)]
    seed: u64,
    #[serde(default)]
    set: Table,
    #[serde(default)]
    grid: Table,
    #[serde(default)]
    random: Table,
}

/// Many fits of one config, with settings from a grid or drawn at random.
pub struct Sweep {
    pub(super) file: PathBuf,
    /// The config of `fit`.
    pub(super) config: PathBuf,
    /// The steps in the rollouts that score a trial.
    pub(super) horizon: Option<NonZeroUsize>,
    /// `KEY=VALUE` for what every trial sets.
    pub(super) fixed: Vec<String>,
    /// The keys that vary.
    pub(super) keys: Vec<String>,
    /// Their values in each trial.
    pub(super) points: Vec<Vec<Value>>,
}

impl Sweep {
    /// Reads a sweep file. `overrides` apply to every trial, after the file's `[set]`.
    ///
    /// # Errors
    /// If the file cannot be read, or has nothing to vary or too many trials.
    pub fn read(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Self, Error> {
        let path = path.as_ref();
        let source = Source::read(path, &Overrides::default())?;
        let table = source.table()?;
        if !table.contains_key("config") {
            return Err(Error::input(format!("{} is not a sweep file", path.display()))
                .help("it needs config = \"FILE\" at the top, and a [grid] or [random] table"));
        }
        let sweep = decode(table, "").and_then(|file| Self::new(file, path));
        let mut sweep = sweep.map_err(|error| source.locate(error))?;
        if let Some(flag) = sweep.keys.iter().find_map(|key| overrides.that_sets(key)) {
            return Err(Error::input(format!("{flag}: the sweep varies this key")));
        }
        sweep.fixed.extend(overrides.settings.iter().cloned());
        Ok(sweep)
    }

    fn new(file: File, path: &Path) -> Result<Self, Error> {
        let refuse = |key: &str, cause: &str| Error::input(format!("{key}: {cause}")).about(key);
        let [set, grid, random] = [file.set, file.grid, file.random].map(|table| leaves("", table));
        let draws = match (file.draws, random.is_empty()) {
            (None, true) if grid.is_empty() => {
                return Err(refuse("grid", "there is nothing to vary")
                    .help("list values under [grid], as in train.seed = [0, 1]"));
            }
            (None, true) => 1,
            (None, false) => return Err(refuse("random", "give draws = N at the top of the file")),
            (Some(_), true) => return Err(refuse("draws", "there is no [random] to draw from")),
            (Some(draws), false) => draws.get(),
        };

        let (mut keys, mut lists, mut count) = (Vec::new(), Vec::new(), draws);
        for (key, _) in random.iter().chain(&grid) {
            if keys.contains(key) || set.iter().any(|(fixed, _)| fixed == key) {
                return Err(refuse(key, "it is given twice in [set], [grid] and [random]"));
            }
            keys.push(key.clone());
        }
        for (key, values) in &grid {
            let list = values.as_array().filter(|list| !list.is_empty());
            let list =
                list.ok_or_else(|| refuse(&format!("grid.{key}"), "give a list of values"))?;
            count = count.saturating_mul(list.len());
            lists.push(list);
        }
        if count > MOST_TRIALS {
            return Err(Error::input(format!("the sweep has more than {MOST_TRIALS} trials")));
        }

        let drawn = |index: usize| -> Result<Vec<_>, _> {
            let value = |(key, space): &(String, Value)| {
                draw(space, uniform(file.seed, index, key))
                    .map_err(|cause| refuse(&format!("random.{key}"), cause))
            };
            random.iter().map(value).collect()
        };
        let mut points = (0..draws).map(drawn).collect::<Result<Vec<_>, _>>()?;
        for list in lists {
            let longer = |point: &Vec<Value>| -> Vec<_> {
                list.iter().map(|value| point.iter().chain([value]).cloned().collect()).collect()
            };
            points = points.iter().flat_map(longer).collect();
        }
        Ok(Self {
            config: path.parent().unwrap_or(Path::new("")).join(file.config),
            file: path.into(),
            horizon: file.horizon,
            fixed: set.iter().map(|(key, value)| format!("{key}={value}")).collect(),
            keys,
            points,
        })
    }
}

/// Values under their dotted keys, whether a key was quoted whole or written as nested tables.
fn leaves(prefix: &str, table: Table) -> Vec<(String, Value)> {
    let is_range = |table: &Table| ["min", "max"].iter().any(|end| table.contains_key(*end));
    // In a table such as `data.scale`, a name with dots or brackets is a column's.
    let is_column = |name: &str| prefix.matches('.').count() > 1 && name.contains(['.', '[', ']']);
    let quoted = |(name, value): (String, Value)| {
        (if is_column(&name) { format!("\"{name}\"") } else { name }, value)
    };
    let below = |(name, value): (String, Value)| match value {
        Value::Table(table) if !table.is_empty() && !is_range(&table) => {
            leaves(&format!("{prefix}{name}."), table)
        }
        value => vec![(format!("{prefix}{name}"), value)],
    };
    table.into_iter().map(quoted).flat_map(below).collect()
}

/// A number in `[0, 1)` that depends on nothing else, so that more draws or more keys leave the
/// earlier values as they are, on every machine and in every release.
fn uniform(seed: u64, index: usize, key: &str) -> f64 {
    let hash = cotangent_files::sha256(format!("{seed} {index} {key}").as_bytes());
    u64::from_str_radix(&hash[..12], 16).expect("a hash is hexadecimal") as f64 / 2_f64.powi(48)
}

/// The value that lies a `share` of the way through a list or a range.
fn draw(space: &Value, share: f64) -> Result<Value, &'static str> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Range {
        min: f64,
        max: f64,
        #[serde(default)]
        log: bool,
    }
    if let Some(list) = space.as_array().filter(|list| !list.is_empty()) {
        return Ok(list[(share * list.len() as f64) as usize].clone());
    }
    let Ok(Range { min, max, log }) = space.clone().try_into() else {
        return Err("give a list of values, or a range such as { min = 1, max = 9, log = true }");
    };
    if !(min < max && (max - min).is_finite()) {
        return Err("min and max must be finite, and min the smaller");
    }
    if log && min <= 0.0 {
        return Err("a range with log = true must be positive");
    }
    let whole = ["min", "max"].iter().all(|end| space.get(end).is_some_and(Value::is_integer));
    let end = if whole { max + 1.0 } else { max };
    let value = if log { min * (end / min).powf(share) } else { min + share * (end - min) };
    if whole {
        return Ok(Value::Integer(value.floor().min(max) as i64));
    }
    // Few digits read better, and hide the last bit of `powf`, in which machines may differ.
    let digits = 3 + (value.abs() / (max - min)).log10().ceil().max(0.0) as usize;
    Ok(Value::Float(format!("{value:.digits$e}").parse().unwrap_or(value).clamp(min, max)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_fill_their_range_evenly() {
        let share_below = |space: &str, limit: f64| {
            let space = space.parse().unwrap();
            let value = |index| draw(&space, uniform(7, index, "key")).unwrap().try_into().unwrap();
            (0..2000).map(value).filter(|value: &f64| *value < limit).count() as f64 / 2000.0
        };
        for (space, limit, expected) in [
            ("{ min = 1e-4, max = 1.0, log = true }", 1e-3, 0.25),
            ("{ min = -1.0, max = 3 }", 0.0, 0.25),
            ("{ min = 1000.0, max = 1000.1 }", 1000.025, 0.25),
            ("{ min = 1, max = 4 }", 4.0, 0.75),
            ("[5, 6, 7, 8]", 8.0, 0.75),
        ] {
            assert!((share_below(space, limit) - expected).abs() < 0.04, "{space}");
        }
    }
}
