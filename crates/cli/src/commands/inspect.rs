use std::path::Path;

use cotangent_dataset::{DataConfig, find_logs, inspect};
use cotangent_workflow::Error;

use crate::console::{print, print_json};
use crate::flags::SetArgs;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent inspect log.csv --set data.time_unit=ms")]
pub struct Args {
    /// The log; FILE#NAME picks a variable, a sheet or a stream
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<String>,
    /// Print one JSON object for each log
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: SetArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let mut options = DataConfig::default();
    args.overrides.get().apply_to_data(&mut options)?;
    let logs = find_logs(&args.logs, Path::new(""))?;
    for (index, log) in logs.iter().enumerate() {
        let summary = inspect(log, &options)?;
        if args.json {
            print_json(&summary)?;
            continue;
        }
        if logs.len() > 1 {
            print(format_args!("{}{log}", if index > 0 { "\n" } else { "" }))?;
        }
        print(summary.to_string().trim_end())?;
    }
    Ok(())
}
