//! How a workgroup's threads are shared among samples.

use super::survey::Survey;
use super::{LEAST_MOVED, LEAST_PACKED};
use crate::graph::{Block, Graph, Node};

/// WebGPU's default limits: the threads of a workgroup, and the quads in its memory.
const MOST_THREADS: usize = 256;
const SHARED_QUADS: usize = 1024;
const MOST_LANES: usize = 64;
/// Twice the lanes must bring a thread's work down to this share.
const WORTHWHILE: f64 = 0.9;

/// A workgroup. Neighbouring threads take neighbouring samples, so they read the same weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::gpu) struct Shape {
    /// The threads of one sample.
    pub lanes: usize,
    pub samples: usize,
}

impl Shape {
    /// As many lanes as the step's wide operations keep busy.
    pub(super) fn suited_to(graph: &Graph, survey: &Survey) -> Self {
        let work = |lanes: usize| {
            let packs = |width: usize| width.div_ceil(4 * lanes);
            let of_cohort = |cohort: &Vec<_>| match graph.node(cohort[0]) {
                Node::Block(block) => match &graph.blocks[block] {
                    Block::Dense { matrix, .. } => 5 * matrix.rows * packs(matrix.columns),
                    _ => 0,
                },
                _ if cohort.len() >= LEAST_PACKED => 4 * packs(cohort.len()),
                _ => cohort.len(),
            };
            survey.cohorts.iter().map(of_cohort).sum::<usize>() as f64
        };
        let mut lanes = 1;
        while lanes < MOST_LANES && work(2 * lanes) < WORTHWHILE * work(lanes) {
            lanes *= 2;
        }
        let samples = (32 / lanes).max(8).min(MOST_THREADS / lanes);
        let needed = (1..lanes).find(|&fewer| work(fewer) <= work(lanes));
        Self { lanes: needed.unwrap_or(lanes), samples }
    }

    /// The shape with so few samples that each can have `quads` of workgroup memory.
    pub(super) fn with_room_for(self, quads: usize) -> Option<Self> {
        let most = 1 << (SHARED_QUADS / quads.max(1)).checked_ilog2()?;
        Some(Self { samples: self.samples.min(most), ..self })
    }

    /// The fewest like operations that are worth a pack. Beside wide layers, up to eight are a
    /// small part of the work, and as scalars they need no barrier.
    pub(super) fn least_packed(self) -> usize {
        (self.lanes + 1).clamp(LEAST_PACKED, 9)
    }

    /// Whether so many carried values stay in packs. As scalars, each takes a register in all lanes.
    pub(super) fn packs_carried(self, count: usize) -> bool {
        self.lanes > 1 && count >= LEAST_MOVED
    }

    /// A statement that only the first `lanes` lanes carry out.
    pub(super) fn only(self, lanes: usize, statement: std::fmt::Arguments) -> String {
        match lanes < self.lanes {
            true => format!("if lane < {lanes}u {{ {statement} }}\n"),
            false => format!("{statement}\n"),
        }
    }

    pub(super) fn places(self) -> usize {
        4 * self.lanes
    }
}
