use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use burn::prelude::*;
use cotangent::{Dynamics, Model};
use cotangent_dataset::{Dataset, csv_text};
use cotangent_train::{Predictor, Window};

use crate::config::Overrides;
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::record::Stored;
use crate::scores::no_window;

/// The most predicted values that are held at once, unless one rollout has more.
const VALUES_AT_ONCE: usize = 1 << 22;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  cotangent predict runs/pendulum log.csv -o out.csv --horizon 50"
)]
pub struct Args {
    /// The model directory
    model: PathBuf,
    /// The log that gives the start states and the ports
    log: String,
    /// The CSV file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Model steps in each rollout [default: each run from its first sample to its last]
    #[arg(long, value_name = "STEPS", allow_negative_numbers = true)]
    horizon: Option<NonZeroUsize>,
    /// Model steps between the rollouts' starts [default: the horizon]
    #[arg(long, value_name = "STEPS", requires = "horizon", allow_negative_numbers = true)]
    stride: Option<NonZeroUsize>,
    /// Add the column `energy`: the model's learned energy of each predicted state
    #[arg(long)]
    energy: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    device: DeviceArgs,
}

struct Rollout<'a> {
    /// The trajectory's index in the data set.
    run: usize,
    window: Window<'a>,
    steps: usize,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let stored = Stored::open(&args.model, &args.overrides)?;
    let backend = args.device.open()?;
    let dataset = stored.read_named(std::slice::from_ref(&args.log))?;
    let target = fs::canonicalize(&args.output).ok();
    let is_target = |path: &Path| target.is_some() && fs::canonicalize(path).ok() == target;
    if dataset.sources.iter().any(|source| is_target(source.path.as_ref())) {
        return Err(Failure::input(format!("-o {} would replace the log", args.output.display())));
    }
    let horizon = args.horizon.map(usize::from);
    let mut rollouts = Vec::new();
    for (index, run) in dataset.runs.iter().enumerate().filter(|(_, run)| run.len() > 1) {
        let steps = horizon.unwrap_or(run.len() - 1);
        let stride = if horizon.is_some() { args.stride.map_or(steps, usize::from) } else { 1 };
        let windows = Window::along(run, steps, stride);
        rollouts.extend(windows.map(|window| Rollout { run: index, window, steps }));
    }
    let Some(first) = rollouts.first() else {
        return Err(no_window(&args.log, horizon.unwrap_or(1), &dataset.runs));
    };
    if args.energy && energies(&stored.model, first.window.run.state(0)).is_none() {
        let kind = stored.model.config().kind();
        return Err(Failure::input(format!("--energy: a model of kind {kind} has no energy")));
    }
    let predictor = Predictor::new(&stored.model, first.window, &backend);
    let diverged =
        replace(&args.output, |file| write(file, &dataset, &predictor, &rollouts, args.energy))
            .map_err(|cause| Failure::writing(&args.output, &cause))?;
    if diverged > 0 {
        tracing::warn!("{diverged} of {} rollouts diverged, and end in NaN or inf", rollouts.len());
    }
    tracing::info!("wrote {} rollouts to {}", rollouts.len(), args.output.display());
    Ok(())
}

/// Writes a file so that a failure leaves the old one. A pipe or a device is written in place.
fn replace<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
    if fs::symlink_metadata(path).is_ok_and(|entry| !entry.is_file()) {
        return write(&mut fs::File::create(path)?);
    }
    fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
    let draft = path.with_added_extension("part");
    let written = write(&mut fs::File::create(&draft)?);
    let written = written.and_then(|result| fs::rename(&draft, path).map(|()| result));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// The learned energy of row-major states, if the model has one.
fn energies(model: &Model, states: &[f64]) -> Option<Vec<f64>> {
    let width = model.plant().system.state_width() as i64;
    let states = Tensor::<1>::from_data(states, &Device::flex()).reshape([-1, width]);
    model.energy(states).map(cotangent::ops::values)
}

/// The first rollouts, as many as may be held at once, and the others.
fn next_group<'a, 'b>(
    all: &'a [Rollout<'b>],
    width: usize,
) -> (&'a [Rollout<'b>], &'a [Rollout<'b>]) {
    let mut horizon = 0;
    let fitting = all.iter().enumerate().take_while(|(index, rollout)| {
        horizon = horizon.max(rollout.steps);
        (index + 1) * horizon * width <= VALUES_AT_ONCE
    });
    all.split_at(fitting.count().max(1))
}

/// Returns the number of rollouts that did not stay finite.
fn write(
    file: &mut dyn Write,
    dataset: &Dataset,
    predictor: &Predictor<Model>,
    mut rollouts: &[Rollout],
    energy: bool,
) -> io::Result<usize> {
    let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(file);
    let names = ["run", "start", "step", "t"].into_iter().chain(dataset.system.state_names());
    let names = names.chain(dataset.euler_names());
    csv.write_record(
        names.chain(energy.then_some("energy")).map(|name| csv_text(name).into_owned()),
    )?;
    let (width, mut diverged) = (dataset.system.state_width(), 0);
    while !rollouts.is_empty() {
        let group;
        (group, rollouts) = next_group(rollouts, width);
        let horizon = group.iter().map(|rollout| rollout.steps).max().unwrap_or(1);
        let windows: Vec<_> = group.iter().map(|rollout| rollout.window).collect();
        let mut states = predictor.rollouts(&windows, horizon);
        let energies = energy.then(|| energies(predictor.model(), &states)).flatten();
        for (index, (rollout, states)) in
            group.iter().zip(states.chunks_mut(horizon * width)).enumerate()
        {
            let (Window { run, start }, states) =
                (rollout.window, &mut states[..rollout.steps * width]);
            diverged += usize::from(states.iter().any(|value| !value.is_finite()));
            let mut euler = Vec::new();
            for (step, state) in (1..).zip(states.chunks_mut(width)) {
                let energy = energies.as_ref().map(|all| all[index * horizon + step - 1]);
                euler = dataset.euler_angles(rollout.run, state, &euler);
                dataset.to_log_units(rollout.run, state);
                let place = (run.first_sample() + start, step, run.time(start + step));
                csv.serialize((csv_text(run.label()), place, &*state, &euler, energy.as_slice()))?;
            }
        }
    }
    csv.flush()?;
    Ok(diverged)
}
