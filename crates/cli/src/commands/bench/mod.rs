mod workloads;

use std::num::NonZeroUsize;
use std::time::Instant;

use burn::prelude::*;
use cotangent::Init;
use cotangent_train::{Schedule, TrainConfig, Trainer};
use cotangent_workflow::text::number;
use cotangent_workflow::{Context, Error};
use serde::Serialize;

use self::workloads::Workload;
use crate::console::{print, print_json};
use crate::flags::DeviceArgs;

/// A time is the best of this many blocks of steps, each of about this many seconds.
const BLOCKS: (usize, f64) = (5, 0.3);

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
}

pub fn run(args: Args) -> Result<(), Error> {
    let context = args.device.open()?;
    let all = <Workload as clap::ValueEnum>::value_variants();
    if !args.json {
        print("workload      batch  parameters  horizon  ms a step  first step (s)")?;
    }
    for &workload in if args.workloads.is_empty() { all } else { &args.workloads } {
        for batch in &args.batches {
            let timing = time(workload, batch.get(), &args, &context)?;
            if args.json {
                print_json(&timing)?;
                continue;
            }
            let Timing { parameters, horizon, first_step_s, .. } = timing;
            let (name, step) = (workload.to_string(), number(timing.ms_per_step));
            print(format_args!(
                "{name:<13} {batch:>5} {parameters:>11} {horizon:>8} {step:>10} {first_step_s:>15.2}"
            ))?;
        }
    }
    Ok(())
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
    let data = split.transitions(&plant.system)?;
    let model = workload.model()?.init(&plant, &data, &mut Init::new(0, &Device::flex()))?;

    let began = Instant::now();
    let mut trainer = Trainer::new(&model, &split, &config, context.backend())?;
    trainer.choose_device();
    let (parameters, fused) = (trainer.weights().len(), trainer.is_fused());
    let device = context.device_name(trainer.is_on_gpu());
    let mut seconds_per_step = |count: usize| {
        let began = Instant::now();
        let finite = trainer.run(count)?.is_some();
        let diverged = || Error::other(format!("the loss of {workload} is not finite"));
        finite.then(|| began.elapsed().as_secs_f64() / count as f64).ok_or_else(diverged)
    };
    seconds_per_step(1)?;
    let first_step_s = began.elapsed().as_secs_f64();
    let count = ((BLOCKS.1 / seconds_per_step(2)?) as usize).max(2);
    let mut best = f64::INFINITY;
    for _ in 0..BLOCKS.0 {
        best = best.min(seconds_per_step(count)?);
    }
    let ms_per_step = 1e3 * best;
    Ok(Timing { workload, batch, device, parameters, horizon, ms_per_step, fused, first_step_s })
}
