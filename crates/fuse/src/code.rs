//! A scheduled program: instructions over numbered slots, and the work done once a batch.

use crate::graph::Id;
use crate::op::Op;

/// The index of a varying value in a step's frame.
pub(crate) type Slot = u32;

/// A row-major matrix inside a flat array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Region {
    pub start: usize,
    pub rows: usize,
    /// The distance between rows, which may leave room for padding.
    pub stride: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Instruction {
    /// One operation for each `[result, a, b, c]`, in order. Operand `k` is a slot, or an index
    /// into the uniforms if bit `k` of `uniform` is set.
    Map {
        op: Op,
        uniform: u8,
        items: Vec<[u32; 4]>,
    },
    Dense(Dense),
    /// `outputs = table[index]`, with the table among the uniforms.
    Lookup {
        table: Region,
        index: Slot,
        outputs: Vec<Slot>,
    },
    /// `sums[i][j] += left[i] right[j]`. `right` is padded to the region's stride.
    Outer {
        sums: Region,
        left: Vec<Slot>,
        right: Vec<Slot>,
        columns: usize,
    },
    /// `sums[index] += values`.
    Scatter {
        sums: Region,
        index: Slot,
        values: Vec<Slot>,
    },
    /// For each `[sum, a, b]`, adds `a b` to a scalar's sum, or `a` alone without `product`.
    Accumulate {
        product: bool,
        items: Vec<[u32; 3]>,
    },
}

/// `outputs = inputs × matrix`, with the matrix among the uniforms.
#[derive(Debug, PartialEq)]
pub(crate) struct Dense {
    pub matrix: Region,
    /// Whether it is stored so, which lets the forward and backward products share one copy in cache.
    pub transposed: bool,
    pub inputs: Vec<Slot>,
    pub outputs: Vec<Slot>,
    /// What is done to each output before it is stored, with its entry of `others`.
    pub then: Then,
    pub others: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Then {
    Nothing,
    AddUniform,
    Add,
    SubtractFrom,
    Multiply,
}

/// One direction of a step.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Pass {
    /// Where the executor puts the pass's arguments.
    pub arguments: Vec<Slot>,
    pub instructions: Vec<Instruction>,
    /// Where the executor finds its results.
    pub results: Vec<Slot>,
}

/// The uniform nodes, which are evaluated once a batch and indexed by their ids.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Prologue {
    /// A value for every node, right for the constants.
    pub initial: Vec<f32>,
    /// Each operation with its `[result, a, b, c]`, in running order.
    pub steps: Vec<(Op, Vec<[Id; 4]>)>,
    /// The node behind each of the uniforms that instructions read.
    pub packed: Vec<Id>,
}

impl Prologue {
    /// The value of every uniform node.
    pub fn evaluate(&self, weights: &[f32]) -> Vec<f32> {
        let mut values = [weights, &self.initial[weights.len()..]].concat();
        for (op, items) in &self.steps {
            match op {
                Op::Add => apply(&mut values, items, |a, b, _| a + b),
                Op::Mul => apply(&mut values, items, |a, b, _| a * b),
                Op::MulAdd => apply(&mut values, items, |a, b, c| c + a * b),
                _ => apply(&mut values, items, |a, b, c| op.apply(a, b, c)),
            }
        }
        values
    }

    pub fn pack(&self, values: &[f32]) -> Vec<f32> {
        self.packed.iter().map(|&id| values[id as usize]).collect()
    }
}

fn apply(values: &mut [f32], items: &[[Id; 4]], op: impl Fn(f32, f32, f32) -> f32) {
    for ids in items {
        let [result, a, b, c] = ids.map(|id| id as usize);
        values[result] = op(values[a], values[b], values[c]);
    }
}

/// How the sums of a backward pass reach the weights.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Epilogue {
    /// The node behind each scalar sum.
    pub scalars: Vec<Id>,
    /// The length of the array of matrix sums, padding included.
    pub matrix_sums: usize,
    /// Each place in that array that is not padding, with its node.
    pub entries: Vec<(u32, Id)>,
    /// See [`Reverse::edges`](crate::adjoint::Reverse::edges).
    pub edges: Vec<[Id; 3]>,
}

/// A frame holds `tape` slots that the backward pass reads, then `scratch` slots that are reused.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Code {
    pub weights: usize,
    pub carried: usize,
    pub tape: usize,
    pub scratch: usize,
    pub prologue: Prologue,
    /// From (carried, inputs) to (next carried, outputs).
    pub forward: Pass,
    /// From the adjoints of (next carried, outputs) to the adjoints of the carried values.
    pub backward: Pass,
    pub epilogue: Epilogue,
}

impl Code {
    pub fn inputs(&self) -> usize {
        self.forward.arguments.len() - self.carried
    }

    pub fn outputs(&self) -> usize {
        self.forward.results.len() - self.carried
    }

    pub fn frame(&self) -> usize {
        self.tape + self.scratch
    }
}
