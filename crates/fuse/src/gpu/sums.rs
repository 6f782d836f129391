//! Turns the blocks that add to gradients into jobs of one shape: four values times four others,
//! summed over all samples and steps.

use super::kernels::Quad;
use super::kernels::batch::ROW_MASK;
use crate::graph::{Block, Graph, Id, Node};
use crate::op::Op;

#[derive(Default)]
pub(super) struct Sums {
    /// For each job, the frame slots of its left factors and then of its right ones.
    pub jobs: Vec<Quad>,
    /// The place of a sum among the sixteen of each job, with the node whose adjoint it adds to.
    pub targets: Vec<(u32, Id)>,
}

impl Sums {
    /// Adds the jobs for `sinks`. `slot` gives the frame slot in which a node is kept.
    pub fn add(&mut self, graph: &Graph, sinks: &[Id], one: Id, mut slot: impl FnMut(Id) -> u32) {
        let mut scalars = Vec::new();
        let mut quads = |ids: &[Id]| -> Vec<Quad> {
            ids.chunks(4).map(|four| padded(four).map(&mut slot)).collect()
        };
        for &sink in sinks {
            let Node::Block(block) = graph.node(sink) else { unreachable!("sinks are blocks") };
            let (matrix, first_row, lefts, rights) = match &graph.blocks[block] {
                Block::Outer { matrix, left, right } => (matrix, 0, quads(left), quads(right)),
                Block::Scatter { matrix, index, values } => {
                    let [low, high] = bounds(graph, *index).map(|bound| bound as usize);
                    let index = quads(&[*index])[0][0];
                    let rows = (low..=high.min(matrix.rows - 1)).step_by(4);
                    let masks = rows.map(|row| [index, row as u32, ROW_MASK, ROW_MASK]).collect();
                    (matrix, low, masks, quads(values))
                }
                Block::Accumulate { target, value } => {
                    scalars.push((*target, *value));
                    continue;
                }
                _ => unreachable!("other blocks have results"),
            };
            for (i, &left) in lefts.iter().enumerate() {
                for (j, &right) in rights.iter().enumerate() {
                    self.job(left, right, |k, l| {
                        let (row, column) = (first_row + 4 * i + k, 4 * j + l);
                        let inside = row < matrix.rows && column < matrix.columns;
                        inside.then(|| matrix.at(row, column))
                    });
                }
            }
        }
        let (targets, values): (Vec<_>, Vec<_>) = scalars.into_iter().unzip();
        let ones = quads(&[one])[0];
        for (targets, right) in targets.chunks(4).zip(quads(&values)) {
            self.job(ones, right, |k, l| targets.get(l).copied().filter(|_| k == 0));
        }
    }

    /// Adds a job, with the node that each product of a left and a right factor goes to.
    pub fn job(&mut self, left: Quad, right: Quad, target: impl Fn(usize, usize) -> Option<Id>) {
        let first = 8 * self.jobs.len() as u32;
        self.jobs.extend([left, right]);
        let placed = |at: usize| Some((first + at as u32, target(at / 4, at % 4)?));
        self.targets.extend((0..16).filter_map(placed));
    }
}

/// One to four values as four.
pub(super) fn padded(values: &[u32]) -> Quad {
    [0, 1, 2, 3].map(|at| values[at.min(values.len() - 1)])
}

/// Bounds on a node's value. They spare a look-up the rows of a table that it cannot reach.
fn bounds(graph: &Graph, id: Id) -> [f32; 2] {
    let any = [f32::NEG_INFINITY, f32::INFINITY];
    let Node::Apply(op, [a, b, _]) = graph.node(id) else { return any };
    match (op, graph.value(b)) {
        (Op::Floor | Op::Round, _) => bounds(graph, a).map(|bound| op.apply(bound, 0.0, 0.0)),
        (Op::Add | Op::Sub | Op::AtLeast | Op::AtMost, Some(constant)) => {
            bounds(graph, a).map(|bound| op.apply(bound, constant, 0.0))
        }
        _ => any,
    }
}
