//! Lagrange's equations, part by part, in the joints' own coordinates.

use std::collections::BTreeMap;

use burn::prelude::*;
use cotangent_core::ops::{row, tanh};

use crate::analytic::Physical;
use crate::base::Stance;
use crate::learned::{Learned, Local};
use crate::mass::Inertia;
use crate::mechanism::Pose;
use crate::setup::Setup;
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

impl Moment<'_> {
    pub fn times(&self, part: &str, x: Tensor<2>) -> Tensor<2> {
        self.factors.get(part).cloned().into_iter().fold(x, Tensor::mul)
    }
}

/// The terms that depend on the links' places, and that are therefore costly and change slowly.
pub struct Terms {
    pub pose: Option<Pose>,
    pub inertia: Inertia,
    /// `∇V`
    pub slope: Tensor<2>,
    /// What the logged contact forces do.
    pub loads: Option<Tensor<2>>,
    /// For each unit of a joint's dry friction, the least speed over which an integrator can let it set in.
    pub onset: Option<Tensor<2>>,
}

/// All forces on the speeds but the inertial ones and predicted contact.
pub struct Forces {
    pub sum: Tensor<2>,
    /// The limit of a friction that sticks, which the sum then lacks.
    pub sticking: Option<Tensor<2>>,
}

impl Smm {
    /// The rates of the speeds, without predicted contact.
    pub(crate) fn field(
        &self,
        physical: &Physical,
        stance: &Stance,
        speeds: &Tensor<2>,
        moment: &Moment,
    ) -> Tensor<2> {
        let (terms, v) =
            (self.terms_at(physical, stance, speeds, moment), self.setup.joints.of_joints(speeds));
        let Forces { sum, sticking } = self.forces(physical, &terms, &stance.q, &v, moment);
        let force = sum - moment.times("mass", terms.inertia.bias.clone());
        let has_mass = self.setup.config.mass.kind != Kind::Absent;
        if !has_mass && sticking.is_none() && !moment.factors.contains_key("mass") {
            return force;
        }
        let per_mass =
            |x: Tensor<2>| moment.factors.get("mass").cloned().into_iter().fold(x, Tensor::div);
        let (mass, time) = (terms.inertia.factor(), self.setup.substep());
        let free = mass.solve(per_mass(force));
        match sticking {
            Some(limit) => self.law.sticking(per_mass(limit), (&v, free), |x| mass.solve(x), time),
            None => free,
        }
    }

    pub(crate) fn terms_at(
        &self,
        physical: &Physical,
        stance: &Stance,
        speeds: &Tensor<2>,
        moment: &Moment,
    ) -> Terms {
        let Setup { config, scales, coordinates, joints, .. } = &*self.setup;
        let (pose, q) = (self.pose(stance), &stance.q);
        let gravity = pose.as_ref().zip(self.analytic.links(config.potential.kind, physical, q));
        let gravity = gravity.map(|(pose, links)| pose.weight(&links, self.setup.gravity()));
        let learned = both([&self.learned.potential, &self.residuals.potential])
            .map(|function| function.near(q, coordinates).gradient(repeated(&[scales.energy], q)))
            .map(|slope| joints.with_base(slope));
        let slope = gravity.into_iter().chain(learned).fold(speeds.zeros_like(), Tensor::add);
        let loaded = pose.as_ref().zip(moment.ports.as_ref());
        Terms {
            inertia: self.inertia(physical, pose.as_ref(), q, speeds),
            slope: moment.times("potential", slope),
            loads: loaded
                .and_then(|(pose, ports)| self.loads(pose, ports, physical.points.as_ref())),
            onset: None,
            pose,
        }
    }

    /// The forces where the joints are at `q` and move at `v`.
    pub(crate) fn forces(
        &self,
        physical: &Physical,
        terms: &Terms,
        q: &Tensor<2>,
        v: &Tensor<2>,
        moment: &Moment,
    ) -> Forces {
        let Setup { config, joints, .. } = &*self.setup;
        let applied = self.applied(physical, q, v, moment.ports.as_ref());
        let load = || applied.clone() + joints.of_joints(&terms.slope);
        let limit = (physical.coulomb.clone())
            .map(|own| self.law.limit(moment.times("coulomb", own), v, load));
        let sticks = config.friction.sticks == Some(true);
        let sliding = limit.clone().filter(|_| !sticks).map(|limit| self.sliding(limit, v, terms));
        let viscous = self.viscous(physical, q, v).map(|viscous| moment.times("viscous", viscous));
        let restoring = moment.deflection.as_ref().and_then(|z| self.law.restoring(z));
        let own = viscous.into_iter().chain(sliding).chain(restoring).fold(applied, Tensor::sub);
        let sum = terms.loads.clone().into_iter().fold(joints.with_base(own), Tensor::add);
        Forces { sum: sum - terms.slope.clone(), sticking: limit.filter(|_| sticks) }
    }

    /// Dry friction that sets in smoothly.
    pub(crate) fn sliding(&self, limit: Tensor<2>, v: &Tensor<2>, terms: &Terms) -> Tensor<2> {
        let least = terms.onset.iter().map(|onset| onset.clone() * limit.clone());
        let speed = least.fold(self.analytic.coulomb_speeds(v), |own, least| {
            (own.square() + least.square()).sqrt()
        });
        self.law.towards(limit, tanh(v.clone() / speed))
    }

    /// The links' places, if some part is computed from them.
    pub(crate) fn pose(&self, stance: &Stance) -> Option<Pose> {
        let q = self.setup.for_prior(&stance.q);
        Some(Pose::new(self.setup.tree.as_ref()?, self.analytic.stretches(), stance.attitude(), &q))
    }

    pub(crate) fn inertia(
        &self,
        physical: &Physical,
        pose: Option<&Pose>,
        q: &Tensor<2>,
        v: &Tensor<2>,
    ) -> Inertia {
        let Setup { config, scales, coordinates, joints, .. } = &*self.setup;
        let roots = roots(&scales.mass);
        let links = self.analytic.links(config.mass.kind, physical, q);
        if let (Some(pose), Some(links), Some(rotor)) = (pose, links, physical.rotor.clone()) {
            return pose.inertia(&links, v).plus(match &self.residuals.mass {
                Some(residual) => {
                    let start = start_of_factor(rotor, &scales.mass);
                    Inertia::of_factor(start, &residual.near(q, coordinates), &roots, v)
                }
                None => Inertia::constant(joints.with_base(rotor), v),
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

    pub(crate) fn inertia_at(&self, stance: &Stance) -> Inertia {
        let (q, pose) = (&stance.q, self.pose(stance));
        let still = self.setup.joints.with_base(q.zeros_like());
        self.inertia(&self.analytic.physical(q), pose.as_ref(), q, &still)
    }

    /// `V`
    pub(crate) fn potential(&self, stance: &Stance) -> Tensor<2> {
        let (Setup { config, scales, coordinates, .. }, q) = (&*self.setup, &stance.q);
        let links = self.analytic.links(config.potential.kind, &self.analytic.physical(q), q);
        let gravity = self.pose(stance).zip(links).map_or_else(
            || repeated(&[0.0], q),
            |(pose, links)| pose.potential(&links, self.setup.gravity(), stance.position()),
        );
        both([&self.learned.potential, &self.residuals.potential])
            .map(|function| function.value(q, None, coordinates) * scales.energy)
            .fold(gravity, Tensor::add)
    }

    fn scaled_velocity(&self, v: &Tensor<2>) -> Tensor<2> {
        v.clone() / row(&self.setup.scales.speed, v)
    }

    /// `B u + F`
    pub(crate) fn applied(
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
