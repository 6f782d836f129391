//! The Gauss–Newton matrix of the training loss, from per-sample Jacobians.

use burn::prelude::*;
use cotangent_core::Dynamics;
use cotangent_fuse::{Batch, Eager, Fused, JacobianBlock};
use faer::{Mat, MatRef};
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::backend::Engine;
use crate::objective::step_weight;
use crate::placement::Placement;
use crate::problem::{Problem, random};
use crate::remote::{Remote, Row};
use crate::symmetric::add_square;
use crate::{Backend, Refine, TrainError, Trainer};

/// The most rows × parameters² in one step: a second or two on two cores.
const STEP_BUDGET: f64 = 1e11;
/// The default number of steps keeps their work in all under this.
const PHASE_BUDGET: f64 = 1e12;
/// Bounds on the default number of steps.
const STEPS: (usize, usize) = (10, 40);
/// The work of one model step's gradient for each parameter, in the same unit.
const GRADIENT_COST: f64 = 40.0;
/// The most gradients that follow one matrix.
const MAX_GRADIENTS: usize = 30;
/// The matrix and its factor take 16 bytes × parameters², which is 1 GB here.
const MAX_PARAMETERS: usize = 8000;
/// A subsample has between this few and this many rows a parameter.
const ROWS_PER_PARAMETER: (usize, usize) = (2, 8);
/// A small model may have this many rows whatever its size.
const AMPLE_ROWS: usize = 12_000;
/// But only as far as its windows × steps × outputs stay under this.
const MAX_SWEPT_STEPS: usize = 100_000;
/// A long window is represented by this many of its steps.
const STEPS_PER_WINDOW: usize = 4;
/// The entries of the Jacobian that are held at once, and bounds on their windows, 16 to a thread.
const BLOCK_ENTRIES: usize = 1 << 23;
const WINDOWS_PER_BLOCK: (usize, usize) = (64, 256);

pub(super) struct Curvature {
    residuals: Engine,
    placement: Placement,
    weight_penalty: Option<Engine>,
    /// The windows in the loss, and how many of them each step takes.
    indices: Vec<usize>,
    windows: usize,
    /// The steps of a window that are differentiated, each with the band of steps it stands for.
    steps: Vec<usize>,
    bands: Vec<std::ops::Range<usize>>,
    outputs: usize,
    parameters: usize,
}

impl Curvature {
    /// Fails with the reason if the model is too large or not fused.
    pub fn new<M: Dynamics + 'static>(
        model: &M,
        trainer: &Trainer,
        indices: Vec<usize>,
    ) -> Result<Self, String> {
        let (problem, parameters) = (&trainer.problem, trainer.weights().len());
        let backend = &problem.engine.backend;
        let fewest = ROWS_PER_PARAMETER.0 * parameters;
        let affordable = (STEP_BUDGET / (parameters as f64).powi(2)) as usize;
        let hint = "train.refine = \"lbfgs\" suits larger models";
        if parameters > MAX_PARAMETERS {
            return Err(format!(
                "{parameters} parameters pass its limit of {MAX_PARAMETERS}; {hint}"
            ));
        }
        if affordable < fewest && problem.config.refine == Refine::Auto {
            return Err(format!("with {parameters} parameters a step passes its budget; {hint}"));
        }
        if problem.engine.fused().is_none() {
            return Err("it needs the fused path's Jacobians".into());
        }
        let (windows, device) = (&problem.windows, Device::flex());
        let residuals =
            backend.prepare(problem.objective.residuals(model, &device), true, &windows.probe());
        let fused =
            residuals.fused().ok_or_else(|| residuals.not_fused_because().unwrap_or_default());
        let (outputs, placement) =
            (fused?.output_width(), Placement::following(backend, trainer.on_gpu));

        let (horizon, count) = (windows.horizon, STEPS_PER_WINDOW.min(windows.horizon));
        let edge = |band: usize| windows.memory + band * horizon / count;
        let bands: Vec<_> = (0..count).map(|band| edge(band)..edge(band + 1)).collect();
        let steps = bands.iter().map(|band| (band.start + band.end) / 2).collect();
        let rows = (ROWS_PER_PARAMETER.1 * parameters).max(AMPLE_ROWS).min(affordable).max(fewest);
        let weight_penalty = model.weight_penalty().map(|_| {
            let eager = Eager::new(model, 1, 0, &device, |model, carried, _| {
                let penalty = model.weight_penalty().expect("the model has a penalty");
                (carried.clone(), carried + penalty.reshape([1, 1]))
            });
            Backend::default().prepare(eager, true, &single())
        });
        let ample = (ROWS_PER_PARAMETER.1 * parameters).div_ceil(outputs * count);
        let swept = (MAX_SWEPT_STEPS / (outputs * edge(count))).max(ample);
        let windows = rows.div_ceil(outputs * count).min(swept).min(indices.len());
        Ok(Self {
            residuals,
            placement,
            weight_penalty,
            indices,
            windows,
            steps,
            bands,
            outputs,
            parameters,
        })
    }

    /// The default number of steps, and the gradients on `batch` that cost as much as one matrix.
    pub fn plan(&self, batch: &Batch) -> (usize, usize) {
        let parameters = self.parameters as f64;
        let rows = (self.windows * self.outputs * self.steps.len()) as f64;
        // A row's backward sweeps cost about as much as this many columns of the product.
        let sweeps = 20.0 * self.bands.last().map_or(1, |band| band.end) as f64;
        let work = parameters * (rows * (parameters + sweeps) + parameters * parameters);
        let gradient = GRADIENT_COST * parameters * (batch.samples * batch.horizon) as f64;
        let gradients = ((work / gradient) as usize).min(MAX_GRADIENTS);
        let step = work + (gradients + 1) as f64 * gradient;
        (((PHASE_BUDGET / step) as usize).clamp(STEPS.0, STEPS.1), gradients)
    }

    /// The lower triangle at `weights`, over the subsample that belongs to this step.
    pub fn at(&self, problem: &Problem, weights: &[f32], step: usize) -> Mat<f64> {
        let mut random = random(problem.config, 1 << 62 | step as u64);
        let chosen: Vec<_> = self.indices.sample(&mut random, self.windows).copied().collect();
        let fused = self.residuals.fused().expect("that has been checked");
        let mut sum = self.placement.run(
            &self.residuals,
            || self.on_cpu(fused, problem, weights, &chosen),
            |gpu| self.on_gpu(gpu, problem, weights, &chosen),
        );
        if let Some(penalty) = &self.weight_penalty {
            let share = problem.config.one_step_weight + problem.config.multi_step_weight;
            for (i, curvature) in penalty_curvature(penalty, weights).enumerate() {
                sum[(i, i)] += share * curvature;
            }
        }
        sum
    }

    fn on_gpu(
        &self,
        gpu: &dyn Remote,
        problem: &Problem,
        weights: &[f32],
        chosen: &[usize],
    ) -> Result<Mat<f64>, TrainError> {
        let batch = problem.windows.batch(chosen, problem.windows.horizon);
        let (residuals, mut rows) = (gpu.outputs(&[weights], &batch)?.swap_remove(0), Vec::new());
        for (band, &step) in self.steps.iter().enumerate() {
            for sample in 0..batch.samples {
                let own =
                    &residuals[(sample * batch.horizon + step) * self.outputs..][..self.outputs];
                let factors =
                    self.factors(problem, &batch, sample, band, own).into_iter().enumerate();
                rows.extend(factors.map(|(output, factor)| Row { sample, step, output, factor }));
            }
        }
        rows.retain(|row| row.factor > 0.0);
        gpu.gram(weights, &batch, &rows)
    }

    fn on_cpu(
        &self,
        fused: &Fused,
        problem: &Problem,
        weights: &[f32],
        chosen: &[usize],
    ) -> Mat<f64> {
        let (mut sum, mut entries) = (Mat::zeros(self.parameters, self.parameters), Vec::new());
        let held = BLOCK_ENTRIES / (self.parameters * self.outputs * self.steps.len());
        let block = (held / 32 * 32).clamp(WINDOWS_PER_BLOCK.0, WINDOWS_PER_BLOCK.1);
        for indices in chosen.chunks(block).take_while(|_| !problem.is_stopped()) {
            let batch = problem.windows.batch(indices, problem.windows.horizon);
            let blocks = fused.jacobian(weights, &batch, &self.steps);
            let (mut factors, mut rows) = (Vec::new(), 0);
            for block in &blocks {
                let first_sample = rows / (self.outputs * self.steps.len());
                factors.push(self.row_factors(problem, &batch, block, first_sample));
                rows += block.outputs.len();
            }
            entries.resize(rows * self.parameters, 0.0);
            entries.par_chunks_mut(rows).enumerate().for_each(|(index, mut column)| {
                for (block, factors) in blocks.iter().zip(&factors) {
                    let own = column.split_off_mut(..factors.len()).expect("it has all rows");
                    let derivatives = &block.derivatives[index * factors.len()..];
                    for ((entry, &derivative), factor) in
                        own.iter_mut().zip(derivatives).zip(factors)
                    {
                        *entry = if *factor > 0.0 { f64::from(derivative) * factor } else { 0.0 };
                    }
                }
            });
            let jacobian = MatRef::from_column_major_slice(&entries, rows, self.parameters);
            add_square(sum.as_mut(), jacobian.transpose(), 1.0);
        }
        sum
    }

    /// The square root of the weight of each of a sample's residuals in a band. Reweighting at
    /// every step honours the robust loss.
    fn factors(
        &self,
        problem: &Problem,
        batch: &Batch,
        sample: usize,
        band: usize,
        residuals: &[f32],
    ) -> Vec<f64> {
        let weight: f64 =
            self.bands[band].clone().map(|step| step_weight(batch, sample, step)).sum();
        let curvatures = problem.objective.curvatures(residuals).into_iter();
        curvatures.map(|curvature| (weight * curvature / self.windows as f64).sqrt()).collect()
    }

    /// Those factors for the rows of a block.
    fn row_factors(
        &self,
        problem: &Problem,
        batch: &Batch,
        block: &JacobianBlock,
        first_sample: usize,
    ) -> Vec<f64> {
        let samples = block.outputs.len() / (self.outputs * self.steps.len());
        let mut factors = vec![0.0; block.outputs.len()];
        for band in 0..self.bands.len() {
            for sample in 0..samples {
                let rows = (0..self.outputs).map(|o| (band * self.outputs + o) * samples + sample);
                let residuals: Vec<_> = rows.clone().map(|row| block.outputs[row]).collect();
                let own = self.factors(problem, batch, first_sample + sample, band, &residuals);
                rows.zip(own).for_each(|(row, factor)| factors[row] = factor);
            }
        }
        factors
    }
}

fn single() -> Batch {
    Batch { samples: 1, horizon: 1, start: vec![0.0], inputs: Vec::new() }
}

/// Each weight's curvature of a penalty, by a secant of its gradient. The secant is exact for a
/// sum of squares, and long enough to see the corner of an absolute value.
fn penalty_curvature(penalty: &Engine, weights: &[f32]) -> impl Iterator<Item = f64> {
    let slope = |at: &[f32]| penalty.scan().gradient(at, &single()).1;
    let here = slope(weights);
    let moves: Vec<_> =
        weights.iter().zip(&here).map(|(w, slope)| -(w.abs() + 1e-3).copysign(*slope)).collect();
    let there = slope(&weights.iter().zip(&moves).map(|(w, by)| w + by).collect::<Vec<_>>());
    (0..weights.len()).map(move |i| f64::from((there[i] - here[i]) / moves[i]).max(0.0))
}
