//! A recurrence compiled for a GPU.

use std::cell::{RefCell, RefMut};

use super::kernels::Binding;
use super::program::Program;
use super::sweep::Loaded;
use super::{Draw, Gpu, GpuError};
use crate::capture::trace;
use crate::verify::{disagreement, nudged};
use crate::{Batch, Eager, Scan};

/// What a recurrence is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its outputs only, which takes a shorter shader and less memory.
    Outputs,
    /// Its outputs and their derivatives.
    Gradients,
}

/// A recurrence compiled for a GPU, in `f32`. It gives what a [`Scan`] gives, or says why the
/// device could not. Results are the same from run to run on one device and driver.
///
/// Several *members*, which are sets of weights, can run in the same dispatches.
///
/// # Panics
/// Every method panics if the weights or the batch do not have the recurrence's widths, and those
/// for derivatives do if it was compiled for [`Purpose::Outputs`].
pub struct GpuScan(RefCell<Loaded>);

impl std::fmt::Debug for GpuScan {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let program = &self.0.borrow().program;
        f.debug_struct("GpuScan")
            .field("shape", &program.shape)
            .field("lines", &program.sources.concat().lines().count())
            .field("instructions", &program.instructions)
            .field("barriers", &program.barriers)
            .field("frame", &program.frame)
            .field("jobs", &program.jobs)
            .field("prologue", &program.prologue)
            .field("epilogue", &program.epilogue)
            .finish()
    }
}

impl GpuScan {
    /// Compiles the step, and checks the device against `reference` on `probe`, which should be
    /// a few samples of a few steps.
    pub fn compile(
        gpu: &Gpu,
        eager: &Eager,
        purpose: Purpose,
        (reference, probe): (&dyn Scan, &Batch),
    ) -> Result<Self, GpuError> {
        let program = Program::compile(trace(eager)?, purpose, gpu.keeps_loops())?;
        let scan = Self(RefCell::new(Loaded::new(gpu, program)?));
        let weights = nudged(&eager.weights);
        let found = scan.outputs(&[&weights], probe)?;
        agree("output", &found[0], &reference.outputs(&weights, probe))?;
        if purpose == Purpose::Gradients {
            let found = scan.gradient(&weights, Draw::Batch(probe))?.1;
            agree("gradient", &found, &reference.gradient(&weights, probe).1)?;
        }
        Ok(scan)
    }

    /// [`Scan::outputs`] for each member.
    pub fn outputs(&self, members: &[&[f32]], batch: &Batch) -> Result<Vec<Vec<f32>>, GpuError> {
        self.with_weights(members)?.outputs(members.len(), Draw::Batch(batch))
    }

    /// See [`Scan::gradient`].
    pub fn gradient(&self, weights: &[f32], draw: Draw) -> Result<(f64, Vec<f32>), GpuError> {
        let mut loaded = self.with_weights(&[weights])?;
        let first = loaded.differentiated().sums();
        loaded.gradient(&[draw])?;
        let with_loss = first..first + weights.len() + 1;
        let mut gradient = loaded.queue.read(Binding::Sums, &[with_loss])?;
        Ok((gradient.remove(weights.len()).into(), gradient))
    }

    /// The barriers in one step of the recurrence, in all directions that were compiled.
    pub fn barriers(&self) -> usize {
        self.0.borrow().program.barriers
    }

    pub(super) fn loaded(&self) -> RefMut<'_, Loaded> {
        self.0.borrow_mut()
    }

    pub(super) fn with_weights(&self, members: &[&[f32]]) -> Result<RefMut<'_, Loaded>, GpuError> {
        let mut loaded = self.loaded();
        let count = loaded.program.weights;
        assert!(members.iter().all(|weights| weights.len() == count), "the number of weights");
        loaded.store(members)?;
        Ok(loaded)
    }
}

impl Loaded {
    /// The program, which must have a backward pass.
    pub(super) fn differentiated(&self) -> &Program {
        assert!(self.program.jobs > 0, "the recurrence was compiled for its outputs only");
        &self.program
    }
}

fn agree(quantity: &'static str, found: &[f32], exact: &[f32]) -> Result<(), GpuError> {
    disagreement(found, exact)
        .map_or(Ok(()), |relative| Err(GpuError::Mismatch(quantity, relative)))
}
