use burn::prelude::*;
use serde::{Deserialize, Serialize};

use crate::layers::{ActivationLayer, GradientLayer, PolynomialLayer, ShearLayer, ShiftLayer};
use crate::{PhasePoint, RidgeNet};

/// The kind of layer that a [`SympNet`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Family {
    /// Generalised ridges: a linear term and a `tanh` of directions that mix `q` and `p`.
    Gr,
    /// Those and a cubic B-spline, which fits finer detail and extrapolates less well.
    Grb,
    /// Gradient modules: kicks to `p` by a function of `q`, and to `q` by a function of `p`.
    G,
    /// Linear modules with activation modules between them. The smallest family.
    La,
    /// Flows of a polynomial of one direction. Exact for linear systems, unbounded off the data.
    P,
}

#[derive(Module, Debug)]
pub(crate) enum Flow {
    Ridges(RidgeNet),
    Gradient(GradientLayer),
    Shear(ShearLayer),
    Shift(ShiftLayer),
    Activation(ActivationLayer),
    Polynomial(PolynomialLayer),
}

impl Flow {
    fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        match self {
            Self::Ridges(net) => net.forward(point, h),
            Self::Gradient(layer) => layer.forward(point, h),
            Self::Shear(layer) => layer.forward(point, h),
            Self::Shift(layer) => layer.forward(point, h),
            Self::Activation(layer) => layer.forward(point, h),
            Self::Polynomial(layer) => layer.forward(point, h),
        }
    }

    fn inverse(&self, point: PhasePoint, h: f64) -> PhasePoint {
        match self {
            Self::Ridges(net) => net.inverse(point, h),
            layer => layer.forward(point, -h),
        }
    }
}

/// A symplectic network of any [`Family`], from
/// [`SympNetConfig::network`](crate::SympNetConfig::network).
#[derive(Module, Debug)]
pub struct SympNet {
    pub(crate) flows: Vec<Flow>,
}

impl SympNet {
    /// Lets each layer flow for time `h`. Symplectic for every value of the weights.
    ///
    /// # Shapes
    /// - `point.q`, `point.p`: `[batch, half_dim]`
    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        self.flows.iter().fold(point, |point, flow| flow.forward(point, h))
    }

    /// The exact inverse of [`forward`](Self::forward) at the same `h`.
    pub fn inverse(&self, point: PhasePoint, h: f64) -> PhasePoint {
        self.flows.iter().rev().fold(point, |point, flow| flow.inverse(point, h))
    }

    /// The mean square of the spline weights, if there are splines.
    pub fn spline_penalty(&self) -> Option<Tensor<1>> {
        match self.flows.as_slice() {
            [Flow::Ridges(net)] => net.spline_penalty(),
            _ => None,
        }
    }
}
