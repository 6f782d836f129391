mod workloads;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use burn::prelude::*;
use cotangent::Init;
use cotangent_train::{Crew, Damping, Marquardt, Schedule, TrainConfig};
use cotangent_workflow::text::number;
use cotangent_workflow::{Context, Error};
use cpu_time::ThreadTime;
use serde::Serialize;

use self::workloads::Workload;
use crate::console::{print, print_json};
use crate::flags::DeviceArgs;

/// A time is the best of this many blocks of steps, each of about this many seconds.
const BLOCKS: (usize, f64) = (5, 0.3);
/// A GPU's block starts with an upload and ends with a read, so it has at least this many steps,
/// as far as they fit into this many seconds.
const GPU_BLOCK: (usize, f64) = (10, 2.0);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent bench --workloads gr-quadrotor --batches 32,256")]
pub struct Args {
    /// The workloads to time [default: all]
    #[arg(long, value_enum, value_delimiter = ',', value_name = "A,B")]
    workloads: Vec<Workload>,
    /// Windows in a batch
    #[arg(long, value_delimiter = ',', default_value = "32,256", value_name = "N,M")]
    batches: Vec<NonZeroUsize>,
    /// Model steps in a window [default: the workload's own]
    #[arg(long, value_name = "STEPS")]
    horizon: Option<NonZeroUsize>,
    /// Models that train together, as an ensemble's members do
    #[arg(long, default_value = "1", value_name = "N")]
    members: NonZeroUsize,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(Serialize)]
struct Timing {
    workload: Workload,
    batch: usize,
    device: &'static str,
    parameters: usize,
    horizon: usize,
    ms_per_step: f64,
    fused: bool,
    /// From an untrained model to the end of its first step.
    first_step_s: f64,
    members: usize,
    #[serde(flatten)]
    gpu: Option<GpuFigures>,
}

#[derive(Serialize)]
struct GpuFigures {
    /// The processor time of all our threads.
    host_ms_per_step: f64,
    dispatches_per_step: f64,
    /// In one model step, forward and back.
    barriers: usize,
}

/// What a step took, as the mean over a block.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    host_seconds: f64,
    dispatches: f64,
}

pub fn run(args: Args) -> Result<(), Error> {
    let context = args.device.open()?;
    let all = <Workload as clap::ValueEnum>::value_variants();
    let mut needs_header = !args.json;
    for &workload in if args.workloads.is_empty() { all } else { &args.workloads } {
        let batches = if workload == Workload::LmPendulum { 1 } else { args.batches.len() };
        for batch in &args.batches[..batches] {
            let timing = time(workload, batch.get(), &args, &context)?;
            if std::mem::take(&mut needs_header) {
                let more =
                    if timing.gpu.is_some() { "  host (ms)  dispatches  barriers" } else { "" };
                print(format_args!(
                    "workload           batch  parameters  horizon  ms a step  first step (s){more}"
                ))?;
            }
            if args.json { print_json(&timing)? } else { print(row(&timing))? }
        }
    }
    Ok(())
}

fn row(timing: &Timing) -> String {
    let Timing { batch, parameters, horizon, first_step_s, .. } = timing;
    let (name, step) = (timing.workload.to_string(), number(timing.ms_per_step));
    let more = timing.gpu.as_ref().map_or(String::new(), |gpu| {
        format!(
            " {:>10} {:>11.0} {:>9}",
            number(gpu.host_ms_per_step),
            gpu.dispatches_per_step,
            gpu.barriers
        )
    });
    format!(
        "{name:<18} {batch:>5} {parameters:>11} {horizon:>8} {step:>10} {first_step_s:>15.2}{more}"
    )
}

/// Times the step that `fit` takes: drawing a batch, the loss, its gradient, clipping and Adam.
fn time(workload: Workload, batch: usize, args: &Args, context: &Context) -> Result<Timing, Error> {
    let horizon = args.horizon.map_or(workload.horizon(), usize::from);
    let config = TrainConfig {
        batch: Some(batch),
        horizon: Some(horizon),
        horizon_ramp: 0.0,
        learning_rate: Some(1e-5),
        schedule: Schedule::Constant,
        ..Default::default()
    };
    config.check()?;
    let (plant, split) = workload.data(batch, horizon)?;
    let (data, settings) = (split.transitions(&plant.system)?, workload.model()?);
    let member = |seed: u64| {
        let model = settings.init(&plant, &data, &mut Init::new(seed, &Device::flex()))?;
        Ok((model, config.clone().with_seed(seed)))
    };
    let count = if workload == Workload::LmPendulum { 1 } else { args.members.get() };
    let members = (0..count as u64).map(member).collect::<Result<Vec<_>, Error>>()?;

    let began = Instant::now();
    let mut crew = Crew::new(&members, &split, context.backend())?;
    crew.choose_device();
    let failed = || Error::other(format!("the loss of {workload} is not finite or does not fall"));
    let (first_step_s, cost) = if workload == Workload::LmPendulum {
        let trainer = &crew.members()[0];
        let mut marquardt = Marquardt::new(&members[0].0, trainer).map_err(Error::other)?;
        measure(began, context, |count| {
            let mut step =
                |_| marquardt.step(&mut trainer.weights().to_vec(), &mut Damping::default(), 0);
            (0..count).try_for_each(|index| step(index).map(|_| ()).ok_or_else(failed))
        })?
    } else {
        measure(began, context, |count| {
            if crew.run(count)?.contains(&None) { Err(failed()) } else { Ok(()) }
        })?
    };
    let trainer = &crew.members()[0];
    Ok(Timing {
        workload,
        batch,
        device: context.device_name(trainer.is_on_gpu()),
        parameters: trainer.weights().len(),
        horizon,
        ms_per_step: 1e3 * cost.seconds,
        fused: trainer.is_fused(),
        first_step_s,
        members: count,
        gpu: trainer.barriers().map(|barriers| GpuFigures {
            host_ms_per_step: 1e3 * cost.host_seconds,
            dispatches_per_step: cost.dispatches,
            barriers,
        }),
    })
}

/// The seconds from `began` to the end of a first step, and the cost in the fastest block after it.
fn measure(
    began: Instant,
    context: &Context,
    mut take_steps: impl FnMut(usize) -> Result<(), Error>,
) -> Result<(f64, Cost), Error> {
    let mut block = |count: usize| {
        let (dispatches, worked) = (context.backend().dispatches(), processor_time());
        let began = Instant::now();
        take_steps(count)?;
        let each = |time: Duration| time.as_secs_f64() / count as f64;
        Ok::<_, Error>(Cost {
            seconds: each(began.elapsed()),
            host_seconds: each(processor_time() - worked),
            dispatches: (context.backend().dispatches() - dispatches) as f64 / count as f64,
        })
    };
    block(1)?;
    let first_step_s = began.elapsed().as_secs_f64();
    // This block only sets the others' length. It is too short to spread a GPU's upload and read.
    let Cost { seconds, dispatches, .. } = block(2)?;
    let fitting = |time: f64| ((time / seconds) as usize).max(1);
    let least = if dispatches > 0.0 { fitting(GPU_BLOCK.1).min(GPU_BLOCK.0) } else { 1 };
    let count = fitting(BLOCKS.1).max(least);
    let mut best = block(count)?;
    for _ in 1..BLOCKS.0 {
        let cost = block(count)?;
        best = if cost.seconds < best.seconds { cost } else { best };
    }
    Ok((first_step_s, best))
}

/// How long this thread and rayon's have worked. A software driver's threads stand for the GPU.
fn processor_time() -> Duration {
    let own = || ThreadTime::now().as_duration();
    own() + rayon::broadcast(|_| own()).into_iter().sum::<Duration>()
}
