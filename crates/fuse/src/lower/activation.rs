//! The activations that burn records as one operation. It builds the others from arithmetic.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::backend::ir::ActivationOperationIr;

use super::{Array, Lowered, Lowering, unsupported};
use crate::graph::{Graph, Id};
use crate::op::Op;

impl Lowering<'_> {
    pub(super) fn activation(&mut self, operation: &ActivationOperationIr) -> Lowered {
        use ActivationOperationIr as A;
        Ok(match operation {
            A::Relu(op) => self.map(&op.input, relu),
            A::LeakyRelu(op) => {
                let slope = self.graph.constant(op.rhs.elem());
                self.map(&op.lhs, |g, a| leaky_relu(g, a, slope))
            }
            A::PRelu(op) => {
                let (input, slopes) = (self.array(&op.lhs), self.array(&op.rhs));
                self.zip([&input, &slopes], |g, [a, slope]| leaky_relu(g, a, slope))
            }
            A::Gelu(op) => self.map(&op.input, gelu),
            A::Sigmoid(op) => self.map(&op.input, sigmoid),
            A::LogSigmoid(op) => self.map(&op.input, log_sigmoid),
            A::HardSigmoid(op) => self.map(&op.tensor, |g, a| {
                let scaled = g.with_constant(Op::Mul, a, op.alpha.elem());
                let shifted = g.with_constant(Op::Add, scaled, op.beta.elem());
                let raised = g.with_constant(Op::AtLeast, shifted, 0.0);
                g.with_constant(Op::AtMost, raised, 1.0)
            }),
            A::Softmax(op) => self.softmax(&self.array(&op.input), op.axis),
            A::Softmin(op) => {
                let negated = self.map(&op.input, |g, a| g.unary(Op::Neg, a));
                self.softmax(&negated, op.axis)
            }
            A::LogSoftmax(op) => {
                let [shifted, _, sums] = self.exponentials(&self.array(&op.input), op.axis);
                self.zip([&shifted, &sums], |g, [a, sum]| {
                    let log = g.unary(Op::Log, sum);
                    g.binary(Op::Sub, a, log)
                })
            }
            other => return Err(unsupported(other)),
        })
    }

    fn softmax(&mut self, input: &Array, axis: usize) -> Array {
        let [_, powers, sums] = self.exponentials(input, axis);
        self.zip([&powers, &sums], |g, [power, sum]| {
            let inverse = g.constant_with(Op::Div, 1.0, sum);
            g.binary(Op::Mul, power, inverse)
        })
    }

    /// `x − s`, `exp(x − s)` and that one's sums along `axis`, for `s = ⌊max x⌋`.
    ///
    /// Any shift `s` cancels in a softmax, and this one keeps the sums finite and at least 1. The
    /// floor has no derivative, so the reverse sweep does no work for the maximum.
    fn exponentials(&mut self, input: &Array, axis: usize) -> [Array; 3] {
        let largest = self.fold_axis(input, axis, Op::AtLeast);
        let shifted = self.zip([input, &largest], |g, [a, largest]| {
            let shift = g.unary(Op::Floor, largest);
            g.binary(Op::Sub, a, shift)
        });
        let powers = self.zip([&shifted], |g, [a]| g.unary(Op::Exp, a));
        let sums = self.fold_axis(&powers, axis, Op::Add);
        [shifted, powers, sums]
    }
}

fn relu(g: &mut Graph, a: Id) -> Id {
    let (positive, zero) = (g.constant_with(Op::Less, 0.0, a), g.constant(0.0));
    g.apply(Op::Select, [positive, a, zero])
}

/// `slope × a` where `a` is negative, and `a` elsewhere.
fn leaky_relu(g: &mut Graph, a: Id, slope: Id) -> Id {
    let (negative, leak) = (g.with_constant(Op::Less, a, 0.0), g.binary(Op::Mul, a, slope));
    g.apply(Op::Select, [negative, leak, a])
}

/// `a (1 + erf(a / √2)) / 2`.
fn gelu(g: &mut Graph, a: Id) -> Id {
    let scaled = g.with_constant(Op::Mul, a, FRAC_1_SQRT_2);
    let (erf, half) = (g.unary(Op::Erf, scaled), g.with_constant(Op::Mul, a, 0.5));
    let gate = g.with_constant(Op::Add, erf, 1.0);
    g.binary(Op::Mul, half, gate)
}

fn sigmoid(g: &mut Graph, a: Id) -> Id {
    let minus = g.unary(Op::Neg, a);
    // The bound keeps the exponential, and so the gradient, finite.
    let minus = g.with_constant(Op::AtMost, minus, 80.0);
    let exp = g.unary(Op::Exp, minus);
    let sum = g.with_constant(Op::Add, exp, 1.0);
    g.constant_with(Op::Div, 1.0, sum)
}

/// `min(a, 0) − ln(1 + exp(−|a|))`, which never overflows. Both terms branch on one mask, so that
/// their kinks cancel and the derivative at zero is ½.
fn log_sigmoid(g: &mut Graph, a: Id) -> Id {
    let negative = g.with_constant(Op::Less, a, 0.0);
    let (zero, minus) = (g.constant(0.0), g.unary(Op::Neg, a));
    let linear = g.apply(Op::Select, [negative, a, zero]);
    let exponent = g.apply(Op::Select, [negative, a, minus]);
    let exp = g.unary(Op::Exp, exponent);
    let log = g.unary(Op::Log1p, exp);
    g.binary(Op::Sub, linear, log)
}
