//! One model under Adam, on random batches of windows.

use std::ops::Range;

use cotangent_core::Dynamics;
use cotangent_fuse::{Scan, flatten};

use crate::adam::{Adam, Update};
use crate::problem::{Problem, random};
use crate::remote::{Drawn, Remote};
use crate::windows::Windows;
use crate::{Backend, Split, TrainConfig, TrainError, choice, crew};

/// What the learning rate is multiplied by at each rollback.
const ROLLBACK_FACTOR: f64 = 0.3;
/// The default number of steps keeps parameters × batch × horizon × steps under this.
const WORK_BUDGET: f64 = 2e11;

/// Takes Adam steps on a model, one at a time. [`fit`](crate::fit) adds validation, checkpoints
/// and a second-order finish to this; benchmarks use it alone.
pub struct Trainer<'a> {
    pub(crate) problem: Problem<'a>,
    pub(crate) steps: usize,
    pub(crate) adam: Adam,
    pub(crate) step: usize,
    pub(crate) on_gpu: bool,
    pub(crate) rollbacks: u32,
    /// The mean loss of the last steps that were waited for, if they were finite.
    pub(crate) last_loss: Option<f64>,
}

impl<'a> Trainer<'a> {
    /// Compiles the model's training step.
    pub fn new<M: Dynamics + 'static>(
        model: &M,
        split: &'a Split,
        config: &'a TrainConfig,
        backend: &Backend,
    ) -> Result<Self, TrainError> {
        Self::beside(&[], model, split, config, backend)
    }

    /// A trainer that shares its GPU program with any of `others` that takes the same steps but for
    /// its weights, its seed and its decay. All must have the same split.
    pub(crate) fn beside<M: Dynamics + 'static>(
        others: &[Self],
        model: &M,
        split: &'a Split,
        config: &'a TrainConfig,
        backend: &Backend,
    ) -> Result<Self, TrainError> {
        let mut problem = Problem::new(model, split, config, backend)?;
        let TrainConfig { seed, weight_decay, .. } = *config;
        for other in others.iter().map(|other| &other.problem) {
            let is_alike = *config == TrainConfig { seed, weight_decay, ..other.config.clone() };
            if is_alike && problem.engine.share_remote(&other.engine) {
                break;
            }
        }
        let weights = flatten(model);
        let windows = &problem.windows;
        let work = weights.len() * config.batch_size().min(windows.count()) * windows.horizon;
        let affordable = (WORK_BUDGET / work as f64) as usize;
        let steps = config.steps.unwrap_or((windows.count() / 2).min(affordable).clamp(1500, 6000));
        let steps = if weights.is_empty() { 0 } else { steps };
        let on_gpu = !backend.automatic && steps > 0 && problem.engine.remote()?.is_some();
        let adam = Adam::new(weights, None);
        Ok(Self { problem, steps, adam, step: 0, on_gpu, rollbacks: 0, last_loss: None })
    }

    /// The trainable parameters, flat.
    pub fn weights(&self) -> &[f32] {
        &self.adam.weights
    }

    /// Whether the step runs on the fused path.
    pub fn is_fused(&self) -> bool {
        self.problem.engine.fused().is_some()
    }

    /// Whether the step runs on the fused GPU path.
    pub fn is_on_gpu(&self) -> bool {
        self.on_gpu
    }

    /// The barriers at which the GPU's threads wait in one model step, forward and back.
    pub fn barriers(&self) -> Option<usize> {
        self.remote().map(Remote::barriers)
    }

    /// Under [`Backend::auto`], times some steps on both devices and goes on with the faster, unless
    /// the job is short. The weights stay as they are. [`fit`](crate::fit) does this itself.
    pub fn choose_device(&mut self) {
        choice::choose_device(&mut [self]);
    }

    /// The loss of the next step's batch, and its gradient by the weights. Both are NaN if the
    /// GPU fails.
    pub fn gradient(&self) -> (f64, Vec<f32>) {
        let (Problem { windows, engine, .. }, drawn) =
            (&self.problem, self.course().draw(self.step));
        let weights = self.weights();
        match self.remote().map(|remote| remote.gradient(weights, windows, &drawn)) {
            Some(found) => found.unwrap_or_else(|_| (f64::NAN, vec![f32::NAN; weights.len()])),
            None => engine.scan().gradient(weights, &windows.batch(&drawn.indices, drawn.horizon)),
        }
    }

    /// Draws a batch and updates the weights. Returns the batch's loss, or `None` and changes
    /// nothing if the loss or its gradient is not finite or the GPU fails.
    pub fn step(&mut self) -> Option<f64> {
        self.run(1).ok()?
    }

    /// Takes steps, and waits for a GPU only after the last. Returns their mean loss, or stops
    /// before a step whose loss or gradient is not finite and returns `None`.
    pub fn run(&mut self, count: usize) -> Result<Option<f64>, TrainError> {
        crew::advance(&mut [self], &[count], &mut |_, _, _| Ok(()))?;
        Ok(self.last_loss)
    }

    pub(crate) fn remote(&self) -> Option<&dyn Remote> {
        // The program has been compiled by the time that `on_gpu` is set.
        self.on_gpu.then(|| self.problem.engine.remote().ok()?)?
    }

    pub(crate) fn course(&self) -> Course<'_> {
        let Problem { config, windows, .. } = &self.problem;
        Course { config, windows, steps: self.steps, rollbacks: self.rollbacks }
    }
}

/// What decides each step's windows and settings, which are the same on every device and thread.
#[derive(Clone, Copy)]
pub(crate) struct Course<'a> {
    config: &'a TrainConfig,
    windows: &'a Windows<'a>,
    steps: usize,
    rollbacks: u32,
}

impl Course<'_> {
    pub fn draw(&self, step: usize) -> Drawn {
        let Self { config, windows, steps, rollbacks } = *self;
        let mut random = random(config, step as u64 | u64::from(rollbacks) << 48);
        let share = ((step + 1) as f64 / (config.horizon_ramp * steps as f64)).min(1.0);
        let horizon = ((share * windows.horizon as f64).ceil() as usize).max(1);
        Drawn { indices: windows.draw(config.batch_size(), &mut random), horizon }
    }

    pub fn update(&self, step: usize) -> Update {
        let Self { config, steps, rollbacks, .. } = *self;
        let lowered = ROLLBACK_FACTOR.powi(rollbacks as i32);
        let rate = config.rate() * config.schedule.factor(step, steps) * lowered;
        Update { rate, clip: config.clip, weight_decay: config.weight_decay }
    }

    /// Takes a step and gives its loss, or changes nothing if that or its gradient is not finite.
    pub fn take(&self, step: usize, scan: &dyn Scan, adam: &mut Adam) -> Option<f64> {
        let Drawn { indices, horizon } = self.draw(step);
        let part = |samples: Range<usize>| self.windows.batch(&indices[samples], horizon);
        let (loss, gradient) = scan.gradient_in_parts(&adam.weights, indices.len(), &part);
        loss.is_finite().then(|| adam.step(&gradient, self.update(step)))?.map(|()| loss)
    }
}
