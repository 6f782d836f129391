//! `sweep`: many fits of one config, and one table of their results.

mod outcome;
mod space;
mod table;
mod trial;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use serde_json::json;

use self::outcome::Outcome;
use self::space::Sweep;
use self::trial::Trial;
use crate::console::{print, print_json};
use crate::failure::Failure;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent sweep configs/sweep.toml -o runs/sweep --shard 1/2")]
pub struct Args {
    /// The TOML file that names a config and the values to try
    sweep: PathBuf,
    /// The folder for the trials and results.csv; finished trials in it are skipped
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Run only the I-th of N shares of the trials, with I from 1 to N
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: (usize, usize),
    /// Run no trial, and only write the table of what there is
    #[arg(long, conflicts_with = "shard")]
    merge: bool,
    /// Override a config key in every trial, as in train.steps=500
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// Where to run the models, as in fit
    #[arg(long, default_value = "auto", value_parser = ["auto", "cpu", "gpu", "ndarray"])]
    device: String,
    /// Run plain burn operations, without fusion
    #[arg(long)]
    eager: bool,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
}

fn shard(text: &str) -> Result<(usize, usize), String> {
    let numbers = text.split_once('/').map(|(i, n)| (i.trim().parse(), n.trim().parse()));
    match numbers {
        Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => Ok((index, count)),
        _ => Err("a shard is I/N with I from 1 to N, as in 1/2 and 2/2".into()),
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let sweep = Sweep::read(&args.sweep, &args.settings)?;
    let trials = Trial::all(&sweep, &args.output)?;
    fs::create_dir_all(&args.output).map_err(|cause| Failure::writing(&args.output, &cause))?;
    let mut device = vec!["--device", &args.device];
    device.extend(args.eager.then_some("--eager"));

    let ((index, count), mut skipped) = (args.shard, 0);
    for trial in trials.iter().skip(index - 1).step_by(count).filter(|_| !args.merge) {
        if trial.is_done() {
            skipped += 1;
            continue;
        }
        tracing::info!("trial {} of {}: {}", trial.number, trials.len(), trial.label());
        if let Outcome::Failed { error } = trial.run(&device)? {
            tracing::warn!(
                "trial {} failed: {error} (see {})",
                trial.number,
                trial.log().display()
            );
        }
    }
    if skipped > 0 {
        tracing::info!("trials that were already finished: {skipped}");
    }

    // Under the lock, the shard that ends last reads every result and writes last.
    let _lock = lock(&args.output)?;
    let table = table::Table::new(&sweep, &trials);
    let path = args.output.join("results.csv");
    cotangent::write_atomically(&path, &table.csv().map_err(Failure::other)?)?;
    if args.json {
        print_json(&json!({ "table": path.display().to_string(), "trials": table.rows() }))?;
    } else {
        print(format_args!("{}\n\n{}: {}", table.text(), path.display(), table.summary()))?;
    }
    if table.count("failed") == trials.len() {
        return Err(Failure::other("every trial failed").help("the table gives the causes"));
    }
    Ok(())
}

/// Waits until no other process holds a directory, where the file system has locks.
fn lock(directory: &Path) -> Result<File, Failure> {
    let path = directory.join(".lock");
    let file = File::options().read(true).append(true).create(true).open(&path);
    let file = file.map_err(|cause| Failure::writing(&path, &cause))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        tracing::info!("waiting for another process that is at work in {}", directory.display());
        file.lock().map_err(|cause| Failure::writing(&path, &cause))?;
    }
    Ok(file)
}
