use pulp::Arch;

use crate::adjoint::differentiate;
use crate::capture::trace;
use crate::code::Code;
use crate::scan::Parts;
use crate::schedule::schedule;
use crate::verify::{disagreement, nudged};
use crate::{Batch, Eager, FuseError, Scan, cpu};

/// A recurrence compiled for the CPU, in `f32`.
///
/// Results are the same from run to run and for any number of threads. They may differ in the
/// last bits between instruction sets.
#[derive(Debug)]
pub struct Fused {
    arch: Arch,
    forward: Code,
    differentiated: Code,
}

/// Some outputs of some samples, with their derivatives by the weights.
#[derive(Clone, Debug, Default)]
pub struct JacobianBlock {
    /// One value a row: by step, then by output, then by sample.
    pub outputs: Vec<f32>,
    /// Column-major `[rows, weights]`.
    pub derivatives: Vec<f32>,
}

impl Fused {
    /// Compiles the step, and checks its outputs and gradient against eager burn's on three
    /// samples of `probe`, since a capture at batch 1 cannot see operations across samples.
    ///
    /// # Panics
    /// If `probe` does not have the recurrence's widths.
    pub fn compile(eager: &Eager, probe: &Batch) -> Result<Self, FuseError> {
        probe.check(eager.carried, eager.inputs);
        let mut trace = trace(eager)?;
        let forward = schedule(&trace, None);
        let reverse = differentiate(&mut trace);
        let differentiated = schedule(&trace, Some(reverse));
        let fused = Self { arch: Arch::new(), forward, differentiated };
        fused.verify(eager, probe)?;
        Ok(fused)
    }

    /// The same program on the next narrower instruction set, so that tests reach all kernels.
    #[doc(hidden)]
    pub fn narrowed(self) -> Option<Self> {
        let arch = match self.arch {
            Arch::Scalar => return None,
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => Arch::V3(*simd),
            _ => Arch::Scalar,
        };
        Some(Self { arch, ..self })
    }

    /// Whether the two compute the same function of their weights.
    pub fn is_like(&self, other: &Self) -> bool {
        self.forward == other.forward
    }

    /// The number of outputs of one step.
    pub fn output_width(&self) -> usize {
        self.forward.outputs()
    }

    /// Every sample's outputs at the listed steps and their derivatives by the weights, in blocks
    /// of up to 16 samples. Memory grows as samples × steps × outputs × weights.
    ///
    /// # Panics
    /// As [`Scan`]'s methods do, and if a step lies past the horizon.
    pub fn jacobian(&self, weights: &[f32], batch: &Batch, steps: &[usize]) -> Vec<JacobianBlock> {
        cpu::jacobian(self.arch, &self.differentiated, weights, batch, steps)
    }

    fn verify(&self, eager: &Eager, probe: &Batch) -> Result<(), FuseError> {
        let mut batch = Batch { samples: 3, horizon: probe.horizon.min(2), ..Batch::default() };
        for sample in [0, probe.samples / 2, probe.samples - 1] {
            batch.start.extend(&probe.start[sample * eager.carried..][..eager.carried]);
            let inputs = &probe.inputs[sample * probe.horizon * eager.inputs..];
            batch.inputs.extend(&inputs[..batch.horizon * eager.inputs]);
        }
        let weights = nudged(&eager.weights);
        agree("output", &self.outputs(&weights, &batch), &eager.outputs(&weights, &batch))?;
        agree("gradient", &self.gradient(&weights, &batch).1, &eager.gradient(&weights, &batch).1)
    }
}

fn agree(quantity: &'static str, fused: &[f32], eager: &[f32]) -> Result<(), FuseError> {
    disagreement(fused, eager)
        .map_or(Ok(()), |relative| Err(FuseError::Mismatch { quantity, relative }))
}

impl Scan for Fused {
    fn outputs(&self, weights: &[f32], batch: &Batch) -> Vec<f32> {
        cpu::outputs(self.arch, &self.forward, weights, batch)
    }

    fn gradient(&self, weights: &[f32], batch: &Batch) -> (f64, Vec<f32>) {
        batch.check(self.forward.carried, self.forward.inputs());
        self.gradient_in_parts(weights, batch.samples, &|samples| batch.part(samples))
    }

    fn gradient_in_parts(&self, weights: &[f32], samples: usize, part: &Parts) -> (f64, Vec<f32>) {
        assert!(samples > 0, "the batch is empty");
        cpu::gradient(self.arch, &self.differentiated, weights, (samples, part))
    }
}
