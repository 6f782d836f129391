//! Takes up to 16 samples through a whole rollout, and back.

use std::cell::RefCell;

use pulp::Arch;

use super::denormals::Flushing;
use super::kernels::run;
use super::lanes::{LANES, Row};
use super::prefetch::Prefetch;
use super::sums::Sums;
use crate::Batch;
use crate::code::{Code, Pass, index_of};

/// The rows that stay in a core's own cache: 1 MiB.
const CACHED_ROWS: usize = (1 << 20) / size_of::<Row>();

thread_local! {
    /// Each thread keeps its frames, so that a training step allocates none.
    static FRAMES: RefCell<Vec<Row>> = const { RefCell::new(Vec::new()) };
}

/// What one thread's tiles share. Each thread works the uniforms out for itself, which takes less
/// time than to wait for another and then fetch them from its cache.
pub(super) struct Runner<'a> {
    arch: Arch,
    pub code: &'a Code,
    pub uniforms: Vec<f32>,
    /// The distance between the frames of successive steps.
    ///
    /// With the tape's length, a step's scratch lies over the next step's tape: that is not yet
    /// written on the way forward, already used on the way back, and in cache both ways.
    stride: usize,
}

pub(super) struct Tile<'a> {
    runner: &'a Runner<'a>,
    frames: &'a mut [Row],
    /// Spare lanes repeat its last sample.
    batch: &'a Batch,
}

impl<'a> Runner<'a> {
    pub fn new(arch: Arch, code: &'a Code, weights: &[f32], stride: usize) -> Self {
        assert_eq!(weights.len(), code.weights, "the number of weights");
        Self { arch, code, uniforms: code.prologue.evaluate(weights), stride }
    }

    /// `batch` has no more samples than a tile.
    pub fn with_tile<R>(&self, batch: &Batch, work: impl FnOnce(Tile) -> R) -> R {
        batch.check(self.code.carried, self.code.inputs());
        FRAMES.with_borrow_mut(|frames| {
            let needed = self.stride * (batch.horizon - 1) + self.code.frame();
            frames.resize(needed.max(frames.len()), Row::default());
            let _flushing = Flushing::start();
            work(Tile { runner: self, frames, batch })
        })
    }
}

impl Tile<'_> {
    /// Rolls out, and shows each step's outputs to `visit`.
    pub fn forward(&mut self, mut visit: impl FnMut(usize, &[Row])) {
        let (&Runner { code, stride, .. }, batch) = (self.runner, self.batch);
        let (carried, inputs) = (code.carried, code.inputs());
        let mut values = vec![Row::default(); carried + inputs.max(code.outputs())];
        self.gather(&mut values[..carried], &batch.start, carried);
        for step in 0..batch.horizon {
            let source = &batch.inputs[step * inputs..];
            self.gather(&mut values[carried..carried + inputs], source, batch.horizon * inputs);
            let ahead = self.prefetch(step * stride + code.frame());
            self.pass(&code.forward, step, &mut values, &mut Sums::default(), ahead);
            visit(step, &values[carried..carried + code.outputs()]);
        }
    }

    /// Sweeps back from the end of `steps`; `seed` sets the adjoints of each step's outputs.
    pub fn backward(&mut self, steps: usize, sums: &mut Sums, seed: impl Fn(usize, &mut [Row])) {
        let Runner { code, stride, .. } = *self.runner;
        let mut adjoints = vec![Row::default(); code.carried + code.outputs()];
        for step in (0..steps).rev() {
            seed(step, &mut adjoints[code.carried..]);
            let ahead = self.prefetch(step.saturating_sub(1) * stride);
            self.pass(&code.backward, step, &mut adjoints, sums, ahead);
        }
    }

    /// One stride of rows from `first`, if the rollout's frames are too many to stay in cache.
    fn prefetch(&self, first: usize) -> Prefetch {
        let (stride, batch) = (self.runner.stride, self.batch);
        let rows = self.frames.get(first..first + stride);
        rows.filter(|_| stride * batch.horizon > CACHED_ROWS).map(Prefetch::of).unwrap_or_default()
    }

    /// Runs a pass on the arguments at the start of `values`, and leaves its results there.
    fn pass(
        &mut self,
        pass: &Pass,
        step: usize,
        values: &mut [Row],
        sums: &mut Sums,
        ahead: Prefetch,
    ) {
        let Runner { arch, code, ref uniforms, stride } = *self.runner;
        let frame = &mut self.frames[step * stride..];
        pass.arguments
            .iter()
            .zip(&*values)
            .for_each(|(&slot, value)| frame[index_of(slot)] = *value);
        run(arch, code, pass, uniforms, frame, sums, ahead);
        pass.results.iter().zip(values).for_each(|(&slot, value)| *value = frame[index_of(slot)]);
    }

    /// Fills `rows` from each sample's values in `source`, which lie `pitch` apart.
    fn gather(&self, rows: &mut [Row], source: &[f32], pitch: usize) {
        for lane in 0..LANES {
            let sample = lane.min(self.batch.samples - 1);
            rows.iter_mut().zip(&source[sample * pitch..]).for_each(|(row, &x)| row.0[lane] = x);
        }
    }
}
