use std::path::PathBuf;

use cotangent_workflow::{Comparison, ComparisonConfig, Config, Error};

use crate::console::{print, print_json};
use crate::flags::{DeviceArgs, SetArgs};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent compare configs/double_pendulum.toml -o runs/all")]
pub struct Args {
    /// The TOML file that names the logs and the state
    config: PathBuf,
    /// The directory for the models and the results; a run that was cut short goes on there
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Seeds for each model
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..=100))]
    seeds: u64,
    /// Only these candidates [default: all that suit the state]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    models: Vec<String>,
    /// Keep the fastest sixth of the training data out of training, and choose the model on it
    #[arg(long)]
    ood: bool,
    /// Train again what the directory already holds, and replace files that others wrote
    #[arg(long)]
    force: bool,
    /// Print the ranking as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: SetArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let config = Config::read_with(&args.config, &args.overrides.get())?;
    let context = args.device.open()?.with_force(args.force);
    let settings = ComparisonConfig { seeds: args.seeds, models: args.models, ood: args.ood };
    let ranking = Comparison::new(config.load()?, &settings)?.run(&args.output, &context)?;
    if args.json {
        return print_json(&ranking);
    }
    let recommended = args.output.join(Comparison::RECOMMENDED);
    print(format_args!("{ranking}\nIts best seed is in {}.", recommended.display()))
}
