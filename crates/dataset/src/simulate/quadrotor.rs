use std::f64::consts::PI;

use cotangent_state::System;
use nalgebra::{UnitQuaternion, Vector3};
use rand::Rng;

use super::body::{Motion, Solid};
use super::excitation::{Excitation, within};
use super::mechanism::{G, Mechanism};

/// A quadrotor in X layout with linear drag. Its ports are the rotors' thrusts, in N.
#[derive(Debug)]
pub(super) struct Quadrotor;

const AIRFRAME: Solid = Solid {
    mass: 1.0,
    inertia: Vector3::new(0.01, 0.012, 0.02),
    gravity: Vector3::new(0.0, 0.0, -G),
};

/// Each rotor's torque per unit thrust, in m: it lies 0.12 m along both horizontal axes, and its
/// reaction has an arm of 0.02 m. From the front left, counter-clockwise seen from above.
const ARMS: [Vector3<f64>; 4] = [
    Vector3::new(0.12, -0.12, 0.02),
    Vector3::new(0.12, 0.12, -0.02),
    Vector3::new(-0.12, 0.12, 0.02),
    Vector3::new(-0.12, -0.12, -0.02),
];
/// Drag along the body's axes, in N·s/m.
const DRAG: Vector3<f64> = Vector3::new(0.25, 0.25, 0.4);
/// Drag on the body rate, in N·m·s/rad.
const SPIN_DRAG: f64 = 0.002;
/// A rotor's largest thrust, in N.
const FULL_THRUST: f64 = 6.0;
/// The attitude loop's natural frequency, in rad/s, where the step is short enough for it.
const ATTITUDE_FREQUENCY: f64 = 10.0;

impl Mechanism for Quadrotor {
    fn system(&self) -> System {
        AIRFRAME.system(&["thrust1", "thrust2", "thrust3", "thrust4"])
    }

    fn step(&self) -> f64 {
        0.01
    }

    fn field(&self, state: &[f64], ports: &[f64], rate: &mut [f64]) {
        let at = Motion::new(state);
        let mut force = -DRAG.component_mul(&at.attitude.inverse_transform_vector(&at.velocity));
        let mut torque = at.spin * -SPIN_DRAG;
        for (arm, &thrust) in ARMS.iter().zip(ports) {
            force.z += thrust;
            torque += arm * thrust;
        }
        AIRFRAME.field(&at, force, torque, rate);
    }

    fn energy(&self, state: &[f64]) -> f64 {
        AIRFRAME.energy(&Motion::new(state))
    }

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        let [x, y, z, roll, pitch, yaw] =
            [1.0, 1.0, 1.0, 0.3, 0.3, PI].map(|reach| within(random, reach));
        let turn = UnitQuaternion::from_euler_angles(roll, pitch, yaw);
        let mut state = vec![x, y, z, turn.w, turn.i, turn.j, turn.k];
        state.extend((0..6).map(|_| within(random, 1.0)));
        state
    }

    /// Chases a wandering point and yaw rate with two nested PD loops, and shakes each rotor so
    /// that the thrusts are not a function of the state.
    fn drive(&self, state: &[f64], excitation: &mut Excitation) -> Vec<f64> {
        let at = Motion::new(state);
        let inner = (0.3 / excitation.step).min(ATTITUDE_FREQUENCY);
        let (outer, calm) = (inner / 5.0, inner / ATTITUDE_FREQUENCY);
        let level = excitation.level;

        let target = Vector3::from_fn(|axis, _| 1.5 * level * excitation.drift(4 + axis, 2.0));
        let pull = ((target - at.position) * outer - at.velocity * 1.4) * outer;
        let lift = (pull.cap_magnitude(0.7 * G) - AIRFRAME.gravity) * AIRFRAME.mass;
        let lift = at.attitude.inverse_transform_vector(&lift);

        let tilt = Vector3::z().cross(&lift.normalize());
        let yaw_rate = Vector3::z() * (calm * level * excitation.drift(7, 2.0));
        let turn = (tilt * inner + (yaw_rate - at.spin) * 1.4) * inner;
        let torque = AIRFRAME.inertia.component_mul(&turn);

        let thrusts = ARMS.iter().enumerate().map(|(rotor, arm)| {
            // The mixer's rows are orthogonal, so each demand is shared out on its own.
            let share = (lift.z + torque.component_div(arm).sum()) / 4.0;
            (share + 0.3 * calm * calm * excitation.broadband(rotor)).clamp(0.0, FULL_THRUST)
        });
        thrusts.collect()
    }
}
