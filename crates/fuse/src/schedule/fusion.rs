//! Joins operations, so that the values between them never go to memory.

use std::collections::HashMap;

use super::Scheduler;
use crate::code::Then;
use crate::graph::{Block, Id, Node};
use crate::op::Op;

impl Scheduler<'_> {
    pub(super) fn fuse_slopes(&mut self) {
        for node in &mut self.nodes {
            let Node::Apply(Op::Mul, [a, b, _]) = *node else { continue };
            let either = |(factor, slope)| Some([factor, self.graph.slope_of(slope)?, factor]);
            if let Some(operands) = [(a, b), (b, a)].into_iter().find_map(either) {
                *node = Node::Apply(Op::Slope, operands);
            }
        }
    }

    pub(super) fn fuse_products(&mut self, first: Id) {
        for id in 0..self.nodes.len() as Id {
            // The factors of a product that only this node reads, in the same pass.
            let factors = |of: Id| match self.nodes[of as usize] {
                Node::Apply(Op::Mul, [a, b, _])
                    if self.is_live(id)
                        && self.reads[of as usize] == 1
                        && self.graph.varies(of) == self.graph.varies(id)
                        && (of < first) == (id < first) =>
                {
                    Some((of, [a, b]))
                }
                _ => None,
            };
            let (op, addend, found) = match self.nodes[id as usize] {
                Node::Apply(Op::Add, [a, b, _]) if factors(b).is_some() => {
                    (Op::MulAdd, a, factors(b))
                }
                Node::Apply(Op::Add, [a, b, _]) => (Op::MulAdd, b, factors(a)),
                Node::Apply(Op::Sub, [a, b, _]) => (Op::MulSub, a, factors(b)),
                Node::Block(block) => {
                    if let Block::Accumulate { value, .. } = self.graph.blocks[block]
                        && let Some((product, [a, b])) = factors(value)
                        && self.graph.varies(b)
                    {
                        self.products.insert(id, [a, b]);
                        self.reads[product as usize] = 0;
                    }
                    continue;
                }
                _ => continue,
            };
            if let Some((product, [a, b])) = found {
                self.nodes[id as usize] = Node::Apply(op, [a, b, addend]);
                self.reads[product as usize] = 0;
            }
        }
    }

    /// Lets a dense block add a bias, or do whichever like operation alone reads each of its results.
    pub(super) fn fuse_finishes(&mut self, first: Id) {
        let graph = self.graph;
        let mut readers = HashMap::new();
        for id in (0..self.nodes.len() as Id).filter(|&id| self.is_live(id) && graph.varies(id)) {
            if let Node::Apply(op @ (Op::Add | Op::Sub | Op::Mul | Op::Slope), [a, b, _]) =
                self.nodes[id as usize]
            {
                readers.extend((op != Op::Slope).then_some((b, (id, op, a))));
                readers.extend((op != Op::Sub).then_some((a, (id, op, b))));
            }
        }
        for block in (0..self.nodes.len() as Id).filter(|&id| self.reads[id as usize] > 0) {
            let Node::Block(index) = graph.node(block) else { continue };
            let finish = |part: &Id| {
                let &(end, op, other) =
                    readers.get(part).filter(|_| self.reads[*part as usize] == 1)?;
                let is_known = graph.rank[other as usize] < graph.rank[block as usize];
                let then = match (op, graph.varies(other)) {
                    _ if (end < first) != (block < first) => return None,
                    (Op::Add, false) => Then::AddUniform,
                    (Op::Add, true) if is_known => Then::Add,
                    (Op::Sub, true) if is_known => Then::SubtractFrom,
                    (Op::Mul, true) if is_known => Then::Multiply,
                    (Op::Slope, true) if is_known => Then::Slope,
                    _ => return None,
                };
                Some((then, [end, other]))
            };
            let parts = graph.parts(block);
            let all: Option<Vec<_>> =
                parts.iter().filter(|&&part| self.is_live(part)).map(finish).collect();
            if let (Block::Dense { .. }, Some(all)) = (&graph.blocks[index], all)
                && all.iter().all(|(then, _)| *then == all[0].0)
            {
                // Like a result of the block, such a node needs no instruction of its own.
                all.iter().for_each(|&(_, [end, _])| self.nodes[end as usize] = Node::Part(block));
                self.finishes
                    .insert(block, (all[0].0, all.into_iter().map(|each| each.1).collect()));
            }
        }
    }
}
