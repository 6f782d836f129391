//! The names of the built-in systems.

pub(super) const NAMES: &[&str] = &[
    "pendulum",
    "double-pendulum",
    "free-body",
    "rigid-body",
    "quadrotor",
    "servo",
    "hopper",
    "spherical-chain-2",
    "quartic",
    "separable-integral",
    "cartpole",
    "acrobot",
    "furuta",
    "double-cartpole",
];

/// The longest spherical chain. The cost of its field grows with the cube of the length.
pub(super) const MOST_LINKS: usize = 64;
