//! Lagrange's equations, part by part, in the joints' own coordinates.

use burn::prelude::*;
use cotangent_core::ops::{row, tanh};

use crate::analytic::Physical;
use crate::learned::{Learned, Local};
use crate::mass::Inertia;
use crate::mechanism::Motion;
use crate::model::Setup;
use crate::tensors::{apply, apply_transposed, diagonal, fold, lower, repeated, scaled, triangle};
use crate::{Kind, Smm};

/// The share of a joint's scale that is added to a mass net's `L Lᵀ`, and that a factor with a
/// residual starts from at least: at zero its gradient would vanish.
const LEAST_SHARE: f64 = 1e-4;

fn roots(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.sqrt()).collect()
}

/// The square roots of a diagonal, `[1, joints]`, whose entries have the given scales.
fn start_of_factor(diagonal: Tensor<2>, scales: &[f64]) -> Tensor<2> {
    let shares = diagonal.clone() / row(scales, &diagonal);
    scaled(shares.clamp_min(LEAST_SHARE).sqrt(), &roots(scales))
}

/// A part's learned function and its residual, where they exist.
fn both(pair: [&Option<Learned>; 2]) -> impl Iterator<Item = &Learned> {
    pair.into_iter().flatten()
}

impl Smm {
    /// `q̈`
    pub(crate) fn field(
        &self,
        physical: &Physical,
        q: &Tensor<2>,
        v: &Tensor<2>,
        ports: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        let Setup { config, scales, coordinates, .. } = &*self.setup;
        let motion = self.motion(q, v);
        let inertia = self.inertia(physical, motion.as_ref(), q, v);
        let mut force = self.applied(physical, q, v, ports) - inertia.bias.clone();
        force = self.friction(physical, q, v).into_iter().fold(force, Tensor::sub);
        if let Some((motion, links)) =
            motion.zip(self.analytic.links(config.potential.kind, physical, q))
        {
            force = force - motion.weight(&links);
        }
        for function in both([&self.learned.potential, &self.residuals.potential]) {
            force = force - function.near(q, coordinates).gradient(repeated(&[scales.energy], q));
        }
        if config.mass.kind == Kind::Absent { force } else { inertia.solve(force) }
    }

    fn motion(&self, q: &Tensor<2>, v: &Tensor<2>) -> Option<Motion> {
        self.analytic.motion(&self.setup.config, &self.setup.for_prior(q), v)
    }

    fn inertia(
        &self,
        physical: &Physical,
        motion: Option<&Motion>,
        q: &Tensor<2>,
        v: &Tensor<2>,
    ) -> Inertia {
        let Setup { config, scales, coordinates, .. } = &*self.setup;
        let roots = roots(&scales.mass);
        let links = self.analytic.links(config.mass.kind, physical, q);
        if let (Some(motion), Some(links), Some(rotor)) = (motion, links, physical.rotor.clone()) {
            return motion.inertia(&links).plus(match &self.residuals.mass {
                Some(residual) => {
                    let start = start_of_factor(rotor, &scales.mass);
                    Inertia::of_factor(start, &residual.near(q, coordinates), &roots, v)
                }
                None => Inertia::constant(rotor, v),
            });
        }
        let masses = row(&scales.mass, q);
        match self.learned.mass.as_ref().map(|function| function.near(q, coordinates)) {
            Some(Local::Series { value, slopes }) => Inertia::of_entries(value, slopes, &roots, v),
            Some(net) => {
                Inertia::of_factor(row(&roots, q) * config.diagonal_offset, &net, &roots, v)
                    .plus(Inertia::constant(masses * LEAST_SHARE, v))
            }
            None if config.mass.kind == Kind::Absent => Inertia::constant(masses.ones_like(), v),
            None => Inertia::constant(masses, v),
        }
    }

    pub(crate) fn inertia_at(&self, q: &Tensor<2>) -> Inertia {
        let still = q.zeros_like();
        let motion = self.motion(q, &still);
        self.inertia(&self.analytic.physical(q), motion.as_ref(), q, &still)
    }

    /// `V`
    pub(crate) fn potential(&self, q: &Tensor<2>) -> Tensor<2> {
        let Setup { config, scales, coordinates, .. } = &*self.setup;
        let links = self.analytic.links(config.potential.kind, &self.analytic.physical(q), q);
        let gravity = (self.motion(q, &q.zeros_like()).zip(links))
            .map_or_else(|| repeated(&[0.0], q), |(motion, links)| motion.potential(&links));
        both([&self.learned.potential, &self.residuals.potential])
            .map(|function| function.value(q, None, coordinates) * scales.energy)
            .fold(gravity, Tensor::add)
    }

    fn scaled_velocity(&self, v: &Tensor<2>) -> Tensor<2> {
        v.clone() / row(&self.setup.scales.speed, v)
    }

    /// `B u + F`
    fn applied(
        &self,
        physical: &Physical,
        q: &Tensor<2>,
        v: &Tensor<2>,
        ports: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        let Setup { scales, coordinates, joints, .. } = &*self.setup;
        let scaled_ports = ports.map(|ports| scaled(ports.clone(), &scales.port_gain));
        let mut forces: Vec<_> = physical.force.iter().cloned().collect();
        if let Some((map, ports)) = physical.input.clone().zip(ports) {
            forces.push(apply(&fold(map, joints.count()), ports));
        }
        for (function, ports) in both([&self.learned.input, &self.residuals.input])
            .filter_map(|function| Some((function, scaled_ports.as_ref()?)))
        {
            let map = fold(function.value(q, None, coordinates), joints.count());
            forces.push(scaled(apply(&map, ports), &scales.force));
        }
        for function in both([&self.learned.force, &self.residuals.force]) {
            let seen = scaled_ports.clone().filter(|_| self.setup.force_sees_ports());
            let extras =
                Tensor::cat([self.scaled_velocity(v)].into_iter().chain(seen).collect(), 1);
            forces.push(scaled(function.value(q, Some(extras), coordinates), &scales.force));
        }
        forces.into_iter().fold(v.zeros_like(), Tensor::add)
    }

    /// Forces whose product with `v` is never negative.
    fn friction(&self, physical: &Physical, q: &Tensor<2>, v: &Tensor<2>) -> Vec<Tensor<2>> {
        let Setup { scales, coordinates, joints, .. } = &*self.setup;
        let viscous = match &self.friction {
            Some(function) => {
                let (n, sizes) = (joints.count(), scales.damping());
                let start = physical.viscous.clone().unwrap_or_else(|| row(&vec![0.0; n], v));
                let rows: Vec<_> = triangle(n).map(|(i, _)| sizes[i].sqrt()).collect();
                let entries = function.value(q, Some(self.scaled_velocity(v)), coordinates);
                let factor =
                    diagonal(&start_of_factor(start, &sizes)) + lower(&scaled(entries, &rows), n);
                Some(apply(&factor, &apply_transposed(&factor, v)))
            }
            None => physical.viscous.clone().map(|viscous| viscous * v.clone()),
        };
        let coulomb = (physical.coulomb.clone())
            .map(|coulomb| coulomb * tanh(v.clone() / self.analytic.coulomb_speeds(v)));
        viscous.into_iter().chain(coulomb).collect()
    }
}
