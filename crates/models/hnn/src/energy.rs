use burn::prelude::*;
use cotangent_core::ops::{columns, dot, row};

use crate::PhasePoint;
use crate::mass::Kinetic;
use crate::scales::Scales;
use crate::surface::Surface;

/// The learned `H = T(q, p) + U`, where `U` is a potential `V(q)` or, in the general form, a
/// function of `q` and `p`.
pub(crate) struct Energy<'a> {
    pub kinetic: Kinetic<'a>,
    pub surface: &'a Surface,
    pub scales: &'a Scales,
    pub general: bool,
}

impl Energy<'_> {
    /// `H`, `[batch, 1]`.
    pub fn value(&self, point: &PhasePoint) -> Tensor<2> {
        dot(&point.p, &self.kinetic.velocity(point)) * 0.5
            + self.surface.value(self.inputs(point)) * self.scales.energy
    }

    /// `(∂H/∂q, ∂H/∂p)`.
    pub fn gradient(&self, point: &PhasePoint) -> PhasePoint {
        let kinetic = self.kinetic.gradient(point);
        if !self.general {
            return PhasePoint { q: kinetic.q + self.slope(&point.q), p: kinetic.p };
        }
        let by_inputs = self.surface.gradient(self.inputs(point)) * self.scales.energy;
        let (features, inputs) = (self.scales.features.width(), by_inputs.dims()[1]);
        let q = self.scales.features.pull_back(&point.q, columns(&by_inputs, 0..features));
        let p = columns(&by_inputs, features..inputs) / self.momentum_scale(&point.p);
        kinetic + PhasePoint { q, p }
    }

    /// `∇V`, for any form but the general one.
    pub fn slope(&self, q: &Tensor<2>) -> Tensor<2> {
        let features = &self.scales.features;
        features.pull_back(q, self.surface.gradient(features.of(q)) * self.scales.energy)
    }

    fn inputs(&self, point: &PhasePoint) -> Tensor<2> {
        let features = self.scales.features.of(&point.q);
        if !self.general {
            return features;
        }
        Tensor::cat(vec![features, point.p.clone() / self.momentum_scale(&point.p)], 1)
    }

    fn momentum_scale(&self, like: &Tensor<2>) -> Tensor<2> {
        let Scales { mass, velocity, .. } = self.scales;
        row(&mass.iter().zip(velocity).map(|(m, v)| m * v).collect::<Vec<_>>(), like)
    }
}
