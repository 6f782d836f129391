//! What a robot's file says of a log's columns, before there is a config.

use std::path::Path;

use cotangent_core::ModelError;

use super::mapping::{by_name, is_revolute};
use super::sites::is_foot;
use crate::file::robot::{Joint, JointKind};
use crate::file::{parse, read_description, refusal};

/// What [`survey`] finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Survey {
    /// For each position column, whether its joint turns, if that joint can be told.
    pub revolute: Vec<Option<bool>>,
    /// Whether the robot moves about: it has a floating joint, a foot, or several limbs on its base.
    pub is_mobile: bool,
}

/// Reads a URDF or an MJCF file beside a log's position columns.
///
/// # Errors
/// If the file cannot be read or is no tree.
pub fn survey(path: &Path, columns: &[String]) -> Result<Survey, ModelError> {
    let robot = parse(&read_description(path)?).map_err(|cause| refusal(path, cause))?;
    let ordered = robot.in_tree_order().map_err(|cause| refusal(path, cause))?;
    let is_movable = |joint: &&Joint| joint.has_axis() && joint.mimic.is_none();
    let movable: Vec<_> = ordered.iter().copied().filter(is_movable).collect();
    let mut found = by_name(&movable, columns);
    if movable.len() == columns.len() && found.iter().all(Option::is_none) {
        found = movable.iter().copied().map(Some).collect();
    }

    let (mut base, mut limbs) = (vec![&ordered[0].parent], 0);
    for joint in &ordered {
        match joint.kind {
            _ if !base.contains(&&joint.parent) => {}
            JointKind::Fixed => base.push(&joint.child),
            _ => limbs += 1,
        }
    }
    let is_mobile = |joint: &&Joint| joint.kind == JointKind::Floating || is_foot(&joint.child);
    Ok(Survey {
        revolute: found.into_iter().map(|joint| joint.map(is_revolute)).collect(),
        is_mobile: limbs > 1 || ordered.iter().any(is_mobile),
    })
}
