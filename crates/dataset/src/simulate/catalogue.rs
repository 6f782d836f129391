//! The built-in systems by name, and the linkages' parameters.

use std::sync::Arc;

use super::body::RigidBody;
use super::chain::SphericalChain;
use super::error::SimulateError;
use super::flat::{QUARTIC, SEPARABLE_INTEGRAL};
use super::hopper::Hopper;
use super::linkage::{Linkage, Motor};
use super::mechanism::{G, Mechanism};
use super::names::MOST_LINKS;
use super::quadrotor::Quadrotor;
use super::servo::Servo;

pub(super) fn find(name: &str) -> Result<Arc<dyn Mechanism>, SimulateError> {
    Ok(match name {
        "pendulum" => Arc::new(PENDULUM),
        "double-pendulum" => Arc::new(DOUBLE_PENDULUM),
        "free-body" => Arc::new(RigidBody { driven: false }),
        "rigid-body" => Arc::new(RigidBody { driven: true }),
        "quadrotor" => Arc::new(Quadrotor),
        "hopper" => Arc::new(Hopper),
        "servo" => Arc::new(Servo),
        "quartic" => Arc::new(QUARTIC),
        "separable-integral" => Arc::new(SEPARABLE_INTEGRAL),
        "cartpole" => Arc::new(CARTPOLE),
        "acrobot" => Arc::new(ACROBOT),
        "furuta" => Arc::new(FURUTA),
        "double-cartpole" => Arc::new(DOUBLE_CARTPOLE),
        _ if name.starts_with("spherical-chain") => {
            let links = name.strip_prefix("spherical-chain-").and_then(|end| end.parse().ok());
            let links = links.filter(|links| (1..=MOST_LINKS).contains(links));
            Arc::new(SphericalChain { links: links.ok_or(SimulateError::Links(name.into()))? })
        }
        _ => return Err(SimulateError::Unknown(name.into())),
    })
}

/// The rate at which the damped pendulum's phase volume shrinks, in 1/s: with the torque held,
/// the determinant of the flow's Jacobian after a time `t` is `exp(-rate * t)`.
pub const PENDULUM_CONTRACTION_RATE: f64 = 0.5;

const CONSTANT: [f64; 3] = [0.0; 3];
const FIRST: [f64; 3] = [1.0, 0.0, 0.0];
const SECOND: [f64; 3] = [0.0, 1.0, 0.0];
const THIRD: [f64; 3] = [0.0, 0.0, 1.0];
const ONE_ANGLE: (&[&str], &[&str]) = (&["theta"], &["omega"]);
const TWO_ANGLES: (&[&str], &[&str]) = (&["theta1", "theta2"], &["omega1", "omega2"]);

/// 1 kg at 1 m. Zero hangs down.
const PENDULUM: Linkage = Linkage {
    cart: false,
    angles: ONE_ANGLE,
    mass: &[(0, 0, (1.0, CONSTANT))],
    potential: &[(-G, FIRST)],
    damping: [PENDULUM_CONTRACTION_RATE, 0.0, 0.0],
    motors: &[Motor { name: "tau", joint: 0, strength: 6.0 }],
    headroom: 10.0,
    step: 0.02,
};

/// 1 kg at the end of each 1 m link. Zero hangs down, and the second angle is relative.
const DOUBLE_PENDULUM: Linkage = Linkage {
    cart: false,
    angles: TWO_ANGLES,
    mass: &[
        (0, 0, (3.0, CONSTANT)),
        (0, 0, (2.0, SECOND)),
        (0, 1, (1.0, CONSTANT)),
        (0, 1, (1.0, SECOND)),
        (1, 1, (1.0, CONSTANT)),
    ],
    potential: &[(-2.0 * G, FIRST), (-G, [1.0, 1.0, 0.0])],
    damping: [0.5, 0.3, 0.0],
    motors: &[
        Motor { name: "tau1", joint: 0, strength: 6.0 },
        Motor { name: "tau2", joint: 1, strength: 3.0 },
    ],
    headroom: 10.0,
    step: 0.02,
};

// The other four are the domains of Gupta, Menda, Manchester and Kochenderfer, "Structured
// Mechanical Models for Robot Learning and Control", arXiv 2004.10301.

/// Zero is upright.
const CARTPOLE: Linkage = Linkage {
    cart: true,
    angles: ONE_ANGLE,
    mass: &[(0, 0, (11.0, CONSTANT)), (0, 1, (5.0, SECOND)), (1, 1, (3.5, CONSTANT))],
    potential: &[(5.0 * G, SECOND)],
    damping: [0.0; 3],
    motors: &[Motor { name: "force", joint: 0, strength: 40.0 }],
    headroom: 60.0,
    step: 0.05,
};

/// Zero hangs down, the second angle is relative, and only the elbow is driven.
const ACROBOT: Linkage = Linkage {
    cart: false,
    angles: TWO_ANGLES,
    mass: &[
        (0, 0, (2.663, CONSTANT)),
        (0, 0, (2.0, SECOND)),
        (0, 1, (1.33, CONSTANT)),
        (0, 1, (1.0, SECOND)),
        (1, 1, (1.33, CONSTANT)),
    ],
    potential: &[(-1.5 * G, FIRST), (-G, [1.0, 1.0, 0.0])],
    damping: [0.0; 3],
    motors: &[Motor { name: "tau", joint: 1, strength: 8.0 }],
    headroom: 5.0,
    step: 0.05,
};

/// The driven arm, then the pendulum, whose zero hangs down. The first three terms are
/// `1.334 + 1.3681 sin² θ₂ + 0.0013 cos² θ₂`.
const FURUTA: Linkage = Linkage {
    cart: false,
    angles: TWO_ANGLES,
    mass: &[
        (0, 0, (1.334, CONSTANT)),
        (0, 0, ((0.0013 + 1.3681) / 2.0, CONSTANT)),
        (0, 0, ((0.0013 - 1.3681) / 2.0, [0.0, 2.0, 0.0])),
        (0, 1, (1.0, SECOND)),
        (1, 1, (1.3681, CONSTANT)),
    ],
    potential: &[(-G, SECOND)],
    damping: [0.0; 3],
    motors: &[Motor { name: "tau", joint: 0, strength: 10.0 }],
    headroom: 15.0,
    step: 0.05,
};

/// Both angles are absolute, and zero is upright.
const DOUBLE_CARTPOLE: Linkage = Linkage {
    cart: true,
    angles: TWO_ANGLES,
    mass: &[
        (0, 0, (21.0, CONSTANT)),
        (0, 1, (15.0, SECOND)),
        (0, 2, (5.0, THIRD)),
        (1, 1, (13.5, CONSTANT)),
        (1, 2, (5.0, [0.0, 1.0, -1.0])),
        (2, 2, (3.5, CONSTANT)),
    ],
    potential: &[(15.0 * G, SECOND), (5.0 * G, THIRD)],
    damping: [0.0; 3],
    motors: &[Motor { name: "force", joint: 0, strength: 40.0 }],
    headroom: 60.0,
    step: 0.05,
};
