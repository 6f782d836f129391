use std::num::NonZeroUsize;
use std::path::PathBuf;

use cotangent_workflow::{Blanks, Error, Measure, Trained};

use crate::console::{print, print_json};
use crate::flags::{DeviceArgs, ForceArgs, SetArgs};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent eval runs/pendulum logs/check.csv --horizon 100")]
pub struct Args {
    /// The model directory
    model: PathBuf,
    /// Logs, scored as one set [default: the config's test sets, or else its validation data]
    #[arg(value_name = "LOG")]
    logs: Vec<String>,
    /// Model steps in each rollout [default: half a second]
    #[arg(long, value_name = "STEPS", allow_negative_numbers = true)]
    horizon: Option<NonZeroUsize>,
    /// Model steps between the rollouts' starts [default: 1, or more for long logs]
    #[arg(long, value_name = "STEPS", allow_negative_numbers = true)]
    stride: Option<NonZeroUsize>,
    /// The first rows of each run only set the state. Without --horizon, the rest is one rollout
    #[arg(long, value_name = "ROWS", allow_negative_numbers = true)]
    warm_up: Option<NonZeroUsize>,
    /// Print the error after every step as JSON
    #[arg(long)]
    json: bool,
    /// The HTML report to write [default: eval.html in the model directory]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    overrides: SetArgs,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let trained = Trained::open(&args.model)?.with_overrides(&args.overrides.get())?;
    let trained = trained.with_blanks(args.warm_up.map_or(Blanks::Split, |_| Blanks::KeepAll));
    let context = args.force.on(args.device.open()?);
    let sets =
        if args.logs.is_empty() { trained.held_out()? } else { vec![trained.read(&args.logs)?] };
    let [horizon, stride, warm_up] =
        [args.horizon, args.stride, args.warm_up].map(|n| n.map(Into::into));
    let measure = Measure { horizon, stride, warm_up };
    let evaluation = trained.evaluate(&sets, measure, &context)?;
    trained.write_report(args.report.as_deref(), &sets, &evaluation, &context)?;
    if args.json { print_json(&evaluation) } else { print(evaluation) }
}
