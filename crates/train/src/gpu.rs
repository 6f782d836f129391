//! Training and rollouts on the fused GPU path.

use std::cell::OnceCell;
use std::sync::OnceLock;

use cotangent_fuse::gpu::{
    AdamState, AdamStep, Draw, Gpu, GpuAdam, GpuError, GpuScan, GpuSeries, GramRow, Pick, Purpose,
};
use cotangent_fuse::{Batch, Eager, Fused};
use faer::Mat;

use crate::TrainError;
use crate::adam::{Adam, EPSILON, Update};
use crate::checkpoint::Moments;
use crate::remote::{Accelerator, Drawn, Remote, Row};
use crate::windows::Windows;

impl From<GpuError> for TrainError {
    fn from(error: GpuError) -> Self {
        Self::Device(error.to_string())
    }
}

/// The system's GPU, which is opened when a job first asks for it.
#[derive(Debug, Default)]
pub(crate) struct Hardware(OnceLock<Option<Gpu>>);

impl Accelerator for Hardware {
    fn compile(
        &self,
        eager: &Eager,
        differentiates: bool,
        reference: (&Fused, &Batch),
    ) -> Result<Option<Box<dyn Remote>>, TrainError> {
        let gpu = self.0.get_or_init(|| Gpu::open().ok().filter(|gpu| !gpu.is_software()));
        gpu.as_ref().map_or(Ok(None), |gpu| gpu.compile(eager, differentiates, reference))
    }

    fn dispatches(&self) -> usize {
        self.0.get().and_then(Option::as_ref).map_or(0, Gpu::dispatches)
    }
}

impl Accelerator for Gpu {
    fn compile(
        &self,
        eager: &Eager,
        differentiates: bool,
        (fused, probe): (&Fused, &Batch),
    ) -> Result<Option<Box<dyn Remote>>, TrainError> {
        let purpose = if differentiates { Purpose::Gradients } else { Purpose::Outputs };
        match GpuScan::compile(self, eager, purpose, (fused, probe)) {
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

    fn dispatches(&self) -> usize {
        Gpu::dispatches(self)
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
    fn with<T>(&self, windows: &Windows, members: &[&Drawn], work: impl FnOnce(&[Draw]) -> T) -> T {
        let horizon = members[0].horizon;
        match self.log.get_or_init(|| Log::new(&self.gpu, windows)) {
            Some(Log { series, picks }) => {
                let own = |drawn: &&Drawn| drawn.indices.iter().map(|&at| picks[at]).collect();
                let picks: Vec<Vec<_>> = members.iter().map(own).collect();
                let (step_weights, horizon) =
                    (windows.step_weights(horizon), windows.memory + horizon);
                let draws =
                    picks.iter().map(|picks| Draw::Picks { series, picks, horizon, step_weights });
                work(&draws.collect::<Vec<_>>())
            }
            None => {
                let own = |drawn: &&Drawn| windows.batch(&drawn.indices, horizon);
                let batches: Vec<_> = members.iter().map(own).collect();
                work(&batches.iter().map(Draw::Batch).collect::<Vec<_>>())
            }
        }
    }
}

impl Remote for Compiled {
    fn outputs(&self, members: &[&[f32]], batch: &Batch) -> Result<Vec<Vec<f32>>, TrainError> {
        Ok(self.scan.outputs(members, batch)?)
    }

    fn gradient(
        &self,
        weights: &[f32],
        windows: &Windows,
        drawn: &Drawn,
    ) -> Result<(f64, Vec<f32>), TrainError> {
        Ok(self.with(windows, &[drawn], |draws| self.scan.gradient(weights, draws[0]))?)
    }

    fn gram(&self, weights: &[f32], batch: &Batch, rows: &[Row]) -> Result<Mat<f64>, TrainError> {
        let single = |&Row { sample, step, output, factor }: &Row| GramRow {
            sample,
            step,
            output,
            factor: factor as f32,
        };
        let (rows, size) = (rows.iter().map(single).collect::<Vec<_>>(), weights.len());
        let mut lower = Mat::zeros(size, size);
        self.scan.gram(weights, batch, &rows, |i, j, value| lower[(i, j)] = value)?;
        Ok(lower)
    }

    fn descend(
        &self,
        members: &mut [Adam],
        windows: &Windows,
        steps: &mut dyn Iterator<Item = Result<Vec<(Drawn, Update)>, TrainError>>,
    ) -> Result<Vec<f64>, TrainError> {
        let state = |Adam { weights, moments: Moments { time, first, second } }| AdamState {
            weights,
            moments: [first, second],
            time,
        };
        let mut run =
            GpuAdam::new(&self.scan, &members.iter().cloned().map(state).collect::<Vec<_>>())?;
        for step in steps {
            let step = step?;
            let setting = |&(_, Update { rate, clip, weight_decay }): &(Drawn, Update)| AdamStep {
                rate,
                clip,
                weight_decay,
                epsilon: EPSILON,
            };
            let settings: Vec<_> = step.iter().map(setting).collect();
            let drawn: Vec<_> = step.iter().map(|(drawn, _)| drawn).collect();
            self.with(windows, &drawn, |draws| run.step(draws, &settings))?;
        }
        let mut losses = Vec::new();
        for (adam, (state, loss)) in members.iter_mut().zip(run.finish()?) {
            let AdamState { weights, moments: [first, second], time } = state;
            *adam = Adam { weights, moments: Moments { time, first, second } };
            losses.push(loss);
        }
        Ok(losses)
    }

    fn barriers(&self) -> usize {
        self.scan.barriers()
    }
}
