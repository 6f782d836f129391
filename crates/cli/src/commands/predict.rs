use std::num::NonZeroUsize;
use std::path::PathBuf;

use cotangent_workflow::{Error, PredictConfig, Trained};

use crate::flags::{DeviceArgs, ForceArgs, SetArgs};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cotangent predict runs/pendulum log.csv -o out.csv --horizon 50"
)]
pub struct Args {
    /// The model directory
    model: PathBuf,
    /// The log that gives the start states and the ports
    log: String,
    /// The CSV file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Model steps in each rollout [default: each run from its first sample to its last]
    #[arg(long, value_name = "STEPS", allow_negative_numbers = true)]
    horizon: Option<NonZeroUsize>,
    /// Model steps between the rollouts' starts [default: the horizon]
    #[arg(long, value_name = "STEPS", requires = "horizon", allow_negative_numbers = true)]
    stride: Option<NonZeroUsize>,
    /// The first rows of each run only set the state. Without --horizon, the rest is one rollout
    #[arg(long, value_name = "ROWS", allow_negative_numbers = true)]
    warm_up: Option<NonZeroUsize>,
    /// Write the actuation that explains the logged motion, in place of rollouts
    #[arg(long, conflicts_with_all = ["horizon", "stride", "warm_up", "energy", "outside"])]
    inverse: bool,
    /// Add the column `energy`: the model's learned energy of each predicted state
    #[arg(long)]
    energy: bool,
    /// Add the column `outside`: 1 where the state or the ports lie outside the training data.
    /// An ensemble always has it
    #[arg(long)]
    outside: bool,
    #[command(flatten)]
    overrides: SetArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let trained = Trained::open(&args.model)?.with_overrides(&args.overrides.get())?;
    let context = args.force.on(args.device.open()?);
    if args.inverse {
        let rows = trained.predict_inverse(&args.log, &args.output, &context)?;
        tracing::info!("wrote the actuation of {rows} rows to {}", args.output.display());
        return Ok(());
    }
    let config = PredictConfig {
        horizon: args.horizon.map(Into::into),
        stride: args.stride.map(Into::into),
        warm_up: args.warm_up.map(Into::into),
        energy: args.energy,
        outside: args.outside,
    };
    let predicted = trained.predict(&args.log, &args.output, config, &context)?;
    tracing::info!("wrote {} rollouts to {}", predicted.rollouts, args.output.display());
    Ok(())
}
