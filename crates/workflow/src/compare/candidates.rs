//! The built-in models that are worth trying on a state.

use burn::prelude::*;
use cotangent::{Init, ModelConfig};
use serde_json::{Value, json};

use crate::data::Data;
use crate::error::Error;

/// The config's own model, and the default of every other kind that can be built for the logs, each
/// with its name. Those that work on features get the same ones as the config's model.
pub fn candidates(data: &Data) -> Result<Vec<(String, ModelConfig)>, Error> {
    let Data { config, model, plant, split, .. } = data;
    let features = serde_json::to_value(model.linear_baseline()).map_err(Error::other)?;
    let own = model.kind().to_owned() + if model.has_prior() { "-prior" } else { "" };
    let steps = split.transitions(&plant.system)?;
    let builds =
        |model: &ModelConfig| model.init(plant, &steps, &mut Init::new(0, &Device::flex()));
    builds(model).map_err(|error| config.locate(error))?;

    let mut all = vec![(own.clone(), model.clone())];
    for &kind in ModelConfig::KINDS.iter().filter(|&&kind| kind != own) {
        let with = |settings: &Value| serde_json::from_value(json!({ kind: settings }));
        let model = with(&features).or_else(|_| with(&json!({}))).map_err(Error::other)?;
        match builds(&model) {
            Ok(_) => all.push((kind.into(), model)),
            Err(error) => tracing::info!("{kind} does not suit this state: {}", error.cause),
        }
    }
    Ok(all)
}
