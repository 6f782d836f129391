//! The forces of the floor and the stops during one kick of the split integrator.
//!
//! Each contact's spring and damper are taken in the middle of the kick, and its mass at the kick's
//! acceleration, so the forces `f` and the accelerations are found together. They minimise
//!
//! ```text
//! ½ fᵀ (J M⁻¹ Jᵀ + R) f + fᵀ (J a₀ − R f₀)    within each contact's cone of friction,
//! ```
//!
//! where `a₀` is the acceleration without contact, `f₀` the force at no acceleration, and `R` the
//! reciprocal of the mass with which the contact then resists. This is the convex model of Todorov,
//! *Convex and analytically-invertible dynamics with contacts and constraints*, ICRA 2014. In it,
//! a foot that slides fast rides a little above the floor.

use burn::prelude::*;
use cotangent_core::machine::Dial;
use cotangent_core::ops::{row, tanh, values};

use super::{Contact, Pad, Touch};
use crate::mass::Inverse;
use crate::mechanism::IDENTITY;
use crate::mechanism::vectors::{dotted, items, listed, mapped};

/// A contact sets in smoothly over this distance, in m or rad, or over what it travels in a kick.
const ONSET: f64 = 1e-3;
/// A contact is softened until it swings by at most this angle in a kick, and its damper does no more
/// than stop it. A harder one would throw the foot back faster than it came.
const QUICKEST: f64 = 0.5;
/// Under a square root, it gives a length a gradient at zero.
const TINY: f64 = 1e-12;
/// The depth in m and the speed in m/s that a learned residual sees as large.
const RESIDUAL_SCALES: [f64; 3] = [0.01, 1.0, 1.0];

/// Contacts with how the mechanism yields to them, and their latest forces.
pub struct Coupled {
    touch: Touch,
    /// The acceleration of each contact under its own force, `[batch, contacts, 3, 3]`.
    own: Tensor<4>,
    /// A bound on that under each other's, `[batch, contacts, contacts]`.
    mutual: Tensor<3>,
    forces: Option<Tensor<3>>,
}

/// What the contacts do in one kick. The vectors are `[batch, contacts, 3]`.
pub struct Pressed {
    /// The share of the kick for which each one touches.
    share: Tensor<3>,
    /// `R f₀`
    wanted: Tensor<3>,
    /// `R`
    softness: Tensor<3>,
    friction: Tensor<3>,
    /// The curvature with which each contact is solved alone, and its inverse.
    curvature: Tensor<4>,
    inverse: Tensor<4>,
}

/// The contacts' parameters, each `[1 or batch, contacts, 1]`.
struct Material {
    stiffness: Tensor<3>,
    damping: Tensor<3>,
    inertia: Tensor<3>,
    grip: Tensor<3>,
    friction: Tensor<3>,
}

fn normal(vectors: &Tensor<3>) -> Tensor<3> {
    vectors.clone().narrow(2, 2, 1)
}

fn tangential(vectors: &Tensor<3>) -> Tensor<3> {
    vectors.clone().narrow(2, 0, 2)
}

fn length(vectors: &Tensor<3>) -> Tensor<3> {
    (dotted(vectors, vectors) + TINY).sqrt()
}

fn at_most(values: Tensor<3>, limits: Tensor<3>) -> Tensor<3> {
    values.clone().mask_where(limits.clone().lower(values), limits)
}

/// The share of a kick of this duration for which a contact touches, given its gap in the middle.
fn share(gaps: &Tensor<3>, speeds: &Tensor<3>, time: f64) -> Tensor<3> {
    let width = ((speeds.clone() * time).square() + ONSET * ONSET).sqrt();
    let ramp = (-gaps.clone() / width + 0.5).clamp(0.0, 1.0);
    ramp.clone().square() * (ramp * -2.0 + 3.0)
}

/// The inverses of symmetric matrices `[batch, count, 3, 3]`.
fn inverted(matrices: &Tensor<4>) -> Tensor<4> {
    let rolled =
        |order: [usize; 3]| items(&matrices.clone().swap_dims(1, 2), &order).swap_dims(1, 2);
    let cofactors = rolled([1, 2, 0]).cross(rolled([2, 0, 1]), 3);
    let determinants = (cofactors.clone() * matrices.clone()).narrow(2, 0, 1).sum_dim(3);
    cofactors * determinants.recip()
}

impl Touch {
    pub fn coupled(self, inverse: &Inverse) -> Coupled {
        let [batch, count, _, speeds] = self.jacobians.dims();
        let rows = self.jacobians.clone().reshape([batch, 3 * count, speeds]);
        let yielding = rows.matmul(inverse.factor.clone().swap_dims(1, 2));
        let blocks = yielding.clone().matmul(yielding.swap_dims(1, 2));
        let blocks = blocks.reshape([batch, count, 3, count, 3]).swap_dims(2, 3);
        let blocks = blocks.reshape([batch, count * count, 9]);
        let diagonal: Vec<_> = (0..count).map(|contact| contact * (count + 1)).collect();
        // Each pair is worked out once, and a contact has no share in its own bound.
        let pairs: Vec<_> =
            (0..count * count).map(|at| at.min(at % count * count + at / count)).collect();
        let others: Vec<_> =
            (0..count * count).map(|at| f64::from(!diagonal.contains(&at))).collect();
        let like = self.gaps.clone().squeeze_dim(2);
        let mutual = length(&items(&blocks, &pairs)) * listed(&others, 1, &like);
        Coupled {
            own: items(&blocks, &diagonal).reshape([batch, count, 3, 3]),
            mutual: mutual.reshape([batch, count, count]),
            touch: self,
            forces: None,
        }
    }
}

impl Pad {
    fn material(
        &self,
        count: usize,
        [grip, friction]: [Tensor<2>; 2],
        like: &Tensor<2>,
    ) -> [Tensor<3>; 5] {
        let [stiffness, damping, inertia] = self.dials().map(|dial| dial.value(like));
        let each = |values: Tensor<2>| values.expand([like.dims()[0], count]).unsqueeze_dim(2);
        [stiffness, damping, inertia, grip, friction].map(each)
    }
}

impl Contact {
    /// The parameters of contacts that have these gaps and velocities.
    fn material(&self, gaps: &Tensor<3>, velocities: &Tensor<3>) -> Material {
        let ([batch, count, _], like) = (gaps.dims(), &gaps.clone().squeeze_dim(2));
        let stops = self.stops.as_ref().map_or(0, |pad| pad.inertia.owners().len());
        let (feet, mut parts) = (count - stops, Vec::new());
        if let Some(floor) = &self.floor {
            let along = [&floor.grip, &floor.friction].map(|dial| dial.value(like));
            let mut own = floor.pad.material(feet, along, like);
            if let Some(net) = &floor.residual {
                let seen = vec![gaps.clone(), normal(velocities), length(&tangential(velocities))];
                let seen = Tensor::cat(seen, 2).narrow(1, 0, feet).reshape([batch * feet, 3]);
                let logarithms = tanh(net.forward(tanh(seen / row(&RESIDUAL_SCALES, like))));
                let factors = (logarithms * 2.0).exp().reshape([batch, feet, 3]);
                for (output, parameter) in [0, 1, 4].into_iter().enumerate() {
                    own[parameter] = own[parameter].clone() * factors.clone().narrow(2, output, 1);
                }
            }
            parts.push(own);
        }
        let ones = || [row(&[1.0], like), row(&[1.0], like)];
        parts.extend(self.stops.iter().map(|pad| pad.material(stops, ones(), like)));
        let [stiffness, damping, inertia, grip, friction] = std::array::from_fn(|parameter| {
            Tensor::cat(parts.iter().map(|part| part[parameter].clone()).collect(), 1)
        });
        Material { stiffness, damping, inertia, grip, friction }
    }

    /// The kick that starts at `speeds`, and whose middle is `shift` away from where `coupled` was taken.
    pub fn pressed(
        &self,
        coupled: &Coupled,
        shift: &Tensor<2>,
        speeds: &Tensor<2>,
        time: f64,
    ) -> Pressed {
        let velocities = coupled.touch.along(speeds);
        let gaps = coupled.touch.gaps.clone() + normal(&coupled.touch.along(shift));
        let Material { stiffness, damping, inertia, grip, friction } =
            self.material(&gaps, &velocities);
        let [stiffness, damping] = coupled.softened(stiffness, damping, &inertia, time);
        let sideways = inertia + damping.clone() * (time / 2.0);
        let across = (sideways.clone() + stiffness.clone() * (time * time / 4.0)).recip();
        let along = (sideways.clone() * grip).recip();
        let slowed = -tangential(&velocities) * (damping.clone() / sideways);
        let pushed = -(normal(&velocities) * damping + gaps.clone() * stiffness) * across.clone();
        let softness = Tensor::cat(vec![along.clone(), along, across], 2);

        let share = share(&gaps, &normal(&velocities), time);
        // With half of what the others can do to it added, solving each alone converges (Gershgorin).
        let others = (coupled.mutual.clone() * share.clone().swap_dims(1, 2)).sum_dim(2) / 2.0;
        let identity = row(&IDENTITY, speeds).reshape([1, 1, 3, 3]);
        let curvature =
            coupled.own.clone() + (softness.clone() + others).unsqueeze_dim::<4>(3) * identity;
        let (wanted, inverse) = (Tensor::cat(vec![slowed, pushed], 2), inverted(&curvature));
        Pressed { share, wanted, softness, friction, curvature, inverse }
    }

    /// Each stiffness and damping, with the greatest values that act where `coupled` touches. A value is
    /// zero if its contacts never do.
    pub fn acting(&self, coupled: &Coupled, time: f64) -> Vec<(&Dial, Vec<f64>)> {
        let gaps = &coupled.touch.gaps;
        let given = self.material(gaps, &gaps.zeros_like().repeat_dim(2, 3));
        let softened = coupled.softened(given.stiffness, given.damping, &given.inertia, time);
        let greatest = softened
            .map(|all| values(all.mask_fill(gaps.clone().greater_elem(ONSET), 0.0).max_dim(0)));
        let stops = self.stops.as_ref().map_or(0, |pad| pad.inertia.owners().len());
        let mut acting = Vec::new();
        for (which, greatest) in greatest.iter().enumerate() {
            let (feet, stops) = greatest.split_at(greatest.len() - stops);
            let of_feet = vec![feet.iter().copied().fold(0.0, f64::max)];
            let plain = self.floor.as_ref().filter(|floor| floor.residual.is_none());
            acting.extend(plain.map(|floor| (floor.pad.dials()[which], of_feet)));
            acting.extend(self.stops.iter().map(|pad| (pad.dials()[which], stops.to_vec())));
        }
        acting
    }

    /// The forces that press, `[batch, contacts, 3]`, for a given motion.
    pub fn pressing(&self, touch: &Touch, speeds: &Tensor<2>, rates: &Tensor<2>) -> Tensor<3> {
        let velocities = touch.along(speeds);
        let Material { stiffness, damping, inertia, .. } = self.material(&touch.gaps, &velocities);
        let pull = touch.gaps.clone() * stiffness
            + normal(&velocities) * damping
            + normal(&touch.along(rates)) * inertia;
        let force = (-pull).clamp_min(0.0) * share(&touch.gaps, &normal(&velocities), 0.0);
        force * listed(&[0.0, 0.0, 1.0], 3, speeds)
    }
}

impl Coupled {
    /// The stiffness and the damping that a kick of this duration can bear.
    fn softened(
        &self,
        stiffness: Tensor<3>,
        damping: Tensor<3>,
        inertia: &Tensor<3>,
        time: f64,
    ) -> [Tensor<3>; 2] {
        let yielding = self.own.clone().narrow(2, 2, 1).narrow(3, 2, 1).squeeze_dim::<3>(3);
        let mass = (yielding + TINY).recip() + inertia.clone();
        let damping = at_most(damping, mass.clone() * (2.0 / time));
        let most = (mass + damping.clone() * (time / 2.0)) * (QUICKEST / time).powi(2);
        [at_most(stiffness, most), damping]
    }

    /// What the latest forces do to the speeds.
    pub fn held(&self) -> Option<Tensor<2>> {
        self.forces.as_ref().map(|forces| self.touch.spread(forces))
    }

    /// One round of Jacobi's method, from the `rates` that the latest forces give. Returns what the
    /// change of the forces does to the speeds.
    pub fn relax(&mut self, pressed: &Pressed, rates: &Tensor<2>) -> Tensor<2> {
        let Pressed { share, wanted, softness, friction, curvature, inverse } = pressed;
        let latest = self.forces.take().unwrap_or_else(|| wanted.zeros_like());
        // Each contact's slope, were its own force zero.
        let slope = self.touch.along(rates) + latest.clone() * softness.clone()
            - wanted.clone()
            - mapped(curvature, &latest);
        // The force that would make it stick gives the direction, as far as the cone allows.
        let stuck = -mapped(inverse, &slope);
        let needed = length(&tangential(&stuck)) / friction.clone();
        let pressing = -at_most(-needed, -normal(&stuck));
        let direction =
            Tensor::cat(vec![tangential(&stuck) / pressing.clone(), pressing.ones_like()], 2);
        let size = -dotted(&direction, &slope) / dotted(&direction, &mapped(curvature, &direction));
        let forces = direction * (size.clamp_min(0.0) * share.clone());
        self.forces = Some(forces.clone());
        self.touch.spread(&(forces - latest))
    }
}
