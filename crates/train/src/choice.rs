//! Which device takes the trainers' steps.

use std::time::{Duration, Instant};

use crate::crew::advance;
use crate::placement::SHORT_JOB;
use crate::{TrainError, Trainer};

/// Each device is timed for about this long, or for two steps if those take longer.
const TRIAL: Duration = Duration::from_millis(200);
const MOST_STEPS: usize = 200;
/// The GPU must win by this factor, which is more than the noise in so short a trial.
const MARGIN: f64 = 1.1;

/// Under [`Backend::auto`](crate::Backend::auto), gives each set of trainers that share a program
/// the device on which they step faster together.
pub(crate) fn choose_device(trainers: &mut [&mut Trainer]) {
    let is_open = |trainer: &&mut Trainer| {
        trainer.problem.engine.backend.automatic
            && trainer.is_fused()
            && trainer.step < trainer.steps
    };
    let mut open: Vec<_> =
        trainers.iter_mut().map(|trainer| &mut **trainer).filter(is_open).collect();
    while let Some(first) = open.pop() {
        let is_alike = |other: &mut &mut Trainer| {
            other.problem.engine.shares_remote_with(&first.problem.engine)
        };
        let mut alike: Vec<_> = open.extract_if(.., is_alike).collect();
        alike.push(first);
        let times = times(&mut alike).unwrap_or_else(|cause| {
            tracing::warn!("{cause}; going on with the CPU");
            None
        });
        let on_gpu = times.is_some_and(|[cpu, gpu]| gpu.mul_f64(MARGIN) < cpu);
        alike.iter_mut().for_each(|trainer| trainer.on_gpu = on_gpu);
        if let Some([cpu, gpu]) = times {
            let name = if on_gpu { "gpu" } else { "cpu" };
            tracing::info!(
                "device: {name}; a step takes {cpu:.1?} on the CPU, {gpu:.1?} on the GPU"
            );
        }
    }
}

/// Goes on with the device that a checkpoint records, if the choice is free and that device is there.
pub(crate) fn keep_device(trainer: &mut Trainer, on_gpu: bool) {
    let engine = &trainer.problem.engine;
    if engine.backend.automatic && on_gpu {
        trainer.on_gpu = matches!(engine.remote(), Ok(Some(_)));
        let name = if trainer.on_gpu { "gpu, as before" } else { "cpu, as the GPU is gone" };
        tracing::info!("device: {name}");
    }
}

/// A step's time on the CPU and on the GPU, if there is a choice worth making.
fn times(trainers: &mut [&mut Trainer]) -> Result<Option<[Duration; 2]>, TrainError> {
    let left = (trainers[0].steps - trainers[0].step) as f64;
    let is_short = |step: Duration| step.as_secs_f64() * left < SHORT_JOB.as_secs_f64();
    let enough = |step: Duration| (TRIAL.div_duration_f64(step) as usize).clamp(2, MOST_STEPS);
    let first = time(trainers, false, 1)?;
    if is_short(first) {
        return Ok(None);
    }
    let cpu = time(trainers, false, enough(first))?;
    if is_short(cpu) || trainers[0].problem.engine.remote()?.is_none() {
        return Ok(None);
    }
    // The first step uploads the data. A GPU that is then slow by far gets no longer trial.
    time(trainers, true, 1)?;
    let single = time(trainers, true, 1)?;
    if single > TRIAL.max(4 * cpu) {
        return Ok(Some([cpu, single]));
    }
    Ok(Some([cpu, time(trainers, true, enough(single))?]))
}

/// The time of a step of all trainers at the full horizon. The steps are undone.
fn time(trainers: &mut [&mut Trainer], on_gpu: bool, count: usize) -> Result<Duration, TrainError> {
    let state = |own: &&mut Trainer| (own.adam.clone(), own.step, own.on_gpu);
    let before: Vec<_> = trainers.iter().map(state).collect();
    trainers.iter_mut().for_each(|own| (own.step, own.on_gpu) = (own.steps, on_gpu));
    let (began, counts) = (Instant::now(), vec![count; trainers.len()]);
    let result = advance(trainers, &counts, &mut |_, _, _| Ok(()));
    let taken = (trainers[0].step - trainers[0].steps + 1).min(count);
    let each = began.elapsed() / if on_gpu { count } else { taken } as u32;
    trainers
        .iter_mut()
        .zip(before)
        .for_each(|(own, before)| (own.adam, own.step, own.on_gpu) = before);
    result.map(|()| each)
}
