//! Turns the blocks that add to gradients into jobs. A job has 64 sums over all samples and steps,
//! as four blocks of four quads. It reads four quads of each frame for each of its *uses*. The uses
//! of a layer in one step share their jobs, if their values lie alike in the quads.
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

/// The places of some sums, each with the node whose adjoint it adds to.
type Targets = Vec<(usize, Id)>;

#[derive(Default)]
struct Job {
    /// The kind, the index's quad, the table's last row and the turns.
    head: Quad,
    first_rows: Quad,
    uses: Vec<Quad>,
    targets: Targets,
}

#[derive(Default)]
pub(super) struct Sums {
    jobs: Vec<Job>,
    outers: HashMap<Targets, usize>,
    /// The scattering jobs that read the same quads.
    scatters: HashMap<[Quad; 2], Vec<usize>>,
    /// The quads of the frame that are summed as they are.
    plain: BTreeMap<usize, Targets>,
}

/// The uses of all jobs, and of the job that has most.
#[derive(Clone, Copy)]
pub(super) struct Uses {
    pub total: usize,
    pub most: usize,
}

/// The jobs as the kernel `reduce` reads them.
pub(super) struct Jobs {
    pub count: usize,
    pub uses: Uses,
    /// For each job its head, its first rows, and the range of its uses. All uses follow.
    pub table: Vec<Quad>,
    /// The places count through the sums of all jobs.
    pub targets: Targets,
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
            Block::Accumulate { target, value } => {
                let float = floats(&[*value])[0];
                self.plain.entry(float / 4).or_default().push((float % 4, *target));
            }
            _ => unreachable!("other blocks have results"),
        }
    }

    fn outer(&mut self, matrix: &Matrix, left: &[usize], right: &[usize]) {
        let (left, right) = (by_quad(left), by_quad(right));
        for rows in left.chunks(2) {
            for columns in right.chunks(2) {
                let quads =
                    [&rows[0], &rows[rows.len() - 1], &columns[0], &columns[columns.len() - 1]];
                let members = |quads: &[(usize, Vec<(usize, usize)>)]| -> Vec<_> {
                    let halves = quads.iter().enumerate();
                    halves
                        .flat_map(|(half, (_, own))| own.iter().map(move |&at| (half, at)))
                        .collect()
                };
                let (columns, mut targets) = (members(columns), Vec::new());
                for (upper, (row, r)) in members(rows) {
                    for &(side, (column, c)) in &columns {
                        targets.push((16 * (2 * upper + side) + 4 * r + c, matrix.at(row, column)));
                    }
                }
                targets.sort_unstable();
                let job = *self.outers.entry(targets.clone()).or_insert_with(|| {
                    self.jobs.push(Job { head: [OUTER, 0, 0, 0], targets, ..Job::default() });
                    self.jobs.len() - 1
                });
                self.jobs[job].uses.push(quads.map(|(quad, _)| *quad as u32));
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
                let is_free = |&job: &usize| self.jobs[job].first_rows[own] == UNUSED;
                let job = alike.iter().copied().find(is_free).unwrap_or_else(|| {
                    alike.push(self.jobs.len());
                    let (first_rows, uses) = ([UNUSED; 4], vec![quads]);
                    self.jobs.push(Job { head, first_rows, uses, ..Job::default() });
                    self.jobs.len() - 1
                });
                let job = &mut self.jobs[job];
                job.first_rows[own] = first_row as u32;
                for (r, row) in (first_row..=high).take(4).enumerate() {
                    for block in 0..four.len() {
                        let place = 16 * block + 4 * r + own;
                        job.targets.push((place, table.at(row, first_column + block)));
                    }
                }
            }
        }
    }

    /// Quads with the same targets share their sums, and four that have as many uses share a job.
    fn plain_jobs(&self) -> Vec<Job> {
        let mut alike = BTreeMap::<Targets, Vec<u32>>::new();
        for (&quad, targets) in &self.plain {
            let mut targets = targets.clone();
            targets.sort_unstable();
            alike.entry(targets).or_default().push(quad as u32);
        }
        let mut alike: Vec<_> = alike.into_iter().collect();
        alike.sort_by_key(|(_, quads)| (quads.len(), quads[0]));
        let job = |four: &[(Targets, Vec<u32>)]| {
            let of_use = |at: usize| [0, 1, 2, 3].map(|r| four[r.min(four.len() - 1)].1[at]);
            let targets = four.iter().enumerate().flat_map(|(r, (targets, _))| {
                targets.iter().map(move |&(float, id)| (4 * r + float, id))
            });
            Job {
                head: [PLAIN, 0, 0, 0],
                uses: (0..four[0].1.len()).map(of_use).collect(),
                targets: targets.collect(),
                ..Job::default()
            }
        };
        alike
            .chunk_by(|a, b| a.1.len() == b.1.len())
            .flat_map(|all| all.chunks(4))
            .map(job)
            .collect()
    }

    /// Puts like jobs together, so that neighbouring threads do the same.
    pub fn finish(mut self) -> Jobs {
        self.jobs.extend(self.plain_jobs());
        self.jobs.sort_by_key(|job| (job.head[0], job.uses.len()));
        let (count, uses) = (self.jobs.len(), self.jobs.iter().map(|job| job.uses.len()));
        let uses = Uses { total: uses.clone().sum(), most: uses.max().unwrap_or(0) };
        let (mut table, mut targets) = (vec![[0; 4]; 3 * count], Vec::new());
        for (index, job) in self.jobs.into_iter().enumerate() {
            let uses = [table.len(), table.len() + job.uses.len(), 0, 0].map(|at| at as u32);
            table[3 * index..][..3].copy_from_slice(&[job.head, job.first_rows, uses]);
            table.extend(job.uses);
            targets.extend(job.targets.into_iter().map(|(at, id)| (JOB_SUMS * index + at, id)));
        }
        Jobs { count, uses, table, targets }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_uses_of_a_weight_share_its_sum() {
        let (mut graph, mut sums) = (Graph::new(68), Sums::default());
        let (matrix, first) = (Matrix::from_fn(8, 8, |i, j| (8 * i + j) as Id), 68);
        for _ in 0..3 {
            let [left, right]: [Vec<_>; 2] = [0, 1].map(|_| (0..8).map(|_| graph.leaf()).collect());
            let biases = (64..).zip(&right[..4]);
            let mut sinks: Vec<_> =
                biases.map(|(target, &value)| Block::Accumulate { target, value }).collect();
            sinks.push(Block::Outer { matrix: matrix.clone(), left, right });
            sinks.iter().for_each(|sink| sums.add(&graph, sink, |id| id as usize - first));
        }
        let jobs = sums.finish();
        assert_eq!((jobs.count, jobs.uses.total, jobs.targets.len()), (2, 6, 68));
    }
}
