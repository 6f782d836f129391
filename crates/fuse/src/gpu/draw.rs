//! The batches that a GPU takes.

use std::ops::Range;

use burn::tensor::wgpu::wgpu;

use super::kernels::{Binding, Quad};
use super::queue::Queue;
use super::{Gpu, GpuError};
use crate::Batch;

/// Start values and rows of inputs that stay on the device, for batches to be drawn from.
pub struct GpuSeries {
    buffer: wgpu::Buffer,
    length: usize,
    start_width: usize,
}

impl GpuSeries {
    /// Uploads the values, unless they are more than one buffer holds. A sample has
    /// `start_width` start values among them, and any other carried values start at zero.
    pub fn new(gpu: &Gpu, values: &[f32], start_width: usize) -> Option<Self> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let fits = bytes.len() <= gpu.buffer_limit && start_width > 0;
        let buffer = fits.then(|| gpu.buffer(bytes.len()).ok())??;
        gpu.guarded(|| gpu.queue.write_buffer(&buffer, 0, bytes)).ok()?;
        Some(Self { buffer, length: values.len(), start_width })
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

    /// The floats that have to be uploaded for each sample.
    pub(super) fn upload_size(&self) -> usize {
        let Self::Batch(batch) = self else { return 0 };
        (batch.start.len() + batch.inputs.len()) / batch.samples
    }
}

/// Binds the data of some samples of each member's draw, and gives their picks as the shader reads
/// them, member by member.
pub(super) fn bind(
    queue: &mut Queue,
    draws: &[Draw],
    samples: Range<usize>,
) -> Result<Vec<Quad>, GpuError> {
    let quad = |words: [usize; 4]| words.map(|word| word as u32);
    let (mut data, mut quads) =
        (Vec::<f32>::new(), Vec::with_capacity(draws.len() * samples.len()));
    for draw in draws {
        match (draw, &draws[0]) {
            (Draw::Batch(batch), Draw::Batch(_)) => {
                let [carried, inputs] =
                    [&batch.start, &batch.inputs].map(|all| all.len() / batch.samples);
                for sample in samples.clone() {
                    quads.push(quad([data.len(), data.len() + carried, batch.horizon, carried]));
                    data.extend(&batch.start[sample * carried..][..carried]);
                    data.extend(&batch.inputs[sample * inputs..][..inputs]);
                }
            }
            (Draw::Picks { series, picks, .. }, Draw::Picks { series: first, .. })
                if series.buffer == first.buffer =>
            {
                queue.bind(Binding::Data, &series.buffer)?;
                let words =
                    |pick: &Pick| quad([pick.start, pick.inputs, pick.steps, series.start_width]);
                quads.extend(picks[samples.clone()].iter().map(words));
            }
            _ => panic!("the members must draw from one series"),
        }
    }
    if !data.is_empty() {
        queue.upload_data(&data)?;
    }
    Ok(quads)
}
