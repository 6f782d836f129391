//! A config for some logs, worked out from their numbers.

mod prior;
mod render;

use std::path::Path;

use cotangent::ModelConfig;
use cotangent::smm::SmmConfig;
use cotangent_dataset::{DataConfig, Log, find_logs, propose};
use serde::Deserialize;
use toml::{Table, Value};

use self::render::render;
use crate::config::{Config, Overrides, decode};
use crate::context::Context;
use crate::error::Error;
use crate::output::{Form, Guard};
use crate::paths::{portable, relative};

/// The text of a config that runs as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// The config, with its doubts in comments marked `CHECK`.
    pub text: String,
    /// The number of those doubts.
    pub doubts: usize,
    /// Each of them, after the table that it is about: `data`, `state` or `ports`.
    pub checks: Vec<(&'static str, String)>,
}

impl Config {
    /// The config that [`init`] proposes for some training logs.
    ///
    /// # Errors
    /// As [`init`].
    pub fn propose(logs: &[impl AsRef<str>]) -> Result<Self, Error> {
        Self::from_toml(&init(logs, &Overrides::default(), None, &Context::default())?.text)
    }
}

/// Finds the states and the inputs in training logs, and writes a config to `output` if that is
/// given. `overrides` may set keys of `[data]`, `[model]` and `[train]`.
///
/// # Errors
/// If a log cannot be read or has nothing like a position, or `output` may not be replaced.
pub fn init(
    logs: &[impl AsRef<str>],
    overrides: &Overrides,
    output: Option<&Path>,
    context: &Context,
) -> Result<Proposal, Error> {
    init_with_urdf(logs, None, overrides, output, context)
}

/// As [`init`]. With a URDF, it proposes a structured model that has it as its prior.
///
/// # Errors
/// As [`init`], and if the URDF cannot be read or does not have the logs' joints.
pub fn init_with_urdf(
    logs: &[impl AsRef<str>],
    urdf: Option<&Path>,
    overrides: &Overrides,
    output: Option<&Path>,
    context: &Context,
) -> Result<Proposal, Error> {
    #[derive(Deserialize)]
    struct Only {
        data: DataConfig,
    }
    let mut given = Table::new();
    overrides.apply(&mut given)?;
    let data = given.remove("data").unwrap_or(Table::new().into());
    let Only { data } = decode(Table::from_iter([("data".into(), data)]), "")?;
    let mut others = given.keys().filter(|key| !["model", "train"].contains(&key.as_str()));
    if let Some(flag) = others.find_map(|key| overrides.that_sets(key)) {
        return Err(Error::input(format!(
            "{flag}: only keys of [data], [model] and [train] apply here"
        )));
    }

    let patterns: Vec<String> = logs.iter().map(|log| log.as_ref().into()).collect();
    let logs = find_logs(&patterns, Path::new(""))?;
    let guard = Guard::new(context).reading("the log", logs.iter().map(|log| log.path.clone()));
    let guard = guard.reading("the URDF", urdf.map(Path::to_path_buf));
    let claim = output.map(|file| guard.claim(file, Form::unmarked("config"))).transpose()?;
    let folder = output.and_then(Path::parent).unwrap_or(Path::new(""));

    let mut proposal = propose(&logs, &data)?;
    let is_typed_out = |log: &Log| {
        log.path.is_absolute() && patterns.iter().any(|pattern| Path::new(pattern).is_absolute())
    };
    let entry = |log: &Log| seen_from(folder, log, is_typed_out(log));
    proposal.data.config.train = logs.iter().map(entry).collect();
    if let Some(urdf) = urdf.filter(|_| proposal.system.is_some()) {
        let way = relative(folder, urdf.parent().unwrap_or(Path::new("")));
        let path = portable(&way.join(urdf.file_name().unwrap_or_default()));
        prior::suit(&mut proposal, urdf)?;
        let prior = ModelConfig::from(SmmConfig::new());
        let mut model =
            Table::from_iter([("kind".into(), prior.kind().into()), ("urdf".into(), path.into())]);
        model.extend(given.get("model").and_then(Value::as_table).cloned().unwrap_or_default());
        given.insert("model".into(), model.into());
    }
    let text = render(&proposal, &given)?;
    Config::from_toml(&text)?;
    claim.iter().try_for_each(|claim| claim.write(text.as_bytes()))?;
    let of_blocks = proposal.state.into_iter().flat_map(|block| block.doubts).collect();
    let tables =
        [("data", proposal.data.doubts), ("state", of_blocks), ("ports", proposal.ports.doubts)];
    let checks = tables
        .into_iter()
        .flat_map(|(table, doubts)| doubts.into_iter().map(move |doubt| (table, doubt)));
    Ok(Proposal { doubts: text.matches("# CHECK:").count(), checks: checks.collect(), text })
}

/// A log's path from the config's folder, so that both can move together. An absolute path that
/// the user typed stays so if the log lies elsewhere.
fn seen_from(folder: &Path, log: &Log, is_typed_out: bool) -> String {
    let way = relative(folder, log.path.parent().unwrap_or(Path::new("")));
    let mut seen = log.clone();
    if !(is_typed_out && way.starts_with("../..")) {
        seen.path = match log.path.file_name() {
            Some(name) => way.join(name),
            // A folder that is given as `.` or `..`.
            None => Path::new(".").join(relative(folder, &log.path)),
        };
    }
    portable(Path::new(&seen.to_string()))
}
