//! A proposed config, and its doubts.

use crate::{DataConfig, PortsConfig, StateConfig};

/// A part of a proposal, with what is uncertain about it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Proposed<T> {
    /// The part of the config.
    pub config: T,
    /// What a person should check.
    pub doubts: Vec<String>,
}

/// A config under which the logs are known to read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Proposal {
    /// The options that were given, with the time, the run and any units that were worked out.
    pub data: Proposed<DataConfig>,
    /// The blocks of the state.
    pub state: Vec<Proposed<StateConfig>>,
    /// The inputs.
    pub ports: Proposed<PortsConfig>,
    /// The layout of the state and the inputs that they give.
    pub system: Option<cotangent_state::System>,
    /// Columns that vary and were given no role.
    pub unused: Vec<String>,
    /// The period that the logs will be resampled to, in s.
    pub step: f64,
}
