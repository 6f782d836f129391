//! What a robot's file changes in a proposal.

use std::path::Path;

use cotangent::ModelConfig;
use cotangent::smm::{SmmConfig, survey};
use cotangent::state::{Block, BlockKind, System};
use cotangent_dataset::{Proposal, Proposed, StateConfig, StateKind};

use crate::error::Error;
use crate::paths::portable;

fn is_joints(block: &Proposed<StateConfig>) -> bool {
    matches!(block.config.kind, StateKind::Revolute | StateKind::Prismatic)
}

/// Gives each joint the kind that the file has for it, and settles what a body block and contact
/// forces are for.
///
/// # Errors
/// If the file cannot be read or does not have the logs' joints.
pub(super) fn suit(proposal: &mut Proposal, urdf: &Path) -> Result<(), Error> {
    let Some(system) = proposal.system.clone() else { return Ok(()) };
    let blocks: Vec<_> =
        proposal.state.drain(..).zip(system.blocks().map(|p| p.block.clone())).collect();
    let joints =
        blocks.iter().filter(|pair| is_joints(&pair.0)).flat_map(|pair| pair.1.position.clone());
    let found = survey(urdf, &joints.collect::<Vec<_>>())?;
    let (mut revolute, mut kept) = (found.revolute.into_iter(), Vec::new());
    for (mut proposed, block) in blocks {
        match block.kind {
            BlockKind::Revolute | BlockKind::Prismatic => {
                let is_angle = block.kind == BlockKind::Revolute;
                let known: Vec<_> = revolute.by_ref().take(block.position.len()).collect();
                if known.iter().all(Option::is_some) {
                    proposed.trust_kind();
                }
                let kinds = known.into_iter().map(|own| own.unwrap_or(is_angle));
                kept.extend(by_kind(&proposed, &block, &kinds.collect::<Vec<_>>()));
            }
            BlockKind::Body(_) if !found.is_mobile => proposal.data.doubts.push(format!(
                "the pose in {} is left out, as the robot's file describes one on a fixed base",
                block.position.join(", ")
            )),
            _ => kept.push((proposed, block)),
        }
    }
    let blocks: Vec<Block>;
    (proposal.state, blocks) = kept.into_iter().unzip();

    let ports = &mut proposal.ports;
    if blocks.iter().any(|block| matches!(block.kind, BlockKind::Body(_)))
        && !ports.config.contact.is_empty()
    {
        proposal.unused.append(&mut ports.config.contact);
        ports.doubts.push(
            "the feet's forces are predicted for a flat floor, so that the model can simulate; on other ground, \
             list the logged ones as `contact`"
                .into(),
        );
    }
    let contact = if ports.config.contact.is_empty() { &[] } else { system.contact() };
    let system = System::new(blocks, system.actuation(), contact).map_err(Error::input)?;
    let mut prior = ModelConfig::from(SmmConfig::new().with_urdf(Some(portable(urdf))));
    Ok(prior.resolve(Path::new(""), &system)?)
}

/// A block of joints, cut wherever angles and displacements take turns.
fn by_kind(
    proposed: &Proposed<StateConfig>,
    block: &Block,
    revolute: &[bool],
) -> Vec<(Proposed<StateConfig>, Block)> {
    let (mut first, mut parts) = (0, Vec::new());
    for run in revolute.chunk_by(|a, b| a == b) {
        let own =
            |names: &[String]| names.get(first..first + run.len()).unwrap_or_default().to_vec();
        let (mut part, given) = (proposed.clone(), &proposed.config);
        let kinds = [
            (StateKind::Prismatic, BlockKind::Prismatic),
            (StateKind::Revolute, BlockKind::Revolute),
        ];
        let (state_kind, kind) = kinds[usize::from(run[0])];
        part.config.kind = state_kind;
        if run.len() < revolute.len() {
            let rates =
                |names: &[String]| if names.is_empty() { Vec::new() } else { own(&block.velocity) };
            (part.config.velocity, part.config.momentum) =
                (rates(&given.velocity), rates(&given.momentum));
            part.config.position = own(&block.position);
            part.doubts.truncate(if first == 0 { usize::MAX } else { 0 });
        }
        parts.push((
            part,
            Block {
                kind,
                position: own(&block.position),
                velocity: own(&block.velocity),
                ..*block
            },
        ));
        first += run.len();
    }
    parts
}
