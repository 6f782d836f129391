use std::path::PathBuf;

use cotangent_workflow::{Error, Shard, Sweep};
use serde_json::json;

use crate::console::{print, print_json};
use crate::flags::{DeviceArgs, ForceArgs, SetArgs};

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
    shard: Shard,
    /// Run no trial, and only write the table of what there is
    #[arg(long, conflicts_with = "shard")]
    merge: bool,
    /// Print the table as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: SetArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    force: ForceArgs,
}

fn shard(text: &str) -> Result<Shard, String> {
    let numbers = text.split_once('/').map(|(i, n)| (i.trim().parse(), n.trim().parse()));
    match numbers {
        Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
            Ok(Shard::Part { index, count })
        }
        _ => Err("a shard is I/N with I from 1 to N, as in 1/2 and 2/2".into()),
    }
}

pub fn run(args: Args) -> Result<(), Error> {
    let sweep = Sweep::read(&args.sweep, &args.overrides.get())?;
    let shard = if args.merge { Shard::Merge } else { args.shard };
    let results = sweep.run(&args.output, shard, &args.force.on(args.device.open()?))?;
    if args.json {
        print_json(
            &json!({ "table": results.file.display().to_string(), "trials": results.rows() }),
        )?;
    } else {
        print(&results)?;
    }
    if results.count("failed") == results.rows().len() {
        return Err(Error::other("every trial failed").help("the table gives the causes"));
    }
    Ok(())
}
