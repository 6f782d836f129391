use std::path::{Path, PathBuf};
use std::time::Instant;

use burn::module::Module;

use crate::config::{Config, Overrides};
use crate::console::{number, print};
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::job::{Content, Job, Logs};
use crate::report;
use crate::scores::Measure;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent fit configs/double_pendulum.toml -o runs/pendulum")]
pub struct Args {
    /// The TOML file that names the logs, the state and the model
    config: PathBuf,
    /// The model directory to write [default: runs/ and the config's name]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// Go on from the checkpoint of an interrupted fit
    #[arg(long, conflicts_with = "force")]
    resume: bool,
    /// Start afresh, and replace any model that is there once the new one is finished
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let began = Instant::now();
    let mut config = Config::read(&args.config, &args.overrides)?;
    let default = || Path::new("runs").join(args.config.file_stem().unwrap_or_default());
    let output = args.output.clone().unwrap_or_else(default);
    let content = Content::of(&output);
    if content != Content::Nothing && !(args.force || args.resume) {
        return Err(content.refusal(&output));
    }
    let backend = args.device.open()?;
    let logs = Logs::read(&mut config)?;
    let job = Job { config: &config, logs: &logs, model: &config.model, train: &config.train };
    if args.resume && job.finished(&output)?.is_some() {
        return print(format_args!("{} is already finished", output.display()));
    }
    let fitted = job.run(&output, args.resume, (&args.device, &backend))?;
    if let Some(cause) = fitted.failure {
        return Err(Failure::other(format!("training stopped: {cause}")).help(format!(
            "{} holds the last good model; try a lower train.learning_rate or train.horizon",
            output.display()
        )));
    }

    let stored = fitted.model;
    print(format_args!(
        "{}: {} with {} parameters, fitted in {:.0} s, validation loss {}",
        output.display(),
        config.model.kind(),
        stored.model.num_params(),
        began.elapsed().as_secs_f64(),
        number(fitted.validation_loss),
    ))?;
    fitted.findings.iter().try_for_each(|finding| print(format_args!("\n{finding}")))?;
    let mut sets = logs.tests;
    sets.insert(0, ("validation".into(), logs.split.validation));
    let scores = stored.score(&sets, Measure::default(), &backend)?;
    scores.iter().try_for_each(|scores| print(format_args!("\n{scores}")))?;
    report::fit(&output, &stored, &fitted.findings, &sets, &scores)
}
