//! The models that are worth trying on a state.

use burn::prelude::*;
use cotangent::{Init, ModelConfig};
use serde_json::{Value, json};

use crate::config::Config;
use crate::failure::Failure;
use crate::job::Logs;

/// The name of a config's own model, where that has a URDF or a chain.
pub const WITH_PRIOR: &str = "smm-prior";

pub struct Candidate {
    pub name: String,
    pub model: ModelConfig,
}

impl Candidate {
    /// Least squares has no seed.
    pub fn seeds(&self, wanted: u64) -> u64 {
        if self.model.kind() == "linear" { 1 } else { wanted }
    }
}

/// The config's own model, and the default of every other kind that can be built for the logs.
/// Those that work on features get the same ones as the config's model.
pub fn candidates(
    config: &Config,
    logs: &Logs,
    only: &[String],
) -> Result<Vec<Candidate>, Failure> {
    let features = serde_json::to_value(config.model.linear_baseline()).map_err(Failure::other)?;
    let has_prior = matches!(&config.model, ModelConfig::Smm(smm) if smm.has_prior());
    let own = if has_prior { WITH_PRIOR } else { config.model.kind() };
    let (plant, data) = (&logs.plant, logs.split.transitions(&logs.plant.system)?);
    let builds = |model: &ModelConfig| model.init(plant, &data, &mut Init::new(0, &Device::flex()));
    builds(&config.model).map_err(|error| config.locate(error))?;

    let mut all = vec![Candidate { name: own.into(), model: config.model.clone() }];
    for &kind in ModelConfig::KINDS.iter().filter(|&&kind| kind != own) {
        let with = |settings: &Value| serde_json::from_value(json!({ kind: settings }));
        let model = with(&features).or_else(|_| with(&json!({}))).map_err(Failure::other)?;
        match builds(&model) {
            Ok(_) => all.push(Candidate { name: kind.into(), model }),
            Err(error) => tracing::info!("{kind} does not suit this state: {}", error.cause),
        }
    }
    let names: Vec<_> = all.iter().map(|candidate| candidate.name.clone()).collect();
    if let Some(unknown) = only.iter().find(|name| !names.contains(name)) {
        return Err(Failure::input(format!("--models: \"{unknown}\" is no candidate here"))
            .help(format!("the candidates are {}", names.join(", "))));
    }
    all.retain(|candidate| only.is_empty() || only.contains(&candidate.name));
    Ok(all)
}
