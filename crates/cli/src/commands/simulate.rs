use std::path::PathBuf;

use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_workflow::{Context, Error, simulate};

use crate::flags::ForceArgs;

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
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let Args { system, output, runs, seconds, seed, noise, step, force } = args;
    let (simulator, options) =
        (Simulator::named(&system)?, Options { runs, seconds, seed, noise, step });
    let log = simulate(&simulator, &options, &output, &force.on(Context::default()))?;
    let (samples, step) = (log[0].len(), step.unwrap_or(simulator.default_step()));
    tracing::info!("wrote {runs} × {samples} samples, {step} s apart, to {}", output.display());
    Ok(())
}
