//! Controllers on analytic models, run against the simulators.

mod jacobians;
mod mpc;
mod plans;
mod regulator;
mod systems;
