//! Simulators of mechanical systems, solved in `f64` by DOP853.
//!
//! ```
//! use cotangent_dataset::simulate::{Options, Simulator};
//!
//! let pendulum = Simulator::named("pendulum")?;
//! let runs = pendulum.run(&Options { runs: 2, seconds: 1.0, ..Options::default() })?;
//! assert_eq!(runs[0].len(), 51);
//! # Ok::<(), cotangent_dataset::simulate::SimulateError>(())
//! ```

mod body;
mod catalogue;
mod chain;
mod error;
mod excitation;
mod flat;
mod linkage;
mod quadrotor;
mod record;
mod solve;

use std::fmt::Debug;
use std::sync::Arc;

use cotangent_state::System;
use rand::Rng;

pub use catalogue::PENDULUM_CONTRACTION_RATE;
pub use error::SimulateError;
use excitation::Excitation;
pub use record::Options;

/// The equations of one system, and how to exercise it.
trait Mechanism: Debug + Send + Sync {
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
}

/// A built-in system with known equations.
///
/// States and ports are laid out as [`Simulator::system`] describes.
#[derive(Clone, Debug)]
pub struct Simulator {
    name: String,
    system: System,
    mechanism: Arc<dyn Mechanism>,
}

impl Simulator {
    /// The system of that name, where underscores count as hyphens.
    pub fn named(name: &str) -> Result<Self, SimulateError> {
        let canonical = name.replace('_', "-");
        let mechanism = catalogue::find(&canonical)?;
        Ok(Self { name: canonical, system: mechanism.system(), mechanism })
    }

    /// One name for each system. `spherical-chain-2` stands for chains of any length.
    pub fn names() -> &'static [&'static str] {
        catalogue::NAMES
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
    /// The solver's relative and absolute tolerances are both 1e-12.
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
