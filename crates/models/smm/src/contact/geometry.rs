//! How far the feet are from the floor and the joints from their stops, and how they move.

use burn::prelude::*;
use cotangent_core::machine::Dial;
use cotangent_core::ops::{pick, row};
use nalgebra::Vector3;

use crate::Smm;
use crate::base::Stance;
use crate::mass::Inverse;
use crate::mechanism::Pose;
use crate::mechanism::vectors::{composed, dotted, listed, mapped};
use crate::setup::Setup;

/// The feet and then the stops, at a batch of stances.
pub struct Touch {
    /// How far each is from touching, `[batch, contacts, 1]`.
    pub gaps: Tensor<3>,
    /// Each one's velocity for a unit of each speed, `[batch, contacts, 3, speeds]`: two directions
    /// along its surface, and then the one away from it.
    pub jacobians: Tensor<4>,
}

impl Touch {
    /// `J x`, `[batch, contacts, 3]`.
    pub fn along(&self, x: &Tensor<2>) -> Tensor<3> {
        mapped(&self.jacobians, &x.clone().unsqueeze_dim(1))
    }

    /// `Jᵀ f`, `[batch, speeds]`.
    pub fn spread(&self, forces: &Tensor<3>) -> Tensor<2> {
        let [batch, contacts, _, speeds] = self.jacobians.dims();
        let each = self.jacobians.clone() * forces.clone().unsqueeze_dim(3);
        each.reshape([batch, 3 * contacts, speeds]).sum_dim(1).reshape([batch, speeds])
    }
}

impl Setup {
    /// The direction against gravity, or z if there is none.
    pub fn up(&self) -> Vector3<f64> {
        (-Vector3::from(self.gravity())).try_normalize(1e-12).unwrap_or(Vector3::z())
    }
}

impl Smm {
    /// The lowest point of each site from its anchor, `[batch, sites, 3]`.
    pub(crate) fn soles(&self, pose: &Pose, like: &Tensor<2>) -> Tensor<3> {
        let up = listed(self.setup.up().as_slice(), 3, like);
        let radii = self.contact.radii.iter().map(|radii| radii.value(like).unsqueeze_dim::<3>(2));
        radii.fold(pose.site_centres(), |centres, radii| centres - radii * up.clone())
    }

    /// The height of those points, `[batch, sites, 1]`.
    pub(crate) fn heights(&self, pose: &Pose, stance: &Stance) -> Tensor<3> {
        let from_base = self.soles(pose, &stance.q) + pose.site_anchors();
        let position = stance.position().map(|position| position.clone().unsqueeze_dim(1));
        let up = listed(self.setup.up().as_slice(), 3, &stance.q);
        dotted(&position.into_iter().fold(from_base, Tensor::add), &up)
    }

    /// `None` if no contact is predicted.
    pub(crate) fn touch(&self, pose: &Pose, stance: &Stance) -> Option<Touch> {
        let (like, mut all) = (&stance.q, Vec::new());
        if let Some(floor) = &self.contact.floor {
            let up = self.setup.up();
            let level = if up.x.abs() > 0.7 { Vector3::y() } else { Vector3::x() };
            let across = up.cross(&level).normalize();
            let axes: Vec<_> = [across.cross(&up), across, up].iter().flatten().copied().collect();
            let axes = row(&axes, like).reshape([1, 1, 3, 3]);
            all.push(Touch {
                gaps: self.heights(pose, stance) - floor.height.value(like).unsqueeze_dim(2),
                jacobians: composed(&axes, &pose.jacobians(&self.soles(pose, like))),
            });
        }
        all.extend(
            (!self.setup.stops().is_empty()).then(|| self.stops(&self.setup.for_prior(like))),
        );
        let (gaps, jacobians): (Vec<_>, _) = all.into_iter().map(|t| (t.gaps, t.jacobians)).unzip();
        (!gaps.is_empty())
            .then(|| Touch { gaps: Tensor::cat(gaps, 1), jacobians: Tensor::cat(jacobians, 1) })
    }

    /// The nearer stop of each joint that has them.
    fn stops(&self, q: &Tensor<2>) -> Touch {
        let (limits, joints) = (self.setup.stops(), &self.setup.joints);
        let each = |value: fn(f64, f64) -> f64| {
            row(&limits.iter().map(|limit| value(limit.lower, limit.upper)).collect::<Vec<_>>(), q)
        };
        let own = pick(q, &limits.iter().map(|limit| limit.coordinate).collect::<Vec<_>>());
        let outwards = own - each(|lower, upper| (lower + upper) / 2.0);
        let inwards = outwards.ones_like().mask_fill(outwards.clone().greater_scalar(0.0), -1.0);
        let gaps = outwards * inwards.clone() + each(|lower, upper| (upper - lower) / 2.0);
        let speeds = joints.base_speeds() + joints.count();
        let units = limits.iter().flat_map(|limit| {
            (0..3 * speeds).map(move |at| {
                f64::from(at == 2 * speeds + joints.base_speeds() + limit.coordinate)
            })
        });
        let units = row(&units.collect::<Vec<_>>(), q).reshape([1, limits.len(), 3, speeds]);
        let jacobians = inwards.reshape([q.dims()[0], limits.len(), 1, 1]) * units;
        Touch { gaps: gaps.unsqueeze_dim(2), jacobians }
    }

    /// How many of the model's last weights are those of the floor, the feet and the stops.
    #[doc(hidden)]
    pub fn contact_weight_count(&self) -> usize {
        self.contact.num_params()
    }

    /// Each contact's stiffness and damping, with the greatest values that act in these states. The step
    /// softens any that are greater. A value is zero if its contacts do not touch.
    #[doc(hidden)]
    pub fn acting_contact(&self, state: &Tensor<2>) -> Vec<(&Dial, Vec<f64>)> {
        let stance = self.phase(state).0;
        let Some(touch) = self.pose(&stance).and_then(|pose| self.touch(&pose, &stance)) else {
            return Vec::new();
        };
        let inverse = Inverse::new(self.inertia_at(&stance).matrix, &self.setup.elimination());
        self.contact.acting(&touch.coupled(&inverse), self.setup.substep())
    }

    /// The height of each foot above the world's origin, `[batch, feet]`, if a floor is predicted.
    #[doc(hidden)]
    pub fn foot_heights(&self, state: &Tensor<2>) -> Option<Tensor<2>> {
        let stance = self.phase(state).0;
        let pose = self.pose(&stance).filter(|_| self.setup.has_floor())?;
        Some(self.heights(&pose, &stance).squeeze_dim(2))
    }
}
