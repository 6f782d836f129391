//! Compiles a trace into the tables that the kernels read.

use std::collections::HashMap;

use super::address::{Address, FRAME, NEXT_FRAME, ONE, UNIFORM, ZERO};
use super::fold::{Context, fold};
use super::kernels::Quad;
use super::rows::{Pass, encode};
use super::sums::{Sums, padded};
use crate::adjoint::differentiate;
use crate::capture::Trace;
use crate::graph::{Graph, Id, Matrix, Node};
use crate::op::Op;

/// Work on the weights alone is shared among workgroups: at most this many, each with at least
/// this many results.
const UNIFORM_GROUPS: (usize, usize) = (64, 512);

/// Rows of instructions in the code.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Routine {
    /// The place of the first row's header.
    pub first: u32,
    pub rows: u32,
    /// The variants that follow each other, one for each workgroup.
    pub groups: u32,
    /// See [`Pass`].
    pub turns: usize,
    pub spills: bool,
}

/// A frame holds one step of four samples: the carried values, the inputs, each sample's weight
/// in the loss, the outputs, the adjoints of the carried values, then the tape and spilled values.
///
/// The uniforms are the weights, their gradient, the loss, and then all that the code names.
#[derive(Debug, Default)]
pub(super) struct Program {
    pub code: Vec<Quad>,
    /// A value for every uniform, right for the constants.
    pub uniforms: Vec<f32>,
    pub weights: usize,
    pub carried: usize,
    pub inputs: usize,
    pub outputs: usize,
    pub frame: u32,
    /// The slots that each workgroup of the prologue and the epilogue spills into.
    pub scratch: u32,
    /// From the weights to the uniforms that the steps read.
    pub prologue: Routine,
    pub forward: Routine,
    pub backward: Routine,
    /// The place of the jobs of [`Sums`] in the code, their number, and the uniform of the first.
    pub jobs: [u32; 3],
    /// From the sums to the gradient and the loss.
    pub epilogue: Routine,
}

#[derive(Default)]
struct Compiler {
    program: Program,
    /// The nodes that have a place in device memory.
    placed: HashMap<Id, Address>,
    matrices: HashMap<Matrix, u32>,
    /// What the prologue and the forward pass must store.
    of_prologue: Vec<(Id, Address)>,
    of_forward: Vec<(Id, Address)>,
    /// Varying nodes below this belong to an earlier pass.
    first: Id,
    in_prologue: bool,
}

/// The program for rollouts, and for their gradient if that is wanted.
pub(super) fn compile(mut trace: Trace, gradient: bool) -> Program {
    let (weights, carried) = (trace.weights, trace.carried.len());
    let (inputs, outputs) = (trace.inputs.len(), trace.outputs.len());
    let frame = (2 * carried + inputs + 1 + outputs) as u32;
    let uniforms = vec![0.0; 2 * weights + 1];
    let program =
        Program { uniforms, weights, carried, inputs, outputs, frame, ..Program::default() };
    let mut compiler = Compiler { program, ..Compiler::default() };
    compiler.placed.extend(trace.carried.iter().chain(&trace.inputs).copied().zip(FRAME..));
    compiler.of_forward.extend(trace.next.iter().copied().zip(NEXT_FRAME..));
    let first_output = FRAME | (carried + inputs + 1) as u32;
    compiler.of_forward.extend(trace.outputs.iter().copied().zip(first_output..));
    if gradient {
        compiler.backward(&mut trace);
    }

    compiler.first = 0;
    let made = |id: &Id| trace.graph.varies(*id) && trace.graph.node(*id) != Node::Leaf;
    compiler.placed.retain(|id, _| !made(id));
    let results = std::mem::take(&mut compiler.of_forward);
    compiler.program.forward = compiler.step(&trace.graph, &results);

    compiler.in_prologue = true;
    let results = std::mem::take(&mut compiler.of_prologue);
    compiler.program.prologue = compiler.uniform_work(&trace.graph, &results);
    // The interpreter fetches ahead.
    compiler.program.code.extend([[0; 4]; 2]);
    compiler.program
}

impl Compiler {
    /// Compiles the backward pass, the sums and the epilogue.
    fn backward(&mut self, trace: &mut Trace) {
        let reverse = differentiate(trace);
        let (graph, Program { weights, carried, inputs, outputs, .. }) =
            (&mut trace.graph, &self.program);
        let (weights, seed) = (*weights as Id, (carried + inputs) as u32);
        let adjoints = seed + 1 + *outputs as u32;
        let seeds = (NEXT_FRAME | adjoints..).take(*carried).chain(std::iter::repeat(FRAME | seed));
        self.placed.extend(reverse.seeds.iter().copied().zip(seeds));
        self.first = reverse.first;

        let mut results: Vec<_> = reverse.carried.into_iter().zip(FRAME | adjoints..).collect();
        let (zero, one, loss) = (graph.constant(0.0), graph.constant(1.0), graph.leaf());
        let (mut sums, mut kept) = (Sums::default(), HashMap::new());
        sums.add(graph, &reverse.sinks, one, |id| {
            let keep = || {
                let given = if graph.varies(id) { self.given(graph, id) } else { None };
                given.filter(|address| address & NEXT_FRAME == FRAME).unwrap_or_else(|| {
                    results.push((id, self.new_slot()));
                    results[results.len() - 1].1
                })
            };
            *kept.entry(id).or_insert_with(keep) - FRAME
        });
        for four in (seed + 1..adjoints).collect::<Vec<_>>().chunks(4) {
            sums.job([seed; 4], padded(four), |k, l| (k == 0 && l < four.len()).then_some(loss));
        }
        self.program.backward = self.step(graph, &results);

        let Program { code, uniforms, jobs, .. } = &mut self.program;
        *jobs = [code.len(), sums.jobs.len() / 2, uniforms.len()].map(|number| number as u32);
        uniforms.resize(uniforms.len() + 8 * sums.jobs.len(), 0.0);
        code.extend(sums.jobs);

        // The way back from the sums to the weights is more of the graph.
        let mut adjoints = vec![zero; graph.nodes.len()];
        for (place, target) in sums.targets {
            let sum = graph.leaf();
            self.placed.insert(sum, UNIFORM | (jobs[2] + place));
            adjoints[target as usize] = graph.binary(Op::Add, adjoints[target as usize], sum);
        }
        for [to, from, factor] in reverse.edges {
            let share = graph.binary(Op::Mul, adjoints[from as usize], factor);
            adjoints[to as usize] = graph.binary(Op::Add, adjoints[to as usize], share);
        }
        let totals = (0..weights).chain([loss]).map(|id| adjoints[id as usize]);
        let results: Vec<_> = totals.zip(UNIFORM | weights..).collect();
        self.program.epilogue = self.uniform_work(graph, &results);
    }

    fn step(&mut self, graph: &Graph, results: &[(Id, Address)]) -> Routine {
        let instructions = fold(graph, self, results);
        let pass = encode(instructions, &mut self.program.code, &mut self.program.frame);
        self.routine(vec![pass])
    }

    /// Each workgroup takes some results and computes all that they need, so none waits for another.
    fn uniform_work(&mut self, graph: &Graph, results: &[(Id, Address)]) -> Routine {
        let share = results.len().div_ceil(UNIFORM_GROUPS.0).max(UNIFORM_GROUPS.1);
        let passes = results.chunks(share).map(|results| {
            let (instructions, mut scratch) = (fold(graph, self, results), 0);
            let pass = encode(instructions, &mut self.program.code, &mut scratch);
            self.program.scratch = self.program.scratch.max(scratch);
            pass
        });
        let passes = passes.collect();
        self.routine(passes)
    }

    fn routine(&mut self, passes: Vec<Pass>) -> Routine {
        let code = &mut self.program.code;
        let rows = passes.iter().map(|pass| pass.rows.len()).max().unwrap_or(0);
        let routine = Routine {
            first: code.len() as u32,
            rows: rows as u32,
            groups: passes.len() as u32,
            turns: passes.iter().map(|pass| pass.turns).max().unwrap_or(0),
            spills: passes.iter().any(|pass| pass.spills),
        };
        for pass in passes {
            code.extend(pass.rows.into_iter().chain(std::iter::repeat([0; 4])).take(rows));
        }
        routine
    }

    fn new_slot(&mut self) -> Address {
        self.program.frame += 1;
        FRAME | (self.program.frame - 1)
    }

    /// A new uniform that holds the node's value.
    fn new_uniform(&mut self, graph: &Graph, id: Id) -> Address {
        let address = UNIFORM | self.program.uniforms.len() as u32;
        self.program.uniforms.push(graph.value(id).unwrap_or(0.0));
        if graph.value(id).is_none() {
            self.of_prologue.push((id, address));
        }
        address
    }
}

impl Context for Compiler {
    fn given(&mut self, graph: &Graph, id: Id) -> Option<Address> {
        match (graph.node(id), graph.value(id)) {
            (Node::Weight, _) => return Some(UNIFORM | id),
            (_, Some(0.0)) => return Some(ZERO),
            (_, Some(1.0)) => return Some(ONE),
            (_, None) if self.in_prologue => return None,
            _ => {}
        }
        let address = match self.placed.get(&id) {
            Some(&address) => return Some(address),
            None if !graph.varies(id) => self.new_uniform(graph, id),
            None if id < self.first => {
                let slot = self.new_slot();
                self.of_forward.push((id, slot));
                slot
            }
            None => return None,
        };
        self.placed.insert(id, address);
        Some(address)
    }

    fn packed(&mut self, graph: &Graph, matrix: &Matrix) -> u32 {
        if let Some(&first) = self.matrices.get(matrix) {
            return first;
        }
        let first = self.program.uniforms.len();
        for &id in matrix.entries.iter() {
            self.new_uniform(graph, id);
        }
        // A dense product takes four rows at a time.
        self.program.uniforms.resize(first + matrix.rows.next_multiple_of(4) * matrix.columns, 0.0);
        self.matrices.insert(matrix.clone(), first as u32);
        first as u32
    }
}
