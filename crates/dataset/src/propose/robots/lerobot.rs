//! LeRobot's features: `observation.state` is what was measured, and `action` what was commanded.

use std::f64::consts::TAU;

use cotangent_logs::wording::listed;

use super::catalogue::Catalogue;
use super::joint_blocks;
use crate::propose::inputs::EFFORT;
use crate::propose::vocabulary::{ANGLE, LENGTH, VELOCITY, Words};
use crate::propose::{Proposal, Proposed};
use crate::{StateConfig, StateKind};

const STATE: &str = "observation.state";
const ACTION: &str = "action";

/// What follows a feature in a column's name, such as `.elbow.pos` or `[2]`.
fn motor<'a>(column: &'a str, feature: &str) -> Option<&'a str> {
    column.strip_prefix(feature).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Says whether the logs are LeRobot's, with a state that moves.
pub(super) fn propose(logs: &Catalogue, proposal: &mut Proposal) -> bool {
    let all = || logs.all_columns(0..logs.header.columns.len()).filter(|name| logs.varies(name));
    let of = |feature| all().filter(move |name| motor(name, feature).is_some());
    let words = |name: &str| Words::of(motor(name, STATE).unwrap_or_default());
    let (rates, positions): (Vec<&str>, Vec<&str>) = of(STATE)
        .filter(|name| !words(name).has(EFFORT))
        .partition(|name| words(name).has(VELOCITY));
    if logs.header.format != "lerobot" || positions.is_empty() {
        return false;
    }
    let size = |name: &str| logs.extent(name).map_or(0.0, |own| own.max.max(-own.min));
    let slides = |name: &str| {
        let turns = words(name).has(ANGLE) || words(name).has("roll pitch yaw rot");
        words(name).has(LENGTH) && !turns || size(name) > 360.0
    };
    let angles: Vec<&str> = positions.iter().copied().filter(|name| !slides(name)).collect();
    let data = &mut proposal.data;
    if angles.iter().any(|name| size(name) > 2.0 * TAU) {
        let goal = |name: &&str| format!("{ACTION}{}", motor(name, STATE).unwrap_or_default());
        // A command shares its joint's unit if it is a position to go to, and so as large.
        let goals = angles.iter().map(|name| (goal(name), size(name)));
        let goals = goals.filter(|(goal, own)| (0.5..2.0).contains(&(size(goal) / own)));
        for name in angles.iter().map(|name| name.to_string()).chain(goals.map(|(goal, _)| goal)) {
            if !data.config.scale.contains_key(&name) {
                data.config.units.entry(name).or_insert("deg".into());
            }
        }
        data.doubts.push(
            "the joints are taken to be in degrees; where LeRobot has scaled their range to 100, the \
             model predicts as well, but its physical parameters are off by that scale"
                .into(),
        );
    }
    let known = |name: &str| logs.extent(name).map(|_| name.to_owned());
    data.config.time = data.config.time.take().or_else(|| known("timestamp"));
    data.config.run = data.config.run.take().or_else(|| known("episode_index"));

    let joint = |name: &&str| {
        let kind = if slides(name) { StateKind::Prismatic } else { StateKind::Revolute };
        (kind, name.to_string(), None)
    };
    proposal.state = joint_blocks(positions.iter().map(joint).collect());
    proposal.state[0]
        .doubts
        .push("the data set does not say which joints turn and which slide".into());
    // The speed of a wheeled base has no position beside it.
    let stem = |name: &str| name.rsplit_once(['.', '_']).map(|(stem, _)| stem.to_owned());
    let is_alone = |rate: &&str| positions.iter().all(|position| stem(position) != stem(rate));
    let columns: Vec<String> = rates.into_iter().filter(is_alone).map(str::to_owned).collect();
    if !columns.is_empty() {
        let doubts =
            vec![format!("{} have no position, so they are plain outputs", listed(&columns))];
        let config = StateConfig { kind: StateKind::Output, columns, ..StateConfig::default() };
        proposal.state.push(Proposed { config, doubts });
    }
    proposal.ports.config.actuation = of(ACTION).chain(of("actions")).map(str::to_owned).collect();
    if proposal.ports.config.actuation.is_empty() {
        proposal
            .ports
            .doubts
            .push("no action changes, so the system is taken to move freely".into());
    }
    let is_used = |name: &&str| {
        proposal.state.iter().any(|block| {
            block.config.position.iter().chain(&block.config.columns).any(|own| own == name)
        })
    };
    let unused = all().filter(|name| name.starts_with("observation.") && !is_used(name));
    proposal.unused = unused.map(str::to_owned).collect();
    true
}
