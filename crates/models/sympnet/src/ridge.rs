use burn::module::Param;
use burn::prelude::*;
use cotangent_core::Init;
use cotangent_core::ops::tanh;

use crate::spline::Spline;
use crate::{PhasePoint, RidgeNetConfig};

/// One generalised-ridge layer: the exact time-`h` flow of `K(M (P + S Q) + c)`, or in a swapped
/// layer of `K(M (Q + S P) + c)`, where `K'(s)_j = l_j s_j + a_j tanh s_j + spline_j(s_j)`.
///
/// Symplectic for every value of the weights, because `S` is symmetric: the arguments of `K`
/// Poisson-commute and stay constant along the flow. The inverse is the same layer at `-h`.
#[derive(Module, Debug)]
pub(crate) struct RidgeLayer {
    /// `M`, `[ridges, half_dim]`.
    mix: Param<Tensor<2>>,
    /// `A` in `S = A + Aᵀ`, `[half_dim, half_dim]`.
    shear: Param<Tensor<2>>,
    bias: Param<Tensor<2>>,
    linear: Param<Tensor<2>>,
    saturating: Param<Tensor<2>>,
    pub spline: Option<Spline>,
    #[module(skip)]
    swapped: bool,
}

impl RidgeLayer {
    /// A layer close to the identity.
    pub fn new(config: &RidgeNetConfig, swapped: bool, init: &mut Init) -> Self {
        let (half_dim, ridges) = (config.half_dim, config.ridges);
        let unit = (half_dim as f64).sqrt().recip();
        Self {
            mix: init.normal([ridges, half_dim], 0.7 * unit),
            shear: init.normal([half_dim, half_dim], unit / 2.0_f64.sqrt()),
            bias: init.normal([1, ridges], 0.5),
            linear: init.zeros([1, ridges]),
            saturating: init.normal([1, ridges], 0.01),
            spline: config.spline.map(|grid| Spline::new(ridges, grid, init)),
            swapped,
        }
    }

    /// # Shapes
    /// - `point.q`, `point.p`: `[batch, half_dim]`
    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        let shear = self.shear.val() + self.shear.val().transpose();
        let PhasePoint { q, p } = point;
        if self.swapped {
            let v = self.velocity(q.clone() + p.clone().matmul(shear.clone()), h);
            PhasePoint { q: q + v.clone().matmul(shear), p: p - v }
        } else {
            let v = self.velocity(p.clone() + q.clone().matmul(shear.clone()), h);
            PhasePoint { q: q + v.clone(), p: p - v.matmul(shear) }
        }
    }

    /// `h Mᵀ K'(M x + c)`.
    fn velocity(&self, x: Tensor<2>, h: f64) -> Tensor<2> {
        let s = x.matmul(self.mix.val().transpose()) + self.bias.val();
        // `h` goes into the small weights, so that both products use the very same matrix.
        let (linear, saturating) = (self.linear.val() * h, self.saturating.val() * h);
        let smooth = s.clone() * linear + tanh(s.clone()) * saturating;
        let slope = match &self.spline {
            Some(spline) => smooth + spline.forward(s) * h,
            None => smooth,
        };
        slope.matmul(self.mix.val())
    }
}
