//! Finds the nodes that a shader must compute, and which of them are alike.

use std::collections::BTreeMap;

use super::LEAST_PACKED;
use crate::graph::{Block, Graph, Id, Node};
use crate::op::Op;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Apply(Op),
    /// With the first entry and the size of the table.
    Lookup(Id, usize, usize),
    Alone(Id),
}

pub(super) struct Survey {
    /// The varying nodes in running order. Those of a cohort do the same and are independent.
    pub cohorts: Vec<Vec<Id>>,
    pub is_live: Vec<bool>,
    /// Whether a node is one of enough like operations to fill a pack.
    pub is_wide: Vec<bool>,
    /// The wide nodes that read each node.
    pub wide_readers: Vec<Vec<Id>>,
}

impl Survey {
    pub fn new(graph: &Graph, roots: impl IntoIterator<Item = Id>) -> Self {
        let count = graph.nodes.len();
        let mut is_live = vec![false; count];
        roots.into_iter().for_each(|id| is_live[id as usize] = true);
        let mut cohorts = BTreeMap::<_, Vec<Id>>::new();
        for id in (0..count as Id).rev() {
            if !is_live[id as usize] || !graph.varies(id) {
                continue;
            }
            let node = graph.node(id);
            graph.operands(node).into_iter().for_each(|read| is_live[read as usize] = true);
            let kind = match node {
                Node::Apply(Op::Spread, _) => continue,
                Node::Apply(op, _) => Kind::Apply(op),
                Node::Block(block) => match &graph.blocks[block] {
                    Block::Lookup { matrix, .. } => {
                        Kind::Lookup(matrix.entries[0], matrix.rows, matrix.columns)
                    }
                    _ => Kind::Alone(id),
                },
                _ => continue,
            };
            cohorts.entry((graph.rank[id as usize], kind)).or_default().push(id);
        }

        let (mut is_wide, mut wide_readers) = (vec![false; count], vec![Vec::new(); count]);
        let mut cohorts: Vec<_> = cohorts.into_values().collect();
        cohorts.iter_mut().for_each(|cohort| cohort.reverse());
        for &id in cohorts.iter().filter(|cohort| cohort.len() >= LEAST_PACKED).flatten() {
            is_wide[id as usize] = true;
            for read in graph.operands(graph.node(id)) {
                wide_readers[read as usize].push(id);
            }
        }
        Self { cohorts, is_live, is_wide, wide_readers }
    }
}
