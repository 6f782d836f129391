//! Guessing a config from logs alone.

mod body;
mod inputs;
mod joints;
mod motion;
mod proposal;
mod vocabulary;

use cotangent_logs::wording::listed;
use cotangent_logs::{DataError, ErrorKind, Result};

use motion::Motion;
pub use proposal::{Proposal, Proposed};

use crate::{DataConfig, Log, Reader, StateConfig, delay};

/// Works out the state and the inputs from the numbers in logs, helped by their columns' names.
///
/// # Errors
/// If a log cannot be read, or no column looks like a position.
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
