use std::path::{Path, PathBuf};

use cotangent_dataset::{
    DataConfig, DataError, Dataset, PortsConfig, Reader, StateConfig, find_logs,
};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Config {
    #[serde(default)]
    pub data: DataConfig,
    #[serde(default)]
    pub state: Vec<StateConfig>,
    #[serde(default)]
    pub ports: PortsConfig,
}

pub fn shared() -> PathBuf {
    std::env::var("COTANGENT_DATA").expect("COTANGENT_DATA is set").into()
}

/// Reads the training logs of a config in a folder.
pub fn fit_in(folder: &Path, config: &str) -> Result<(Reader, Dataset), DataError> {
    let config: Config = toml::from_str(config).unwrap();
    Reader::fit(&config.data, &config.state, &config.ports, &find_logs(&config.data.train, folder)?)
}
