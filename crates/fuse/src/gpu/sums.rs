//! Turns the blocks that add to gradients into jobs. A job reads four quads of each frame, and has
//! 64 sums over all samples and steps, as four blocks of four quads.
//!
//! | Kind | Quad `r` of block `b` sums |
//! |---|---|
//! | Outer | The job's quad `2 + b % 2`, times float `r` of its quad `b / 2` |
//! | Scatter | Its quad `b`, turned to line up with the index, where the index names its row `r` |
//! | Plain | Its quad `r`, in block 0 only |

use std::collections::{BTreeMap, HashMap};

use super::kernels::Quad;
use crate::graph::{Block, Graph, Id, Matrix, Node};
use crate::op::Op;

/// The sums of one job.
pub(super) const JOB_SUMS: usize = 64;
const OUTER: u32 = 0;
const SCATTER: u32 = 1;
const PLAIN: u32 = 2;
/// The first row of a float that a scattering job does not use.
const UNUSED: u32 = 1 << 31;

/// The kind, the index's quad, the table's last row and the turns; the quads; the first rows.
type Job = [Quad; 3];

#[derive(Default)]
pub(super) struct Sums {
    jobs: Vec<Job>,
    /// The place of a sum among those of all jobs, with the node whose adjoint it adds to.
    targets: Vec<(usize, Id)>,
    /// The scattering jobs that read the same quads.
    scatters: HashMap<[Quad; 2], Vec<usize>>,
    /// The place of the sums of each quad that a plain job reads, and the last of those places.
    plain: HashMap<usize, usize>,
    last_plain: Option<usize>,
}

impl Sums {
    /// Adds the jobs for a sink. `keep` gives the float of the frame that holds a node.
    pub fn add(&mut self, graph: &Graph, sink: &Block, mut keep: impl FnMut(Id) -> usize) {
        let mut floats = |ids: &[Id]| ids.iter().map(|&id| keep(id)).collect::<Vec<_>>();
        match sink {
            Block::Outer { matrix, left, right } => {
                self.outer(matrix, &floats(left), &floats(right));
            }
            Block::Scatter { matrix, index, values } => {
                let rows = bounds(graph, *index).map(|bound| (bound as usize).min(matrix.rows - 1));
                self.scatter(matrix, rows, floats(&[*index])[0], &floats(values));
            }
            Block::Accumulate { target, value } => self.accumulate(*target, floats(&[*value])[0]),
            _ => unreachable!("other blocks have results"),
        }
    }

    fn outer(&mut self, matrix: &Matrix, left: &[usize], right: &[usize]) {
        let (left, right) = (by_quad(left), by_quad(right));
        for rows in left.chunks(2) {
            for columns in right.chunks(2) {
                let first = JOB_SUMS * self.jobs.len();
                let quads =
                    [&rows[0], &rows[rows.len() - 1], &columns[0], &columns[columns.len() - 1]];
                self.jobs.push([[OUTER, 0, 0, 0], quads.map(|(quad, _)| *quad as u32), [0; 4]]);
                let members = |quads: &[(usize, Vec<(usize, usize)>)]| -> Vec<_> {
                    let halves = quads.iter().enumerate();
                    halves
                        .flat_map(|(half, (_, own))| own.iter().map(move |&at| (half, at)))
                        .collect()
                };
                let columns = members(columns);
                for (upper, (row, r)) in members(rows) {
                    for &(side, (column, c)) in &columns {
                        let place = first + 16 * (2 * upper + side) + 4 * r + c;
                        self.targets.push((place, matrix.at(row, column)));
                    }
                }
            }
        }
    }

    /// The look-ups of one pack share their jobs, each in its own float of the quads.
    fn scatter(&mut self, table: &Matrix, [low, high]: [usize; 2], index: usize, values: &[usize]) {
        let own = index % 4;
        for (first_column, four) in (0..).step_by(4).zip(values.chunks(4)) {
            let floats = [0, 1, 2, 3].map(|at| four[at.min(four.len() - 1)]);
            let turns = (0..4).map(|at| ((floats[at] + 4 - own) % 4) << (2 * at)).sum::<usize>();
            let head = [SCATTER, (index / 4) as u32, table.rows as u32 - 1, turns as u32];
            let quads = floats.map(|float| (float / 4) as u32);
            for first_row in (low..=high).step_by(4) {
                let alike = self.scatters.entry([head, quads]).or_default();
                let free = alike.iter().copied().find(|&job| self.jobs[job][2][own] == UNUSED);
                let job = free.unwrap_or_else(|| {
                    alike.push(self.jobs.len());
                    self.jobs.push([head, quads, [UNUSED; 4]]);
                    self.jobs.len() - 1
                });
                self.jobs[job][2][own] = first_row as u32;
                for (r, row) in (first_row..=high).take(4).enumerate() {
                    for block in 0..four.len() {
                        let place = JOB_SUMS * job + 16 * block + 4 * r + own;
                        self.targets.push((place, table.at(row, first_column + block)));
                    }
                }
            }
        }
    }

    fn accumulate(&mut self, target: Id, float: usize) {
        let quad = float / 4;
        let first = *self.plain.entry(quad).or_insert_with(|| {
            let room = self.last_plain.map(|last| last + 4).filter(|next| next % JOB_SUMS < 16);
            let first = room.unwrap_or_else(|| {
                self.jobs.push([[PLAIN, 0, 0, 0], [quad as u32; 4], [0; 4]]);
                JOB_SUMS * (self.jobs.len() - 1)
            });
            self.jobs[first / JOB_SUMS][1][first % JOB_SUMS / 4] = quad as u32;
            *self.last_plain.insert(first)
        });
        self.targets.push((first + float % 4, target));
    }

    /// The jobs with those of a kind together, so that neighbouring threads do the same, and the
    /// place and the target of each sum.
    pub fn finish(self) -> (Vec<Job>, Vec<(usize, Id)>) {
        let mut order: Vec<_> = (0..self.jobs.len()).collect();
        order.sort_by_key(|&job| self.jobs[job][0][0]);
        let mut rank = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| rank[old] = new);
        let moved =
            |&(place, id): &(usize, Id)| (JOB_SUMS * rank[place / JOB_SUMS] + place % JOB_SUMS, id);
        (
            order.iter().map(|&job| self.jobs[job]).collect(),
            self.targets.iter().map(moved).collect(),
        )
    }
}

/// Each quad that holds some of the floats, with their numbers in the list and places in the quad.
fn by_quad(floats: &[usize]) -> Vec<(usize, Vec<(usize, usize)>)> {
    let mut quads = BTreeMap::<_, Vec<_>>::new();
    for (number, float) in floats.iter().enumerate() {
        quads.entry(float / 4).or_default().push((number, float % 4));
    }
    quads.into_iter().collect()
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
