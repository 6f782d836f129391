//! Turns a graph into instructions: drops dead nodes, fuses products into sums, gathers like
//! operations into runs and gives each value a slot.

mod fusion;
mod order;
mod uniforms;

use std::collections::HashMap;

use crate::adjoint::Reverse;
use crate::capture::Trace;
use crate::code::{Code, Dense, Instruction, Item, Pass, Region, Slot, Then, slot_at};
use crate::graph::{Block, Graph, Id, Matrix, Node};
use crate::op::Op;

struct Scheduler<'a> {
    graph: &'a Graph,
    /// The graph's nodes, with single-use products fused into their readers.
    nodes: Vec<Node>,
    /// The factors of the product that an `Accumulate` node adds.
    products: HashMap<Id, [Id; 2]>,
    /// The dense blocks that do their results' only operation too, each with its other operand.
    finishes: HashMap<Id, (Then, Vec<[Id; 2]>)>,
    /// How many reads of each node are still to be scheduled; zero for a dead node.
    reads: Vec<u32>,
    slots: Vec<Option<Slot>>,
    free: Vec<Slot>,
    /// The place of each uniform node among the uniforms, and of the matrices that are copied there.
    places: Vec<u32>,
    copies: HashMap<Matrix, Region>,
    scalar_sums: HashMap<Id, u32>,
    matrix_sums: HashMap<(Matrix, bool), Region>,
    /// Each place among the matrices' sums that is not padding, with its node.
    summed: Vec<(u32, Id)>,
    code: Code,
}

pub(crate) fn schedule(trace: &Trace, reverse: Option<Reverse>) -> Code {
    let graph = &trace.graph;
    let count = graph.nodes.len();
    let Reverse { first, seeds, carried, sinks, edges } = reverse.unwrap_or(Reverse {
        first: count as Id,
        seeds: Vec::new(),
        carried: Vec::new(),
        sinks: Vec::new(),
        edges: Vec::new(),
    });
    let mut scheduler = Scheduler {
        graph,
        nodes: graph.nodes.clone(),
        products: HashMap::new(),
        finishes: HashMap::new(),
        reads: vec![0; count],
        slots: vec![None; count],
        free: Vec::new(),
        places: vec![0; count],
        copies: HashMap::new(),
        scalar_sums: HashMap::new(),
        matrix_sums: HashMap::new(),
        summed: Vec::new(),
        code: Code { weights: trace.weights, carried: trace.carried.len(), ..Code::default() },
    };
    let results = [&trace.next[..], &trace.outputs].concat();
    let factors = edges.iter().map(|edge| &edge[2]);
    scheduler.fuse_slopes();
    scheduler.count_reads(results.iter().chain(&carried).chain(&sinks).chain(factors));
    scheduler.fuse_products(first);
    scheduler.write_prologue();
    scheduler.reserve_tape(first);
    scheduler.fuse_finishes(first);
    let arguments = [&trace.carried[..], &trace.inputs].concat();
    scheduler.code.forward = scheduler.pass(0..first, &arguments, &results);
    scheduler.code.backward = scheduler.pass(first..count as Id, &seeds, &carried);
    scheduler.write_epilogue(&edges);
    scheduler.code
}

impl Scheduler<'_> {
    fn operands(&self, id: Id) -> Vec<Id> {
        match self.products.get(&id) {
            Some(factors) => factors.to_vec(),
            None => self.graph.operands(self.nodes[id as usize]),
        }
    }

    fn is_live(&self, id: Id) -> bool {
        self.reads[id as usize] > 0
    }

    fn count_reads<'a>(&mut self, roots: impl Iterator<Item = &'a Id>) {
        roots.for_each(|&id| self.reads[id as usize] += 1);
        for id in (0..self.nodes.len() as Id).rev() {
            if !self.is_live(id) {
                continue;
            }
            self.operands(id).into_iter().for_each(|id| self.reads[id as usize] += 1);
            if let Node::Block(block) = self.nodes[id as usize]
                && let Block::Dense { matrix, .. } | Block::Lookup { matrix, .. } =
                    &self.graph.blocks[block]
            {
                matrix.entries.iter().for_each(|&id| self.reads[id as usize] += 1);
            }
        }
    }

    /// Gives lasting slots, in the order of their writing, to the forward values that the
    /// backward pass reads.
    fn reserve_tape(&mut self, first: Id) {
        let backward = (first..self.nodes.len() as Id).filter(|&id| self.is_live(id));
        let mut taped: Vec<_> = backward.flat_map(|id| self.operands(id)).collect();
        taped.retain(|&id| id < first && self.graph.varies(id));
        taped.sort_unstable();
        taped.dedup();
        self.code.tape = taped.len();
        (0..).zip(taped).for_each(|(at, id)| self.slots[id as usize] = Some(slot_at(at)));
    }

    fn pass(&mut self, ids: std::ops::Range<Id>, arguments: &[Id], results: &[Id]) -> Pass {
        let order = self.ordered(ids);
        let arguments = arguments.iter().map(|&id| self.write(id)).collect();
        let mut instructions: Vec<Instruction> = Vec::new();
        for id in order {
            let instruction = match self.nodes[id as usize] {
                Node::Apply(op, operands) => self.map(id, op, operands),
                Node::Block(block) => self.block(id, &self.graph.blocks[block]),
                _ => unreachable!("other nodes need no instruction"),
            };
            append(&mut instructions, instruction);
        }
        let results = results.iter().map(|&id| self.read(id)).collect();
        Pass { arguments, instructions, results }
    }

    fn uniform_bits(&self, op: Op, operands: [Id; 3]) -> u8 {
        (0..op.arity()).map(|k| u8::from(!self.graph.varies(operands[k])) << k).sum()
    }

    /// The slot that a node is written to.
    fn write(&mut self, id: Id) -> Slot {
        *self.slots[id as usize].get_or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.code.scratch += 1;
                slot_at(self.code.frame() - 1)
            })
        })
    }

    /// The slot that a node is read from, which is free again after its last read.
    fn read(&mut self, id: Id) -> Slot {
        let slot = self.slots[id as usize].expect("operands are scheduled before their readers");
        self.reads[id as usize] -= 1;
        if !self.is_live(id) && slot >= slot_at(self.code.tape) {
            self.free.push(slot);
        }
        slot
    }

    fn read_all(&mut self, ids: &[Id]) -> Vec<Slot> {
        ids.iter().map(|&id| self.read(id)).collect()
    }

    /// Gives a block's results their slots. This comes before its operands are read, so that no
    /// result overwrites one.
    fn write_all(&mut self, ids: &[Id]) -> Vec<Slot> {
        ids.iter().map(|&id| self.write(id)).collect()
    }

    /// A node's slot, or its index among the uniforms.
    fn operand(&mut self, id: Id) -> u32 {
        if self.graph.varies(id) { self.read(id) } else { self.places[id as usize] }
    }

    fn map(&mut self, id: Id, op: Op, operands: [Id; 3]) -> Instruction {
        let mut item = [0; 4];
        for (place, &operand) in item[1..].iter_mut().zip(&operands[..op.arity()]) {
            *place = self.operand(operand);
        }
        item[0] = self.write(id);
        Instruction::Map {
            op,
            uniform: self.uniform_bits(op, operands),
            items: vec![Item::new(item)],
        }
    }

    fn block(&mut self, id: Id, block: &Block) -> Instruction {
        match block {
            Block::Dense { matrix, inputs } => {
                let (then, finishes) = self.finishes.remove(&id).unwrap_or((Then::Nothing, vec![]));
                let (matrix, mut results) = self.live_columns(id, matrix);
                results.iter_mut().zip(&finishes).for_each(|(result, [end, _])| *result = *end);
                let outputs = self.write_all(&results);
                let others = finishes.iter().map(|&[_, other]| self.operand(other)).collect();
                let flipped =
                    self.found(&matrix).is_none().then(|| self.found(&matrix.transposed()));
                let (matrix, transposed) = match flipped.flatten() {
                    Some(region) => (region, true),
                    None => (self.laid_out(matrix), false),
                };
                let inputs = self.read_all(inputs);
                Instruction::Dense(Dense { matrix, transposed, inputs, outputs, then, others })
            }
            Block::Lookup { matrix, index } => {
                let (table, results) = self.live_columns(id, matrix);
                let outputs = self.write_all(&results);
                Instruction::Lookup {
                    table: self.laid_out(table),
                    outputs,
                    index: self.read(*index),
                }
            }
            Block::Outer { matrix, left, right } => {
                let sums = self.sums(matrix, true);
                let (left, mut right) = (self.read_all(left), self.read_all(right));
                right.resize(sums.stride, right[0]);
                Instruction::Outer { sums, left, right, columns: matrix.columns }
            }
            Block::Scatter { matrix, index, values } => Instruction::Scatter {
                sums: self.sums(matrix, false),
                index: self.read(*index),
                values: self.read_all(values),
            },
            Block::Accumulate { target, .. } => {
                let count = self.scalar_sums.len() as u32;
                let sum = *self.scalar_sums.entry(*target).or_insert(count);
                let factors = self.read_all(&self.operands(id));
                let item = Item::new([sum, factors[0], factors[factors.len() - 1], 0]);
                Instruction::Accumulate { product: factors.len() == 2, items: vec![item] }
            }
        }
    }

    /// The columns whose results are read, and those results.
    fn live_columns(&self, block: Id, matrix: &Matrix) -> (Matrix, Vec<Id>) {
        let parts = self.graph.parts(block);
        let columns: Vec<_> = (0..parts.len()).filter(|&j| self.is_live(parts[j])).collect();
        let outputs = columns.iter().map(|&j| parts[j]).collect();
        (matrix.minor(&(0..matrix.rows).collect::<Vec<_>>(), &columns), outputs)
    }
}

/// Adds an instruction, extending the last one where it is of the same kind.
fn append(instructions: &mut Vec<Instruction>, next: Instruction) {
    use Instruction::{Accumulate, Map};
    match (instructions.last_mut(), next) {
        (Some(Map { op, uniform, items }), Map { op: o, uniform: u, items: more })
            if (*op, *uniform) == (o, u) =>
        {
            items.extend(more);
        }
        (Some(Accumulate { product, items }), Accumulate { product: p, items: more })
            if *product == p =>
        {
            items.extend(more);
        }
        (_, next) => instructions.push(next),
    }
}
