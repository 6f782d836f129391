//! Reverse-mode differentiation of a traced step, as more nodes of the same graph.

use std::f32::consts::FRAC_2_SQRT_PI;

use crate::capture::Trace;
use crate::cpu::summed_columns;
use crate::graph::{Block, Graph, Id, Matrix, Node};
use crate::op::Op;

/// The backward sweep of one step.
pub(crate) struct Reverse {
    /// The first node that belongs to the sweep.
    pub first: Id,
    /// Leaves for the adjoints of the next carried values, then of the outputs.
    pub seeds: Vec<Id>,
    /// The adjoints of the carried values.
    pub carried: Vec<Id>,
    /// The blocks that add to the adjoints of uniform nodes.
    pub sinks: Vec<Id>,
    /// `[to, from, factor]` in running order: `adjoint[to] += value[factor] × adjoint[from]` takes
    /// the adjoints of uniform nodes back to the weights.
    pub edges: Vec<[Id; 3]>,
}

struct Sweep<'a> {
    graph: &'a mut Graph,
    /// Whether a node depends smoothly on the weights or the carried values.
    active: Vec<bool>,
    adjoints: Vec<Id>,
    /// Whether an adjoint arrives at a uniform node.
    reached: Vec<bool>,
    sinks: Vec<Id>,
}

pub(crate) fn differentiate(trace: &mut Trace) -> Reverse {
    let active = activity(trace);
    let graph = &mut trace.graph;
    let zero = graph.constant(0.0);
    let (first, count) = (graph.nodes.len() as Id, active.len());
    let (adjoints, reached) = (vec![zero; count], vec![false; count]);
    let mut sweep = Sweep { graph, active, adjoints, reached, sinks: Vec::new() };

    sweep.graph.begin_group();
    let results = [&trace.next[..], &trace.outputs].concat();
    let seeds: Vec<_> = results.iter().map(|_| sweep.graph.leaf()).collect();
    results.iter().zip(&seeds).for_each(|(&result, &seed)| sweep.add(result, seed));

    let mut group = None;
    for id in (0..count as Id).rev() {
        if !sweep.graph.varies(id) || !sweep.active[id as usize] {
            continue;
        }
        let current = sweep.graph.rank[id as usize].0;
        if group.replace(current) != Some(current) {
            sweep.graph.begin_group();
        }
        match sweep.graph.node(id) {
            Node::Apply(op, operands) => sweep.through_op(id, op, operands),
            Node::Block(block) => sweep.through_block(id, sweep.graph.blocks[block].clone()),
            _ => {}
        }
    }
    let carried = trace.carried.iter().map(|&id| sweep.graph.spread(sweep.adjoints[id as usize]));
    let carried = carried.collect();
    let edges = sweep.uniform_edges();
    Reverse { first, seeds, carried, sinks: sweep.sinks, edges }
}

fn activity(trace: &Trace) -> Vec<bool> {
    let graph = &trace.graph;
    let mut active: Vec<bool> = Vec::with_capacity(graph.nodes.len());
    for (id, &node) in graph.nodes.iter().enumerate() {
        let any = |ids: &[Id]| ids.iter().any(|&id| active[id as usize]);
        active.push(match node {
            Node::Weight => true,
            Node::Leaf => trace.carried.contains(&(id as Id)),
            Node::Apply(Op::Less | Op::Equal | Op::Floor | Op::Round, _) => false,
            Node::Block(block) => match &graph.blocks[block] {
                Block::Dense { matrix, inputs } => any(inputs) || any(&matrix.entries),
                Block::Lookup { matrix, .. } => any(&matrix.entries),
                _ => false,
            },
            _ => any(&graph.operands(node)),
        });
    }
    active
}

impl Sweep<'_> {
    fn is_active(&self, id: Id) -> bool {
        self.active[id as usize]
    }

    fn add(&mut self, target: Id, value: Id) {
        if !self.is_active(target) || self.graph.value(value) == Some(0.0) {
            return;
        }
        if self.graph.varies(target) {
            let adjoint = &mut self.adjoints[target as usize];
            *adjoint = self.graph.binary(Op::Add, *adjoint, value);
        } else {
            self.reached[target as usize] = true;
            self.sinks.push(self.graph.sink(Block::Accumulate { target, value }));
        }
    }

    fn through_op(&mut self, id: Id, op: Op, operands: [Id; 3]) {
        let adjoint = self.adjoints[id as usize];
        if self.graph.value(adjoint).is_some() {
            return;
        }
        if op == Op::Mul && operands[0] == operands[1] {
            let (size, factor) = match self.graph.node(adjoint) {
                Node::Apply(Op::Neg, [size, ..]) => (size, -2.0),
                _ => (adjoint, 2.0),
            };
            let half = self.graph.binary(Op::Mul, size, operands[0]);
            let value = self.graph.with_constant(Op::Mul, half, factor);
            return self.add(operands[0], value);
        }
        for (place, &operand) in operands[..op.arity()].iter().enumerate() {
            if self.is_active(operand) {
                let factor = partial(self.graph, id, op, operands, place);
                let value = self.scaled(adjoint, factor);
                self.add(operand, value);
            }
        }
    }

    /// `adjoint × factor`. A slope is cheaper to work out again than to keep, and a choice is
    /// cheaper than a product with one minus its mask.
    fn scaled(&mut self, adjoint: Id, factor: Id) -> Id {
        let graph = &mut *self.graph;
        if let Node::Apply(Op::Sub, [one, mask, _]) = graph.node(factor)
            && graph.value(one) == Some(1.0)
            && matches!(graph.node(mask), Node::Apply(Op::Less | Op::Equal, _))
        {
            let zero = graph.constant(0.0);
            return graph.apply(Op::Select, [mask, zero, adjoint]);
        }
        let factor = graph.slope_of(factor).map_or(factor, |y| graph.slope_anew(y));
        graph.binary(Op::Mul, adjoint, factor)
    }

    fn through_block(&mut self, id: Id, block: Block) {
        let all: Vec<_> = self.graph.parts(id).iter().map(|&p| self.adjoints[p as usize]).collect();
        let columns = self.graph.non_zero(&all);
        let values: Vec<_> = columns.iter().map(|&column| all[column]).collect();
        let narrowed =
            |matrix: &Matrix| matrix.minor(&(0..matrix.rows).collect::<Vec<_>>(), &columns);
        match block {
            _ if values.is_empty() => {}
            Block::Dense { matrix, inputs } => {
                let matrix = narrowed(&matrix);
                let transposed = matrix.transposed();
                if self.reaches(&matrix) {
                    let (left, right) = (inputs.clone(), values.clone());
                    // Either orientation gives the same sums; the kernel vectorises over columns.
                    // A tie goes the same way for a matrix and its transpose, which then share sums.
                    let cost =
                        |m: &Matrix| ((m.rows + 3) * summed_columns(m.columns), m.entries.clone());
                    self.sinks.push(self.graph.sink(if cost(&matrix) <= cost(&transposed) {
                        Block::Outer { matrix, left, right }
                    } else {
                        Block::Outer { matrix: transposed.clone(), left: right, right: left }
                    }));
                }
                let back = self.graph.dense(&values, &transposed);
                inputs.into_iter().zip(back).for_each(|(input, value)| self.add(input, value));
            }
            Block::Lookup { matrix, index } => {
                let matrix = narrowed(&matrix);
                if self.reaches(&matrix) {
                    self.sinks.push(self.graph.sink(Block::Scatter { matrix, index, values }));
                }
            }
            _ => unreachable!("the forward step has no sinks"),
        }
    }

    /// Marks the matrix's active entries as reached, and says whether it has any.
    fn reaches(&mut self, matrix: &Matrix) -> bool {
        matrix.entries.iter().for_each(|&id| self.reached[id as usize] = self.active[id as usize]);
        matrix.entries.iter().any(|&id| self.is_active(id))
    }

    fn uniform_edges(&mut self) -> Vec<[Id; 3]> {
        let mut edges = Vec::new();
        for id in (0..self.reached.len() as Id).rev() {
            let (true, Node::Apply(op, operands)) =
                (self.reached[id as usize], self.graph.node(id))
            else {
                continue;
            };
            for (place, &operand) in operands[..op.arity()].iter().enumerate() {
                if self.is_active(operand) {
                    self.reached[operand as usize] = true;
                    edges.push([operand, id, partial(self.graph, id, op, operands, place)]);
                }
            }
        }
        edges
    }
}

/// The derivative of `y = op(a, b, c)` by the operand at `place`.
fn partial(graph: &mut Graph, y: Id, op: Op, [a, b, _]: [Id; 3], place: usize) -> Id {
    let g = graph;
    let pick = |g: &mut Graph, mask, set: bool| {
        if set { mask } else { g.constant_with(Op::Sub, 1.0, mask) }
    };
    match (op, place) {
        (Op::Spread | Op::Add, _) | (Op::Sub, 0) => g.constant(1.0),
        (Op::Neg | Op::Sub, _) => g.constant(-1.0),
        (Op::Floor | Op::Round | Op::Less | Op::Equal, _) | (Op::Select, 0) => g.constant(0.0),
        (Op::Mul, _) => [b, a][place],
        (Op::Div, 0) => g.constant_with(Op::Div, 1.0, b),
        (Op::Div, _) => {
            let (minus, inverse) = (g.unary(Op::Neg, y), g.constant_with(Op::Div, 1.0, b));
            g.binary(Op::Mul, minus, inverse)
        }
        (Op::Abs, _) => g.sign(a),
        (Op::Sqrt, _) => g.constant_with(Op::Div, 0.5, y),
        (Op::Tanh, _) => {
            let square = g.binary(Op::Mul, y, y);
            g.constant_with(Op::Sub, 1.0, square)
        }
        (Op::Exp, _) => y,
        (Op::Sin, _) => g.unary(Op::Cos, a),
        (Op::Cos, _) => {
            let sine = g.unary(Op::Sin, a);
            g.unary(Op::Neg, sine)
        }
        (Op::Log, _) => g.constant_with(Op::Div, 1.0, a),
        (Op::Log1p, _) => {
            let shifted = g.with_constant(Op::Add, a, 1.0);
            g.constant_with(Op::Div, 1.0, shifted)
        }
        (Op::Erf, _) => {
            let minus = g.unary(Op::Neg, a);
            let exponent = g.binary(Op::Mul, minus, a);
            let bell = g.unary(Op::Exp, exponent);
            g.with_constant(Op::Mul, bell, FRAC_2_SQRT_PI)
        }
        (Op::AtLeast | Op::AtMost, _) => {
            let (low, high) = if op == Op::AtLeast { (a, b) } else { (b, a) };
            let bounded = g.binary(Op::Less, low, high);
            pick(g, bounded, place == 1)
        }
        (Op::Select, _) => pick(g, a, place == 1),
        (Op::Atan2, _) => {
            let (radius, minus) = (g.dot([(a, a), (b, b)]), g.unary(Op::Neg, a));
            g.binary(Op::Div, [b, minus][place], radius)
        }
        (Op::Pow, 0) => {
            let lower = g.with_constant(Op::Sub, b, 1.0);
            let power = g.binary(Op::Pow, a, lower);
            g.binary(Op::Mul, b, power)
        }
        (Op::Pow, _) => {
            let log = g.unary(Op::Log, a);
            g.binary(Op::Mul, y, log)
        }
        (Op::Slope | Op::MulAdd | Op::MulSub, _) => unreachable!("the scheduler fuses later"),
    }
}
