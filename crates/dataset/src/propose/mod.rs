//! Guessing a config from logs alone.

mod body;
mod conditions;
mod counters;
mod gravity;
mod inputs;
mod joints;
mod motion;
mod proposal;
mod robots;
mod units;
mod vocabulary;

use std::collections::BTreeMap;

use cotangent_logs::wording::listed;
use cotangent_logs::{DataError, ErrorKind, Result, gather_streams, split_folders};
use cotangent_state::names::pair_by_name;

use motion::Motion;
pub use proposal::{Proposal, Proposed};

use crate::{DataConfig, Dataset, Log, Reader, StateConfig, StateKind};
pub(crate) use vocabulary::names_a_position;

/// Works out the state and the inputs: from the conventions of a robot's usual messages, or else
/// from the numbers in the logs, helped by their columns' names.
///
/// # Errors
/// If a log cannot be read, or no column looks like a position.
pub fn propose(logs: &[Log], options: &DataConfig) -> Result<Proposal> {
    options.check()?;
    let reading = options.read_options();
    let logs = &gather_streams(&split_folders(logs, &reading), &reading);
    let (mut proposal, dataset) = match robots::propose(logs, options)? {
        Some(known) => known,
        None => {
            let proposal = from_numbers(logs, options)?;
            let dataset = proposal.read(logs)?;
            (proposal, dataset)
        }
    };
    for (block, placed) in proposal.state.iter_mut().zip(dataset.system.blocks()) {
        if block.config.gravity.is_none() {
            gravity::find(&dataset, &placed, block);
        }
    }
    if let Some(log) = logs.iter().find(|log| log.paths().len() > 1) {
        let doubt = format!("{log} have other columns each, so they are the streams of one log");
        proposal.data.doubts.push(doubt);
    }
    proposal.step = dataset.step;
    proposal.data.doubts.extend(dataset.warnings);
    proposal.system = Some(dataset.system);
    Ok(proposal)
}

impl Proposal {
    /// The logs as this config reads them.
    fn read(&self, logs: &[Log]) -> Result<Dataset> {
        let state: Vec<StateConfig> = self.state.iter().map(|block| block.config.clone()).collect();
        Ok(Reader::fit(&self.data.config, &state, &self.ports.config, logs)?.1)
    }
}

fn from_numbers(logs: &[Log], options: &DataConfig) -> Result<Proposal> {
    let mut proposal = Proposal::default();
    proposal.data.config = options.clone();
    let mut motion = Motion::read(logs, &mut proposal.data)?;
    let conditions = conditions::find(&mut motion);
    while let Some(block) = body::find(&mut motion, &mut proposal.data, proposal.state.is_empty()) {
        proposal.state.push(block);
    }
    let joints = joints::find(&mut motion, &mut proposal.data, proposal.state.is_empty());
    proposal.state.extend(joints);
    let varying = motion.names(motion.free().filter(|&index| motion.signals[index].varies));
    proposal.ports = inputs::find(&mut motion, &proposal.state);
    if proposal.state.is_empty() && !proposal.ports.config.actuation.is_empty() {
        proposal.state.extend(outputs(&mut motion));
    }
    if proposal.state.is_empty() {
        let cause = format!("none of the columns {} looks like a position", listed(varying));
        let help = "name them with --set data.columns=[...], or write the [[state]] block yourself";
        return Err(DataError::new(ErrorKind::Column, cause)
            .with_help(help)
            .in_file(logs[0].to_string()));
    }
    let is_joint = |block: &&Proposed<StateConfig>| {
        matches!(block.config.kind, StateKind::Revolute | StateKind::Prismatic)
    };
    let joints: Vec<_> = proposal
        .state
        .iter()
        .filter(is_joint)
        .flat_map(|block| block.config.position.clone())
        .collect();
    let actuation = &mut proposal.ports.config.actuation;
    units::share_with_set_points(&motion, &joints, actuation, &mut proposal.data);
    in_order_of(&joints, actuation);
    proposal.ports.config.conditions = conditions.config;
    proposal.ports.doubts.extend(conditions.doubts);
    proposal.unused = motion.names(motion.free().filter(|&index| motion.signals[index].varies));
    Ok(proposal)
}

/// Sorts inputs as the joints that they are named after, if all are.
fn in_order_of(joints: &[String], inputs: &mut Vec<String>) {
    let places: Option<Vec<_>> = pair_by_name(joints, inputs).into_iter().collect();
    if let Some(places) = places {
        let sorted: BTreeMap<_, _> = places.into_iter().zip(inputs.drain(..)).collect();
        inputs.extend(sorted.into_values());
    }
}

/// The columns that answer to the inputs, in a log that has no position.
fn outputs(motion: &mut Motion) -> Option<Proposed<StateConfig>> {
    let is_output = |&index: &usize| {
        let signal = &motion.signals[index];
        signal.varies && (signal.words.remoteness() < 2 || signal.words.has("temp temperature"))
    };
    let columns = motion.take(&motion.free().filter(is_output).collect::<Vec<_>>());
    let doubts =
        vec![format!("no column looks like a position, so {} are plain outputs", listed(&columns))];
    let config = StateConfig { kind: StateKind::Output, columns, ..StateConfig::default() };
    (!config.columns.is_empty()).then_some(Proposed { config, doubts })
}
