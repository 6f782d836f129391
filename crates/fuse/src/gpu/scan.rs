//! A recurrence compiled for a GPU, and the batches that it takes.

use std::ops::Range;

use super::device::Buffer;
use super::kernels::Quad;
use super::program::{Program, compile};
use super::sweep::Loaded;
use super::{Gpu, GpuError};
use crate::capture::trace;
use crate::verify::{disagreement, nudged};
use crate::{Batch, Eager, Scan};

/// Start values and rows of inputs that stay on the device, for batches to be drawn from.
pub struct GpuSeries {
    buffer: Buffer,
    length: usize,
    start_width: usize,
}

impl GpuSeries {
    /// Uploads the values, unless they are more than one buffer holds. A sample has
    /// `start_width` start values among them, and any other carried values start at zero.
    pub fn new(gpu: &Gpu, values: &[f32], start_width: usize) -> Option<Self> {
        let fits = size_of_val(values) <= gpu.buffer_limit;
        fits.then(|| Self { buffer: gpu.upload(values), length: values.len(), start_width })
    }
}

/// One sample of a [`GpuSeries`].
#[derive(Clone, Copy, Debug)]
pub struct Pick {
    /// The place of its start values.
    pub start: usize,
    /// The place of its first step's inputs. Those of the other steps follow.
    pub inputs: usize,
    /// The steps that have inputs, at least 1. Later steps repeat the last.
    pub steps: usize,
}

/// The samples of a batch.
#[derive(Clone, Copy)]
pub enum Draw<'a> {
    /// Values that are uploaded.
    Batch(&'a Batch),
    /// Values that are gathered on the device.
    Picks {
        /// What the picks point into.
        series: &'a GpuSeries,
        /// One for each sample.
        picks: &'a [Pick],
        /// The steps in each rollout.
        horizon: usize,
        /// What replaces the last input in the first step and in the others. Past a pick's own
        /// steps that input is zero.
        step_weights: [f32; 2],
    },
}

impl Draw<'_> {
    pub(super) fn samples(&self) -> usize {
        match self {
            Self::Batch(batch) => batch.samples,
            Self::Picks { picks, .. } => picks.len(),
        }
    }

    pub(super) fn horizon(&self) -> usize {
        let (Self::Batch(Batch { horizon, .. }) | Self::Picks { horizon, .. }) = self;
        *horizon
    }

    pub(super) fn step_weights(&self) -> Option<[f32; 2]> {
        if let Self::Picks { step_weights, .. } = self { Some(*step_weights) } else { None }
    }

    pub(super) fn check(&self, carried: usize, inputs: usize) {
        match self {
            Self::Batch(batch) => batch.check(carried, inputs),
            Self::Picks { series, picks, horizon, .. } => {
                let fits = |first: usize, rows: usize, width: usize| {
                    first.saturating_add(rows.saturating_mul(width)) <= series.length
                };
                let inside = |pick: &Pick| {
                    pick.steps > 0
                        && fits(pick.start, 1, series.start_width)
                        && fits(pick.inputs, pick.steps, inputs)
                };
                assert!(picks.len() * horizon > 0, "the batch is empty");
                assert!(picks.iter().all(inside), "a pick lies outside its series");
            }
        }
    }

    /// The data and the picks of some steps of some samples, on the device.
    pub(super) fn part(
        &self,
        gpu: &Gpu,
        [carried, inputs]: [usize; 2],
        samples: &Range<usize>,
        steps: &Range<usize>,
    ) -> (Buffer, Buffer) {
        let quad = |words: [usize; 4]| -> Quad { words.map(|word| word as u32) };
        match self {
            Self::Batch(batch) => {
                let (mut data, mut picks) = (Vec::<f32>::new(), Vec::new());
                for sample in samples.clone() {
                    picks.push(quad([data.len(), data.len() + carried, steps.len(), carried]));
                    data.extend(&batch.start[sample * carried..][..carried]);
                    let first = (sample * batch.horizon + steps.start) * inputs;
                    data.extend(&batch.inputs[first..][..steps.len() * inputs]);
                }
                (gpu.upload(&data), gpu.upload(&picks))
            }
            Self::Picks { series, picks, .. } => {
                let from_here = |pick: &Pick| {
                    let first = pick.inputs + steps.start.min(pick.steps - 1) * inputs;
                    quad([
                        pick.start,
                        first,
                        pick.steps.saturating_sub(steps.start),
                        series.start_width,
                    ])
                };
                let picks: Vec<_> = picks[samples.clone()].iter().map(from_here).collect();
                (series.buffer.clone(), gpu.upload(&picks))
            }
        }
    }
}

/// A recurrence compiled for a GPU, in `f32`. It gives what a [`Scan`] gives, or says why the
/// device could not. Results are the same from run to run on one device and driver.
///
/// # Panics
/// Every method panics if the weights or the batch do not have the recurrence's widths.
pub struct GpuScan {
    forward: Loaded,
    pub(super) differentiated: Loaded,
}

impl std::fmt::Debug for GpuScan {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Program { prologue, forward, backward, epilogue, frame, jobs, .. } =
            &self.differentiated.program;
        let routines = [prologue, forward, backward, epilogue];
        f.debug_struct("GpuScan")
            .field("rows", &routines.map(|routine| routine.rows))
            .field("spills", &routines.map(|routine| routine.spills))
            .field("frame", frame)
            .field("jobs", &jobs[1])
            .finish()
    }
}

impl GpuScan {
    /// Compiles the step, and checks the device against `reference` on `probe`, which should be
    /// a few samples of a few steps.
    pub fn compile(
        gpu: &Gpu,
        eager: &Eager,
        reference: &dyn Scan,
        probe: &Batch,
    ) -> Result<Self, GpuError> {
        let trace = trace(eager)?;
        let forward = Loaded::new(gpu, compile(trace.clone(), false))?;
        let scan = Self { forward, differentiated: Loaded::new(gpu, compile(trace, true))? };
        let weights = nudged(&eager.weights);
        agree("output", &scan.outputs(&weights, probe)?, &reference.outputs(&weights, probe))?;
        let found = scan.gradient(&weights, Draw::Batch(probe))?.1;
        agree("gradient", &found, &reference.gradient(&weights, probe).1)?;
        Ok(scan)
    }

    /// See [`Scan::outputs`].
    pub fn outputs(&self, weights: &[f32], batch: &Batch) -> Result<Vec<f32>, GpuError> {
        self.forward.outputs(&self.forward.uniforms(weights), &Draw::Batch(batch))
    }

    /// See [`Scan::gradient`].
    pub fn gradient(&self, weights: &[f32], draw: Draw) -> Result<(f64, Vec<f32>), GpuError> {
        let (loaded, count) = (&self.differentiated, weights.len());
        let uniforms = loaded.uniforms(weights);
        loaded.gradient(&uniforms, &draw)?;
        let mut gradient = loaded.gpu.read(uniforms.part(count..2 * count + 1))?;
        Ok((gradient.remove(count).into(), gradient))
    }

    /// The rows of instructions in one step's forward and backward passes. A workgroup waits at
    /// a barrier after each, so a small batch's time goes by this number.
    #[doc(hidden)]
    pub fn rows(&self) -> usize {
        let program = &self.differentiated.program;
        (program.forward.rows + program.backward.rows) as usize
    }
}

fn agree(quantity: &'static str, found: &[f32], exact: &[f32]) -> Result<(), GpuError> {
    disagreement(found, exact)
        .map_or(Ok(()), |relative| Err(GpuError::Mismatch(quantity, relative)))
}
