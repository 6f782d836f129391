use cotangent_state::{Block, BlockKind, Body, System};
use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use rand::Rng;

use super::excitation::{Excitation, direction, within};
use super::mechanism::Mechanism;

/// A body's state: position, quaternion, world velocity and body rate.
pub(super) struct Motion {
    pub position: Vector3<f64>,
    pub quaternion: Quaternion<f64>,
    pub attitude: UnitQuaternion<f64>,
    pub velocity: Vector3<f64>,
    pub spin: Vector3<f64>,
}

impl Motion {
    pub fn new(state: &[f64]) -> Self {
        let vector = |start: usize| Vector3::from_column_slice(&state[start..start + 3]);
        let quaternion = Quaternion::from_parts(state[3], vector(4));
        let attitude = UnitQuaternion::from_quaternion(quaternion);
        Self { position: vector(0), quaternion, attitude, velocity: vector(7), spin: vector(10) }
    }
}

/// A rigid body's mass in kg, principal inertias in kg·m², and the gravity on it in m/s².
pub(super) struct Solid {
    pub mass: f64,
    pub inertia: Vector3<f64>,
    pub gravity: Vector3<f64>,
}

impl Solid {
    pub fn system(&self, actuation: &[&str]) -> System {
        let block = Block::new(
            BlockKind::Body(Body { gravity: self.gravity.into(), ..Body::default() }),
            &["x", "y", "z", "qw", "qx", "qy", "qz"],
            &["vx", "vy", "vz", "wx", "wy", "wz"],
        );
        System::new(vec![block], actuation, &[]).expect("a body's columns are distinct")
    }

    /// The Newton–Euler equations under a force and a torque in the body frame.
    pub fn field(&self, at: &Motion, force: Vector3<f64>, torque: Vector3<f64>, rate: &mut [f64]) {
        let turning = at.quaternion * Quaternion::from_imag(at.spin) * 0.5;
        let linear = at.attitude * force / self.mass + self.gravity;
        let gyroscopic = at.spin.cross(&self.inertia.component_mul(&at.spin));
        let angular = (torque - gyroscopic).component_div(&self.inertia);
        rate[..3].copy_from_slice(at.velocity.as_slice());
        rate[3..7].copy_from_slice(&[turning.w, turning.i, turning.j, turning.k]);
        rate[7..10].copy_from_slice(linear.as_slice());
        rate[10..].copy_from_slice(angular.as_slice());
    }

    pub fn energy(&self, at: &Motion) -> f64 {
        self.mass * (0.5 * at.velocity.norm_squared() - self.gravity.dot(&at.position))
            + 0.5 * at.spin.dot(&self.inertia.component_mul(&at.spin))
    }
}

/// A weightless body that tumbles freely, or under a torque in its own frame.
#[derive(Debug)]
pub(super) struct RigidBody {
    pub driven: bool,
}

const TUMBLER: Solid =
    Solid { mass: 1.0, inertia: Vector3::new(0.4, 0.7, 1.0), gravity: Vector3::new(0.0, 0.0, 0.0) };

impl Mechanism for RigidBody {
    fn system(&self) -> System {
        TUMBLER.system(if self.driven { &["tau_x", "tau_y", "tau_z"] } else { &[] })
    }

    fn step(&self) -> f64 {
        0.02
    }

    fn field(&self, state: &[f64], ports: &[f64], rate: &mut [f64]) {
        let torque = if self.driven { Vector3::from_column_slice(ports) } else { Vector3::zeros() };
        TUMBLER.field(&Motion::new(state), Vector3::zeros(), torque, rate);
    }

    fn energy(&self, state: &[f64]) -> f64 {
        TUMBLER.energy(&Motion::new(state))
    }

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        let mut state = [1.0; 3].map(|reach| within(random, reach)).to_vec();
        state.extend(direction::<4>(random));
        state.extend([0.5, 0.5, 0.5, 3.0, 3.0, 3.0].map(|reach| within(random, reach)));
        state
    }

    fn drive(&self, state: &[f64], excitation: &mut Excitation) -> Vec<f64> {
        // A light brake keeps the spin from wandering off.
        let brake = (0.1 / excitation.step).min(0.4);
        let torque = |axis: usize| {
            TUMBLER.inertia[axis] * (3.0 * excitation.broadband(axis) - brake * state[10 + axis])
        };
        if self.driven { (0..3).map(torque).collect() } else { Vec::new() }
    }
}
