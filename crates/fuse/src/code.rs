//! A scheduled program: instructions over numbered slots, and the work done once a batch.

use crate::cpu::LANES;
use crate::op::Op;

/// Where a varying value lies in a step's frame. It counts bytes, which saves a shift at each use.
pub(crate) type Slot = u32;

const SLOT_BYTES: usize = LANES * size_of::<f32>();

/// The slot with this index, and the reverse.
pub(crate) fn slot_at(index: usize) -> Slot {
    Slot::try_from(index * SLOT_BYTES).expect("a graph's size is limited")
}

pub(crate) fn index_of(slot: Slot) -> usize {
    slot as usize / SLOT_BYTES
}

/// Four slots or indices, two to a word. Loads limit the speed of a `Map`, and this takes fewer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Item([u64; 2]);

impl Item {
    pub fn new([a, b, c, d]: [u32; 4]) -> Self {
        Self([[a, b], [c, d]].map(|[low, high]| u64::from(low) | u64::from(high) << 32))
    }

    #[inline(always)]
    pub fn parts(self) -> [u32; 4] {
        let Self([first, last]) = self;
        [first as u32, (first >> 32) as u32, last as u32, (last >> 32) as u32]
    }
}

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
        items: Vec<Item>,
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
    /// For each `[sum, a, b, _]`, adds `a b` to a scalar's sum, or `a` alone without `product`.
    Accumulate {
        product: bool,
        items: Vec<Item>,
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
    /// See [`Op::Slope`].
    Slope,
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

/// The work on the weights alone, which is done once a batch. It gives the *uniforms*: the weights,
/// the constants, each step's results, and copies of those matrices that are not yet in one piece.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Prologue {
    pub constants: Vec<f32>,
    /// Each operation with the places of its operands, in running order.
    pub steps: Vec<(Op, Vec<[u32; 3]>)>,
    /// The place from which each copy is taken.
    pub copies: Vec<u32>,
    /// The number of uniforms.
    pub length: usize,
}

impl Prologue {
    pub fn evaluate(&self, weights: &[f32]) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.length);
        values.extend_from_slice(weights);
        values.extend_from_slice(&self.constants);
        for (op, items) in &self.steps {
            match op {
                Op::Add => append(&mut values, items, |a, b, _| a + b),
                Op::Mul => append(&mut values, items, |a, b, _| a * b),
                Op::MulAdd => append(&mut values, items, |a, b, c| c + a * b),
                _ => append(&mut values, items, |a, b, c| op.apply(a, b, c)),
            }
        }
        let known = values.len();
        values.resize(self.length, 0.0);
        let (known, copies) = values.split_at_mut(known);
        copies.iter_mut().zip(&self.copies).for_each(|(copy, &of)| *copy = known[of as usize]);
        values
    }
}

/// The items of one step do not read each other's results.
fn append(values: &mut Vec<f32>, items: &[[u32; 3]], op: impl Fn(f32, f32, f32) -> f32) {
    let known = values.len();
    values.resize(known + items.len(), 0.0);
    let (known, results) = values.split_at_mut(known);
    for (result, &[a, b, c]) in results.iter_mut().zip(items) {
        *result = op(known[a as usize], known[b as usize], known[c as usize]);
    }
}

/// How the sums of a backward pass reach the weights. It works in one array of *adjoints*: the
/// matrices' sums, the scalars' sums, and places that start at zero.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Epilogue {
    /// The lengths of the first two parts, and of the whole.
    pub matrix_sums: usize,
    pub scalars: usize,
    pub length: usize,
    /// The rows of sums whose columns are [spread](crate::cpu::spread_of), with by how much.
    pub spread: Vec<(usize, usize)>,
    /// `[to, from, factor]` in running order: `adjoints[to] += uniforms[factor] × adjoints[from]`.
    pub edges: Vec<[u32; 3]>,
    /// The place at which each weight's adjoint ends up.
    pub of_weights: Vec<u32>,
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
