//! Trains every model that suits a config's state, and recommends one.

mod candidates;
mod ranking;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use burn::module::Module;
use cotangent::{Model, write_atomically};
use cotangent_dataset::Trajectory;
use cotangent_train::{Backend, Predictor, Window};

use self::candidates::{Candidate, candidates};
pub use self::ranking::{Entry, Ranking, Spread};
use crate::config::{Config, Overrides};
use crate::console::{print, print_json};
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::job::{Job, Logs};
use crate::report;
use crate::scores::relative_error;

/// The file in a candidate's directory that keeps its training time, for a later run that skips it.
const SECONDS: &str = "seconds.txt";
/// The steps of the rollout that is timed.
const TIMED_STEPS: usize = 256;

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
    /// Train again what the directory already holds
    #[arg(long)]
    force: bool,
    /// Print the ranking as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    device: DeviceArgs,
}

/// A candidate trained with one seed.
struct Trial {
    model: Model,
    directory: PathBuf,
    seconds: f64,
    /// The error by which the choice is made.
    error: f64,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut config = Config::read(&args.config, &args.overrides)?;
    let backend = args.device.open()?;
    let mut logs = Logs::read(&mut config)?;
    let (chosen_on, runs) = if args.ood {
        ("fastest", logs.split.take_fastest(&logs.plant.system))
    } else {
        ("validation", logs.split.validation.clone())
    };
    if runs.is_empty() {
        return Err(Failure::input("the logs are too short to hold a part of them out"));
    }
    let mut trained = Vec::new();
    for candidate in candidates(&config, &logs, &args.models)? {
        let trial = |seed| trial(&args, (&config, &logs), &candidate, seed, &runs, &backend);
        let trials = (0..candidate.seeds(args.seeds)).map(trial).collect::<Result<Vec<_>, _>>()?;
        trained.push((candidate.name, trials));
    }

    let probe = Window { run: &runs[0], start: 0 };
    let entries = trained.iter().map(|(name, trials)| Entry {
        name: name.clone(),
        seeds: trials.len(),
        validation: Spread::of(trials.iter().map(|trial| trial.error)),
        tests: Vec::new(),
        parameters: trials[0].model.num_params(),
        training_s: Spread::of(trials.iter().map(|trial| trial.seconds)).mean,
        step_us: step_time(&trials[0].model, probe, &backend),
    });
    let mut ranking = Ranking::new(chosen_on, entries.collect());
    let trials_of =
        |name: &str| trained.iter().filter(|t| t.0 == name).flat_map(|t| &t.1).collect::<Vec<_>>();
    let best =
        trials_of(&ranking.recommended).into_iter().min_by(|a, b| a.error.total_cmp(&b.error));
    let recommended = args.output.join("recommended");
    copy_model(&best.expect("a candidate has a trial").directory, &recommended)?;

    // Only now that the choice is made are the test sets looked at.
    for entry in &mut ranking.candidates {
        let trials = trials_of(&entry.name);
        for (name, runs) in &logs.tests {
            let errors = trials.iter().map(|trial| relative_error(&trial.model, runs, &backend));
            entry.tests.push((name.clone(), Spread::of(errors)));
        }
    }
    let json = serde_json::to_vec_pretty(&ranking).map_err(Failure::other)?;
    write_atomically(&args.output.join("ranking.json"), &json)?;
    if args.json {
        print_json(&ranking)?;
    } else {
        print(format_args!("{ranking}\nIts best seed is in {}.", recommended.display()))?;
    }
    logs.tests.insert(0, (chosen_on.into(), runs));
    report::compare(&args.output, &ranking, &recommended, &logs.tests, &backend)
}

/// Trains a candidate with one seed, unless its directory already holds the result.
fn trial(
    args: &Args,
    (config, logs): (&Config, &Logs),
    candidate: &Candidate,
    offset: u64,
    runs: &[Trajectory],
    backend: &Backend,
) -> Result<Trial, Failure> {
    let mut train = config.train.clone();
    train.seed = train.seed.wrapping_add(offset);
    let job = Job { config, logs, model: &candidate.model, train: &train };
    let directory = args.output.join(format!("{}-seed{}", candidate.name, train.seed));
    let finished = if args.force { None } else { job.finished(&directory)? };
    let model = if let Some(stored) = finished {
        stored.model
    } else {
        tracing::info!("training {}, seed {}", candidate.name, train.seed);
        let began = Instant::now();
        let fitted = job.run(&directory, !args.force, (&args.device, backend))?;
        if let Some(cause) = fitted.failure {
            tracing::warn!("{} is scored as it was before this: {cause}", candidate.name);
        }
        let seconds = began.elapsed().as_secs_f64();
        write_atomically(&directory.join(SECONDS), format!("{seconds:.2}\n").as_bytes())?;
        fitted.model.model
    };
    let seconds = fs::read_to_string(directory.join(SECONDS)).ok();
    let seconds = seconds.and_then(|text| text.trim().parse().ok()).unwrap_or(f64::NAN);
    Ok(Trial { error: relative_error(&model, runs, backend), model, directory, seconds })
}

/// Microseconds for one step of one rollout: the best of three.
fn step_time(model: &Model, probe: Window, backend: &Backend) -> f64 {
    let predictor = Predictor::new(model, probe, backend);
    let once = |_| {
        let began = Instant::now();
        std::hint::black_box(predictor.rollouts(&[probe], TIMED_STEPS));
        1e6 * began.elapsed().as_secs_f64() / TIMED_STEPS as f64
    };
    (0..3).map(once).fold(f64::INFINITY, f64::min)
}

fn copy_model(from: &Path, to: &Path) -> Result<(), Failure> {
    let (model, notes) = cotangent::load_as::<Model>(from, Backend::default().device())?;
    cotangent::save(&model, to, &notes)?;
    let copied = fs::copy(from.join("metrics.csv"), to.join("metrics.csv"));
    copied.map(drop).map_err(|cause| Failure::writing(to, &cause))
}
