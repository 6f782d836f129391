//! Between a log's state vector and joint coordinates.

use burn::prelude::*;
use cotangent_core::ModelError;
use cotangent_core::ops::columns;
use cotangent_core::state::{BlockKind, System};

use crate::Angles;
use crate::base::Base;
use crate::tensors::{column, pick, pick_or_zero, repeated};

/// Memory and time grow with the cube of the number of joints.
const MOST_JOINTS: usize = 64;

/// The joints of a system, in the order of the state's position columns.
#[derive(Clone, Debug)]
pub struct Joints {
    /// Each joint's position column.
    pub names: Vec<String>,
    pub revolute: Vec<bool>,
    /// Each joint's entry in the state.
    pub position: Vec<usize>,
    velocity: Vec<usize>,
    /// The state's body block, if the base floats.
    pub base: Option<Base>,
    /// Whether the state holds momenta in place of velocities.
    pub momentum: bool,
    /// For an absolute angle, the joint whose angle it includes.
    previous: Vec<Option<usize>>,
}

impl Joints {
    pub fn new(system: &System, angles: Angles) -> Result<Self, ModelError> {
        let momentum = system.blocks().any(|placed| placed.block.momentum);
        let (mut names, mut revolute, mut position, mut velocity) =
            (vec![], vec![], vec![], vec![]);
        let mut base = None;
        for (number, placed) in (1..).zip(system.blocks()) {
            let kind = placed.block.kind;
            if let (BlockKind::Body(body), None) = (kind, &base) {
                base =
                    Some(Base { body, entry: placed.position.start, joints_before: names.len() });
                continue;
            }
            ModelError::check(
                matches!(kind, BlockKind::Revolute | BlockKind::Prismatic),
                "kind",
                format!(
                    "\"smm\" takes revolute and prismatic joints and one body that carries them, and \
                     state block {number} is none of these: use \"calisym\", or \"hnn\" for links and bodies"
                ),
            )?;
            let cause = "\"smm\" takes velocities or momenta, not some of each";
            ModelError::check(placed.block.momentum == momentum, "kind", cause)?;
            names.extend(placed.block.position.iter().cloned());
            revolute.resize(names.len(), kind == BlockKind::Revolute);
            position.extend(placed.position);
            velocity.extend(placed.velocity);
        }
        let cause = format!("\"smm\" takes up to {MOST_JOINTS} joints, not {}", names.len());
        ModelError::check(names.len() <= MOST_JOINTS, "kind", cause)?;
        let cause = "\"smm\" needs a joint; for a body alone use \"calisym\" or \"hnn\"";
        ModelError::check(!names.is_empty(), "kind", cause)?;
        let cause = "a floating base needs velocities, not momenta";
        ModelError::check(!(momentum && base.is_some()), "kind", cause)?;
        let absolute = angles == Angles::Absolute;
        let cause = "absolute angles need velocities, not momenta";
        ModelError::check(!(absolute && momentum), "chain", cause)?;
        let before = |j: usize| (0..j).rfind(|&i| absolute && revolute[i] && revolute[j]);
        let previous = (0..names.len()).map(before).collect();
        Ok(Self { names, revolute, position, velocity, base, momentum, previous })
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// The log's positions, and its velocities or momenta.
    pub fn split(&self, state: &Tensor<2>) -> (Tensor<2>, Tensor<2>) {
        (pick(state, &self.position), pick(state, &self.velocity))
    }

    /// The state vector with positions and then velocities taken from `halves`, and with a floating
    /// base's `block`.
    pub fn join(&self, halves: &Tensor<2>, block: Option<Tensor<2>>) -> Tensor<2> {
        let of_base = self.base.iter().flat_map(Base::entries);
        let entries: Vec<_> =
            self.position.iter().chain(&self.velocity).copied().chain(of_base).collect();
        let mut sources = vec![0; entries.len()];
        entries.into_iter().zip(0..).for_each(|(at, source)| sources[at] = source);
        let joints = columns(halves, 0..2 * self.count());
        pick(&Tensor::cat([joints].into_iter().chain(block).collect(), 1), &sources)
    }

    /// The number of the base's speeds, which come before the joints'.
    pub fn base_speeds(&self) -> usize {
        if self.base.is_some() { 6 } else { 0 }
    }

    /// The joints' part of some speeds or forces.
    pub fn of_joints(&self, all: &Tensor<2>) -> Tensor<2> {
        columns(all, self.base_speeds()..self.base_speeds() + self.count())
    }

    /// The inverse, with zeros for the base.
    pub fn with_base(&self, of_joints: Tensor<2>) -> Tensor<2> {
        let zeros = self.base.iter().map(|_| repeated(&[0.0; 6], &of_joints));
        Tensor::cat(zeros.chain([of_joints.clone()]).collect(), 1)
    }

    /// The log's positions, or a derivative of them, as the joints' own.
    pub fn relative(&self, logged: Tensor<2>) -> Tensor<2> {
        if self.is_relative() {
            logged
        } else {
            logged.clone() - pick_or_zero(&logged, &self.previous)
        }
    }

    /// The inverse of [`relative`](Self::relative).
    pub fn logged(&self, relative: Tensor<2>) -> Tensor<2> {
        if self.is_relative() {
            return relative;
        }
        let mut sums: Vec<Tensor<2>> = Vec::new();
        for (joint, previous) in self.previous.iter().enumerate() {
            let carried = previous.map(|previous| sums[previous].clone());
            sums.push(carried.into_iter().fold(column(&relative, joint), Tensor::add));
        }
        Tensor::cat(sums, 1)
    }

    pub fn is_relative(&self) -> bool {
        self.previous.iter().all(Option::is_none)
    }
}
