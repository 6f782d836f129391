//! Guessing a config from logs alone.

mod body;
mod inputs;
mod joints;
mod motion;
mod vocabulary;

use motion::Motion;

use crate::error::{DataError, ErrorKind, Result, listed};
use crate::{DataConfig, Log, PortsConfig, Reader, StateConfig, delay};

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
    /// How late the actuation seems to act, in s.
    pub delay: f64,
}

/// Works out the state and the inputs from the numbers in logs, helped by their columns' names.
pub fn propose(logs: &[Log], options: &DataConfig) -> Result<Proposal> {
    let mut proposal = Proposal::default();
    proposal.data.config = options.clone();
    let mut motion = Motion::read(logs, &mut proposal.data)?;
    while let Some(block) = body::find(&mut motion, &mut proposal.data, proposal.state.is_empty()) {
        proposal.state.push(block);
    }
    let joints = joints::find(&mut motion, &mut proposal.data, proposal.state.is_empty());
    proposal.state.extend(joints);
    if proposal.state.is_empty() {
        let varying = motion.free().filter(|&index| motion.signals[index].varies);
        let cause =
            format!("none of the columns {} looks like a position", listed(motion.names(varying)));
        let help = "name them with --set data.columns=[...], or write the [[state]] block yourself";
        return Err(DataError::new(ErrorKind::Column, cause)
            .with_help(help)
            .in_file(logs[0].to_string()));
    }
    proposal.ports = inputs::find(&mut motion, &proposal.state);
    proposal.unused = motion.names(motion.free().filter(|&index| motion.signals[index].varies));

    let state: Vec<StateConfig> = proposal.state.iter().map(|block| block.config.clone()).collect();
    let (_, dataset) = Reader::fit(&proposal.data.config, &state, &proposal.ports.config, logs)?;
    proposal.step = dataset.step;
    proposal.delay = if options.delay.is_none() { delay::estimate(&dataset) } else { 0.0 };
    proposal.data.doubts.extend(dataset.warnings);
    proposal.system = Some(dataset.system);
    Ok(proposal)
}
