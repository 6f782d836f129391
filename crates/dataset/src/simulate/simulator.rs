//! A built-in system as callers see it.

use std::sync::Arc;

use cotangent_state::System;
use rand::Rng;

use super::error::SimulateError;
use super::mechanism::Mechanism;
use super::servo::Firmware;
use super::{catalogue, names, solve};

/// A built-in system with known equations.
///
/// States and ports are laid out as [`Simulator::system`] describes.
#[derive(Clone, Debug)]
pub struct Simulator {
    name: String,
    pub(super) system: System,
    pub(super) mechanism: Arc<dyn Mechanism>,
}

impl Simulator {
    /// The system of that name, where underscores count as hyphens.
    ///
    /// # Errors
    /// If no system has the name.
    pub fn named(name: &str) -> Result<Self, SimulateError> {
        let canonical = name.replace('_', "-");
        let mechanism = catalogue::find(&canonical)?;
        Ok(Self { name: canonical, system: mechanism.system(), mechanism })
    }

    /// One name for each system. `spherical-chain-2` stands for chains of any length.
    pub fn names() -> &'static [&'static str] {
        names::NAMES
    }

    /// The system's name, with hyphens.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The layout and column names of the state and ports.
    pub fn system(&self) -> System {
        self.system.clone()
    }

    /// The sampling period of a log unless another is asked for, in s.
    pub fn default_step(&self) -> f64 {
        self.mechanism.step()
    }

    /// The state's time derivative.
    ///
    /// # Panics
    /// If the state or the ports have the wrong length.
    pub fn field(&self, state: &[f64], ports: &[f64]) -> Vec<f64> {
        if let Err(error) = self.check_widths(state, ports) {
            panic!("{error}");
        }
        let mut rate = vec![0.0; state.len()];
        self.mechanism.field(state, ports, &mut rate);
        rate
    }

    /// The state after `seconds`, which may be negative, with the ports held.
    ///
    /// The solver's relative and absolute tolerances are both 1e-12, and 1e-8 for the hopper.
    ///
    /// # Errors
    /// If the state or the ports have the wrong length, or the motion diverges.
    pub fn flow(
        &self,
        state: &[f64],
        ports: &[f64],
        seconds: f64,
    ) -> Result<Vec<f64>, SimulateError> {
        self.check_widths(state, ports)?;
        solve::flow(&*self.mechanism, state, ports, seconds)
            .ok_or_else(|| SimulateError::Diverged { system: self.name.clone() })
    }

    /// What turns commands, one for each step of `step` seconds, into the ports of [`flow`](Self::flow).
    pub fn firmware(&self, step: f64) -> Firmware {
        Firmware::new(self.mechanism.firmware(), step)
    }

    /// Kinetic plus potential energy, in J.
    ///
    /// # Panics
    /// If the state has the wrong length.
    pub fn energy(&self, state: &[f64]) -> f64 {
        assert_eq!(state.len(), self.system.state_width(), "the length of a {} state", self.name);
        self.mechanism.energy(state)
    }

    /// A random state. For a system from a paper it follows that paper's distribution.
    pub fn sample_start(&self, random: &mut impl Rng) -> Vec<f64> {
        self.mechanism.sample_start(random)
    }

    fn check_widths(&self, state: &[f64], ports: &[f64]) -> Result<(), SimulateError> {
        let widths = [
            ("state", self.system.state_width(), state.len()),
            ("port", self.system.port_width(), ports.len()),
        ];
        match widths.into_iter().find(|(_, needed, found)| needed != found) {
            Some((part, needed, found)) => {
                Err(SimulateError::Width { system: self.name.clone(), part, needed, found })
            }
            None => Ok(()),
        }
    }
}
