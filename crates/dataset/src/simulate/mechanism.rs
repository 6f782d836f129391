//! What every built-in system provides.

use std::fmt::Debug;

use cotangent_state::System;
use rand::Rng;

use super::excitation::Excitation;

/// Gravity, in m/s².
pub(super) const G: f64 = 9.81;

/// The equations of one system, and how to exercise it.
pub(super) trait Mechanism: Debug + Send + Sync {
    fn system(&self) -> System;

    /// The default sampling period, in s.
    fn step(&self) -> f64;

    /// Writes the state's time derivative into `rate`.
    fn field(&self, state: &[f64], ports: &[f64], rate: &mut [f64]);

    fn energy(&self, state: &[f64]) -> f64;

    fn sample_start(&self, random: &mut dyn Rng) -> Vec<f64>;

    /// The first state of a logged run.
    fn log_start(&self, random: &mut dyn Rng) -> Vec<f64> {
        self.sample_start(random)
    }

    /// The ports to hold over the next step of a logged run.
    fn drive(&self, _state: &[f64], _excitation: &mut Excitation) -> Vec<f64> {
        Vec::new()
    }

    /// The longest one at which its controller works, in s.
    fn longest_step(&self) -> f64 {
        f64::INFINITY
    }

    /// The solver's relative and absolute tolerance.
    fn tolerance(&self) -> f64 {
        1e-12
    }

    /// The time until a command acts, in s, and its fastest change for each second.
    fn firmware(&self) -> (f64, f64) {
        (0.0, f64::INFINITY)
    }
}
