//! The order of a pass, in which like operations follow each other and so share an instruction.

use std::collections::VecDeque;
use std::ops::Range;

use super::Scheduler;
use crate::graph::{Id, Node};
use crate::op::Op;

/// An operation moves up past at most this many others, so its result is still in cache when read.
const LOOK_AHEAD: usize = 256;

impl Scheduler<'_> {
    /// The live varying nodes among `ids`, in running order.
    pub(super) fn ordered(&self, ids: Range<Id>) -> Vec<Id> {
        let mut by_rank: Vec<_> =
            ids.filter(|&id| self.is_live(id) && self.graph.varies(id)).collect();
        by_rank.retain(|&id| matches!(self.nodes[id as usize], Node::Apply(..) | Node::Block(_)));
        by_rank.sort_by_cached_key(|&id| {
            (self.graph.rank[id as usize], self.kind(id), self.products.contains_key(&id))
        });
        let mut is_waiting = vec![false; self.nodes.len()];
        by_rank.iter().for_each(|&id| is_waiting[id as usize] = true);

        let (mut waiting, mut order) = (VecDeque::from(by_rank), Vec::new());
        while let Some(first) = waiting.pop_front() {
            order.push(first);
            is_waiting[first as usize] = false;
            let (Some(kind), mut at) = (self.kind(first), 0) else { continue };
            while let Some(&id) = waiting.get(at).filter(|_| at < LOOK_AHEAD) {
                let is_known = |operand: &Id| match self.nodes[*operand as usize] {
                    Node::Part(block) => !is_waiting[block as usize],
                    _ => !is_waiting[*operand as usize],
                };
                if self.kind(id) == Some(kind) && self.operands(id).iter().all(is_known) {
                    order.extend(waiting.remove(at));
                    is_waiting[id as usize] = false;
                } else {
                    at += 1;
                }
            }
        }
        order
    }

    /// What the operations of one `Map` have in common.
    fn kind(&self, id: Id) -> Option<(Op, u8)> {
        let Node::Apply(op, operands) = self.nodes[id as usize] else { return None };
        Some((op, self.uniform_bits(op, operands)))
    }
}
