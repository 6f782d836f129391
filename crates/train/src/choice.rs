//! Which device takes a trainer's steps.

use std::time::{Duration, Instant};

use crate::backend::SHORT_JOB;
use crate::{TrainError, Trainer};

/// Each device is timed for about this long.
const TRIAL: Duration = Duration::from_millis(200);
/// The GPU must win by this factor, which is more than the noise in so short a trial.
const MARGIN: f64 = 1.1;

impl Trainer<'_> {
    /// Under [`Backend::auto`](crate::Backend::auto), times some steps on both devices and goes
    /// on with the faster, unless the job is short. The weights stay as they are.
    /// [`fit`](crate::fit) calls this itself.
    pub fn choose_device(&mut self) {
        if !self.problem.engine.backend.automatic || !self.is_fused() || self.step >= self.steps {
            return;
        }
        let times = self.times().unwrap_or_else(|cause| {
            tracing::warn!("{cause}; going on with the CPU");
            None
        });
        self.on_gpu = times.is_some_and(|[cpu, gpu]| gpu.mul_f64(MARGIN) < cpu);
        if let Some([cpu, gpu]) = times {
            let name = if self.on_gpu { "gpu" } else { "cpu" };
            tracing::info!(
                "device: {name}; a step takes {cpu:.1?} on the CPU, {gpu:.1?} on the GPU"
            );
        }
    }

    /// Goes on with the device that a checkpoint records, if the choice is free and that device
    /// is there.
    pub(crate) fn keep_device(&mut self, on_gpu: bool) {
        let engine = &self.problem.engine;
        if engine.backend.automatic && on_gpu {
            self.on_gpu = matches!(engine.remote(), Ok(Some(_)));
            let name = if self.on_gpu { "gpu, as before" } else { "cpu, as the GPU is gone" };
            tracing::info!("device: {name}");
        }
    }

    /// A step's time on the CPU and on the GPU, if there is a choice worth making.
    fn times(&mut self) -> Result<Option<[Duration; 2]>, TrainError> {
        let left = (self.steps - self.step) as f64;
        let first = self.time(false, 1)?;
        if first.as_secs_f64() * left < SHORT_JOB.as_secs_f64() {
            return Ok(None);
        }
        let count = (TRIAL.div_duration_f64(first) as usize).clamp(2, 100);
        let cpu = self.time(false, count)?;
        let short = cpu.as_secs_f64() * left < SHORT_JOB.as_secs_f64();
        if short || self.problem.engine.remote()?.is_none() {
            return Ok(None);
        }
        // These steps upload the data and wake the GPU from its idle clock.
        self.time(true, count)?;
        Ok(Some([cpu, self.time(true, count)?]))
    }

    /// The time of a step at the full horizon. The steps are undone.
    fn time(&mut self, on_gpu: bool, count: usize) -> Result<Duration, TrainError> {
        let before = (self.adam.clone(), self.step, self.on_gpu);
        (self.step, self.on_gpu) = (self.steps, on_gpu);
        let began = Instant::now();
        let result = self.run(count);
        let taken = (self.step - self.steps + 1).min(count);
        let each = began.elapsed() / if on_gpu { count } else { taken } as u32;
        (self.adam, self.step, self.on_gpu) = before;
        result.map(|_| each)
    }
}
