//! The learned kinetic energies.

use std::ops::Range;

use burn::module::Param;
use burn::prelude::*;
use cotangent_core::linalg::Cholesky;
use cotangent_core::ops::{columns, dot, row};
use cotangent_core::{Init, Linearised, Mlp};

use crate::chain::identity;
use crate::scales::Scales;
use crate::{ChainMass, Form, HnnConfig, PhasePoint};

/// Keeps a chain's mass matrix invertible for all weights, relative to the guess at its diagonal.
const LEAST_CHAIN_MASS: f64 = 1e-4;

/// `gain` times the identity, as weights.
pub(crate) fn diagonal(size: usize, gain: f64, init: &Init) -> Param<Tensor<2>> {
    let entry = |at: usize| gain * f64::from(at.is_multiple_of(size + 1));
    init.values([size, size], (0..size * size).map(entry).collect())
}

/// `S AᵀA S` for the diagonal `S` with these entries: positive semi-definite for every `A`.
pub(crate) fn gram(factor: Tensor<2>, scale: impl Iterator<Item = f64>) -> Tensor<2> {
    let scaled = factor.clone() * row(&scale.collect::<Vec<_>>(), &factor);
    scaled.clone().transpose().matmul(scaled)
}

/// The weights of a mass matrix, which starts at the guess from the data.
#[derive(Module, Debug)]
pub(crate) enum Mass {
    /// `A` in `½ |A p|²`.
    Constant(Param<Tensor<2>>),
    /// From the features to the factor of `M(q) = L Lᵀ`: column by column from the diagonal down,
    /// with the logarithm of the diagonal.
    Varying(Mlp),
    Chain(ChainWeights),
}

/// `m = AᵀA + diag(b²)`.
#[derive(Module, Debug)]
pub(crate) struct ChainWeights {
    factor: Param<Tensor<2>>,
    diagonal: Param<Tensor<2>>,
}

impl Mass {
    pub fn new(form: Form, scales: &Scales, config: &HnnConfig, init: &mut Init) -> Self {
        let (size, half) = (scales.mass.len(), 0.5_f64.sqrt());
        match form {
            Form::Separable | Form::General => Self::Constant(diagonal(size, 1.0, init)),
            Form::Mechanical => {
                Self::Varying(config.network(scales.features.width(), size * (size + 1) / 2, init))
            }
            Form::Chain => Self::Chain(ChainWeights {
                factor: diagonal(size / 3, half, init),
                diagonal: init.values([1, size / 3], vec![half; size / 3]),
            }),
        }
    }

    /// Does the work that depends on the weights alone.
    pub fn kinetic<'a>(&'a self, scales: &'a Scales) -> Kinetic<'a> {
        let roots = scales.mass.iter().map(|mass| mass.sqrt());
        match self {
            Self::Constant(factor) => Kinetic::Constant(gram(factor.val(), roots.map(f64::recip))),
            Self::Varying(net) => Kinetic::Varying(net, scales),
            Self::Chain(weights) => {
                let (factor, roots) = (weights.factor.val(), roots.step_by(3));
                let guess: Vec<_> = scales.mass.iter().copied().step_by(3).collect();
                let own =
                    (weights.diagonal.val().square() + LEAST_CHAIN_MASS) * row(&guess, &factor);
                let own = identity(guess.len(), &factor) * own;
                Kinetic::Chain(ChainMass::new(gram(factor, roots) + own))
            }
        }
    }
}

/// `T = ½ pᵀ M(q)⁻¹ p`, in the log's units.
#[allow(clippy::large_enum_variant, reason = "one is made for each evaluation of the field")]
pub(crate) enum Kinetic<'a> {
    /// `M⁻¹`.
    Constant(Tensor<2>),
    Varying(&'a Mlp, &'a Scales),
    Chain(ChainMass),
}

impl Kinetic<'_> {
    /// `∂T/∂p`.
    pub fn velocity(&self, point: &PhasePoint) -> Tensor<2> {
        match self {
            Self::Constant(inverse) => point.p.clone().matmul(inverse.clone()),
            Self::Varying(net, scales) => Factor::new(net, scales, &point.q).velocity(&point.p),
            Self::Chain(mass) => mass.gradient(point).p,
        }
    }

    /// The inverse of [`velocity`](Self::velocity).
    pub fn momentum(&self, q: &Tensor<2>, velocity: Tensor<2>) -> Tensor<2> {
        match self {
            Self::Constant(inverse) => {
                let rows: Vec<_> = inverse.clone().iter_dim(0).collect();
                Cholesky::of_rows(&rows).solve(velocity)
            }
            Self::Varying(net, scales) => Factor::new(net, scales, q).momentum(velocity),
            Self::Chain(mass) => mass.momentum(q, velocity),
        }
    }

    /// `(∂T/∂q, ∂T/∂p)`.
    pub fn gradient(&self, point: &PhasePoint) -> PhasePoint {
        match self {
            Self::Constant(_) => PhasePoint { q: point.q.zeros_like(), p: self.velocity(point) },
            Self::Varying(net, scales) => {
                let factor = Factor::new(net, scales, &point.q);
                let velocity = factor.velocity(&point.p);
                let by_features = factor.slope(velocity.clone());
                PhasePoint { q: -scales.features.pull_back(&point.q, by_features), p: velocity }
            }
            Self::Chain(mass) => mass.gradient(point),
        }
    }
}

/// `M(q) = S L Lᵀ S` at a batch of positions, where `S²` is the guess at its diagonal.
struct Factor<'a> {
    net: Linearised<'a>,
    /// Each column of `L` from the diagonal down.
    columns: Vec<Tensor<2>>,
    /// The diagonal of `S`.
    scale: Tensor<2>,
}

impl<'a> Factor<'a> {
    fn new(net: &'a Mlp, scales: &Scales, q: &Tensor<2>) -> Self {
        let net = net.with_input_gradient(scales.features.of(q));
        let (outputs, size) = (net.output(), scales.mass.len());
        let mut place: Range<usize> = 0..0;
        let column = |j: usize| {
            place = place.end..place.end + size - j;
            map_head(columns(&outputs, place.clone()), Tensor::exp)
        };
        let roots: Vec<_> = scales.mass.iter().map(|mass| mass.sqrt()).collect();
        Self { columns: (0..size).map(column).collect(), scale: row(&roots, q), net }
    }

    fn velocity(&self, p: &Tensor<2>) -> Tensor<2> {
        let entry = |i: usize, j: usize| columns(&self.columns[j], i - j..i - j + 1);
        let factor = Cholesky::from_factor(self.columns.len(), entry);
        factor.solve(p.clone() / self.scale.clone()) / self.scale.clone()
    }

    fn momentum(&self, velocity: Tensor<2>) -> Tensor<2> {
        let (velocity, size) = (velocity * self.scale.clone(), self.columns.len());
        let terms = self.columns.iter().enumerate().map(|(j, column)| {
            let term = column.clone() * dot(column, &columns(&velocity, j..size));
            let above = (j > 0).then(|| columns(&velocity, 0..j).zeros_like());
            Tensor::cat(above.into_iter().chain([term]).collect(), 1)
        });
        terms.fold(velocity.zeros_like(), Tensor::add) * self.scale.clone()
    }

    /// The gradient of `½ vᵀ M v` by the features, at fixed `v`.
    fn slope(&self, velocity: Tensor<2>) -> Tensor<2> {
        let (velocity, size) = (velocity * self.scale.clone(), self.columns.len());
        let by_outputs = self.columns.iter().enumerate().map(|(j, column)| {
            let tail = columns(&velocity, j..size);
            map_head(dot(column, &tail) * tail, |head| head * columns(column, 0..1))
        });
        self.net.pull_back(Tensor::cat(by_outputs.collect(), 1))
    }
}

/// The rows with a function applied to their first column.
fn map_head(rows: Tensor<2>, function: impl Fn(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
    let width = rows.dims()[1];
    let rest = (width > 1).then(|| columns(&rows, 1..width));
    Tensor::cat([function(columns(&rows, 0..1))].into_iter().chain(rest).collect(), 1)
}
