//! Parameters that have one weight each.

use burn::prelude::*;
use cotangent_core::ops::row;

use crate::mechanism::Link;
use crate::setup::Setup;
use crate::tensors::scaled;
use crate::{Kind, Mechanism, Part};

/// A positive parameter is `size × (w + √(w² + KNEE²)) / 2`. That is linear well above zero, as
/// least squares likes it, and unlike a clamp or an exponential it keeps a gradient near zero.
const KNEE: f64 = 0.01;
/// Where a positive parameter starts, as a share of its size, if its given value is zero.
const LEAST_START: f64 = 1e-3;

/// The typical distance from a site to where its logged force acts, in m.
const POINT_SIZE: f64 = 0.2;

/// The `w` that gives a share of the size, or the least start.
fn unbent(share: f64) -> f64 {
    let share = share.max(LEAST_START);
    share - KNEE * KNEE / (4.0 * share)
}

#[derive(Debug)]
pub struct Group {
    pub given: Vec<f64>,
    /// The change of each value for a unit of its weight.
    pub sizes: Vec<f64>,
    trained: bool,
    positive: bool,
}

impl Group {
    /// Those of [`Physical`](super::Physical), from the rotors on.
    pub fn all(setup: &Setup) -> [Option<Self>; 7] {
        let Setup { config, joints, scales, .. } = setup;
        let n = joints.count();
        let of_joints = |value: fn(&Link) -> f64| {
            let mut values = vec![0.0; n];
            let leaders = config.mechanism.iter().flat_map(Mechanism::leaders);
            leaders.for_each(|link| values[link.coordinate] = value(link));
            values
        };
        // A geared wrist can have far more inertia in its rotor than in its link.
        let rotor = |j: usize| {
            let alike = (0..n).filter(|&i| joints.revolute[i] == joints.revolute[j]);
            (scales.mass[j] * alike.map(|i| scales.mass[i]).fold(0.0, f64::max)).sqrt()
        };
        let positive = |kind: Kind, given, sizes| {
            let trained = kind == Kind::Analytic;
            kind.is_formula().then_some(Self { given, sizes, trained, positive: true })
        };
        let signed = |part: &Part, sizes: Vec<f64>| {
            let given = part.value.as_ref().map_or(vec![0.0; sizes.len()], |rows| rows.concat());
            let trained = part.kind == Kind::Analytic;
            part.kind.is_formula().then_some(Self { given, sizes, trained, positive: false })
        };
        let constant = |given: f64, count: usize, size: f64, trained: bool| Self {
            given: vec![given; count],
            sizes: vec![size; count],
            trained,
            positive: false,
        };
        // A URDF places a foot well, but seldom the point at which a tool is pushed.
        let is_tool = !setup.loads.is_empty() && joints.base.is_none();
        let loaded = setup.tree.as_ref().filter(|_| is_tool).map(|tree| tree.sites.len());
        let gains = scales.force.iter().flat_map(|f| scales.port_gain.iter().map(move |g| f * g));
        [
            positive(
                config.mass.kind,
                of_joints(|link| link.rotor.unwrap_or(0.0)),
                (0..n).map(rotor).collect(),
            ),
            positive(config.friction.viscous, of_joints(|link| link.damping), scales.damping()),
            positive(
                config.friction.coulomb,
                of_joints(|link| link.friction),
                scales.force.clone(),
            ),
            signed(&config.input, gains.collect()),
            signed(&config.force, scales.force.clone()),
            (!setup.loads.is_empty()).then(|| constant(1.0, 1, 1.0, false)),
            loaded.map(|sites| constant(0.0, 3 * sites, POINT_SIZE, true)),
        ]
    }

    pub fn weight_count(&self) -> usize {
        if self.trained { self.given.len() } else { 0 }
    }

    /// The `w` of each positive parameter at its given value.
    fn starts(&self) -> Vec<f64> {
        self.given.iter().zip(&self.sizes).map(|(given, size)| unbent(given / size)).collect()
    }

    /// For each weight, the value under which it has next to no effect.
    pub fn least_weights(&self) -> Vec<f64> {
        let least = |start| if self.positive { unbent(0.0) - start } else { f64::NEG_INFINITY };
        self.starts().into_iter().map(least).take(self.weight_count()).collect()
    }

    /// # Shapes
    /// - `weights`, result: `[batch, weight_count]`
    pub fn values(&self, weights: Tensor<2>) -> Tensor<2> {
        if !self.positive {
            return row(&self.given, &weights) + scaled(weights, &self.sizes);
        }
        let w = row(&self.starts(), &weights) + weights;
        scaled(((w.clone().square() + KNEE * KNEE).sqrt() + w) / 2.0, &self.sizes)
    }
}
