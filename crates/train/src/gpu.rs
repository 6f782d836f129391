//! Training and rollouts on the fused GPU path.

use std::cell::OnceCell;

use cotangent_fuse::gpu::{
    AdamState, AdamStep, Draw, Gpu, GpuAdam, GpuError, GpuScan, GpuSeries, Pick,
};
use cotangent_fuse::{Batch, Eager, Fused};

use crate::TrainError;
use crate::adam::{Adam, EPSILON, Update};
use crate::checkpoint::Moments;
use crate::remote::{Accelerator, Drawn, Remote};
use crate::windows::Windows;

impl From<GpuError> for TrainError {
    fn from(error: GpuError) -> Self {
        Self::Device(error.to_string())
    }
}

/// The system's GPU, which is opened when a job first asks for it.
#[derive(Debug)]
pub(crate) struct Hardware;

impl Accelerator for Hardware {
    fn compile(
        &self,
        eager: &Eager,
        fused: &Fused,
        probe: &Batch,
    ) -> Result<Option<Box<dyn Remote>>, TrainError> {
        let gpu = Gpu::open().ok().filter(|gpu| !gpu.is_software());
        gpu.map_or(Ok(None), |gpu| gpu.compile(eager, fused, probe))
    }
}

impl Accelerator for Gpu {
    fn compile(
        &self,
        eager: &Eager,
        fused: &Fused,
        probe: &Batch,
    ) -> Result<Option<Box<dyn Remote>>, TrainError> {
        match GpuScan::compile(self, eager, fused, probe) {
            Ok(scan) => {
                tracing::debug!("compiled {scan:?}");
                Ok(Some(Box::new(Compiled { gpu: self.clone(), scan, log: OnceCell::new() })))
            }
            Err(error @ GpuError::Failed(_)) => Err(error.into()),
            Err(cause) => {
                tracing::warn!("running on the CPU: {cause}");
                Ok(None)
            }
        }
    }
}

struct Compiled {
    gpu: Gpu,
    scan: GpuScan,
    /// `None` inside if the data is more than a buffer holds; each batch is then uploaded.
    log: OnceCell<Option<Log>>,
}

/// The data of all windows on the device, and where each lies in it.
struct Log {
    series: GpuSeries,
    picks: Vec<Pick>,
}

impl Log {
    /// Windows that share an origin overlap, so each such group is stored as one long window.
    /// The numbers are then the very ones that the CPU's batches hold.
    fn new(gpu: &Gpu, windows: &Windows) -> Option<Self> {
        let (mut values, mut picks) = (Vec::new(), Vec::new());
        let states = windows.window(0).run.state(0).len();
        for group in windows.groups() {
            let long = windows.batch(&[picks.len()], group - 1 + windows.horizon);
            let width = long.inputs.len() / long.horizon;
            for offset in 0..group {
                let inputs = values.len() + states + offset * width;
                // A later window starts at the target of the row before, which a weight follows.
                let start = inputs - states - usize::from(offset > 0);
                let left = windows.window(picks.len()).steps_left();
                let steps = windows.memory + left.min(windows.horizon);
                picks.push(Pick { start, inputs, steps });
            }
            values.extend(long.start.into_iter().take(states).chain(long.inputs));
            if size_of_val(&values[..]) > gpu.buffer_limit() {
                return None;
            }
        }
        Some(Self { series: GpuSeries::new(gpu, &values, states)?, picks })
    }
}

impl Compiled {
    fn with<T>(&self, windows: &Windows, drawn: &Drawn, work: impl FnOnce(Draw) -> T) -> T {
        let Drawn { ref indices, horizon } = *drawn;
        match self.log.get_or_init(|| Log::new(&self.gpu, windows)) {
            Some(Log { series, picks }) => {
                let picks = &indices.iter().map(|&index| picks[index]).collect::<Vec<_>>();
                let step_weights = windows.step_weights(horizon);
                work(Draw::Picks { series, picks, horizon: windows.memory + horizon, step_weights })
            }
            None => work(Draw::Batch(&windows.batch(indices, horizon))),
        }
    }
}

impl Remote for Compiled {
    fn outputs(&self, weights: &[f32], batch: &Batch) -> Result<Vec<f32>, TrainError> {
        Ok(self.scan.outputs(weights, batch)?)
    }

    fn gradient(
        &self,
        weights: &[f32],
        windows: &Windows,
        drawn: &Drawn,
    ) -> Result<(f64, Vec<f32>), TrainError> {
        Ok(self.with(windows, drawn, |draw| self.scan.gradient(weights, draw))?)
    }

    fn descend(
        &self,
        adam: &mut Adam,
        windows: &Windows,
        steps: &mut dyn Iterator<Item = Result<(Drawn, Update), TrainError>>,
    ) -> Result<f64, TrainError> {
        let Adam { weights, moments: Moments { time, first, second } } = adam.clone();
        let state = AdamState { weights, moments: [first, second], time };
        let mut run = GpuAdam::new(&self.scan, &state);
        for step in steps {
            let (drawn, Update { rate, clip, weight_decay }) = step?;
            let settings = AdamStep { rate, clip, weight_decay, epsilon: EPSILON };
            self.with(windows, &drawn, |draw| run.step(draw, settings))?;
        }
        let (AdamState { weights, moments: [first, second], time }, loss) = run.finish()?;
        *adam = Adam { weights, moments: Moments { time, first, second } };
        Ok(loss)
    }
}
