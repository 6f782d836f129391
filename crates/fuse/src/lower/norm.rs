//! The normalisations that burn records as one operation. It builds the others from arithmetic.

use burn::backend::ir::{BatchNormOpIr, LayerNormOpIr};

use super::{Array, Lowering};
use crate::graph::{Graph, Id};
use crate::op::Op;

impl Lowering<'_> {
    /// `γ (x − mean) / √(variance + ε) + β`, with the statistics of the last axis.
    pub(super) fn layer_norm(&mut self, op: &LayerNormOpIr) -> Array {
        let (input, axis) = (self.array(&op.input), self.shape.len() - 1);
        let count = self.shape[axis] as f32;
        let sums = self.fold_axis(&input, axis, Op::Add);
        let centred = self.zip([&input, &sums], |g, [x, sum]| {
            let mean = g.with_constant(Op::Div, sum, count);
            g.binary(Op::Sub, x, mean)
        });
        let squares = self.zip([&centred], |g, [x]| g.binary(Op::Mul, x, x));
        let (square_sums, gains) = (self.fold_axis(&squares, axis, Op::Add), self.array(&op.gamma));
        let scaled = self.zip([&centred, &square_sums, &gains], |g, [x, square_sum, gain]| {
            let variance = g.with_constant(Op::Div, square_sum, count);
            let scale = inverse_deviation(g, variance, op.epsilon.elem());
            let standard = g.binary(Op::Mul, x, scale);
            g.binary(Op::Mul, standard, gain)
        });
        match &op.beta {
            Some(beta) => {
                self.zip([&scaled, &self.array(beta)], |g, [x, shift]| g.binary(Op::Add, x, shift))
            }
            None => scaled,
        }
    }

    /// The same with stored statistics for each entry of axis 1, as `BatchNorm` has in inference.
    pub(super) fn batch_norm(&mut self, op: &BatchNormOpIr) -> Array {
        let mut channels = vec![1; self.shape.len()];
        channels[1] = self.shape[1];
        let [means, variances, gains, shifts] = [&op.mean, &op.variance, &op.gamma, &op.beta]
            .map(|tensor| Array { shape: channels.clone(), ids: self.array(tensor).ids });
        let operands = [&self.array(&op.x), &means, &variances, &gains, &shifts];
        self.zip(operands, |g, [x, mean, variance, gain, shift]| {
            let scale = inverse_deviation(g, variance, op.epsilon.elem());
            let (centred, factor) = (g.binary(Op::Sub, x, mean), g.binary(Op::Mul, gain, scale));
            let scaled = g.binary(Op::Mul, centred, factor);
            g.binary(Op::Add, scaled, shift)
        })
    }
}

/// `1 / √(variance + ε)`.
fn inverse_deviation(g: &mut Graph, variance: Id, epsilon: f32) -> Id {
    let padded = g.with_constant(Op::Add, variance, epsilon);
    let deviation = g.unary(Op::Sqrt, padded);
    g.constant_with(Op::Div, 1.0, deviation)
}
