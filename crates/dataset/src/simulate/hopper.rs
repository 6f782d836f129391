//! A one-legged robot that hops freely on a flat floor, after Raibert's.

use cotangent_state::{Block, BlockKind, Body, System};
use nalgebra::{Matrix3, Quaternion, Rotation3, SMatrix, SVector, UnitQuaternion, Vector3};
use rand::Rng;

use super::body::Motion;
use super::excitation::{Excitation, within};
use super::mechanism::{G, Mechanism};

/// A body, a hip that rolls and pitches, and a leg that slides out to a ball for a foot. The state is
/// the body's block, the hip's angles and rates, and the leg's extension and rate.
#[derive(Debug)]
pub(super) struct Hopper;

/// The mass in kg and the principal inertias in kg·m² of the body, the hip, the leg and the foot.
const PARTS: [(f64, [f64; 3]); 4] =
    [(8.0, [0.8, 1.0, 1.4]), (0.3, [1e-3; 3]), (1.0, [0.01, 0.01, 1e-3]), (0.5, [2e-3; 3])];
/// In m: the hip below the body's centre, and the leg's centre and the unextended foot's below the hip.
const HIP: f64 = 0.04;
const LEG: f64 = 0.12;
const FOOT: f64 = 0.4;
const RADIUS: f64 = 0.03;
/// Each joint's viscous friction.
const VISCOUS: [f64; 3] = [0.15, 0.15, 6.0];
/// The floor pushes with `stiffness × depth × (1 + loss × speed)` (Hunt and Crossley), in N/m and s/m.
const STIFFNESS: f64 = 4e4;
const LOSS: f64 = 1.0;
/// Along it, a damper in N·s/m holds the foot, up to the coefficient of friction.
const GRIP: f64 = 1000.0;
const FRICTION: f64 = 0.9;
/// About how long the foot is down, in s.
const STANCE: f64 = 0.2;
/// The spring that the leg's motor then imitates, in N/m.
const SPRING: f64 = 3500.0;

/// The body's linear velocity and rate, and the joints' velocities.
type Speeds = SVector<f64, 9>;
type Jacobian = SMatrix<f64, 3, 9>;

/// How one part moves, in world axes.
struct Part {
    rotation: Rotation3<f64>,
    centre: Vector3<f64>,
    linear: Jacobian,
    angular: Jacobian,
    /// Its acceleration and its angular one, while the speeds are constant.
    drift: [Vector3<f64>; 2],
}

fn speeds(state: &[f64]) -> Speeds {
    Speeds::from_iterator(state[7..13].iter().chain(&state[15..17]).chain(&state[18..]).copied())
}

impl Part {
    /// The same motion at a point that is `by` away in the part's own axes.
    fn shifted(&self, by: Vector3<f64>, speeds: &Speeds) -> Self {
        let (arm, spin) = (self.rotation * by, self.angular * speeds);
        let drift = self.drift[0] + self.drift[1].cross(&arm) + spin.cross(&spin.cross(&arm));
        let linear = self.linear - arm.cross_matrix() * self.angular;
        Self { centre: self.centre + arm, linear, drift: [drift, self.drift[1]], ..*self }
    }

    /// That of the part which turns about one of its axes by an angle, at this place among the speeds.
    fn turned(&self, axis: Vector3<f64>, angle: f64, speed: usize, speeds: &Speeds) -> Self {
        let (along, mut angular) = (self.rotation * axis, self.angular);
        angular.set_column(speed, &along);
        let drift = self.drift[1] + (self.angular * speeds).cross(&along) * speeds[speed];
        let rotation = self.rotation * Rotation3::new(axis * angle);
        Self { rotation, angular, drift: [self.drift[0], drift], ..*self }
    }
}

fn parts(state: &[f64]) -> [Part; 4] {
    let (at, speeds) = (Motion::new(state), &speeds(state));
    let (rotation, mut angular) = (at.attitude.to_rotation_matrix(), Jacobian::zeros());
    angular.fixed_columns_mut::<3>(3).copy_from(rotation.matrix());
    let body = Part {
        rotation,
        centre: at.position,
        linear: Jacobian::identity(),
        angular,
        drift: Default::default(),
    };
    let hip = body.shifted(-Vector3::z() * HIP, speeds).turned(Vector3::x(), state[13], 6, speeds);
    let top = hip.turned(Vector3::y(), state[14], 7, speeds);
    let (mut foot, down) =
        (top.shifted(-Vector3::z() * (FOOT + state[17]), speeds), top.rotation * -Vector3::z());
    foot.linear.set_column(8, &down);
    foot.drift[0] += (top.angular * speeds).cross(&down) * (2.0 * speeds[8]);
    [body, hip, top.shifted(-Vector3::z() * LEG, speeds), foot]
}

fn inertia(part: &Part, principal: [f64; 3]) -> Matrix3<f64> {
    part.rotation * Matrix3::from_diagonal(&principal.into()) * part.rotation.transpose()
}

/// What the floor does to the speeds.
fn floor(foot: &Part, speeds: &Speeds) -> Speeds {
    let sole = foot.linear + (Vector3::z() * RADIUS).cross_matrix() * foot.angular;
    let (velocity, depth) = (sole * speeds, (RADIUS - foot.centre.z).max(0.0));
    let push = STIFFNESS * depth * (1.0 - LOSS * velocity.z).max(0.0);
    let slip = velocity.xy().norm().hypot(FRICTION * push / GRIP).max(1e-12);
    sole.transpose() * (velocity.xy() * (-FRICTION * push / slip)).push(push)
}

impl Mechanism for Hopper {
    fn system(&self) -> System {
        let body = Block::new(
            BlockKind::Body(Body::default()),
            &["x", "y", "z", "qw", "qx", "qy", "qz"],
            &["vx", "vy", "vz", "wx", "wy", "wz"],
        );
        let hip =
            Block::new(BlockKind::Revolute, &["q_hip_x", "q_hip_y"], &["dq_hip_x", "dq_hip_y"]);
        let leg = Block::new(BlockKind::Prismatic, &["q_leg"], &["dq_leg"]);
        System::new(vec![body, hip, leg], &["tau_hip_x", "tau_hip_y", "tau_leg"], &[])
            .expect("the columns are distinct")
    }

    fn step(&self) -> f64 {
        0.01
    }

    fn longest_step(&self) -> f64 {
        self.step()
    }

    fn tolerance(&self) -> f64 {
        1e-8
    }

    fn field(&self, state: &[f64], ports: &[f64], rate: &mut [f64]) {
        let (at, speeds, parts) = (Motion::new(state), speeds(state), parts(state));
        let (mut matrix, mut force) = (SMatrix::<f64, 9, 9>::zeros(), floor(&parts[3], &speeds));
        (0..3).for_each(|joint| {
            force[6 + joint] += ports[joint] - VISCOUS[joint] * speeds[6 + joint]
        });
        for (part, (mass, principal)) in parts.iter().zip(PARTS) {
            let (inertia, spin) = (inertia(part, principal), part.angular * speeds);
            matrix += part.linear.tr_mul(&part.linear) * mass
                + part.angular.tr_mul(&(inertia * part.angular));
            force -= part.linear.tr_mul(&(part.drift[0] + Vector3::z() * G)) * mass
                + part.angular.tr_mul(&(inertia * part.drift[1] + spin.cross(&(inertia * spin))));
        }
        let rates =
            matrix.cholesky().map_or(Speeds::repeat(f64::NAN), |factor| factor.solve(&force));
        let turning = at.quaternion * Quaternion::from_imag(at.spin) * 0.5;
        let (speeds, rates) = (speeds.as_slice(), rates.as_slice());
        let turning = [turning.w, turning.i, turning.j, turning.k];
        let all = [
            &speeds[..3],
            &turning,
            &rates[..6],
            &speeds[6..8],
            &rates[6..8],
            &speeds[8..],
            &rates[8..],
        ];
        rate.iter_mut().zip(all.into_iter().flatten()).for_each(|(rate, value)| *rate = *value);
    }

    fn energy(&self, state: &[f64]) -> f64 {
        let (speeds, parts) = (speeds(state), parts(state));
        let of_part = |(part, (mass, principal)): (&Part, (f64, [f64; 3]))| {
            let (velocity, spin) = (part.linear * speeds, part.angular * speeds);
            mass * (velocity.norm_squared() / 2.0 + G * part.centre.z)
                + spin.dot(&(inertia(part, principal) * spin)) / 2.0
        };
        let depth = (RADIUS - parts[3].centre.z).max(0.0);
        parts.iter().zip(PARTS).map(of_part).sum::<f64>() + STIFFNESS * depth * depth / 2.0
    }

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        let [x, y, z, roll, pitch, yaw] =
            [1.0, 1.0, 0.05, 0.1, 0.1, 3.0].map(|reach| within(random, reach));
        let turn = UnitQuaternion::from_euler_angles(roll, pitch, yaw);
        let mut state = vec![x, y, 0.6 + z, turn.w, turn.i, turn.j, turn.k];
        state.extend(
            [0.3, 0.3, 0.3, 0.3, 0.3, 0.3, 0.1, 0.1, 0.3, 0.3, 0.02, 0.1]
                .map(|reach| within(random, reach)),
        );
        state
    }

    /// Raibert's controller, after a wandering velocity and height. In flight the hip places the foot.
    /// On the floor it rights the body, while the leg is a spring that pushes harder on the way up.
    fn drive(&self, state: &[f64], excitation: &mut Excitation) -> Vec<f64> {
        let (at, parts) = (Motion::new(state), parts(state));
        let (angles, rates) =
            (Vector3::new(state[13], state[14], 0.0), Vector3::new(state[15], state[16], 0.0));
        let [extension, speed] = [state[17], state[18]];
        let [forward, sideways, higher] =
            [3, 4, 5].map(|channel| excitation.drift(channel, 2.0).clamp(-2.0, 2.0));
        let (hip, leg) = if parts[3].centre.z < RADIUS {
            let up = at.attitude.inverse_transform_vector(&Vector3::z());
            let stored =
                SPRING * extension * extension / PARTS.iter().map(|part| part.0).sum::<f64>();
            let apex = at.position.z + (at.velocity.z.powi(2) + stored) / (2.0 * G);
            let thrust = (1000.0 * (0.66 + 0.04 * higher - apex)).clamp(0.0, 200.0)
                * f64::from(at.velocity.z > 0.0);
            (
                at.spin * 16.0 - Vector3::z().cross(&up) * 120.0,
                thrust - SPRING * extension - 30.0 * speed,
            )
        } else {
            let wanted = Vector3::new(forward, sideways, 0.0) * (0.4 * excitation.level);
            let ahead = (at.velocity * (0.55 * STANCE) + (at.velocity - wanted) * 0.03)
                .xy()
                .cap_magnitude(0.2);
            let down = at.attitude.inverse_transform_vector(&ahead.push(-HIP - FOOT)).normalize();
            let target = Vector3::new(down.y.atan2(-down.z), -down.x.asin(), 0.0);
            ((target - angles) * 70.0 - rates * 5.0, -600.0 * extension - 18.0 * speed)
        };
        let shaken = [(hip.x, 1.5), (hip.y, 1.5), (leg, 12.0)].into_iter().enumerate();
        shaken.map(|(motor, (effort, size))| effort + size * excitation.broadband(motor)).collect()
    }
}
