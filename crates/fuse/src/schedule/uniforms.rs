//! The work that is done once a batch, on the weights and on their gradient.

use std::collections::HashMap;

use super::Scheduler;
use crate::graph::{Id, Node};
use crate::op::Op;

impl Scheduler<'_> {
    pub(super) fn write_prologue(&mut self) {
        let (mut steps, mut depths) = (Vec::new(), vec![0; self.nodes.len()]);
        for id in 0..self.nodes.len() as Id {
            self.code.prologue.initial.push(self.graph.value(id).unwrap_or(0.0));
            if let Node::Apply(op, [a, b, c]) = self.nodes[id as usize]
                && self.is_live(id)
                && !self.graph.varies(id)
            {
                let deepest = [a, b, c].map(|of| depths[of as usize]).into_iter().max();
                depths[id as usize] = deepest.unwrap_or(0) + 1;
                steps.push((depths[id as usize], op, [id, a, b, c]));
            }
        }
        steps.sort_unstable();
        let run = |alike: &[(_, Op, _)]| (alike[0].1, alike.iter().map(|step| step.2).collect());
        self.code.prologue.steps = steps.chunk_by(|a, b| a.1 == b.1).map(run).collect();
    }

    /// Leaves out the nodes whose adjoint is only a copy of another's.
    pub(super) fn write_edges(&mut self, edges: Vec<[Id; 3]>) {
        let epilogue = &mut self.code.epilogue;
        let mut terms = vec![0; self.nodes.len()];
        let summed = epilogue.entries.iter().map(|(_, id)| id).chain(&epilogue.scalars);
        summed.chain(edges.iter().map(|edge| &edge[0])).for_each(|&id| terms[id as usize] += 1);
        let mut originals = HashMap::new();
        for [to, from, factor] in edges {
            let from = originals.get(&from).copied().unwrap_or(from);
            let is_copy = terms[to as usize] == 1 && self.graph.value(factor) == Some(1.0);
            if is_copy && to as usize >= self.code.weights {
                originals.insert(to, from);
            } else {
                epilogue.edges.push([to, from, factor]);
            }
        }
    }
}
