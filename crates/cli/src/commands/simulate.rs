use std::fs;
use std::path::{Path, PathBuf};

use cotangent_dataset::simulate::{Options, SimulateError, Simulator};
use cotangent_dataset::write_log;

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent simulate cartpole -o cartpole.csv --noise 0.001")]
pub struct Args {
    #[arg(help = format!("{}; a chain may have any number of links", Simulator::names().join(", ")))]
    system: String,
    /// The log to write: CSV, or Parquet if the name ends in .parquet
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Runs, each from a random start
    #[arg(long, value_name = "N", default_value_t = Options::default().runs, allow_negative_numbers = true)]
    runs: usize,
    /// The length of each run
    #[arg(long, value_name = "S", default_value_t = Options::default().seconds, allow_hyphen_values = true)]
    seconds: f64,
    /// Fixes the starts, the inputs and the noise
    #[arg(long, value_name = "K", default_value_t = Options::default().seed, allow_negative_numbers = true)]
    seed: u64,
    /// The standard deviation of the sensor noise on each state column
    #[arg(long, value_name = "X", default_value_t = Options::default().noise, allow_hyphen_values = true)]
    noise: f64,
    /// The sampling period in seconds [default: the system's own]
    #[arg(long, value_name = "S", allow_hyphen_values = true)]
    step: Option<f64>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let Args { system, output, runs, seconds, seed, noise, step } = args;
    let simulator = Simulator::named(&system)?;
    let log = simulator.run(&Options { runs, seconds, seed, noise, step })?;
    fs::create_dir_all(output.parent().unwrap_or(Path::new("")))
        .map_err(|cause| Failure::writing(&output, &cause))?;
    write_log(&output, &simulator.system(), &log)?;
    let (samples, step) = (log[0].len(), step.unwrap_or(simulator.default_step()));
    tracing::info!("wrote {runs} × {samples} samples, {step} s apart, to {}", output.display());
    Ok(())
}

impl From<SimulateError> for Failure {
    fn from(error: SimulateError) -> Self {
        match error {
            SimulateError::Option { .. } => Self::input(format!("--{error}")),
            SimulateError::Diverged { .. } => Self::other(error),
            _ => Self::input(error),
        }
    }
}
