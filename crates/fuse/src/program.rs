//! One step at fixed weights as a list of vector instructions, for translation into other
//! languages. It says what is computed, and nothing of where values are kept.
//!
//! Values are numbered: first the arguments, then each instruction's results in order.

use std::collections::{BTreeMap, HashMap};

use crate::adjoint::differentiate;
use crate::capture::trace;
use crate::graph::{self, Block, Graph, Id, Node};
use crate::op::Op;
use crate::{Batch, Eager, FuseError, Fused};

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A function of up to three numbers `a`, `b` and `c`. Truth values are 0 and 1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "those without a comment are the usual functions")]
        pub enum Function {
            $($(#[$doc])* $name,)*
        }

        impl Function {
            fn of(op: Op) -> Self {
                match op {
                    $(Op::$name => Self::$name,)*
                    Op::Slope | Op::MulAdd | Op::MulSub => unreachable!("only the scheduler fuses"),
                }
            }
        }
    };
}

functions! {
    /// `a`, which is a constant.
    Spread,
    Neg, Abs, Sqrt, Tanh, Exp, Sin, Cos, Floor,
    /// To the nearest whole number, ties to even.
    Round,
    Log, Log1p, Erf, Add, Sub, Mul, Div, Less, Equal,
    /// `max(a, b)` that keeps a NaN in `a`.
    AtLeast,
    /// `min(a, b)` that keeps a NaN in `a`.
    AtMost,
    Atan2, Pow,
    /// `b` where `a` is not zero, else `c`.
    Select,
}

/// One operand of each result of an [`Instruction::Map`].
#[derive(Clone, Debug)]
pub enum Operand {
    /// The numbers of earlier values.
    Values(Vec<usize>),
    /// Numbers that are the same for every sample.
    Constants(Vec<f32>),
}

/// A constant matrix.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// Row-major `[rows, columns]`.
    pub entries: Vec<f32>,
}

/// Like operations, none of which reads another's result. A `matrix` is an index into
/// [`Program::matrices`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Instruction {
    /// The `function` of the first entries of the `operands`, of their second entries, and so on.
    Map { function: Function, operands: Vec<Operand> },
    /// The sum of each `length` consecutive `terms`.
    Sum { length: usize, terms: Vec<usize> },
    /// Each row vector in `inputs`, which holds one or more, times the `matrix`.
    Dense { matrix: usize, inputs: Vec<usize> },
    /// For each of `indices`, the row of the `matrix` that is nearest to it.
    Lookup { matrix: usize, indices: Vec<usize> },
}

/// A function of one sample's arguments, in `f32`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// The number of arguments: the carried values, the inputs, and then any seeds.
    pub arguments: usize,
    /// In running order.
    pub instructions: Vec<Instruction>,
    /// How many instructions come before the first that depends on a seed.
    pub unseeded: usize,
    /// The matrices, each stored once however often it is used.
    pub matrices: Vec<Matrix>,
    /// The numbers of the values that are returned.
    pub results: Vec<usize>,
}

/// A step and its derivative.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Programs {
    /// Returns the next carried values.
    pub step: Program,
    /// Takes a seed for each next carried value, and returns the seeds times the Jacobian: one
    /// number for each carried value and each input.
    pub pullback: Program,
}

impl Programs {
    /// Compiles the step at the weights of `eager`'s module, after the checks of
    /// [`Fused::compile`].
    ///
    /// # Panics
    /// If `probe` does not have the recurrence's widths.
    pub fn compile(eager: &Eager, probe: &Batch) -> Result<Self, FuseError> {
        Fused::compile(eager, probe)?;
        let mut trace = trace(eager)?;
        trace.outputs.clear();
        // The sweep reaches whatever is carried, so the inputs count as carried.
        trace.carried.append(&mut trace.inputs);
        let reverse = differentiate(&mut trace);
        let constants = constants(&trace.graph, &eager.weights);
        let program = |seeds: &[Id], results: &[Id]| {
            Program::new(&trace.graph, &constants, &trace.carried, seeds, results)
        };
        let step = program(&[], &trace.next);
        Ok(Self { step, pullback: program(&reverse.seeds, &reverse.carried) })
    }
}

/// What the operations of one instruction have in common, beside their rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// With whether each operand varies.
    Map(Op, [bool; 3]),
    Sum(usize),
    Dense(usize),
    Lookup(usize),
}

impl Program {
    /// The number of values that an instruction defines.
    pub fn width(&self, instruction: &Instruction) -> usize {
        match instruction {
            Instruction::Map { operands, .. } => match &operands[0] {
                Operand::Values(values) => values.len(),
                Operand::Constants(constants) => constants.len(),
            },
            Instruction::Sum { length, terms } => terms.len() / length,
            Instruction::Dense { matrix, inputs } => {
                inputs.len() / self.matrices[*matrix].rows * self.matrices[*matrix].columns
            }
            Instruction::Lookup { matrix, indices } => {
                indices.len() * self.matrices[*matrix].columns
            }
        }
    }

    fn new(graph: &Graph, constants: &[f32], leaves: &[Id], seeds: &[Id], results: &[Id]) -> Self {
        let constant = |id: &Id| constants[*id as usize];
        let (mut matrices, mut known) = (Vec::new(), HashMap::new());
        let mut matrix_index = |matrix: &graph::Matrix| {
            *known.entry(matrix.clone()).or_insert_with(|| {
                let entries = matrix.entries.iter().map(constant).collect();
                matrices.push(Matrix { rows: matrix.rows, columns: matrix.columns, entries });
                matrices.len() - 1
            })
        };
        let seeded = dependants(graph, seeds);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, reads) in operations(graph, results) {
            let kind = match graph.node(id) {
                Node::Apply(Op::Add, _) if reads.len() > 2 => Kind::Sum(reads.len()),
                Node::Apply(op, operands) => Kind::Map(op, operands.map(|id| graph.varies(id))),
                Node::Block(block) => match &graph.blocks[block] {
                    Block::Dense { matrix, .. } => Kind::Dense(matrix_index(matrix)),
                    Block::Lookup { matrix, .. } => Kind::Lookup(matrix_index(matrix)),
                    _ => unreachable!("nothing reads a sink"),
                },
                _ => continue,
            };
            let key = (seeded[id as usize], graph.rank[id as usize], kind);
            groups.entry(key).or_default().push((id, reads));
        }

        let mut numbers: HashMap<Id, usize> =
            leaves.iter().chain(seeds).copied().zip(0..).collect();
        let (arguments, mut instructions) = (numbers.len(), Vec::new());
        for (&(.., kind), members) in &groups {
            let number = |id: &Id| numbers[id];
            let all = || members.iter().flat_map(|(_, reads)| reads).map(number).collect();
            let operand = |place: usize, varies: bool| {
                let ids = members.iter().map(|(_, reads)| &reads[place]);
                match varies {
                    true => Operand::Values(ids.map(number).collect()),
                    false => Operand::Constants(ids.map(constant).collect()),
                }
            };
            instructions.push(match kind {
                Kind::Map(op, varies) => Instruction::Map {
                    function: Function::of(op),
                    operands: (0..op.arity()).map(|place| operand(place, varies[place])).collect(),
                },
                Kind::Sum(length) => Instruction::Sum { length, terms: all() },
                Kind::Dense(matrix) => Instruction::Dense { matrix, inputs: all() },
                Kind::Lookup(matrix) => Instruction::Lookup { matrix, indices: all() },
            });
            for &(id, _) in members {
                let is_block = matches!(kind, Kind::Dense(_) | Kind::Lookup(_));
                for result in if is_block { graph.parts(id) } else { vec![id] } {
                    numbers.insert(result, numbers.len());
                }
            }
        }
        let unseeded = groups.keys().filter(|(seeded, ..)| !seeded).count();
        let results = results.iter().map(|id| numbers[id]).collect();
        Self { arguments, instructions, unseeded, matrices, results }
    }
}

/// The value of each node that does not vary.
fn constants(graph: &Graph, weights: &[f32]) -> Vec<f32> {
    let mut values = weights.to_vec();
    for id in weights.len() as Id..graph.nodes.len() as Id {
        values.push(match graph.node(id) {
            Node::Apply(op, operands) if !graph.varies(id) => {
                let [a, b, c] = operands.map(|id| values[id as usize]);
                op.apply(a, b, c)
            }
            _ => graph.value(id).unwrap_or(f32::NAN),
        });
    }
    values
}

/// Whether each node depends on one of `leaves`.
fn dependants(graph: &Graph, leaves: &[Id]) -> Vec<bool> {
    let mut depends = vec![false; graph.nodes.len()];
    leaves.iter().for_each(|&id| depends[id as usize] = true);
    for (id, &node) in graph.nodes.iter().enumerate().filter(|(id, _)| graph.varying[*id]) {
        depends[id] |= graph.operands(node).iter().any(|&read| depends[read as usize]);
    }
    depends
}

/// The varying nodes that `results` need, each with the nodes that it reads. The additions of one
/// reduction become a single node that reads all of its terms.
fn operations(graph: &Graph, results: &[Id]) -> BTreeMap<Id, Vec<Id>> {
    let mut readers = vec![0_usize; graph.nodes.len()];
    results.iter().for_each(|&id| readers[id as usize] += 1);
    let mut needed = BTreeMap::new();
    for id in (0..graph.nodes.len() as Id).rev() {
        if graph.varies(id) && readers[id as usize] > 0 {
            let reads = graph.operands(graph.node(id));
            reads.iter().for_each(|&read| readers[read as usize] += 1);
            needed.insert(id, reads);
        }
    }
    let is_sum = |id: Id| match graph.node(id) {
        Node::Apply(Op::Add, operands) => operands.iter().all(|&id| graph.varies(id)),
        _ => false,
    };
    let group = |id: Id| graph.rank[id as usize].0;
    for id in (0..graph.nodes.len() as Id).rev().filter(|&id| is_sum(id)) {
        let Some(mut pending) = needed.remove(&id) else { continue };
        let mut terms = Vec::new();
        while let Some(term) = pending.pop() {
            if is_sum(term) && readers[term as usize] == 1 && group(term) == group(id) {
                pending.extend(needed.remove(&term).into_iter().flatten());
            } else {
                terms.push(term);
            }
        }
        terms.sort_unstable();
        needed.insert(id, terms);
    }
    needed
}
