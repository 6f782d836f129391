use burn::prelude::*;
use cotangent_core::Init;

use crate::ridge::RidgeLayer;
use crate::{PhasePoint, SplineConfig};

/// The size of a [`RidgeNet`].
#[derive(Clone, Debug, PartialEq)]
pub struct RidgeNetConfig {
    /// Degrees of freedom: half the dimension of the phase space.
    pub half_dim: usize,
    /// Layers; every second one swaps the roles of `q` and `p`.
    pub layers: usize,
    /// Ridge functions in each layer.
    pub ridges: usize,
    /// With a spline on each ridge the network is a GRB-SympNet, and without one a GR-SympNet.
    pub spline: Option<SplineConfig>,
}

impl RidgeNetConfig {
    /// A network close to the identity.
    pub fn init(&self, init: &mut Init) -> RidgeNet {
        let layer = |index| RidgeLayer::new(self, index % 2 == 1, init);
        RidgeNet { layers: (0..self.layers).map(layer).collect() }
    }
}

/// A GR- or GRB-SympNet: a composition of generalised-ridge layers.
#[derive(Module, Debug)]
pub struct RidgeNet {
    layers: Vec<RidgeLayer>,
}

impl RidgeNet {
    /// Lets each layer flow for time `h`.
    ///
    /// # Shapes
    /// - `point.q`, `point.p`: `[batch, half_dim]`
    pub fn forward(&self, point: PhasePoint, h: f64) -> PhasePoint {
        self.layers.iter().fold(point, |point, layer| layer.forward(point, h))
    }

    /// The exact inverse of [`forward`](Self::forward) at the same `h`.
    pub fn inverse(&self, point: PhasePoint, h: f64) -> PhasePoint {
        self.layers.iter().rev().fold(point, |point, layer| layer.forward(point, -h))
    }

    /// The mean square of the spline weights, if there are splines.
    pub fn spline_penalty(&self) -> Option<Tensor<1>> {
        let each = self.layers.iter().filter_map(|layer| layer.spline.as_ref());
        let total = each.map(|spline| spline.penalty()).reduce(Tensor::add)?;
        Some(total / self.layers.len() as f64)
    }
}
