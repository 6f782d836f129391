use std::ops::Range;

use burn::prelude::*;

/// Start values and per-step inputs for a number of independent rollouts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// The number of rollouts, at least 1.
    pub samples: usize,
    /// The steps in each, at least 1.
    pub horizon: usize,
    /// Row-major `[samples, carried]`.
    pub start: Vec<f32>,
    /// Row-major `[samples, horizon, inputs]`.
    pub inputs: Vec<f32>,
}

/// Makes the batch of some samples, given their numbers.
pub(crate) type Parts<'a> = dyn Fn(Range<usize>) -> Batch + Sync + 'a;

impl Batch {
    pub(crate) fn part(&self, samples: Range<usize>) -> Self {
        let own = |all: &[f32]| {
            let width = all.len() / self.samples;
            all[samples.start * width..samples.end * width].to_vec()
        };
        let (start, inputs) = (own(&self.start), own(&self.inputs));
        Self { samples: samples.len(), horizon: self.horizon, start, inputs }
    }

    pub(crate) fn check(&self, carried: usize, inputs: usize) {
        let rows = self.samples * self.horizon;
        assert!(
            rows > 0
                && self.start.len() == self.samples * carried
                && self.inputs.len() == rows * inputs,
            "the batch does not hold {} samples of {carried} values with {} steps of {inputs} inputs",
            self.samples,
            self.horizon,
        );
    }
}

/// Runs a recurrence over a batch, for flat weights in the order of [`flatten`](crate::flatten).
///
/// # Panics
/// Every method panics if the weights or the batch do not have the recurrence's widths.
pub trait Scan {
    /// The output of every step, row-major `[samples, horizon, outputs]`.
    fn outputs(&self, weights: &[f32], batch: &Batch) -> Vec<f32>;

    /// The loss and its gradient by the weights. The loss is the sum of the outputs over all
    /// steps, averaged over the samples.
    fn gradient(&self, weights: &[f32], batch: &Batch) -> (f64, Vec<f32>);

    /// The same for a batch of so many `samples` that is yet to be made. `part` makes a range of
    /// them, and may be called by the very thread that then runs them.
    fn gradient_in_parts(&self, weights: &[f32], samples: usize, part: &Parts) -> (f64, Vec<f32>) {
        self.gradient(weights, &part(0..samples))
    }

    /// That loss as a tensor of shape `[1]` through which burn's autodiff reaches `weights`, so
    /// that it can be added to other terms.
    fn loss(&self, weights: Tensor<1>, batch: &Batch) -> Tensor<1> {
        let values: Vec<f32> = weights.to_data().iter().collect();
        let (loss, gradient) = self.gradient(&values, batch);
        let gradient = Tensor::from_data(gradient.as_slice(), (&weights.device(), weights.dtype()));
        ((weights.clone() - weights.detach()) * gradient).sum() + loss
    }
}

/// Why a recurrence cannot be fused. It can still run as [`Eager`](crate::Eager).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FuseError {
    /// burn could not record the step, for example because it reads tensor data.
    #[error("the step cannot be captured: {0}")]
    Capture(String),
    /// The step uses an operation, named here, that has no fused form.
    #[error("the operation {0} has no fused form")]
    Unsupported(String),
    /// The fused program and eager burn differ at a batch of three.
    #[error(
        "the fused {quantity} differs from eager burn's by {relative:.1e} of its size: \
         the step may mix the samples of a batch"
    )]
    Mismatch {
        /// What differs.
        quantity: &'static str,
        /// The norm of the difference over the norm of eager burn's value.
        relative: f64,
    },
}
