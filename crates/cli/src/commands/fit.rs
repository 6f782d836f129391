use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use burn::module::Module;
use cotangent::{MANIFEST, ModelConfig, Plant};
use cotangent_dataset::{Reader, Source, Trajectory, find_logs};
use cotangent_train::{Session, Split, StoredLinear, fit_builtin, fit_linear};
use sha2::{Digest, Sha256};

use crate::config::{Config, Overrides};
use crate::console::{self, number, print};
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::record::{Ranges, Record, Stored, Training, announced};
use crate::scores::{Measure, Scores};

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

/// The logs that a config names.
struct Logs {
    reader: Reader,
    plant: Plant,
    split: Split,
    sources: Vec<Source>,
    tests: Vec<(String, Vec<Trajectory>)>,
}

impl Logs {
    fn read(config: &Config) -> Result<Self, cotangent_dataset::DataError> {
        let Config { data, state, ports, base, .. } = config;
        let (reader, train) = Reader::fit(data, state, ports, &find_logs(&data.train, base)?)?;
        let read = |patterns| reader.read(&find_logs(patterns, base)?).map(announced);
        let train = announced(train);
        let mut sources = train.sources;
        let split = if data.validation.is_empty() {
            Split::hold_out(train.runs)
        } else {
            let validation = read(&data.validation)?;
            sources.extend(validation.sources);
            Split { train: train.runs, validation: validation.runs }
        };
        // Read now, so that a fault in a test log shows before training and not after.
        let tests = data.test.iter().map(|(name, logs)| Ok((name.clone(), read(logs)?.runs)));
        let tests = tests.collect::<Result<_, cotangent_dataset::DataError>>()?;
        let plant = Plant { system: train.system, period: train.step };
        Ok(Self { reader, plant, split, sources, tests })
    }

    /// A hash of all that decides the result.
    fn job(&self, config: &Config) -> Result<String, Failure> {
        let hashes: Vec<_> = self.sources.iter().map(|source| &source.sha256).collect();
        let text = serde_json::to_vec(&(config, hashes)).map_err(Failure::other)?;
        Ok(Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let began = Instant::now();
    let mut config = Config::read(&args.config, &args.overrides)?;
    let default = || Path::new("runs").join(args.config.file_stem().unwrap_or_default());
    let output = args.output.clone().unwrap_or_else(default);
    let unfinished = output.join(Session::CHECKPOINT).exists();
    let finished = output.join(MANIFEST).exists() && !unfinished;
    if (finished || unfinished) && !(args.force || args.resume) {
        return Err(occupied(&output, unfinished));
    }
    let backend = args.device.open()?;
    let logs = Logs::read(&config).map_err(|error| config.locate(error))?;
    if let ModelConfig::Smm(smm) = &mut config.model {
        let resolved = smm.resolve(&config.base, &logs.plant.system);
        resolved.map_err(|error| config.locate(error))?;
    }
    let job = logs.job(&config)?;
    if args.resume && finished {
        if Stored::open(&output, &Overrides::default())?.record.training.job != job {
            return Err(occupied(&output, false));
        }
        return print(format_args!("{} is already finished", output.display()));
    }
    let Logs { reader, plant, split, sources, tests } = logs;
    let transitions = split.transitions(&plant.system)?;
    let linear = fit_linear(&config.model.linear_baseline(), &plant, &transitions)?;
    drop(transitions);
    let steps = |runs: &[Trajectory]| runs.iter().map(|run| run.len() - 1).sum::<usize>();
    let (train, validation) = (steps(&split.train), steps(&split.validation));
    tracing::info!(
        "{train} steps of {} s to train on, {validation} to validate",
        plant.period as f32
    );

    let _lock = lock(&output)?;
    let session = Session::new(backend.clone()).stopped_by(stop_on_interrupt());
    let session = session.reporting_to(console::training_progress());
    let mut session = if args.resume && unfinished {
        session.resuming_from(&output, &job)?
    } else {
        session.writing_to(&output, &job)
    };
    let fitted = fit_builtin(&config.model, &plant, &split, &config.train, &mut session)
        .map_err(|error| config.locate(error))?;
    let record = Record {
        reader,
        config_folder: std::path::absolute(config.base.join(".")).map_err(Failure::other)?,
        sources,
        ranges: Ranges::of(&split.train),
        training: Training {
            job,
            settings: config.train.clone(),
            horizon: fitted.horizon,
            validation_loss: fitted.validation_loss,
            device: args.device.name().into(),
        },
        linear_baseline: StoredLinear::new(&linear),
    };
    let mut notes = record.notes()?;
    notes.extend(fitted.notes);
    cotangent::save(&fitted.model, &output, &notes)?;
    session.finish()?;
    if let Some(cause) = fitted.failure {
        return Err(Failure::other(format!("training stopped: {cause}")).help(format!(
            "{} holds the last good model; try a lower train.learning_rate or train.horizon",
            output.display()
        )));
    }

    print(format_args!(
        "{}: {} with {} parameters, fitted in {:.0} s, validation loss {}",
        output.display(),
        config.model.kind(),
        fitted.model.num_params(),
        began.elapsed().as_secs_f64(),
        number(fitted.validation_loss),
    ))?;
    fitted.findings.iter().try_for_each(|finding| print(format_args!("\n{finding}")))?;
    for (name, runs) in [("validation".into(), split.validation)].into_iter().chain(tests) {
        let scores =
            Scores::new(&name, &runs, [&fitted.model, &linear], Measure::default(), &backend);
        print(format_args!("\n{}", scores?))?;
    }
    Ok(())
}

fn occupied(output: &Path, unfinished: bool) -> Failure {
    let (what, help) = if unfinished {
        ("an unfinished fit", "--resume goes on with it, and --force starts afresh")
    } else {
        ("a finished model", "choose another directory with -o, or replace it with --force")
    };
    Failure::input(format!("{} already holds {what}", output.display())).help(help)
}

/// Keeps other fits out of the directory, where the system can lock one.
fn lock(output: &Path) -> Result<Option<File>, Failure> {
    fs::create_dir_all(output).map_err(|cause| Failure::writing(output, &cause))?;
    let handle = File::open(output).ok();
    if let Some(Err(TryLockError::WouldBlock)) = handle.as_ref().map(File::try_lock) {
        return Err(Failure::input(format!("another fit is writing to {}", output.display())));
    }
    Ok(handle)
}

/// A flag that Ctrl-C raises. A second Ctrl-C ends the process at once.
fn stop_on_interrupt() -> Arc<AtomicBool> {
    let stop = Arc::new(AtomicBool::new(false));
    let raised = stop.clone();
    let handler = move || {
        if raised.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    };
    if let Err(cause) = ctrlc::set_handler(handler) {
        tracing::warn!("Ctrl-C will lose the work since the last checkpoint: {cause}");
    }
    stop
}
