//! The first-order phase: Adam on random batches of windows.

use burn::optim::{AdamW, AdamWConfig, AdamWState, AdaptiveMomentumState, Optimizer};
use burn::prelude::*;
use burn::tensor::DType;
use cotangent::Dynamics;
use cotangent_fuse::flatten;

use crate::checkpoint::{Moments, Phase, Stage};
use crate::problem::Problem;
use crate::{Backend, Progress, Session, Split, TrainConfig, TrainError};

/// The validation loss is measured about this many times in a run.
const VALIDATIONS: usize = 40;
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
    adam: AdamW,
    weights: Vec<f32>,
    state: Option<AdamWState<1>>,
    step: usize,
    rollbacks: u32,
}

pub(crate) fn tensor(values: Vec<f32>) -> Tensor<1> {
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), (&Device::flex(), DType::F32))
}

pub(crate) fn floats(tensor: Tensor<1>) -> Vec<f32> {
    tensor.into_data().try_into_vec().expect("the weights are f32")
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
        // burn's default epsilon is larger than the gradients of a good fit.
        let adam = AdamWConfig::new().with_epsilon(1e-12);
        Ok(Self {
            problem,
            steps: if weights.is_empty() { 0 } else { steps },
            adam: adam.with_weight_decay(config.weight_decay as f32).build(),
            weights,
            state: None,
            step: 0,
            rollbacks: 0,
        })
    }

    /// The trainable parameters, flat.
    pub fn weights(&self) -> &[f32] {
        &self.weights
    }

    /// Whether the step runs on the fused path.
    pub fn is_fused(&self) -> bool {
        self.problem.engine.fused().is_some()
    }

    /// The loss of the next step's batch, and its gradient by the weights.
    pub fn gradient(&self) -> (f64, Vec<f32>) {
        let Problem { config, windows, engine, .. } = &self.problem;
        let mut random = self.problem.random(self.step as u64 | u64::from(self.rollbacks) << 48);
        let batch = windows.batch(&windows.draw(config.batch_size(), &mut random), self.horizon());
        engine.scan().gradient(&self.weights, &batch)
    }

    /// Draws a batch and updates the weights. Returns the batch's loss, or `None` and changes
    /// nothing if the loss or its gradient is not finite.
    pub fn step(&mut self) -> Option<f64> {
        let (config, (loss, mut gradient)) = (self.problem.config, self.gradient());
        let norm = norm(&gradient);
        if !(loss.is_finite() && norm.is_finite()) {
            return None;
        }
        if config.clip > 0.0 && norm > config.clip {
            let shrink = (config.clip / norm) as f32;
            gradient.iter_mut().for_each(|entry| *entry *= shrink);
        }
        let (rate, weights) = (self.rate(), tensor(std::mem::take(&mut self.weights)));
        let (weights, state) = self.adam.step(rate, weights, tensor(gradient), self.state.take());
        (self.weights, self.state) = (floats(weights), state);
        self.step += 1;
        Some(loss)
    }

    fn horizon(&self) -> usize {
        let ramp = self.problem.config.horizon_ramp * self.steps as f64;
        let share = ((self.step + 1) as f64 / ramp).min(1.0);
        ((share * self.problem.windows.horizon as f64).ceil() as usize).max(1)
    }

    fn rate(&self) -> f64 {
        let config = self.problem.config;
        let lowered = ROLLBACK_FACTOR.powi(self.rollbacks as i32);
        config.rate() * config.schedule.factor(self.step, self.steps) * lowered
    }

    fn restore(&mut self, stage: &Stage) {
        let Phase::Adam { moments, rollbacks } = stage.phase.clone() else { return };
        (self.weights, self.step, self.rollbacks) = (stage.weights.clone(), stage.step, rollbacks);
        self.state = moments.map(|Moments { time, first, second }| {
            AdamWState::new(AdaptiveMomentumState::new(time, tensor(first), tensor(second)))
        });
    }

    /// Copies the state into `stage`, unless some of it is not finite.
    fn store(&self, stage: &mut Stage) -> Option<()> {
        let momentum = self.state.clone()?.momentum;
        let (first, second) = (floats(momentum.moment_1), floats(momentum.moment_2));
        [&self.weights, &first, &second].iter().all(|part| norm(part).is_finite()).then(|| {
            let moments = Some(Moments { time: momentum.time, first, second });
            stage.phase = Phase::Adam { moments, rollbacks: self.rollbacks };
            (stage.weights, stage.step) = (self.weights.clone(), self.step);
        })
    }

    /// Takes the remaining steps. Returns the cause if the loss would not stay finite.
    pub(crate) fn descend(
        &mut self,
        stage: &mut Stage,
        session: &mut Session,
    ) -> Result<Option<String>, TrainError> {
        self.restore(stage);
        while stage.step < self.steps {
            if let Some(progress) = self.until_validation(stage, session)? {
                let loss = self.problem.validation_loss(&stage.weights);
                // The schedule's end has the least gradient noise, so it wins a tie.
                if stage.step == self.steps && loss < stage.best_loss * self.problem.chance_factor()
                {
                    stage.best_loss = f64::INFINITY;
                }
                stage.offer(loss);
                session.record(progress, loss, Some(self.rate()));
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

    /// Steps to the next validation and moves `stage` there, unless something is not finite.
    fn until_validation(
        &mut self,
        stage: &mut Stage,
        session: &mut Session,
    ) -> Result<Option<Progress>, TrainError> {
        let count = (self.steps / VALIDATIONS).clamp(10, 250).min(self.steps - self.step);
        let mut progress = Progress {
            optimiser: "adam",
            step: self.step,
            steps: self.steps,
            train_loss: 0.0,
            validation_loss: stage.best_loss,
        };
        for taken in 1..=count {
            let Some(loss) = self.step() else { return Ok(None) };
            progress.train_loss += (loss - progress.train_loss) / taken as f64;
            progress.step = self.step;
            session.report(progress)?;
        }
        Ok(self.store(stage).map(|()| progress))
    }
}

fn norm(values: &[f32]) -> f64 {
    // Eight sums side by side let the compiler use vector instructions.
    let (chunks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for chunk in chunks.iter().map(<[f32; 8]>::as_slice).chain([rest]) {
        sums.iter_mut().zip(chunk).for_each(|(sum, &x)| *sum += f64::from(x) * f64::from(x));
    }
    sums.iter().sum::<f64>().sqrt()
}
