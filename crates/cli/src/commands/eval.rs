use std::num::NonZeroUsize;
use std::path::PathBuf;

use burn::module::Module;
use cotangent_dataset::{Trajectory, find_logs};
use cotangent_train::Split;
use serde::Serialize;

use crate::config::Overrides;
use crate::console::{print, print_json};
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::record::Stored;
use crate::report;
use crate::scores::{Measure, Scores};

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
    /// Print the error after every step as JSON
    #[arg(long)]
    json: bool,
    /// The HTML report to write [default: eval.html in the model directory]
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Serialize)]
struct Evaluation {
    kind: &'static str,
    parameters: usize,
    sets: Vec<Scores>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut stored = Stored::open(&args.model, &args.overrides)?;
    let backend = args.device.open()?;
    let sets = match &args.logs[..] {
        [] => configured_sets(&mut stored)?,
        [log] => vec![(log.clone(), stored.read_named(&args.logs)?.runs)],
        logs => vec![(format!("{} logs", logs.len()), stored.read_named(logs)?.runs)],
    };
    let measure =
        Measure { horizon: args.horizon.map(Into::into), stride: args.stride.map(Into::into) };
    let (model, scores) = (&stored.model, stored.score(&sets, measure, &backend)?);
    report::eval(&args.model, args.report.as_deref(), &stored, &sets, &scores)?;
    if args.json {
        let (kind, parameters) = (model.config().kind(), model.num_params());
        return print_json(&Evaluation { kind, parameters, sets: scores });
    }
    print(scores.iter().map(Scores::to_string).collect::<Vec<_>>().join("\n\n"))
}

fn configured_sets(stored: &mut Stored) -> Result<Vec<(String, Vec<Trajectory>)>, Failure> {
    let data = stored.record.reader.options_mut().clone();
    let read = |patterns: &[String]| {
        let logs = find_logs(patterns, &stored.record.config_folder).map_err(|error| {
            Failure::input(error).help("the config's logs are not where they were: name a log")
        })?;
        Ok::<_, Failure>(stored.read(&logs)?.runs)
    };
    if !data.test.is_empty() {
        return data.test.iter().map(|(name, logs)| Ok((name.clone(), read(logs)?))).collect();
    }
    let validation = match &data.validation[..] {
        [] => Split::hold_out(read(&data.train)?).validation,
        logs => read(logs)?,
    };
    Ok(vec![("validation".into(), validation)])
}
