//! Inverse dynamics: the efforts that give a motion.

use std::collections::BTreeMap;

use burn::prelude::*;
use cotangent_core::linalg::Cholesky;
use cotangent_core::ops::{columns, dot, row};
use cotangent_core::{ModelError, with_hidden};

use crate::Smm;
use crate::contact::Touch;
use crate::field::{Forces, Moment};
use crate::mechanism::vectors::listed;
use crate::setup::Setup;
use crate::tensors::{apply, apply_transposed, diagonal, fold, repeated, scaled, unfold};

/// The efforts are corrected this often: twice for the ridge, and more if friction grows with them.
const ROUNDS: [usize; 2] = [2, 8];
/// Makes a choice where several efforts, or several feet, can do the same.
const RIDGES: [f64; 2] = [1e-5, 1e-4];
/// A foot bears weight in full once it is on the floor, and not at all from this height, in m.
const LIFTED: f64 = 0.004;

/// `x` with `(Aᵀ A + ridge I) x = y`, for `Aᵀ` of shape `[batch, unknowns, any]`.
fn ridge_solve(transposed: &Tensor<3>, ridge: f64, y: Tensor<2>) -> Tensor<2> {
    let count = y.dims()[1];
    let products = transposed.clone().matmul(transposed.clone().swap_dims(1, 2));
    let products = unfold(products + diagonal(&repeated(&vec![ridge; count], &y)));
    let rows: Vec<_> = (0..count).map(|i| columns(&products, i * count..(i + 1) * count)).collect();
    Cholesky::of_rows(&rows).solve(y)
}

impl Smm {
    /// See [`Dynamics::driven_inverse`](cotangent_core::Dynamics::driven_inverse).
    pub(crate) fn efforts(
        &self,
        state: Tensor<2>,
        acceleration: Tensor<2>,
        ports: Tensor<2>,
        factors: &BTreeMap<String, Tensor<2>>,
    ) -> Result<Tensor<2>, ModelError> {
        let Setup { plant, joints, scales, config, .. } = &*self.setup;
        let motors = plant.system.actuation().len();
        ModelError::check(
            motors > 0,
            "kind",
            "a system without actuation has no inverse dynamics",
        )?;
        let cause = "is absent, so the model has no inverse dynamics";
        ModelError::check(!self.setup.force_sees_ports(), "input", cause)?;
        ModelError::check(
            !joints.momentum,
            "kind",
            "inverse dynamics need velocities, not momenta",
        )?;

        let state = with_hidden(self, state);
        let (physical, (stance, speeds)) = (self.analytic.physical(&state), self.phase(&state));
        let rates = match joints.base.as_ref().zip(stance.attitude()) {
            Some((base, attitude)) => base.rates(attitude, &speeds, &acceleration),
            None => joints.relative(acceleration),
        };
        let (q, v, width) = (&stance.q, joints.of_joints(&speeds), ports.dims()[1]);
        let own = plant.system.state_width();
        let deflection = self.law.has_hysteresis().then(|| columns(&state, own..state.dims()[1]));
        let moment = |efforts: &Tensor<2>| {
            let others = (width > motors).then(|| columns(&ports, motors..width));
            let ports = Tensor::cat([efforts.clone()].into_iter().chain(others).collect(), 1);
            Moment { ports: Some(ports), deflection: deflection.clone(), factors }
        };
        let mut efforts = repeated(&vec![0.0; motors], q);
        let idle = moment(&efforts);
        let terms = self.terms_at(&physical, &stance, &speeds, &idle);
        let needed =
            idle.times("mass", apply(&terms.inertia.matrix, &rates) + terms.inertia.bias.clone());
        let touch = terms.pose.as_ref().and_then(|pose| self.touch(pose, &stance));

        // Each joint counts in units of its typical force, and each effort has an effect of size 1.
        let per_force: Vec<_> = scales.force.iter().map(|force| force.recip()).collect();
        let applied = |ports: &[f64]| self.applied(&physical, q, &v, Some(&repeated(ports, q)));
        let effect = |motor: usize| {
            let size =
                if scales.port_gain[motor] > 0.0 { scales.port_gain[motor].recip() } else { 1.0 };
            let ports: Vec<_> = (0..width).map(|port| f64::from(port == motor) * size).collect();
            let effect = scaled(applied(&ports) - applied(&vec![0.0; width]), &per_force);
            let length = (dot(&effect, &effect) + 1e-12).sqrt();
            (effect / length.clone(), length / size)
        };
        let (effects, lengths): (Vec<_>, Vec<_>) = (0..motors).map(effect).unzip();
        let (effects, lengths) = (fold(Tensor::cat(effects, 1), motors), Tensor::cat(lengths, 1));

        for _ in 0..ROUNDS[usize::from(config.friction.load.is_present())] {
            let Forces { sum, sticking } = self.forces(&physical, &terms, q, &v, &moment(&efforts));
            let sliding = sticking.map(|limit| joints.with_base(self.sliding(limit, &v, &terms)));
            let mut missing = sliding.into_iter().fold(needed.clone() - sum, Tensor::add);
            if let Some(touch) = &touch {
                missing = self.unsupported(touch, missing, &speeds, &rates);
            }
            let missing = scaled(joints.of_joints(&missing), &per_force);
            efforts = efforts
                + ridge_solve(&effects, RIDGES[0], apply(&effects, &missing)) / lengths.clone();
        }
        Ok(efforts)
    }

    /// What is still missing once predicted contact has done its part. The feet that stand on the
    /// floor give a floating base what it needs, with the least forces that can. All else follows
    /// from how deep it presses.
    fn unsupported(
        &self,
        touch: &Touch,
        missing: Tensor<2>,
        speeds: &Tensor<2>,
        rates: &Tensor<2>,
    ) -> Tensor<2> {
        let [batch, count, _, width] = touch.jacobians.dims();
        let bearing =
            if self.setup.joints.base.is_some() { count - self.setup.stops().len() } else { 0 };
        let bears: Vec<_> = (0..count).map(|contact| f64::from(contact < bearing)).collect();
        let bears = listed(&bears, 1, speeds);
        let pressing = self.contact.pressing(touch, speeds, rates) * (1.0 - bears.clone());
        let missing = missing - touch.spread(&pressing);
        if bearing == 0 {
            return missing;
        }
        let shares = (-touch.gaps.clone() / LIFTED + 1.0).clamp(0.0, 1.0) * bears;
        let rows =
            (touch.jacobians.clone() * shares.unsqueeze_dim(3)).reshape([batch, 3 * count, width]);
        // Torques on the base count as forces at a tenth of a metre.
        let weights = row(&[1.0, 1.0, 1.0, 10.0, 10.0, 10.0], speeds);
        let on_base =
            (rows.clone().narrow(2, 0, 6) * weights.clone().unsqueeze_dim(1)).swap_dims(1, 2);
        let pulls = ridge_solve(&on_base, RIDGES[1], columns(&missing, 0..6) * weights);
        missing - apply_transposed(&rows, &apply_transposed(&on_base, &pulls))
    }
}
