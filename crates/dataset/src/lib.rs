//! Trajectories of mechanical systems: resampled logs and simulators.
//!
//! [`find_logs`] turns a config's patterns into files, and a [`Reader`] turns those into a
//! [`Dataset`]: evenly spaced [`Trajectory`]s in SI units. The files themselves are parsed by
//! [`cotangent_logs`].

mod cadence;
mod check;
mod clock;
mod config;
mod dataset;
mod delay;
mod inspect;
mod joint_names;
mod jumps;
mod keep;
mod layout;
mod noise;
mod propose;
mod reader;
mod record;
mod runs;
mod signal;
pub mod simulate;
mod stamps;
mod stats;
mod streams;
mod survey;
mod write;

pub use config::{
    Crop, DataConfig, Euler, Keep, Orientation, PortsConfig, Setting, StateConfig, StateKind,
};
pub use cotangent_logs::{DataError, ErrorKind, Guess, Log, files_of, find_logs};
pub use cotangent_state as state;
pub use cotangent_state::Trajectory;
pub use dataset::{Dataset, Source};
pub use inspect::{SignalSummary, StreamSummary, Summary, inspect};
pub use jumps::{Jump, mend_jumps};
pub use propose::{Proposal, Proposed, propose};
pub use reader::{Blanks, Reader};
pub use write::{csv_text, write_log};
