//! The layers of G-, LA- and P-SympNets. Each is the exact time-`h` flow of a Hamiltonian whose
//! gradient stays constant along that flow, so its inverse is the same layer at `-h`.

use burn::module::Param;
use burn::prelude::*;
use cotangent_core::Init;
use cotangent_core::ops::{columns, dot, tanh};

use crate::PhasePoint;

/// The spread of the weights that set how far a fresh layer is from the identity.
const NEAR_IDENTITY: f64 = 0.01;

/// `p += change(q)`, or if `swapped`, `q += change(p)`. Symplectic when `change` is a gradient.
fn kick(point: PhasePoint, swapped: bool, change: impl Fn(Tensor<2>) -> Tensor<2>) -> PhasePoint {
    let PhasePoint { q, p } = point;
    if swapped {
        PhasePoint { q: q + change(p.clone()), p }
    } else {
        PhasePoint { p: p + change(q.clone()), q }
    }
}

/// `p += h W (a ⊙ tanh(Wᵀ q + b))`: the gradient module of Jin et al., arXiv 2001.03750.
#[derive(Module, Debug)]
pub(crate) struct GradientLayer {
    /// `W`, `[half_dim, width]`.
    mix: Param<Tensor<2>>,
    bias: Param<Tensor<2>>,
    gain: Param<Tensor<2>>,
    #[module(skip)]
    swapped: bool,
}

impl GradientLayer {
    pub fn new(half_dim: usize, width: usize, swapped: bool, init: &mut Init) -> Self {
        Self {
            mix: init.normal([half_dim, width], 0.3 / (half_dim as f64).sqrt()),
            bias: init.normal([1, width], 0.3),
            gain: init.normal([1, width], NEAR_IDENTITY),
            swapped,
        }
    }

    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        kick(point, self.swapped, |x| {
            let slope = tanh(x.matmul(self.mix.val()) + self.bias.val()) * (self.gain.val() * h);
            slope.matmul(self.mix.val().transpose())
        })
    }
}

/// `p += h S q` with `S = A + Aᵀ`: one factor of a linear module.
#[derive(Module, Debug)]
pub(crate) struct ShearLayer {
    /// `A`, `[half_dim, half_dim]`.
    shear: Param<Tensor<2>>,
    #[module(skip)]
    swapped: bool,
}

impl ShearLayer {
    pub fn new(half_dim: usize, swapped: bool, init: &mut Init) -> Self {
        Self { shear: init.normal([half_dim, half_dim], NEAR_IDENTITY), swapped }
    }

    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        let shear = (self.shear.val() + self.shear.val().transpose()) * h;
        kick(point, self.swapped, |x| x.matmul(shear.clone()))
    }
}

/// `(q, p) += h (b_q, b_p)`: the bias that ends a linear module.
#[derive(Module, Debug)]
pub(crate) struct ShiftLayer {
    q: Param<Tensor<2>>,
    p: Param<Tensor<2>>,
}

impl ShiftLayer {
    pub fn new(half_dim: usize, init: &Init) -> Self {
        Self { q: init.zeros([1, half_dim]), p: init.zeros([1, half_dim]) }
    }

    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        PhasePoint { q: point.q + self.q.val() * h, p: point.p + self.p.val() * h }
    }
}

/// `p += h a ⊙ σ(q)`: an activation module, with `σ(x) = 2 tanh(x / 2)`, which is the logistic
/// function centred and given slope 1.
#[derive(Module, Debug)]
pub(crate) struct ActivationLayer {
    gain: Param<Tensor<2>>,
    #[module(skip)]
    swapped: bool,
}

impl ActivationLayer {
    pub fn new(half_dim: usize, swapped: bool, init: &mut Init) -> Self {
        Self { gain: init.normal([1, half_dim], NEAR_IDENTITY), swapped }
    }

    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        kick(point, self.swapped, |x| tanh(x * 0.5) * (self.gain.val() * (2.0 * h)))
    }
}

/// The flow of `K = Σ_{i=2..D} aᵢ sⁱ` with `s = w_q·q + w_p·p` (Tapley, arXiv 2408.09821).
#[derive(Module, Debug)]
pub(crate) struct PolynomialLayer {
    along_q: Param<Tensor<2>>,
    along_p: Param<Tensor<2>>,
    /// `i aᵢ` for `i` from 2 to `D`, the coefficients of `K'`.
    slopes: Param<Tensor<2>>,
}

impl PolynomialLayer {
    pub fn new(half_dim: usize, degree: usize, init: &mut Init) -> Self {
        let unit = (2.0 * half_dim as f64).sqrt().recip();
        Self {
            along_q: init.normal([1, half_dim], unit),
            along_p: init.normal([1, half_dim], unit),
            slopes: init.normal([1, degree - 1], NEAR_IDENTITY),
        }
    }

    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        let (along_q, along_p) = (self.along_q.val(), self.along_p.val());
        let s = dot(&point.q, &along_q) + dot(&point.p, &along_p);
        let slopes = self.slopes.val() * h;
        let horner = |sum, i| (sum + columns(&slopes, i..i + 1)) * s.clone();
        let slope = (0..slopes.dims()[1]).rev().fold(s.zeros_like(), horner);
        PhasePoint { q: point.q + slope.clone() * along_p, p: point.p - slope * along_q }
    }
}
