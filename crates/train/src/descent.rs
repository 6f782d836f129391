//! The first-order phase: Adam on random batches of windows.

use cotangent_core::Dynamics;
use cotangent_fuse::flatten;

use crate::adam::{Adam, Update};
use crate::checkpoint::{Phase, Stage};
use crate::problem::Problem;
use crate::remote::{Drawn, Remote};
use crate::{Backend, Progress, Session, Split, TrainConfig, TrainError};

/// The validation loss is measured about this many times in a run.
const VALIDATIONS: usize = 40;
/// Training ends early after this many validations in a row with this multiple of the least loss.
const PATIENCE: usize = 8;
const OVERFIT: f64 = 1.1;
/// What the learning rate is multiplied by at each rollback, and how many are tried.
const ROLLBACK_FACTOR: f64 = 0.3;
const MAX_ROLLBACKS: u32 = 12;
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
    rollbacks: u32,
    /// The mean loss of the last steps that were waited for.
    last_loss: Option<f64>,
}

impl<'a> Trainer<'a> {
    /// Compiles the model's training step.
    pub fn new<M: Dynamics + 'static>(
        model: &M,
        split: &'a Split,
        config: &'a TrainConfig,
        backend: &Backend,
    ) -> Result<Self, TrainError> {
        let problem = Problem::new(model, split, config, backend)?;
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

    /// The loss of the next step's batch, and its gradient by the weights. Both are NaN if the
    /// GPU fails.
    pub fn gradient(&self) -> (f64, Vec<f32>) {
        let (Problem { windows, engine, .. }, drawn) = (&self.problem, self.draw(self.step));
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
        self.run_reporting(count, |_, _| Ok(()))
    }

    /// Tells `report` of each step, with the latest mean loss that is known.
    fn run_reporting(
        &mut self,
        count: usize,
        mut report: impl FnMut(usize, Option<f64>) -> Result<(), TrainError>,
    ) -> Result<Option<f64>, TrainError> {
        let (first, mut total) = (self.step, 0.0);
        if let Some(remote) = self.remote() {
            let mut adam = self.adam.clone();
            let mut steps = (first..first + count).map(|step| {
                report(step + 1, self.last_loss).map(|()| (self.draw(step), self.update(step)))
            });
            total = remote.descend(&mut adam, &self.problem.windows, &mut steps)?;
            self.step += adam.moments.time - self.adam.moments.time;
            self.adam = adam;
        } else {
            for taken in 1..=count {
                let ((loss, gradient), update) = (self.gradient(), self.update(self.step));
                if !loss.is_finite() || self.adam.step(&gradient, update).is_none() {
                    break;
                }
                (self.step, total) = (self.step + 1, total + loss);
                report(self.step, Some(total / taken as f64))?;
            }
        }
        self.last_loss = (self.step == first + count).then(|| total / count as f64);
        Ok(self.last_loss)
    }

    fn remote(&self) -> Option<&dyn Remote> {
        // The program has been compiled by the time that `on_gpu` is set.
        self.on_gpu.then(|| self.problem.engine.remote().ok()?)?
    }

    /// The same windows on every device.
    fn draw(&self, step: usize) -> Drawn {
        let Problem { config, windows, .. } = &self.problem;
        let mut random = self.problem.random(step as u64 | u64::from(self.rollbacks) << 48);
        let share = ((step + 1) as f64 / (config.horizon_ramp * self.steps as f64)).min(1.0);
        let horizon = ((share * windows.horizon as f64).ceil() as usize).max(1);
        Drawn { indices: windows.draw(config.batch_size(), &mut random), horizon }
    }

    fn update(&self, step: usize) -> Update {
        let config = self.problem.config;
        let lowered = ROLLBACK_FACTOR.powi(self.rollbacks as i32);
        let rate = config.rate() * config.schedule.factor(step, self.steps) * lowered;
        Update { rate, clip: config.clip, weight_decay: config.weight_decay }
    }

    fn rate(&self) -> f64 {
        self.update(self.step).rate
    }

    fn restore(&mut self, stage: &Stage) {
        let Phase::Adam { moments, rollbacks } = stage.phase.clone() else { return };
        self.adam = Adam::new(stage.weights.clone(), moments);
        (self.step, self.rollbacks) = (stage.step, rollbacks);
    }

    /// Takes the remaining steps. Returns the cause if the loss would not stay finite.
    pub(crate) fn descend(
        &mut self,
        stage: &mut Stage,
        session: &mut Session,
    ) -> Result<Option<String>, TrainError> {
        self.restore(stage);
        match stage.on_gpu {
            Some(on_gpu) => self.keep_device(on_gpu),
            None => self.choose_device(),
        }
        stage.on_gpu = Some(self.on_gpu);
        session.keep(stage)?;
        while stage.step < self.steps && !self.only_overfits(stage, session) {
            let reached = self.until_validation(stage, session);
            if let Err(TrainError::Device(_)) = reached {
                session.write()?;
            }
            if let Some((progress, loss)) = reached? {
                // The schedule's end has the least gradient noise, so it wins a tie.
                if stage.step == self.steps && loss < stage.best_loss * self.problem.chance_factor()
                {
                    stage.best_loss = f64::INFINITY;
                }
                stage.offer(loss);
                let held_out = self.problem.held_out_loss(&stage.weights, loss);
                session.record(progress, held_out, Some(self.rate()));
            } else if self.rollbacks == MAX_ROLLBACKS {
                return Ok(Some(format!(
                    "the loss was not finite at step {}, even after {MAX_ROLLBACKS} rollbacks \
                     had lowered the learning rate to {:.1e}",
                    self.step + 1,
                    self.rate()
                )));
            } else {
                tracing::warn!(
                    "the loss is not finite at step {}: going back to the best weights with a \
                     lower learning rate",
                    self.step + 1
                );
                stage.weights.clone_from(&stage.best);
                stage.phase = Phase::Adam { moments: None, rollbacks: self.rollbacks + 1 };
                self.restore(stage);
            }
            session.keep(stage)?;
        }
        Ok(None)
    }

    /// Whether the validation loss has long stayed well over its least, while the training loss fell.
    fn only_overfits(&self, stage: &Stage, session: &Session) -> bool {
        let losses = session.adam_losses();
        let Some(recent) = losses.last_chunk::<PATIENCE>() else { return false };
        let (first, last) = (recent[0], recent[PATIENCE - 1]);
        self.problem.config.steps.is_none()
            && recent.iter().all(|[_, validation]| *validation > OVERFIT * stage.best_loss)
            && last[0] < first[0].min(last[1] / 2.0)
    }

    /// Steps to the next validation, moves `stage` there and gives the validation loss, unless
    /// something is not finite.
    fn until_validation(
        &mut self,
        stage: &mut Stage,
        session: &mut Session,
    ) -> Result<Option<(Progress, f64)>, TrainError> {
        let count = (self.steps / VALIDATIONS).clamp(10, 250).min(self.steps - self.step);
        let (steps, validation_loss) = (self.steps, self.problem.shown_loss(stage.best_loss));
        let best_loss = stage.best_loss;
        // Until a GPU's first losses are read, the validation loss stands in for them.
        let progress = |step, loss: Option<f64>| {
            let train_loss = loss.unwrap_or(best_loss);
            Progress { optimiser: "adam", step, steps, train_loss, validation_loss }
        };
        let mean = self.run_reporting(count, |step, loss| session.report(progress(step, loss)))?;
        if mean.is_none() || !self.adam.is_finite() {
            return Ok(None);
        }
        let Adam { weights, moments } = self.adam.clone();
        stage.phase = Phase::Adam { moments: Some(moments), rollbacks: self.rollbacks };
        (stage.weights, stage.step) = (weights, self.step);
        let loss = match self.remote() {
            Some(gpu) => {
                let outputs = gpu.outputs(&stage.weights, self.problem.validation_batch())?;
                self.problem.validation_loss_of(&outputs)
            }
            None => self.problem.validation_loss(&stage.weights),
        };
        Ok(Some((progress(self.step, mean), loss)))
    }
}
