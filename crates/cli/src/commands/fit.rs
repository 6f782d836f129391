use std::path::{Path, PathBuf};
use std::time::Instant;

use cotangent_workflow::text::number;
use cotangent_workflow::{Config, Diagnosis, Error, Evaluation, Fit};
use serde::Serialize;

use crate::console::{print, print_json, warnings};
use crate::flags::{DeviceArgs, SetArgs};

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
    /// Print the scores, the findings and the warnings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: SetArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    validation_loss: Option<f64>,
    fused: bool,
    diagnosis: Option<&'a Diagnosis>,
    findings: &'a [String],
    warnings: Vec<String>,
}

pub fn run(args: Args) -> Result<(), Error> {
    let began = Instant::now();
    let config = Config::read_with(&args.config, &args.overrides.get())?;
    let default = || Path::new("runs").join(args.config.file_stem().unwrap_or_default());
    let output = args.output.clone().unwrap_or_else(default);
    let context = args.device.open()?.with_force(args.force);
    if !args.resume {
        context.check_directory(&output)?;
    }
    let data = config.load()?;
    let was_finished = args.resume && data.job().finished_in(&output)?.is_some();
    let Fit { trained, evaluation, .. } = data.job().fit_in(&output, args.resume, &context)?;

    let (validation_loss, findings) = (trained.validation_loss(), trained.findings());
    if args.json {
        let (fused, warnings) = (trained.not_fused_because().is_none(), warnings());
        return print_json(&Summary {
            evaluation: &evaluation,
            validation_loss,
            fused,
            diagnosis: trained.diagnosis(),
            findings,
            warnings,
        });
    }
    if was_finished {
        return print(format_args!("{} is already finished", output.display()));
    }
    print(format_args!(
        "{}: {} with {} parameters, fitted in {:.0} s, validation loss {}",
        output.display(),
        evaluation.kind,
        evaluation.parameters,
        began.elapsed().as_secs_f64(),
        number(validation_loss.unwrap_or(f64::NAN)),
    ))?;
    findings.iter().try_for_each(|finding| print(format_args!("\n{finding}")))?;
    print(format_args!("\n{evaluation}"))?;
    trained.diagnosis().iter().try_for_each(|diagnosis| print(format_args!("\n{diagnosis}")))
}
