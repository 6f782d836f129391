//! Reads the training logs of a config as `cotangent fit` does, and says what came of them.
//!
//! `cargo run --release --example read_log -- CONFIG [OUTPUT]`
//!
//! With `OUTPUT`, it also writes the resampled runs there, in SI units.

use std::error::Error;
use std::path::{Path, PathBuf};

use cotangent_dataset::{
    DataConfig, PortsConfig, Reader, StateConfig, Trajectory, find_logs, write_log,
};

#[derive(serde::Deserialize)]
struct Config {
    data: DataConfig,
    state: Vec<StateConfig>,
    #[serde(default)]
    ports: PortsConfig,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: read_log CONFIG [OUTPUT]")?);
    let Config { data, state, ports } = toml::from_str(&std::fs::read_to_string(&path)?)?;
    let read = find_logs(&data.train, path.parent().unwrap_or(Path::new("")))
        .and_then(|logs| Reader::fit(&data, &state, &ports, &logs));
    let (_, dataset) =
        read.map_err(|error| format!("{error}; {}", error.help().unwrap_or_default()))?;
    let samples: usize = dataset.runs.iter().map(Trajectory::len).sum();
    println!("{samples} samples of {} s in {} pieces", dataset.step, dataset.runs.len());
    dataset.notes.iter().for_each(|note| println!("note: {note}"));
    dataset.warnings.iter().for_each(|warning| println!("warning: {warning}"));
    if let Some(output) = std::env::args_os().nth(2) {
        write_log(output, &dataset.system, &dataset.runs)?;
    }
    Ok(())
}
