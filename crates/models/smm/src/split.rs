//! The split integrator, which works out the links' places once in a substep.
//!
//! The mass matrix, gravity and the feet's Jacobians are taken where the mechanism will be in the
//! middle of the substep, as in a leapfrog step. Motors, friction and contact, which are cheap and
//! stiff, then act in several *kicks* of the midpoint method. The whole has order 2.

use burn::prelude::*;
use cotangent_core::Drive;
use cotangent_core::ops::columns;

use crate::Smm;
use crate::analytic::Physical;
use crate::base::Stance;
use crate::field::{Forces, Moment};
use crate::mass::Inverse;

/// The midpoint method is stable while a rate of decay times its step is under 2.
const STABLE: f64 = 1.8;

/// All that a substep changes.
struct Phase {
    stance: Stance,
    speeds: Tensor<2>,
    deflection: Option<Tensor<2>>,
}

impl Smm {
    /// One step from a state that has all its hidden entries.
    pub(crate) fn split_step(&self, state: &Tensor<2>, drive: &Drive) -> Tensor<2> {
        let (joints, width) = (&self.setup.joints, self.setup.plant.system.state_width());
        let (physical, (stance, speeds)) = (self.analytic.physical(state), self.phase(state));
        let deflection = self.law.has_hysteresis().then(|| columns(state, width..state.dims()[1]));
        let start = Phase { stance, speeds, deflection };
        let substeps = 0..self.setup.config.substeps.unwrap_or(1);
        let Phase { stance, speeds, deflection } =
            substeps.fold(start, |now, index| self.substep(&physical, now, index, drive));
        let block = joints
            .base
            .as_ref()
            .zip(stance.base.as_ref())
            .map(|(base, at)| base.write(at, &speeds));
        let own = joints.join(&Tensor::cat(vec![stance.q, joints.of_joints(&speeds)], 1), block);
        Tensor::cat([own].into_iter().chain(deflection).collect(), 1)
    }

    fn substep(&self, physical: &Physical, start: Phase, index: usize, drive: &Drive) -> Phase {
        let Phase { stance, mut speeds, mut deflection } = start;
        let (setup, joints) = (&*self.setup, &self.setup.joints);
        let (kicks, time) = (setup.kicks(), setup.substep());
        let block = joints
            .base
            .as_ref()
            .zip(stance.base.as_ref())
            .map(|(base, at)| base.write(at, &speeds));
        let moment = |kick: f64, q: &Tensor<2>, v: &Tensor<2>, deflection| {
            let share = ((index * kicks) as f64 + kick) * time / setup.plant.period;
            let state = joints.join(&Tensor::cat(vec![q.clone(), v.clone()], 1), block.clone());
            Moment { ports: (drive.ports)(share, &state), deflection, factors: &drive.factors }
        };

        let halfway = speeds.clone() * (time * kicks as f64 / 2.0);
        let middle = stance.moved(&halfway);
        let central = moment(kicks as f64 / 2.0, &middle.q, &joints.of_joints(&speeds), None);
        let mut terms = self.terms_at(physical, &middle, &speeds, &central);
        let factor = drive.factors.get("mass").map(|factor| factor.clone().unsqueeze_dim::<3>(2));
        let matrix = factor.into_iter().fold(terms.inertia.matrix.clone(), Tensor::mul);
        let inverse = Inverse::new(matrix, &setup.elimination());
        terms.onset = Some(joints.of_joints(&inverse.diagonal()) * (time / STABLE));
        let touch = terms.pose.as_ref().and_then(|pose| self.touch(pose, &middle));
        let mut coupled = touch.map(|touch| touch.coupled(&inverse));

        let (mut shift, mut bias) = (speeds.zeros_like(), terms.inertia.bias.clone());
        for kick in 0..kicks {
            if kick == kicks / 2 {
                // This makes the mean over the substep that of its middle.
                bias = self.inertia(physical, terms.pose.as_ref(), &middle.q, &speeds).bias * 2.0
                    - bias;
            }
            let ahead = shift.clone() + speeds.clone() * (time / 2.0);
            let q = stance.q.clone() + joints.of_joints(&ahead);
            let pressed = coupled.as_ref().map(|coupled| {
                self.contact.pressed(coupled, &(ahead.clone() - halfway.clone()), &speeds, time)
            });
            let (mut rates, mut creep) = (speeds.zeros_like(), None::<Tensor<2>>);
            // The first pass finds the speeds in the middle of the kick, and the second uses them.
            for _ in 0..2 {
                let v = joints.of_joints(&(speeds.clone() + rates * (time / 2.0)));
                let z = deflection
                    .clone()
                    .map(|z| creep.iter().fold(z, |z, by| z + by.clone() * (time / 2.0)));
                creep = z.as_ref().and_then(|z| self.law.deflection_rate(z, &v, time));
                let now = moment(kick as f64 + 0.5, &q, &v, z);
                let Forces { sum, sticking } = self.forces(physical, &terms, &q, &v, &now);
                let held = coupled.iter().filter_map(|coupled| coupled.held());
                rates =
                    inverse.solve(&held.fold(sum - now.times("mass", bias.clone()), Tensor::add));
                if let Some(limit) = sticking {
                    rates = self.law.sticking(limit, (&speeds, rates), |x| inverse.solve(&x), time);
                }
                if let Some((coupled, pressed)) = coupled.as_mut().zip(pressed.as_ref()) {
                    rates = inverse.solve(&coupled.relax(pressed, &rates)) + rates;
                }
            }
            shift = shift + speeds.clone() * time + rates.clone() * (time * time / 2.0);
            speeds = speeds + rates * time;
            deflection = deflection.zip(creep).map(|(z, creep)| z + creep * time);
        }
        Phase { stance: stance.moved(&shift), speeds, deflection }
    }
}
