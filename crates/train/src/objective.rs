//! The training loss, as recurrences that run fused or eagerly.

use std::ops::Range;

use burn::prelude::*;
use cotangent_core::ops::{columns, row};
use cotangent_core::state::{BlockKind, Group, System};
use cotangent_core::{Centred, Dynamics, Step};
use cotangent_fuse::{Batch, Eager};

use crate::windows::Windows;
use crate::{Loss, TrainConfig};

/// The scaled error below which the robust loss is quadratic.
const DELTA: f64 = 0.01;
/// A joint's errors are scaled as if it moved at least this share of its block's motion.
const LEAST_SHARE: f64 = 0.1;

/// How the errors of a predicted state add up to a loss.
#[derive(Clone, Debug)]
pub struct Objective {
    loss: Loss,
    /// Entries whose errors form one vector: a joint's, or a body's or a link's three or four.
    vectors: Vec<Range<usize>>,
    /// What each entry's error is multiplied by.
    gains: Vec<f64>,
    ports: usize,
    /// Whether some windows end early, so that their state must be held from there on.
    masked: bool,
    /// The first steps, after each of which the system's state is put back on the log.
    memory: usize,
    /// The values that are carried besides the system's state.
    extras: usize,
    one_step_weight: f64,
}

impl Objective {
    /// Takes the scale of each error from that of holding the start state over `windows`.
    pub fn new(system: &System, windows: &Windows, masked: bool, config: &TrainConfig) -> Self {
        let sample = windows.spread(4096);
        let mut held = vec![0.0; system.state_width()];
        for window in sample.iter().map(|&index| windows.window(index)) {
            let end = window.start + window.steps_left().min(windows.horizon);
            let changes = window.run.state(end).iter().zip(window.run.state(window.start));
            for (mean, (end, start)) in held.iter_mut().zip(changes) {
                *mean += (end - start).powi(2) / sample.len() as f64;
            }
        }
        let joints = |entry: usize| {
            let mut blocks = system.blocks();
            let kind = blocks.find(|placed| entry < placed.velocity.end).map(|p| p.block.kind);
            matches!(kind, Some(BlockKind::Revolute | BlockKind::Prismatic))
        };
        let (mut vectors, mut gains) = (Vec::new(), Vec::new());
        for Group { name, entries, .. } in system.groups() {
            let emphasis = config.emphasis.get(&name).copied().unwrap_or(1.0);
            let total: f64 = held[entries.clone()].iter().sum();
            let floor = LEAST_SHARE.powi(2) * total / entries.len() as f64;
            let parts: Vec<_> = if joints(entries.start) {
                entries.map(|entry| (entry..entry + 1, held[entry].max(floor))).collect()
            } else {
                vec![(entries, total)]
            };
            for (vector, square) in parts {
                let scaled = config.scale_errors && square > 1e-18;
                gains.resize(
                    vector.end,
                    emphasis * if scaled { square.sqrt().recip() } else { 1.0 },
                );
                vectors.push(vector);
            }
        }
        let (memory, extras) = (windows.memory, windows.carried_extras());
        let TrainConfig { loss, one_step_weight, .. } = *config;
        Self {
            loss,
            vectors,
            gains,
            ports: system.port_width(),
            masked,
            memory,
            extras,
            one_step_weight,
        }
    }

    /// One step on the inputs of [`Windows::batch`], with its scaled errors and its weight.
    fn step(
        &self,
        model: &impl Dynamics,
        state: Tensor<2>,
        inputs: Option<Tensor<2>>,
    ) -> (Step, Tensor<2>, Tensor<2>) {
        let inputs = inputs.expect("every step has a target");
        let end = self.ports + self.gains.len();
        let ports = (self.ports > 0).then(|| columns(&inputs, 0..self.ports));
        let (mut weight, target) =
            (columns(&inputs, end..end + 1), columns(&inputs, self.ports..end));
        let (states, width) = (self.gains.len(), state.dims()[1] - usize::from(self.memory > 0));
        let mut step = model.training_step(columns(&state, 0..width), ports);
        let errors = columns(&step.next, 0..states) - target.clone();
        let ended = weight.clone().equal_scalar(0.0).expand(state.dims());
        if self.memory > 0 {
            let count = columns(&state, width..width + 1);
            let is_early = count.clone().lower_scalar(self.memory as f64);
            let own = columns(&step.next, 0..states);
            let mut parts = vec![own.mask_where(is_early.clone().expand(target.dims()), target)];
            parts.extend((width > states).then(|| columns(&step.next, states..width)));
            parts.push(count.clone() + 1.0);
            step.next = Tensor::cat(parts, 1);
            let is_first = count.equal_scalar(self.memory as f64);
            weight = weight
                .clone()
                .mask_where(is_first, weight + self.one_step_weight)
                .mask_fill(is_early, 0.0);
        }
        if self.masked {
            step.next = step.next.mask_where(ended, state);
        }
        (step, errors * row(&self.gains, &inputs), weight)
    }

    /// The loss of scaled errors, `[batch, 1]`.
    fn size(&self, errors: Tensor<2>) -> Tensor<2> {
        let mut squares = errors.square();
        if self.loss == Loss::Squared {
            return squares.mean_dim(1);
        }
        if self.vectors.len() < self.gains.len() {
            let sum = |vector: &Range<usize>| columns(&squares, vector.clone()).sum_dim(1);
            squares = Tensor::cat(self.vectors.iter().map(sum).collect(), 1);
        }
        // This is √(s + δ²) − δ without its cancellation at small errors.
        (squares.clone() / ((squares + DELTA * DELTA).sqrt() + DELTA)).mean_dim(1)
    }

    /// The recurrence whose two outputs are the loss of the errors, and the model's penalties.
    pub fn losses<M: Dynamics + 'static>(&self, model: &M, device: &Device) -> Eager {
        let this = self.clone();
        self.recurrence(model, device, move |model, state, inputs| {
            let (Step { next, residuals }, errors, weight) = this.step(model, state, inputs);
            let mut penalty = residuals.map_or(weight.zeros_like(), |r| r.square().sum_dim(1));
            if let Some(of_weights) = model.weight_penalty() {
                penalty = penalty + of_weights.reshape([1, 1]);
            }
            (next, Tensor::cat(vec![this.size(errors), penalty], 1) * weight)
        })
    }

    /// The recurrence whose outputs are the scaled errors, then the model's residuals.
    pub fn residuals<M: Dynamics + 'static>(&self, model: &M, device: &Device) -> Eager {
        let this = self.clone();
        self.recurrence(model, device, move |model, state, inputs| {
            let (Step { next, residuals }, errors, _) = this.step(model, state, inputs);
            (next, Tensor::cat([errors].into_iter().chain(residuals).collect(), 1))
        })
    }

    fn recurrence<M: Dynamics + 'static>(
        &self,
        model: &M,
        device: &Device,
        step: impl Fn(&M, Tensor<2>, Option<Tensor<2>>) -> (Tensor<2>, Tensor<2>) + 'static,
    ) -> Eager {
        let states = self.gains.len();
        let model = &Centred::of(model).model;
        Eager::new(model, states + self.extras, self.ports + states + 1, device, step)
    }

    /// For one step's outputs of [`Self::residuals`], the factors `c` for which `Σ c r² / 2` has
    /// the loss's gradient there and lies above it elsewhere, up to a constant.
    pub fn curvatures(&self, residuals: &[f32]) -> Vec<f64> {
        let mut factors = vec![2.0; residuals.len()];
        for vector in &self.vectors {
            let square: f64 = residuals[vector.clone()].iter().map(|&r| f64::from(r * r)).sum();
            factors[vector.clone()].fill(match self.loss {
                Loss::Squared => 2.0 / self.gains.len() as f64,
                Loss::Auto | Loss::Robust => {
                    (square + DELTA * DELTA).sqrt().recip() / self.vectors.len() as f64
                }
            });
        }
        factors
    }
}

/// The weight of one sample's step in a batch of [`Windows::batch`].
pub(crate) fn step_weight(batch: &Batch, sample: usize, step: usize) -> f64 {
    let width = batch.inputs.len() / (batch.samples * batch.horizon);
    f64::from(batch.inputs[(sample * batch.horizon + step + 1) * width - 1])
}
