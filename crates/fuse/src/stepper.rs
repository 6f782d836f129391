use crate::adjoint::{Reverse, differentiate};
use crate::capture::trace;
use crate::cpu::stepper::Bound;
use crate::schedule::schedule;
use crate::{Batch, Eager, FuseError, Fused};

/// One step of a recurrence at fixed weights, for callers that decide each input from the last
/// result, such as controllers.
///
/// It runs on the calling thread, and [`Stepper::LANES`] samples cost as much as one. A sample's
/// *arguments* are its carried values and then its inputs.
#[derive(Debug)]
pub struct Stepper {
    forward: Bound,
    differentiated: Bound,
}

impl Stepper {
    /// The number of samples that run side by side.
    pub const LANES: usize = crate::cpu::LANES;

    /// Compiles the step at the weights of `eager`'s module, after the checks of
    /// [`Fused::compile`].
    ///
    /// # Panics
    /// If `probe` does not have the recurrence's widths.
    pub fn compile(eager: &Eager, probe: &Batch) -> Result<Self, FuseError> {
        Fused::compile(eager, probe)?;
        let mut trace = trace(eager)?;
        trace.outputs.clear();
        let forward = Bound::new(schedule(&trace, None), &eager.weights);

        // The sweep reaches whatever is carried, so the inputs count as carried while it is built.
        trace.carried.extend(trace.inputs.clone());
        let reverse = differentiate(&mut trace);
        trace.carried.truncate(eager.carried);
        // Without their sinks, the weights' adjoints are dead code.
        let reverse = Reverse { sinks: Vec::new(), edges: Vec::new(), ..reverse };
        let differentiated = Bound::new(schedule(&trace, Some(reverse)), &eager.weights);
        Ok(Self { forward, differentiated })
    }

    /// Writes the next carried values `[samples, carried]` for `[samples, arguments]`.
    ///
    /// # Panics
    /// If the slices do not hold the same number of whole samples.
    pub fn step(&mut self, arguments: &[f32], next: &mut [f32]) {
        self.forward.step(arguments, next);
    }

    /// Writes the derivatives of the next carried values, `[samples, carried, arguments]`.
    ///
    /// # Panics
    /// If the slices do not hold the same number of whole samples.
    pub fn linearise(&mut self, arguments: &[f32], jacobians: &mut [f32]) {
        self.differentiated.linearise(arguments, jacobians);
    }
}
