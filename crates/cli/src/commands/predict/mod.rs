mod table;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cotangent_train::{Ensemble, Window};

use self::table::{Counts, Rollout, Table};
use crate::config::Overrides;
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::output::{check_output, replace};
use crate::record::Stored;
use crate::scores::{energies, no_window};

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
    /// Add the column `energy`: the model's learned energy of each predicted state
    #[arg(long)]
    energy: bool,
    /// Add the column `outside`: 1 where the state or the ports lie outside the training data.
    /// An ensemble always has it
    #[arg(long)]
    outside: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    check_output(&args.model, &args.output)?;
    let stored = Stored::open(&args.model, &args.overrides)?;
    let backend = args.device.open()?;
    let dataset = stored.read_named(std::slice::from_ref(&args.log))?;
    let target = fs::canonicalize(&args.output).ok();
    let is_target = |path: &Path| target.is_some() && fs::canonicalize(path).ok() == target;
    if dataset.sources.iter().any(|source| is_target(source.path.as_ref())) {
        return Err(Failure::input(format!("-o {} would replace the log", args.output.display())));
    }
    let horizon = args.horizon.map(usize::from);
    let mut rollouts = Vec::new();
    for (index, run) in dataset.runs.iter().enumerate().filter(|(_, run)| run.len() > 1) {
        let steps = horizon.unwrap_or(run.len() - 1);
        let stride = if horizon.is_some() { args.stride.map_or(steps, usize::from) } else { 1 };
        let windows = Window::along(run, steps, stride);
        rollouts.extend(windows.map(|window| Rollout { run: index, window, steps }));
    }
    let Some(first) = rollouts.first() else {
        return Err(no_window(&args.log, horizon.unwrap_or(1), &dataset.runs));
    };
    if args.energy && energies(&stored.model, first.window.run.state(0)).is_none() {
        let kind = stored.model.config().kind();
        return Err(Failure::input(format!("--energy: a model of kind {kind} has no energy")));
    }
    let members = stored.record.interval.as_ref().map_or(Vec::new(), |_| stored.model.members());
    let table = Table {
        dataset: &dataset,
        record: &stored.record,
        ensemble: Ensemble::new(&stored.model, &members, first.window, &backend),
        energy: args.energy,
        outside: args.outside || !members.is_empty(),
    };
    let Counts { steps, outside, diverged } =
        replace(&args.output, |file| table.write(file, &rollouts))?;
    if outside > 0 {
        let marked = if table.outside { "the column `outside` marks" } else { "--outside marks" };
        tracing::warn!("{outside} of {steps} steps lie outside the training data; {marked} them");
    }
    if diverged > 0 {
        tracing::warn!("{diverged} of {} rollouts diverged, and end in NaN or inf", rollouts.len());
    }
    tracing::info!("wrote {} rollouts to {}", rollouts.len(), args.output.display());
    Ok(())
}
