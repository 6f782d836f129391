//! The errors at the ends of short rollouts, as a least-squares problem in some of the weights.
//!
//! Each entry of the state counts in units of its own present error, as maximum likelihood has it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use burn::prelude::*;
use cotangent::smm::Term;
use cotangent::state::Trajectory;
use cotangent::{Centred, Dynamics, Model};
use cotangent_fuse::{Batch, Eager, Fused, Scan};
use cotangent_train::{Damping, Objective, TrainConfig, Windows};
use faer::{Col, Mat};

use crate::robust::{inner, outlier_factor, robust_spread};
use crate::stepwise::Stepwise;
use crate::weights::by_weight;

/// Errors under this share of the motion are round-off and truncation, not worth a term.
const LEAST_ERROR: f64 = 1e-4;
/// A rollout that diverges counts as this far off.
const DIVERGED: f32 = 1e3;
/// How firmly weights that are not Fourier terms are pulled to zero. While the model is poor,
/// friction would otherwise run off to where it has no slope.
const PULL: f64 = 10.0;
/// One step may shrink a pivot of the mass matrix to this share of itself. Past zero lie local
/// minima from which no step returns.
const LEAST_PIVOT_SHARE: f32 = 0.3;
/// What doubling a pivot costs in a regression, as a multiple of the squared error.
const PIVOT_HOLD: f64 = 10.0;

/// Weights, and which of them are in use; the others are zero.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub weights: Vec<f32>,
    pub active: Vec<bool>,
}

/// Which rollouts are made.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub horizon: usize,
    /// The steps before each, which set the hidden entries.
    pub memory: usize,
    /// The most rollouts.
    pub windows: usize,
    /// Whether the errors of velocities that the log lacks count too.
    pub counts_estimates: bool,
}

#[derive(Clone)]
pub(crate) struct Rollouts {
    stop: Arc<AtomicBool>,
    errors: Arc<Fused>,
    batch: Batch,
    /// The mass matrix's pivots at the start states.
    pivots: Option<(Arc<Fused>, Batch)>,
    /// How firmly each weight is pulled to zero.
    pub pulls: Vec<f64>,
    /// The least value of each weight.
    pub least: Vec<f32>,
    /// The weight that is held because the scale of the model is free.
    anchor: Option<usize>,
    /// For each entry of the state, whether its error counts.
    counted: Vec<bool>,
    width: usize,
}

fn windows<'a>(
    model: &Model,
    runs: &'a [Trajectory],
    shape: Shape,
) -> Option<(Windows<'a>, Batch)> {
    let mut windows = Windows::new(model, runs, shape.horizon, &TrainConfig::default());
    windows.memory = shape.memory;
    let mut indices = windows.spread(shape.windows);
    indices.retain(|&index| windows.window(index).steps_left() >= shape.horizon);
    let batch = (!indices.is_empty()).then(|| windows.batch(&indices, shape.horizon))?;
    Some((windows, batch))
}

impl Rollouts {
    /// `None` if no rollout fits into the runs, or the model cannot be fused.
    pub fn new(
        model: &Model,
        runs: &[Trajectory],
        shape: Shape,
        stop: Arc<AtomicBool>,
    ) -> Option<Self> {
        let (system, device) = (&model.plant().system, Device::flex());
        let (windows, batch) = windows(model, runs, shape)?;
        let objective = Objective::new(system, &windows, false, &TrainConfig::default());
        let compile = |eager: &Eager, batch: &Batch| {
            let warn =
                |cause: &_| tracing::warn!("the model's structure is left as it is: {cause}");
            Fused::compile(eager, batch).inspect_err(warn).ok().map(Arc::new)
        };
        let (width, smm) = (system.state_width(), model.as_smm());
        let carried = batch.start.chunks(batch.start.len() / batch.samples);
        let start = carried.flat_map(|start| &start[..width]).copied().collect();
        let starts = Batch { samples: batch.samples, horizon: 1, start, inputs: Vec::new() };
        let pivots = smm.and_then(|_| {
            let eager =
                Eager::new(&Centred::of(model).model, width, 0, &device, |model, state, _| {
                    let own = model.machine().inner_state(&state);
                    let pivots = model.as_smm().and_then(|smm| smm.pivots(&own));
                    (state.clone(), pivots.unwrap_or_else(|| state.ones_like()))
                });
            compile(&eager, &starts)
        });
        let terms = by_weight(model, |smm| smm.terms(), None);
        let is_first =
            |(part, term): &(_, Term)| *part == "mass" && term.output == 0 && term.is_constant();
        let first_mass = terms.iter().position(|term| term.as_ref().is_some_and(is_first));
        let estimated = &runs[0].estimator().entries;
        Some(Self {
            anchor: first_mass.filter(|_| smm.is_some_and(|smm| smm.has_free_scale())),
            errors: compile(&objective.residuals(model, &device), &windows.probe())?,
            pivots: pivots.map(|fused| (fused, starts)),
            pulls: terms.iter().map(|term| PULL * f64::from(term.is_none())).collect(),
            least: vec![f32::NEG_INFINITY; terms.len()],
            counted: (0..width)
                .map(|at| shape.counts_estimates || !estimated.contains(&at))
                .collect(),
            stop,
            batch,
            width,
        })
    }

    /// The same errors on other runs.
    pub fn on(&self, model: &Model, runs: &[Trajectory], shape: Shape) -> Option<Self> {
        Some(Self { batch: windows(model, runs, shape)?.1, ..self.clone() })
    }

    pub fn rows(&self) -> usize {
        self.batch.samples * self.width
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Row-major `[windows, width]`.
    fn errors(&self, weights: &[f32]) -> Vec<f64> {
        let (outputs, horizon) = (self.errors.outputs(weights, &self.batch), self.batch.horizon);
        let ends = outputs.chunks(self.width).skip(horizon - 1).step_by(horizon).flatten();
        ends.map(|&error| if error.abs() < DIVERGED { error } else { DIVERGED }.into()).collect()
    }

    fn pivots(&self, weights: &[f32]) -> Vec<f32> {
        self.pivots
            .as_ref()
            .map(|(fused, starts)| fused.outputs(weights, starts))
            .unwrap_or_default()
    }

    fn spreads(&self, errors: &[f64]) -> Vec<f64> {
        let of_entry = |entry| errors.iter().skip(entry).step_by(self.width).copied();
        let spread = |(entry, &counts): (usize, &bool)| {
            if counts { robust_spread(of_entry(entry)).hypot(LEAST_ERROR) } else { f64::INFINITY }
        };
        self.counted.iter().enumerate().map(spread).collect()
    }

    /// Huber's loss of each entry of the state, with its errors in units of `spreads`.
    fn losses(&self, errors: &[f64], spreads: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.width];
        for (at, error) in errors.iter().enumerate() {
            let size = (error / spreads[at % self.width]).abs();
            sums[at % self.width] += if size < 3.0 { size * size } else { 6.0 * size - 9.0 };
        }
        sums
    }

    /// The mean over the state's entries of the logarithm of their robust squared error. It is
    /// infinite if the series is not positive definite on the data.
    pub fn log_misfit(&self, weights: &[f32]) -> f64 {
        if !self.pivots(weights).iter().all(|&pivot| pivot > 0.0) {
            return f64::INFINITY;
        }
        let errors = self.errors(weights);
        let spreads = self.spreads(&errors);
        let logarithm = |(loss, spread): (&f64, &f64)| {
            (loss * spread * spread / self.batch.samples as f64 + LEAST_ERROR.powi(2)).ln()
        };
        let losses = self.losses(&errors, &spreads);
        let counted = losses.iter().zip(&spreads).filter(|(_, spread)| spread.is_finite());
        counted.clone().map(logarithm).sum::<f64>() / counted.count() as f64
    }

    /// The listed columns of the Jacobian and then the errors, each row with its robust weight.
    fn linearise(&self, weights: &[f32], columns: &[usize], spreads: &[f64]) -> Mat<f64> {
        let mut table = Mat::zeros(self.rows(), columns.len() + 1);
        let mut first = 0;
        for block in self.errors.jacobian(weights, &self.batch, &[self.batch.horizon - 1]) {
            let rows = block.outputs.len();
            let factor = |(row, &error): (usize, &f32)| {
                let spread = spreads[row * self.width / rows];
                f64::from(error.abs() < DIVERGED) * outlier_factor(f64::from(error) / spread)
                    / spread
            };
            let factors: Vec<_> = block.outputs.iter().enumerate().map(factor).collect();
            let sources = columns.iter().map(|k| &block.derivatives[k * rows..][..rows]);
            for (column, values) in sources.chain([&block.outputs[..]]).enumerate() {
                let entries = table.col_as_slice_mut(column)[first..].iter_mut();
                for ((entry, &value), factor) in entries.zip(values).zip(&factors) {
                    *entry = if value.is_finite() { f64::from(value) * factor } else { 0.0 };
                }
            }
            first += rows;
        }
        table
    }

    /// `[J e]ᵀ [J e]` for the Jacobian `J` by all weights and the errors `e`.
    pub fn products(&self, weights: &[f32]) -> Mat<f64> {
        let spreads = self.spreads(&self.errors(weights));
        let table = self.linearise(weights, &(0..weights.len()).collect::<Vec<_>>(), &spreads);
        inner(table.as_ref(), table.as_ref())
    }

    /// Fits the active weights.
    pub fn descend(&self, candidate: &mut Candidate, iterations: usize) {
        let moves = |k: &usize| candidate.active[*k] && self.anchor != Some(*k);
        let active: Vec<_> = (0..candidate.active.len()).filter(moves).collect();
        let (count, mut damping) = (active.len(), Damping::default());
        for _ in (0..iterations).take_while(|_| !self.is_stopped()) {
            let weights = &candidate.weights;
            let (errors, pivots) = (self.errors(weights), self.pivots(weights));
            let spreads = self.spreads(&errors);
            let cost = |weights: &[f32], errors: &[f64]| {
                let pulled =
                    weights.iter().zip(&self.pulls).map(|(&w, pull)| pull * f64::from(w * w));
                self.losses(errors, &spreads).into_iter().chain(pulled).sum::<f64>() / 2.0
            };
            let table = self.linearise(weights, &active, &spreads);
            let products = inner(table.as_ref(), table.as_ref());
            let pull = |i: usize| self.pulls[active[i]];
            let slope = |i: usize| products[(i, count)] + pull(i) * f64::from(weights[active[i]]);
            // A weight that presses against its bound takes no part in this step.
            let is_free = |i: usize| weights[active[i]] > self.least[active[i]] || slope(i) < 0.0;
            let curvature = |i, j| match i == j {
                true => products[(i, i)] + pull(i),
                false => products[(i, j)] * f64::from(is_free(i) && is_free(j)),
            };
            let moved = |change: &Col<f64>| {
                let mut weights = weights.clone();
                active.iter().zip(change.iter()).for_each(|(&k, by)| {
                    weights[k] = (weights[k] + *by as f32).max(self.least[k]);
                });
                weights
            };
            let tried = |change: &Col<f64>| {
                let weights = moved(change);
                let stays = |(new, old): (&f32, &f32)| *new >= old.min(LEAST_PIVOT_SHARE * old);
                let inside = self.pivots(&weights).iter().zip(&pivots).all(stays);
                let loss =
                    if inside { cost(&weights, &self.errors(&weights)) } else { f64::INFINITY };
                Some((loss, weights))
            };
            let (gradient, present) =
                (Col::from_fn(count, |i| slope(i) * f64::from(is_free(i))), cost(weights, &errors));
            let step =
                damping.step(Mat::from_fn(count, count, curvature), &gradient, present, tried);
            let Some(step) = step else { return };
            candidate.weights = step.found;
            if step.loss > 0.998 * present {
                return;
            }
        }
    }

    /// For each joint, the derivatives of the mean logarithm of its pivot, and a spare column.
    fn pivot_slopes(&self, weights: &[f32]) -> Mat<f64> {
        let joints = self.width / 2;
        let mut slopes = Mat::zeros(joints, weights.len() + 1);
        let Some((fused, starts)) = &self.pivots else { return slopes };
        for block in fused.jacobian(weights, starts, &[0]) {
            let rows = block.outputs.len();
            for (k, column) in block.derivatives.chunks(rows).enumerate() {
                for (row, (slope, pivot)) in column.iter().zip(&block.outputs).enumerate() {
                    slopes[(row * joints / rows, k)] +=
                        f64::from(slope / pivot) / starts.samples as f64;
                }
            }
        }
        slopes
    }

    /// The regression of the errors, linearised at `from`, on all weights.
    pub fn regression(&self, from: &Candidate) -> Stepwise {
        let count = from.weights.len();
        let spreads = self.spreads(&self.errors(&from.weights));
        let mut table = self.linearise(&from.weights, &(0..count).collect::<Vec<_>>(), &spreads);
        let present = Col::from_fn(count, |k| f64::from(from.weights[k]));
        let target = table.subcols(0, count) * &present - table.col(count);
        table.col_mut(count).copy_from(target);
        let mut products = inner(table.as_ref(), table.as_ref());
        // Scaling all parts down changes nothing, and once linearised that makes it look free to
        // drop any term. So the size of each pivot is held.
        let mut held = self.pivot_slopes(&from.weights);
        let target = held.subcols(0, count) * &present;
        held.col_mut(count).copy_from(target);
        products += inner(held.as_ref(), held.as_ref()) * (PIVOT_HOLD * self.rows() as f64);
        let floors = spreads.iter().map(|spread| (LEAST_ERROR / spread).powi(2));
        products[(count, count)] += floors.sum::<f64>() * self.batch.samples as f64;
        for k in 0..count {
            // Friction is not linear in its weights, so they are held near where they are.
            let hold = 100.0 * self.pulls[k] + 1e-12 * products[(k, k)];
            products[(k, k)] += hold;
            products[(k, count)] += hold * present[k];
            products[(count, k)] += hold * present[k];
            products[(count, count)] += hold * present[k] * present[k];
        }
        Stepwise::new(products, &from.active)
    }
}
