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
mod hopper;
mod linkage;
mod mechanism;
mod names;
mod quadrotor;
mod record;
mod servo;
mod simulator;
mod solve;

pub use catalogue::PENDULUM_CONTRACTION_RATE;
pub use error::SimulateError;
pub use record::Options;
pub use servo::Firmware;
pub use simulator::Simulator;
