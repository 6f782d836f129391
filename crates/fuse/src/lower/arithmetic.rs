//! Element-wise operations and reductions.

use burn::backend::ir::{FloatOperationIr, NumericOperationIr, ScalarIr, TensorIr};

use super::{Array, Lowered, Lowering, unsupported};
use crate::graph::{Graph, Id};
use crate::op::Op;

/// Rounds toward zero.
pub(super) fn truncate(g: &mut Graph, a: Id) -> Id {
    if g.is_whole(a) {
        return a;
    }
    let (down, up, negative) =
        (g.unary(Op::Floor, a), ceil(g, a), g.with_constant(Op::Less, a, 0.0));
    g.apply(Op::Select, [negative, up, down])
}

fn ceil(g: &mut Graph, a: Id) -> Id {
    let minus = g.unary(Op::Neg, a);
    let floor = g.unary(Op::Floor, minus);
    g.unary(Op::Neg, floor)
}

/// `a` to a power, by multiplication where the power is a small whole number.
fn power(g: &mut Graph, a: Id, exponent: Id) -> Id {
    match g.value(exponent) {
        Some(0.5) => g.unary(Op::Sqrt, a),
        Some(n) if n.fract() == 0.0 && n.abs() <= 16.0 => {
            let one = g.constant(1.0);
            let product =
                (0..n.abs() as usize).fold(one, |product, _| g.binary(Op::Mul, product, a));
            if n < 0.0 { g.binary(Op::Div, one, product) } else { product }
        }
        _ => g.binary(Op::Pow, a, exponent),
    }
}

/// `(eᵃ ± e⁻ᵃ) / 2`.
fn hyperbolic(g: &mut Graph, a: Id, combine: Op) -> Id {
    let exp = g.unary(Op::Exp, a);
    let inverse = g.constant_with(Op::Div, 1.0, exp);
    let twice = g.binary(combine, exp, inverse);
    g.with_constant(Op::Mul, twice, 0.5)
}

/// `√(1 − a²)`.
fn cofunction(g: &mut Graph, a: Id) -> Id {
    let square = g.binary(Op::Mul, a, a);
    let rest = g.constant_with(Op::Sub, 1.0, square);
    g.unary(Op::Sqrt, rest)
}

/// The function of two elements that an operation applies, whether its second is a scalar or not.
fn pairwise(operation: &NumericOperationIr, whole: bool, g: &mut Graph, a: Id, b: Id) -> Id {
    use NumericOperationIr as N;
    let not_less = |g: &mut Graph, a, b| {
        let (above, equal) = (g.binary(Op::Less, b, a), g.binary(Op::Equal, a, b));
        g.binary(Op::Add, above, equal)
    };
    match operation {
        N::Add(_) | N::AddScalar(_) => g.binary(Op::Add, a, b),
        N::Sub(_) | N::SubScalar(_) => g.binary(Op::Sub, a, b),
        N::Mul(_) | N::MulScalar(_) => g.binary(Op::Mul, a, b),
        N::Div(_) | N::DivScalar(_) if !whole => g.binary(Op::Div, a, b),
        N::Div(_) | N::DivScalar(_) => {
            // Spreading the divisor keeps a true division, which is exact for whole quotients.
            let b = if g.varies(a) { g.spread(b) } else { b };
            let quotient = g.binary(Op::Div, a, b);
            truncate(g, quotient)
        }
        N::Rem(_) | N::RemScalar(_) => {
            let divisor = if g.varies(a) { g.spread(b) } else { b };
            let quotient = g.binary(Op::Div, a, divisor);
            let floor = g.unary(Op::Floor, quotient);
            let multiple = g.binary(Op::Mul, floor, b);
            g.binary(Op::Sub, a, multiple)
        }
        N::Lower(_) | N::LowerElem(_) => g.binary(Op::Less, a, b),
        N::Greater(_) | N::GreaterElem(_) => g.binary(Op::Less, b, a),
        N::GreaterEqual(_) | N::GreaterEqualElem(_) => not_less(g, a, b),
        N::LowerEqual(_) | N::LowerEqualElem(_) => not_less(g, b, a),
        N::ClampMin(_) => g.binary(Op::AtLeast, a, b),
        N::ClampMax(_) => g.binary(Op::AtMost, a, b),
        N::Powi(_) | N::PowiScalar(_) => power(g, a, b),
        _ => unreachable!("the caller passes operations on pairs"),
    }
}

impl Lowering<'_> {
    /// `whole` marks an operation on integers.
    pub(super) fn numeric(&mut self, operation: &NumericOperationIr, whole: bool) -> Lowered {
        use NumericOperationIr as N;
        let every = |input: &TensorIr| (0..input.shape.len()).collect::<Vec<_>>();
        let pair = |g: &mut Graph, [a, b]: [Id; 2]| pairwise(operation, whole, g, a, b);
        Ok(match operation {
            N::Add(op)
            | N::Sub(op)
            | N::Mul(op)
            | N::Div(op)
            | N::Rem(op)
            | N::Powi(op)
            | N::Lower(op)
            | N::LowerEqual(op)
            | N::Greater(op)
            | N::GreaterEqual(op) => self.zip([&self.array(&op.lhs), &self.array(&op.rhs)], pair),
            N::AddScalar(op)
            | N::SubScalar(op)
            | N::MulScalar(op)
            | N::DivScalar(op)
            | N::RemScalar(op)
            | N::PowiScalar(op)
            | N::LowerElem(op)
            | N::LowerEqualElem(op)
            | N::GreaterElem(op)
            | N::GreaterEqualElem(op)
            | N::ClampMin(op)
            | N::ClampMax(op) => {
                let rhs = self.filled(op.rhs);
                self.zip([&self.array(&op.lhs), &rhs], pair)
            }
            N::Clamp(op) => self.map(&op.tensor, |g, a| {
                let raised = g.with_constant(Op::AtLeast, a, op.min.elem());
                g.with_constant(Op::AtMost, raised, op.max.elem())
            }),
            N::Neg(op) => self.map(&op.input, |g, a| g.unary(Op::Neg, a)),
            N::Abs(op) => self.map(&op.input, |g, a| g.unary(Op::Abs, a)),
            N::Sign(op) => self.map(&op.input, Graph::sign),
            N::Full(op) => self.filled(op.value),
            N::Sum(op) => self.reduce(&op.input, &every(&op.input), Op::Add),
            N::SumDim(op) => self.reduce(&op.input, &[op.axis], Op::Add),
            N::SumDims(op) => self.reduce(&op.input, &op.axes, Op::Add),
            N::Prod(op) => self.reduce(&op.input, &every(&op.input), Op::Mul),
            N::ProdDim(op) => self.reduce(&op.input, &[op.axis], Op::Mul),
            N::Max(op) => self.reduce(&op.input, &every(&op.input), Op::AtLeast),
            N::MaxDim(op) => self.reduce(&op.input, &[op.axis], Op::AtLeast),
            N::Min(op) => self.reduce(&op.input, &every(&op.input), Op::AtMost),
            N::MinDim(op) => self.reduce(&op.input, &[op.axis], Op::AtMost),
            N::Mean(op) if !whole => self.mean(&op.input, &every(&op.input)),
            N::MeanDim(op) if !whole => self.mean(&op.input, &[op.axis]),
            N::CumSum(op) => {
                let input = self.array(&op.input);
                Array::from_fn(&self.shape, |index| {
                    fold(self.graph, Op::Add, &input.line(index, op.axis)[..=index[op.axis]])
                })
            }
            other => return Err(unsupported(other)),
        })
    }

    pub(super) fn float(&mut self, operation: &FloatOperationIr) -> Lowered {
        use FloatOperationIr as F;
        let mut unary = |op, input| self.map(input, |g, a| g.unary(op, a));
        Ok(match operation {
            F::Exp(op) => unary(Op::Exp, &op.input),
            F::Log(op) => unary(Op::Log, &op.input),
            F::Log1p(op) => unary(Op::Log1p, &op.input),
            F::Erf(op) => unary(Op::Erf, &op.input),
            F::Sqrt(op) => unary(Op::Sqrt, &op.input),
            F::Sin(op) => unary(Op::Sin, &op.input),
            F::Cos(op) => unary(Op::Cos, &op.input),
            F::Tanh(op) => unary(Op::Tanh, &op.input),
            F::Floor(op) => unary(Op::Floor, &op.input),
            F::Round(op) => unary(Op::Round, &op.input),
            F::Ceil(op) => self.map(&op.input, ceil),
            F::Trunc(op) => self.map(&op.input, truncate),
            F::IntoInt(op) => self.map(&op.input, truncate),
            F::Recip(op) => self.map(&op.input, |g, a| g.constant_with(Op::Div, 1.0, a)),
            F::Cosh(op) => self.map(&op.input, |g, a| hyperbolic(g, a, Op::Add)),
            F::Sinh(op) => self.map(&op.input, |g, a| hyperbolic(g, a, Op::Sub)),
            F::Tan(op) => self.map(&op.input, |g, a| {
                let (sin, cos) = (g.unary(Op::Sin, a), g.unary(Op::Cos, a));
                g.binary(Op::Div, sin, cos)
            }),
            F::ArcTan(op) => self.map(&op.input, |g, a| g.with_constant(Op::Atan2, a, 1.0)),
            F::ArcSin(op) | F::ArcCos(op) => self.map(&op.input, |g, a| {
                let b = cofunction(g, a);
                let (sin, cos) = if matches!(operation, F::ArcSin(_)) { (a, b) } else { (b, a) };
                g.binary(Op::Atan2, sin, cos)
            }),
            F::ArcTan2(op) => self.binary(Op::Atan2, &op.lhs, &op.rhs),
            F::Powf(op) => {
                self.zip([&self.array(&op.lhs), &self.array(&op.rhs)], |g, [a, b]| power(g, a, b))
            }
            F::PowfScalar(op) => {
                let exponent = self.graph.constant(op.rhs.elem());
                self.map(&op.lhs, |g, a| power(g, a, exponent))
            }
            F::Matmul(op) => self.matmul(&self.array(&op.lhs), &self.array(&op.rhs))?,
            F::Cross(op) => self.cross(&self.array(&op.lhs), &self.array(&op.rhs), op.dim),
            other => return Err(unsupported(other)),
        })
    }

    /// Combines the elements along `axis`, which is left with length 1.
    pub(super) fn fold_axis(&mut self, array: &Array, axis: usize, op: Op) -> Array {
        let mut shape = array.shape.clone();
        shape[axis] = 1;
        Array::from_fn(&shape, |index| fold(self.graph, op, &array.line(index, axis)))
    }

    fn reduce(&mut self, input: &TensorIr, axes: &[usize], op: Op) -> Array {
        let reduced =
            axes.iter().fold(self.array(input), |array, &axis| self.fold_axis(&array, axis, op));
        Array { shape: self.shape.clone(), ids: reduced.ids }
    }

    fn mean(&mut self, input: &TensorIr, axes: &[usize]) -> Array {
        let count: usize = axes.iter().map(|&axis| input.shape[axis]).product();
        let (sum, count) =
            (self.reduce(input, axes, Op::Add), self.filled(ScalarIr::UInt(count as u64)));
        self.zip([&sum, &count], |g, [sum, count]| g.binary(Op::Div, sum, count))
    }
}

fn fold(g: &mut Graph, op: Op, ids: &[Id]) -> Id {
    let folded = ids.iter().copied().reduce(|so_far, id| g.binary(op, so_far, id));
    folded.unwrap_or_else(|| g.constant(f32::from(op == Op::Mul)))
}
