use std::f64::consts::{PI, TAU};

use cotangent_state::{Block, BlockKind, System};
use nalgebra::{Matrix3, Vector3};
use rand::Rng;

use super::excitation::{Excitation, within};
use super::mechanism::Mechanism;

/// The term `a cos(k·q)`, as `(a, k)`.
pub(super) type Wave = (f64, [f64; 3]);

/// Up to three joints whose mass matrix and potential are sums of waves:
///
/// ```text
/// M q̈ = B u − D v − Ṁ v + ½ ∇(vᵀ M v) − ∇V
/// ```
#[derive(Debug)]
pub(super) struct Linkage {
    /// Whether the first joint is a cart. The others are revolute.
    pub cart: bool,
    /// Column names of the angles and of their rates.
    pub angles: (&'static [&'static str], &'static [&'static str]),
    /// The upper triangle of `M`, as row, column and one term of that entry.
    pub mass: &'static [(usize, usize, Wave)],
    /// The terms of `V`, in J.
    pub potential: &'static [Wave],
    /// The diagonal of `D`.
    pub damping: [f64; 3],
    pub motors: &'static [Motor],
    /// The kinetic energy, in J, that a logged run may have at its highest pose before the
    /// motors start to brake.
    pub headroom: f64,
    /// The default sampling period, in s.
    pub step: f64,
}

/// An input that acts on one joint.
#[derive(Debug)]
pub(super) struct Motor {
    pub name: &'static str,
    pub joint: usize,
    /// The standard deviation of the strongest excitation. Inputs are cut at 2.5 times this.
    pub strength: f64,
}

impl Linkage {
    fn joints(&self) -> usize {
        usize::from(self.cart) + self.angles.0.len()
    }

    /// Where a joint's position and velocity lie in the state.
    fn entries(&self, joint: usize) -> (usize, usize) {
        if self.cart && joint == 0 {
            return (0, 1);
        }
        let position = joint + usize::from(self.cart);
        (position, position + self.angles.0.len())
    }

    fn split(&self, state: &[f64]) -> (Vector3<f64>, Vector3<f64>) {
        let (mut q, mut v) = (Vector3::zeros(), Vector3::zeros());
        for joint in 0..self.joints() {
            let (position, velocity) = self.entries(joint);
            (q[joint], v[joint]) = (state[position], state[velocity]);
        }
        (q, v)
    }

    /// `M`, padded with the identity for the joints that are absent.
    fn mass_matrix(&self, q: &Vector3<f64>) -> Matrix3<f64> {
        let absent = Vector3::from_fn(|joint, _| f64::from(joint >= self.joints()));
        let mut mass = Matrix3::from_diagonal(&absent);
        for &(i, j, (a, k)) in self.mass {
            mass[(i, j)] += a * q.dot(&Vector3::from(k)).cos();
            mass[(j, i)] = mass[(i, j)];
        }
        mass
    }

    fn inverse_mass(&self, q: &Vector3<f64>) -> Matrix3<f64> {
        self.mass_matrix(q).try_inverse().unwrap_or(Matrix3::repeat(f64::NAN))
    }
}

impl Mechanism for Linkage {
    fn system(&self) -> System {
        let cart = self.cart.then(|| Block::new(BlockKind::Prismatic, &["x"], &["v"]));
        let angles = Block::new(BlockKind::Revolute, self.angles.0, self.angles.1);
        let motors: Vec<_> = self.motors.iter().map(|motor| motor.name).collect();
        System::new(cart.into_iter().chain([angles]).collect(), &motors, &[])
            .expect("a linkage's columns are distinct")
    }

    fn step(&self) -> f64 {
        self.step
    }

    fn field(&self, state: &[f64], ports: &[f64], rate: &mut [f64]) {
        let (q, v) = self.split(state);
        let gradient = |(a, k): Wave| Vector3::from(k) * (-a * q.dot(&Vector3::from(k)).sin());
        let mut force = -v.component_mul(&Vector3::from(self.damping));
        for (motor, input) in self.motors.iter().zip(ports) {
            force[motor.joint] += input;
        }
        for &wave in self.potential {
            force -= gradient(wave);
        }
        for &(i, j, wave) in self.mass {
            let slope = gradient(wave) * if i == j { 0.5 } else { 1.0 };
            force += slope * (v[i] * v[j]);
            force[i] -= slope.dot(&v) * v[j];
            force[j] -= slope.dot(&v) * v[i];
        }
        let acceleration = self.inverse_mass(&q) * force;
        for joint in 0..self.joints() {
            let (position, velocity) = self.entries(joint);
            (rate[position], rate[velocity]) = (v[joint], acceleration[joint]);
        }
    }

    fn energy(&self, state: &[f64]) -> f64 {
        let (q, v) = self.split(state);
        let potential: f64 =
            self.potential.iter().map(|&(a, k)| a * q.dot(&Vector3::from(k)).cos()).sum();
        0.5 * v.dot(&(self.mass_matrix(&q) * v)) + potential
    }

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        (0..2 * self.joints()).map(|_| within(random, TAU)).collect()
    }

    /// Any pose, at a speed that the sampling period resolves.
    fn log_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        let mut state = vec![0.0; 2 * self.joints()];
        for joint in 0..self.joints() {
            let (position, velocity) = self.entries(joint);
            (state[position], state[velocity]) = (within(random, PI), within(random, 2.0));
        }
        state
    }

    fn drive(&self, state: &[f64], excitation: &mut Excitation) -> Vec<f64> {
        let (q, v) = self.split(state);
        let (mass, inverse_mass) = (self.mass_matrix(&q), self.inverse_mass(&q));
        let summit: f64 = self.potential.iter().map(|(a, _)| a.abs()).sum();
        let braking = ((self.energy(state) - summit) / self.headroom - 1.0).clamp(0.0, 1.0);
        // Feedback is held over a step too, so it may only undo part of the motion in that time.
        let quickness = (0.4 / excitation.step).min(8.0);
        let inputs = self.motors.iter().enumerate().map(|(channel, motor)| {
            let (joint, limit) = (motor.joint, 2.5 * motor.strength);
            let inertia = inverse_mass[(joint, joint)].recip();
            let mut input = (1.0 - braking) * motor.strength * excitation.broadband(channel)
                - braking * quickness * inertia * v[joint];
            if self.cart && joint == 0 {
                // Damping the total momentum, not the cart's speed, leaves the poles swinging.
                let frequency = (quickness / 4.0).min(1.0);
                input -= frequency * (frequency * mass[(0, 0)] * q[0] + mass.column(0).dot(&v));
            }
            input.clamp(-limit, limit)
        });
        inputs.collect()
    }
}
