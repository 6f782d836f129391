//! The `[model]` table, whose keys depend on its kind.

use std::collections::BTreeMap;

use cotangent::machine::MachineConfig;
use cotangent::{Model, ModelConfig};
use toml::{Table, Value};

use crate::error::{Culprit, Error};
use crate::race::Race;

/// The keys that say which features a model sees. A kind that has none may race all the same.
const FEATURE_KEYS: [&str; 2] = ["symmetry", "position_correction"];

pub(super) fn take_machine(model: &mut Table) -> Result<MachineConfig, Error> {
    let keys: Table =
        MachineConfig::KEYS.iter().filter_map(|key| model.remove_entry(*key)).collect();
    // The first table of a path is taken for the kind's.
    let tagged = super::decode::<BTreeMap<String, MachineConfig>>(
        Table::from_iter([("machine".into(), keys.into())]),
        "model",
    )?;
    Ok(tagged.into_values().next().unwrap_or_default())
}

pub(super) fn take_members(model: &mut Table) -> Result<usize, Error> {
    let count = model.remove("members").unwrap_or(1.into()).try_into().map_err(
        |error: toml::de::Error| {
            Error::input(format!("model.members: {}", error.message())).about("model.members")
        },
    )?;
    Model::check_members(count)?;
    Ok(count)
}

/// Reads `[model]` by its kind. A refused key for which `leftover` holds was written for another
/// kind, and is left out.
pub(super) fn decode(
    mut table: Table,
    leftover: impl Fn(&str) -> bool,
) -> Result<(ModelConfig, Option<Race>), Error> {
    let kind = match table.remove("kind").unwrap_or(ModelConfig::DEFAULT_KIND.into()) {
        Value::String(kind) if kind == Race::KIND => {
            return race(table).map(|race| (race.contenders[0].clone(), Some(race)));
        }
        Value::String(kind) if ModelConfig::KINDS.contains(&kind.as_str()) => kind,
        other => {
            return Err(Error::input(format!("model.kind: there is no kind {other}"))
                .help(format!("the kinds are {}, {}", Race::KIND, ModelConfig::KINDS.join(", ")))
                .about("model.kind"));
        }
    };
    loop {
        let error = match of_kind(&kind, &table) {
            Ok(model) => return Ok((model, None)),
            Err(error) => error,
        };
        match error.culprit() {
            Some(Culprit::Key(key))
                if leftover(key) && table.remove(key.split('.').nth(1).unwrap_or("")).is_some() =>
            {
                tracing::info!("{key} is left out, as it does not suit kind = \"{kind}\"");
            }
            _ => return Err(error),
        }
    }
}

fn of_kind(kind: &str, table: &Table) -> Result<ModelConfig, Error> {
    super::decode(Table::from_iter([(kind.into(), table.clone().into())]), "model")
}

/// The race between the kinds that take all the given keys.
fn race(mut table: Table) -> Result<Race, Error> {
    let budget = match table.remove("budget").map(|budget| budget.try_into::<f64>()) {
        None => Race::DEFAULT_BUDGET,
        Some(Ok(seconds @ 1.0..=1e6)) => seconds,
        Some(_) => {
            return Err(Error::input("model.budget: must be 1 to 1000000, in seconds")
                .about("model.budget"));
        }
    };
    let mut general = table.clone();
    let features: Table =
        FEATURE_KEYS.iter().filter_map(|key| general.remove_entry(*key)).collect();
    let features = of_kind("linear", &features)?.linear_baseline();
    let suited = |kind: &&str| of_kind(kind, &table).or_else(|_| of_kind(kind, &general)).ok();
    let contenders: Vec<_> = ModelConfig::KINDS.iter().filter_map(suited).collect();
    if !contenders.is_empty() {
        return Ok(Race {
            contenders,
            features,
            budget,
            tunes_symmetry: !table.contains_key("symmetry"),
        });
    }
    // The kind that knows most of the keys can say best what is wrong.
    let known = |kind: &&&str| {
        let defaults =
            of_kind(kind, &Table::new()).ok().and_then(|model| serde_json::to_value(model).ok());
        defaults
            .map_or(0, |all| general.keys().filter(|key| all[**kind].get(key).is_some()).count())
    };
    let nearest =
        ModelConfig::KINDS.iter().rev().max_by_key(known).unwrap_or(&ModelConfig::DEFAULT_KIND);
    Err(of_kind(nearest, &general).expect_err("no kind takes these keys"))
}
