//! Finding the vertical of a body's world from its motion.

use cotangent_state::{BlockKind, Body, Frame, Placed};
use nalgebra::{UnitQuaternion, Vector3};

use super::proposal::Proposed;
use crate::signal::quaternion_at;
use crate::stats::regress;
use crate::{Dataset, StateConfig, Trajectory};

const GRAVITY: f64 = 9.81;
/// The most steps that are looked at, and the most ports.
const STEPS: usize = 1500;
const PORTS: usize = 24;
/// A pull is gravity if it is within this share of that along one axis.
const TOLERANCE: f64 = 0.4;
/// A body turns about one world axis alone if that moves less than this share of the others in it.
const STEADY: f64 = 0.15;

type Step<'a> = (&'a Trajectory, usize);

/// States a body's gravity where the motion shows that it is not the default.
pub(super) fn find(dataset: &Dataset, placed: &Placed, block: &mut Proposed<StateConfig>) {
    let BlockKind::Body(body) = placed.block.kind else { return };
    let all = || dataset.runs.iter().flat_map(|run| (0..run.len() - 1).map(move |k| (run, k)));
    let steps: Vec<Step> = all().step_by(all().count().div_ceil(STEPS).max(1)).collect();
    let attitude = |(run, k): Step| quaternion_at(&run.state(k)[placed.position.start + 3..]);
    let found = pull(dataset, placed, body, &steps)
        .map(|gravity| (gravity, "the body's accelerations show"));
    let upright = || {
        Some((
            -GRAVITY * steady_axis(steps.iter().map(|&step| attitude(step)))?,
            "the body turns about one axis, which suggests",
        ))
    };
    let Some((gravity, reason)) =
        found.or_else(upright).filter(|_| !block.config.position.is_empty())
    else {
        return;
    };
    let gravity: [f64; 3] = gravity.map(|part| part + 0.0).into();
    if gravity != body.gravity {
        block.config.gravity = Some(gravity);
        block.doubts.push(format!("{reason} gravity of {gravity:?} in the log's world frame"));
    }
}

/// The part of the acceleration that is constant in the world, where the rest is a linear function
/// of the ports and the velocity in the body's own axes.
fn pull(dataset: &Dataset, placed: &Placed, body: Body, steps: &[Step]) -> Option<Vector3<f64>> {
    let motion = |state: &[f64]| {
        let attitude = quaternion_at(&state[placed.position.start + 3..]);
        let velocity = Vector3::from_fn(|k, _| state[placed.velocity.start + k]);
        (attitude, if body.velocity_frame == Frame::Body { attitude * velocity } else { velocity })
    };
    let rows = |&(run, k): &Step| {
        let ((attitude, velocity), (_, next)) = (motion(run.state(k)), motion(run.state(k + 1)));
        let (own, turn) =
            (attitude.inverse_transform_vector(&velocity), attitude.to_rotation_matrix());
        let ports = run.ports(k).iter().take(PORTS).copied();
        let causes: Vec<f64> = ports.chain(own.iter().copied()).chain([1.0]).collect();
        [0, 1, 2].map(|axis| {
            let turned =
                (0..3).flat_map(|own| causes.iter().map(move |cause| turn[(axis, own)] * cause));
            let features = (0..3).map(|other| f64::from(other == axis)).chain(turned).collect();
            (features, (next[axis] - velocity[axis]) / dataset.step)
        })
    };
    let found = Vector3::from_column_slice(&regress(steps.iter().flat_map(rows))?.0[..3]);
    let axis = found.iamax();
    let gravity = Vector3::ith(axis, GRAVITY.copysign(found[axis]));
    ((found - gravity).norm() < TOLERANCE * GRAVITY).then_some(gravity)
}

/// The world axis that stays put in a body which drives about, as a car does.
fn steady_axis(
    attitudes: impl Iterator<Item = UnitQuaternion<f64>> + Clone,
) -> Option<Vector3<f64>> {
    let spreads = Vector3::from_fn(|axis, _| {
        let seen =
            attitudes.clone().map(|turn| turn.inverse_transform_vector(&Vector3::ith(axis, 1.0)));
        let mean = seen.clone().sum::<Vector3<f64>>() / seen.count() as f64;
        (1.0 - mean.norm_squared()).max(0.0).sqrt()
    });
    // A body that only swings may do so about a level axis.
    (spreads.max() > 0.7 && spreads.min() < STEADY * spreads.max())
        .then(|| Vector3::ith(spreads.imin(), 1.0))
}
