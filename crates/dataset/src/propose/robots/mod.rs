//! Proposing a config from the conventions of the messages that robots usually record.

mod ardupilot;
mod catalogue;
mod commands;
mod lerobot;
mod px4;
mod ros;

use cotangent_logs::wording::listed;
use cotangent_logs::{DataError, ErrorKind, Result};
use cotangent_state::BlockKind;

use self::catalogue::Catalogue;
use super::proposal::{Proposal, Proposed};
use crate::check::{RateFit, other_frame};
use crate::{DataConfig, Dataset, Keep, Log, StateConfig, StateKind};

/// Gravity in an autopilot's world, whose axes point north, east and down.
const NED_GRAVITY: [f64; 3] = [0.0, 0.0, 9.81];
/// A velocity that leaves more than this share of the motion unexplained is not the body's.
const WORST_MISFIT: f64 = 0.5;

/// A config that the logs read under, unless they hold none of the usual messages.
pub(super) fn propose(logs: &[Log], options: &DataConfig) -> Result<Option<(Proposal, Dataset)>> {
    let Some(catalogue) = Catalogue::read(logs, options)? else { return Ok(None) };
    let mut proposal = Proposal::default();
    proposal.data.config = options.clone();
    proposal.data.doubts.clone_from(&catalogue.notes);
    let in_log = |error: DataError| error.in_file(logs[0].to_string());
    let is_autopilot = px4::propose(&catalogue, &mut proposal).map_err(in_log)?
        || ardupilot::propose(&catalogue, &mut proposal).map_err(in_log)?;
    let is_known = is_autopilot
        || lerobot::propose(&catalogue, &mut proposal)
        || ros::propose(&catalogue, &mut proposal).map_err(in_log)?;
    if !is_known {
        return Ok(None);
    }
    let mut dataset = proposal.read(logs)?;
    if !is_autopilot && settle_rates(&dataset, &mut proposal.state) {
        dataset = proposal.read(logs)?;
    }
    if let Some(time) = dataset.kept.describe().filter(|_| options.keep.is_empty()) {
        let doubt =
            format!("`keep` leaves out the time disarmed or on the ground, which is {time}");
        proposal.data.doubts.push(doubt);
    }
    Ok(Some((proposal, dataset)))
}

/// Not every node keeps to ROS's frames, so a body's velocities are checked against its motion.
/// Says whether any was changed.
fn settle_rates(dataset: &Dataset, state: &mut [Proposed<StateConfig>]) -> bool {
    let mut is_changed = false;
    for (Proposed { config, doubts }, placed) in state.iter_mut().zip(dataset.system.blocks()) {
        let BlockKind::Body(body) = placed.block.kind else { continue };
        let rates = [
            (&mut config.velocity, &mut config.velocity_frame, body.velocity_frame, false),
            (
                &mut config.angular_velocity,
                &mut config.angular_velocity_frame,
                body.angular_velocity_frame,
                true,
            ),
        ];
        for (names, key, frame, angular) in rates.into_iter().filter(|rate| !rate.0.is_empty()) {
            let fit = RateFit::of(dataset, &placed, frame, angular);
            if fit.is_in_other_frame() {
                doubts.push(format!(
                    "{} fit the motion only in another frame than is usual",
                    listed(&*names)
                ));
                (*key, is_changed) = (Some(other_frame(frame)), true);
            } else if fit.misfits()[0] > WORST_MISFIT {
                doubts.push(format!(
                    "{} do not fit the motion, so they are estimated",
                    listed(&*names)
                ));
                (*names, *key, is_changed) = (Vec::new(), None, true);
            }
        }
    }
    is_changed
}

/// The error for a log that lacks what a model needs.
fn lacking(cause: impl Into<String>, help: &str) -> DataError {
    DataError::new(ErrorKind::TooLittle, cause).with_help(help)
}

/// Adds an autopilot's vehicle, which only turns if `position` and its velocity are missing.
fn add_vehicle(
    proposal: &mut Proposal,
    mut config: StateConfig,
    position: Option<[Vec<String>; 2]>,
) {
    config.kind = StateKind::Body;
    let doubts = match position {
        Some([position, velocity]) => {
            (config.position, config.velocity, config.gravity) =
                (position, velocity, Some(NED_GRAVITY));
            Vec::new()
        }
        None => vec![
            "the log has no estimate of the horizontal position, so the body only turns".into(),
        ],
    };
    proposal.state.push(Proposed { config, doubts });
}

/// Sets the rules of `data.keep`, unless the user has.
fn keep_flight(proposal: &mut Proposal, rules: Vec<Keep>, shows_flight: bool) {
    if !proposal.data.config.keep.is_empty() {
        return;
    } else if !shows_flight {
        let doubt = "nothing in the log tells flight from the time on the ground; for a vehicle that flies, set `crop`";
        proposal.data.doubts.push(doubt.into());
    }
    proposal.data.config.keep = rules;
}

/// Consecutive joints of one kind as one block each.
fn joint_blocks(joints: Vec<(StateKind, String, Option<String>)>) -> Vec<Proposed<StateConfig>> {
    let alike = joints.chunk_by(|a, b| a.0 == b.0 && a.2.is_some() == b.2.is_some());
    let block = |joints: &[(StateKind, String, Option<String>)]| {
        let position = joints.iter().map(|joint| joint.1.clone()).collect();
        let velocity = joints.iter().filter_map(|joint| joint.2.clone()).collect();
        let config =
            StateConfig { kind: joints[0].0, position, velocity, ..StateConfig::default() };
        Proposed { config, doubts: Vec::new() }
    };
    alike.map(block).collect()
}
