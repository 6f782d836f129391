//! The per-sample program: a graph of scalars that knows nothing of SIMD or memory layout.
//!
//! A node is *uniform* if it depends on weights and constants alone, and is then computed once
//! for a whole batch; otherwise it is *varying*. Building a node folds constants, applies simple
//! identities and reuses an equal node, so slices, zeros and repeated work cost nothing.

use std::collections::HashMap;
use std::rc::Rc;

use crate::op::Op;

pub(crate) type Id = u32;

/// Past this argument `tanh` is ±1 in `f32`, so a clamp in front of it does nothing.
const TANH_SATURATES: f32 = 9.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// The bits of an `f32`.
    Const(u32),
    Weight,
    /// A varying value that the executor supplies.
    Leaf,
    /// Operands past the operation's arity repeat the first.
    Apply(Op, [Id; 3]),
    /// An index into the graph's blocks. Its results are the `Part` nodes that follow it.
    Block(usize),
    /// One result of a block node.
    Part(Id),
}

/// A row-major matrix of uniform nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub entries: Rc<[Id]>,
}

impl Matrix {
    pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> Id) -> Self {
        let entries = (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect();
        Self { rows, columns, entries }
    }

    pub fn at(&self, row: usize, column: usize) -> Id {
        self.entries[row * self.columns + column]
    }

    pub fn transposed(&self) -> Self {
        Self::from_fn(self.columns, self.rows, |row, column| self.at(column, row))
    }

    /// The matrix of the listed rows and columns.
    pub fn minor(&self, rows: &[usize], columns: &[usize]) -> Self {
        Self::from_fn(rows.len(), columns.len(), |row, column| self.at(rows[row], columns[column]))
    }
}

/// An operation on many values. The last three have no result: they add to weight gradients.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Block {
    /// The row vector `inputs` times the matrix.
    Dense { matrix: Matrix, inputs: Vec<Id> },
    /// The row of the matrix that `index` names.
    Lookup { matrix: Matrix, index: Id },
    /// Adds `left[i] right[j]` to the gradient of entry `(i, j)`.
    Outer { matrix: Matrix, left: Vec<Id>, right: Vec<Id> },
    /// Adds `values` to the gradient of the row that `index` names.
    Scatter { matrix: Matrix, index: Id, values: Vec<Id> },
    /// Adds `value` to the gradient of a uniform node.
    Accumulate { target: Id, value: Id },
}

#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub varying: Vec<bool>,
    /// For each node, the tensor operation that made it and its depth within that. Sorting by
    /// this keeps dependencies in order and brings like operations together.
    pub rank: Vec<(u32, u32)>,
    group: u32,
    known: HashMap<Node, Id>,
    known_blocks: HashMap<Block, Id>,
}

impl Graph {
    pub fn new(weights: usize) -> Self {
        let mut graph = Self::default();
        for _ in 0..weights {
            graph.push(Node::Weight, false);
        }
        graph
    }

    pub fn node(&self, id: Id) -> Node {
        self.nodes[id as usize]
    }

    pub fn varies(&self, id: Id) -> bool {
        self.varying[id as usize]
    }

    pub fn value(&self, id: Id) -> Option<f32> {
        if let Node::Const(bits) = self.node(id) { Some(f32::from_bits(bits)) } else { None }
    }

    /// The nodes that a node reads, apart from the entries of a matrix.
    pub fn operands(&self, node: Node) -> Vec<Id> {
        match node {
            Node::Const(_) | Node::Weight | Node::Leaf => Vec::new(),
            Node::Apply(op, operands) => operands[..op.arity()].to_vec(),
            Node::Part(block) => vec![block],
            Node::Block(block) => match &self.blocks[block] {
                Block::Dense { inputs, .. } => inputs.clone(),
                Block::Lookup { index, .. } => vec![*index],
                Block::Outer { left, right, .. } => [&left[..], right].concat(),
                Block::Scatter { index, values, .. } => [&[*index], &values[..]].concat(),
                Block::Accumulate { value, .. } => vec![*value],
            },
        }
    }

    /// The results of a block node.
    pub fn parts(&self, block: Id) -> Vec<Id> {
        let is_part = |id: &Id| self.nodes.get(*id as usize) == Some(&Node::Part(block));
        (block + 1..).take_while(is_part).collect()
    }

    /// Marks the start of another tensor operation.
    pub fn begin_group(&mut self) {
        self.group += 1;
    }

    fn push(&mut self, node: Node, varying: bool) -> Id {
        let ranks = self.operands(node).into_iter().map(|id| self.rank[id as usize]);
        let depth = ranks.filter(|rank| rank.0 == self.group).map(|rank| rank.1 + 1).max();
        self.nodes.push(node);
        self.varying.push(varying);
        self.rank.push((self.group, depth.unwrap_or(0)));
        self.nodes.len() as Id - 1
    }

    fn intern(&mut self, node: Node, varying: bool) -> Id {
        if let Some(&id) = self.known.get(&node) {
            return id;
        }
        let id = self.push(node, varying);
        self.known.insert(node, id);
        id
    }

    pub fn leaf(&mut self) -> Id {
        self.push(Node::Leaf, true)
    }

    pub fn constant(&mut self, value: f32) -> Id {
        self.intern(Node::Const(value.to_bits()), false)
    }

    /// A varying node with the value of `id`.
    pub fn spread(&mut self, id: Id) -> Id {
        if self.varies(id) { id } else { self.intern(Node::Apply(Op::Spread, [id; 3]), true) }
    }

    pub fn unary(&mut self, op: Op, a: Id) -> Id {
        self.apply(op, [a; 3])
    }

    pub fn binary(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.apply(op, [a, b, a])
    }

    /// `op(a, constant)`.
    pub fn with_constant(&mut self, op: Op, a: Id, constant: f32) -> Id {
        let b = self.constant(constant);
        self.binary(op, a, b)
    }

    /// `op(constant, b)`.
    pub fn constant_with(&mut self, op: Op, constant: f32, b: Id) -> Id {
        let a = self.constant(constant);
        self.binary(op, a, b)
    }

    pub fn apply(&mut self, op: Op, operands: [Id; 3]) -> Id {
        let [a, b, c] = operands;
        if let [Some(a), Some(b), Some(c)] = operands.map(|id| self.value(id)) {
            return self.constant(op.apply(a, b, c));
        }
        // Commutative operations put the more constant operand second.
        let place = |id| (!self.varies(id), self.value(id).is_some(), id);
        if matches!(op, Op::Add | Op::Mul) && place(a) > place(b) {
            return self.binary(op, b, a);
        }
        let negated = |id| match self.node(id) {
            Node::Apply(Op::Neg, [inner, ..]) => Some(inner),
            _ => None,
        };
        match (op, self.value(a), self.value(b), negated(a), negated(b)) {
            (Op::Add | Op::Sub, _, Some(0.0), ..) | (Op::Mul | Op::Div, _, Some(1.0), ..) => a,
            (Op::Mul, _, Some(0.0), ..) => b,
            (Op::Mul, _, Some(-1.0), ..) => self.unary(Op::Neg, a),
            (Op::Sub, Some(0.0), ..) => self.unary(Op::Neg, b),
            (Op::Div, _, Some(divisor), ..) if divisor.recip().is_normal() => {
                self.with_constant(Op::Mul, a, divisor.recip())
            }
            (Op::Neg, _, _, Some(inner), _) => inner,
            (Op::Add, .., Some(inner)) => self.binary(Op::Sub, a, inner),
            (Op::Add, _, _, Some(inner), _) => self.binary(Op::Sub, b, inner),
            (Op::Sub, .., Some(inner)) => self.binary(Op::Add, a, inner),
            (Op::Select, Some(mask), ..) => [c, b][usize::from(mask != 0.0)],
            _ => match self.node(a) {
                Node::Apply(clamp @ (Op::AtLeast | Op::AtMost), [inner, bound, _])
                    if op == Op::Tanh && self.saturates(clamp, bound) =>
                {
                    self.unary(Op::Tanh, inner)
                }
                _ => self
                    .intern(Node::Apply(op, operands), operands.iter().any(|&id| self.varies(id))),
            },
        }
    }

    fn saturates(&self, clamp: Op, bound: Id) -> bool {
        let side = if clamp == Op::AtMost { 1.0 } else { -1.0 };
        self.value(bound).is_some_and(|bound| side * bound >= TANH_SATURATES)
    }

    /// The varying `y` of a node that is `1 − y²`, the slope of `tanh` where it has that value.
    pub fn slope_of(&self, id: Id) -> Option<Id> {
        let Node::Apply(Op::Sub, [one, square, _]) = self.node(id) else { return None };
        let Node::Apply(Op::Mul, [y, again, _]) = self.node(square) else { return None };
        (self.value(one) == Some(1.0) && y == again && self.varies(y)).then_some(y)
    }

    /// `1 − y²` in nodes of its own, even if the graph has it already.
    pub fn slope_anew(&mut self, y: Id) -> Id {
        let (one, square) = (self.constant(1.0), self.push(Node::Apply(Op::Mul, [y; 3]), true));
        self.push(Node::Apply(Op::Sub, [one, square, one]), true)
    }

    /// −1, 0 or 1.
    pub fn sign(&mut self, a: Id) -> Id {
        let above = self.constant_with(Op::Less, 0.0, a);
        let below = self.with_constant(Op::Less, a, 0.0);
        self.binary(Op::Sub, above, below)
    }

    /// Whether a node is plainly a whole number: a rounded value, shifted or bounded by constants.
    pub fn is_whole(&self, id: Id) -> bool {
        let whole_constant = |id| self.value(id).is_some_and(|value| value.fract() == 0.0);
        match self.node(id) {
            Node::Apply(Op::Floor | Op::Round, _) => true,
            Node::Apply(Op::Add | Op::Sub | Op::Mul | Op::AtLeast | Op::AtMost, [a, b, _]) => {
                whole_constant(b) && self.is_whole(a)
            }
            _ => whole_constant(id),
        }
    }

    /// The sum of the products of pairs.
    pub fn dot(&mut self, pairs: impl IntoIterator<Item = (Id, Id)>) -> Id {
        let zero = self.constant(0.0);
        pairs.into_iter().fold(zero, |sum, (a, b)| {
            let product = self.binary(Op::Mul, a, b);
            self.binary(Op::Add, sum, product)
        })
    }

    /// The places in `ids` that do not hold the constant zero.
    pub fn non_zero(&self, ids: &[Id]) -> Vec<usize> {
        (0..ids.len()).filter(|&place| self.value(ids[place]) != Some(0.0)).collect()
    }

    /// The row vector `inputs` times a matrix. Tiny, sparse and wholly uniform products become
    /// scalar operations.
    pub fn dense(&mut self, inputs: &[Id], matrix: &Matrix) -> Vec<Id> {
        let rows = self.non_zero(inputs);
        let matrix = matrix.minor(&rows, &(0..matrix.columns).collect::<Vec<_>>());
        let inputs: Vec<_> = rows.iter().map(|&row| inputs[row]).collect();
        let filled = self.non_zero(&matrix.entries).len();
        if filled <= 4.max(matrix.entries.len() / 3) || !inputs.iter().any(|&id| self.varies(id)) {
            let column =
                |j| (0..inputs.len()).map(|i| (inputs[i], matrix.at(i, j))).collect::<Vec<_>>();
            return (0..matrix.columns).map(|j| self.dot(column(j))).collect();
        }
        let inputs = inputs.into_iter().map(|id| self.spread(id)).collect();
        self.block(matrix.columns, Block::Dense { matrix, inputs })
    }

    /// The row of a table that is nearest to a varying index, which so needs no clamp of its own.
    pub fn lookup(&mut self, matrix: Matrix, mut index: Id) -> Vec<Id> {
        for (clamp, end) in [(Op::AtMost, matrix.rows - 1), (Op::AtLeast, 0)] {
            if let Node::Apply(op, [inner, bound, _]) = self.node(index)
                && op == clamp
                && self.value(bound) == Some(end as f32)
            {
                index = inner;
            }
        }
        self.block(matrix.columns, Block::Lookup { matrix, index })
    }

    fn block(&mut self, results: usize, block: Block) -> Vec<Id> {
        if let Some(&id) = self.known_blocks.get(&block) {
            return self.parts(id);
        }
        let id = self.sink(block.clone());
        self.known_blocks.insert(block, id);
        (0..results).map(|_| self.push(Node::Part(id), true)).collect()
    }

    /// Adds a block that is never merged with an equal one, as each adds to a gradient.
    pub fn sink(&mut self, block: Block) -> Id {
        self.blocks.push(block);
        self.push(Node::Block(self.blocks.len() - 1), true)
    }
}
