//! Lagrange's equations, part by part, in the joints' own coordinates.

use std::collections::BTreeMap;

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

/// What acts on the joints at one moment, besides their own state.
pub struct Moment<'a> {
    pub ports: Option<Tensor<2>>,
    /// That of the hysteresis, if there is one.
    pub deflection: Option<Tensor<2>>,
    /// The conditions' factors on some parts.
    pub factors: &'a BTreeMap<String, Tensor<2>>,
}

impl Smm {
    /// `q̈`
    pub(crate) fn field(
        &self,
        physical: &Physical,
        q: &Tensor<2>,
        v: &Tensor<2>,
        moment: &Moment,
    ) -> Tensor<2> {
        let Setup { config, scales, coordinates, .. } = &*self.setup;
        let times = |part: &str, x: Tensor<2>| {
            moment.factors.get(part).cloned().into_iter().fold(x, Tensor::mul)
        };
        let motion = self.motion(q, v);
        let inertia = self.inertia(physical, motion.as_ref(), q, v);
        let applied = self.applied(physical, q, v, moment.ports.as_ref());
        let mut force = applied.clone() - times("mass", inertia.bias.clone());

        let gravity = motion.zip(self.analytic.links(config.potential.kind, physical, q));
        let learned = both([&self.learned.potential, &self.residuals.potential])
            .map(|function| function.near(q, coordinates).gradient(repeated(&[scales.energy], q)));
        let slopes =
            gravity.map(|(motion, links)| motion.weight(&links)).into_iter().chain(learned);
        let slopes: Vec<_> = slopes.map(|slope| times("potential", slope)).collect();
        let load = || slopes.iter().cloned().fold(applied, Tensor::add);
        let limit =
            physical.coulomb.clone().map(|own| self.law.limit(times("coulomb", own), v, load));

        let sticks = config.friction.sticks == Some(true);
        let sliding = limit.clone().filter(|_| !sticks).map(|limit| {
            self.law.towards(limit, tanh(v.clone() / self.analytic.coulomb_speeds(v)))
        });
        let viscous = self.viscous(physical, q, v).map(|viscous| times("viscous", viscous));
        let restoring = moment.deflection.as_ref().and_then(|z| self.law.restoring(z));
        force = viscous
            .into_iter()
            .chain(sliding)
            .chain(restoring)
            .chain(slopes)
            .fold(force, Tensor::sub);
        if config.mass.kind == Kind::Absent && !sticks && !moment.factors.contains_key("mass") {
            return force;
        }
        let per_mass =
            |x: Tensor<2>| moment.factors.get("mass").cloned().into_iter().fold(x, Tensor::div);
        let mass = inertia.factor();
        let free = mass.solve(per_mass(force));
        match limit.filter(|_| sticks) {
            Some(limit) => {
                self.law.sticking(per_mass(limit), (v, free), &mass, self.setup.substep())
            }
            None => free,
        }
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

    /// A force whose product with `v` is never negative.
    fn viscous(&self, physical: &Physical, q: &Tensor<2>, v: &Tensor<2>) -> Option<Tensor<2>> {
        let Setup { scales, coordinates, joints, .. } = &*self.setup;
        match &self.friction {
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
        }
    }
}
