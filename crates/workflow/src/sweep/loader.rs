//! The logs of a sweep's trials, which are read again only when `[data]` differs.

use serde_json::{Value, json};

use crate::config::Config;
use crate::data::Data;
use crate::error::Error;

/// Holds the logs of the last config.
#[derive(Default)]
pub struct Loader(Option<(Value, Data)>);

impl Loader {
    /// What decides how a config's logs are read.
    pub fn key(config: &Config) -> Value {
        json!([config.data, config.state, config.ports])
    }

    pub fn load(&mut self, config: &Config) -> Result<&Data, Error> {
        let key = Self::key(config);
        let data = match self.0.take().filter(|(known, _)| *known == key) {
            Some((_, data)) => data,
            None => config.load()?,
        };
        let (_, data) = self.0.insert((key, data));
        data.adopt(config)?;
        Ok(data)
    }
}
