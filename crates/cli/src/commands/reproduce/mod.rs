//! The papers' experiments, and the benchmarks on real machines.

mod benchmarks;
mod calisym;
mod control;
mod hnn;
mod joints;
mod smm;

use cotangent_workflow::Error;

use crate::flags::DeviceArgs;

#[derive(clap::Args)]
#[command(subcommand_value_name = "EXPERIMENT", subcommand_help_heading = "Experiments")]
#[command(after_help = "Example:\n  cotangent reproduce two-link")]
pub struct Args {
    #[command(subcommand)]
    experiment: Experiment,
    /// Print the results as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(clap::Subcommand)]
enum Experiment {
    /// Five machines with actuators and hidden state, beside the published figures
    Benchmarks(benchmarks::Args),
    /// The time of a step of an arm, as its joints grow in number
    JointCost(joints::Args),
    #[command(flatten)]
    Calisym(calisym::Experiment),
    #[command(flatten)]
    Hnn(hnn::Experiment),
    #[command(flatten)]
    Smm(smm::Experiment),
    #[command(flatten)]
    Control(control::Experiment),
}

pub fn run(args: Args) -> Result<(), Error> {
    let context = args.device.open()?;
    let backend = context.backend().clone();
    match args.experiment {
        Experiment::Benchmarks(chosen) => benchmarks::run(chosen, args.json, &context),
        Experiment::JointCost(chosen) => joints::run(&chosen, args.json),
        Experiment::Calisym(experiment) => calisym::run(experiment, args.json, &backend),
        Experiment::Hnn(experiment) => hnn::run(experiment, args.json, &backend),
        Experiment::Smm(experiment) => smm::run(experiment, args.json, &backend),
        Experiment::Control(experiment) => control::run(experiment, args.json, &backend),
    }
}
