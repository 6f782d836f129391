//! Folds graph nodes into wide instructions, since a GPU's time goes by the depth of a program.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::address::{Address, CONSTANTS, NEGATED, ONE, ZERO, maker};
use crate::graph::{Block, Graph, Id, Matrix, Node};
use crate::op::Op;

/// What surrounds a pass.
pub(super) trait Context {
    /// The address of a node that the pass is given, or `None` if it must compute the node.
    fn given(&mut self, graph: &Graph, id: Id) -> Option<Address>;
    /// The index of a row-major copy of the matrix among the uniforms.
    fn packed(&mut self, graph: &Graph, matrix: &Matrix) -> u32;
}

#[derive(Clone, Debug)]
pub(super) enum Factor {
    Value(Address),
    /// `Σ inputs[k] × uniforms[first + k × stride]`.
    Dense {
        first: u32,
        stride: u32,
        inputs: Rc<[Address]>,
    },
    /// `uniforms[first + min(index, last)]`.
    Lookup {
        first: u32,
        last: u32,
        index: Address,
    },
}

/// `op(a × b + factor × scale + addend, second)`, where `[a, b]` is `product`, which only goes
/// with a factor that is a plain value. A `Select` takes `addend` as its mask instead.
#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub op: Op,
    pub product: [Address; 2],
    pub factor: Factor,
    pub scale: Address,
    pub addend: Address,
    pub second: Address,
    /// Where the result is stored in device memory.
    pub keep: Option<Address>,
    /// One more than the highest level among the operands.
    pub level: u32,
}

impl Instruction {
    pub fn operands(&self) -> impl Iterator<Item = Address> {
        let own = [self.product[0], self.product[1], self.scale, self.addend, self.second];
        own.into_iter().chain(self.factor.operands().iter().copied())
    }
}

impl Factor {
    fn operands(&self) -> &[Address] {
        match self {
            Self::Value(address) | Self::Lookup { index: address, .. } => {
                std::slice::from_ref(address)
            }
            Self::Dense { inputs, .. } => inputs,
        }
    }
}

/// A factor times a scale.
#[derive(Clone, Debug)]
struct Term(Factor, Address);

impl Term {
    fn of(address: Address) -> Self {
        Self(Factor::Value(address), ONE)
    }

    fn is_unscaled(&self) -> bool {
        self.1 & !NEGATED == ONE
    }

    /// The term as an operand, if it needs no arithmetic.
    fn plain(&self) -> Option<Address> {
        let Factor::Value(address) = self.0 else { return None };
        self.is_unscaled().then_some(address ^ (self.1 & NEGATED))
    }

    /// How many of an instruction's two products it takes up.
    fn weight(&self) -> usize {
        match self.0 {
            Factor::Value(_) => usize::from(self.plain().is_none()),
            _ => 2,
        }
    }
}

#[derive(Default)]
struct Folder {
    instructions: Vec<Instruction>,
    /// Each node as a sum. Only a node that is read once stays more than a plain operand.
    sums: HashMap<Id, Vec<Term>>,
}

/// The instructions that store each node of `results` at its address, in a valid order.
pub(super) fn fold(
    graph: &Graph,
    context: &mut impl Context,
    results: &[(Id, Address)],
) -> Vec<Instruction> {
    let mut folder = Folder::default();
    let mut reads = BTreeMap::<Id, usize>::new();
    let mut open: Vec<_> = results.iter().rev().map(|result| result.0).collect();
    while let Some(id) = open.pop() {
        if folder.sums.contains_key(&id) {
            continue;
        }
        if let Some(count) = reads.get_mut(&id) {
            *count += 1;
        } else if let Some(address) = context.given(graph, id) {
            folder.sums.insert(id, vec![Term::of(address)]);
        } else {
            reads.insert(id, 1);
            open.extend(graph.operands(graph.node(id)).into_iter().rev());
        }
    }

    // The parts of a block follow it, so one block is open at a time.
    let mut block = None;
    for (id, count) in reads {
        let sum = match graph.node(id) {
            Node::Apply(op, operands) => folder.apply(op, operands),
            Node::Block(index) => {
                block = Some(folder.first_part(graph, context, &graph.blocks[index]));
                continue;
            }
            Node::Part(of) => {
                let mut part = block.clone().expect("a part follows its block");
                match &mut part {
                    Factor::Dense { first, .. } => *first += id - of - 1,
                    Factor::Lookup { first, last, .. } => *first += (id - of - 1) * (*last + 1),
                    Factor::Value(_) => {}
                }
                vec![Term(part, ONE)]
            }
            Node::Const(_) | Node::Weight | Node::Leaf => unreachable!("the context gives these"),
        };
        let sum = if count > 1 { vec![Term::of(folder.total(sum))] } else { sum };
        folder.sums.insert(id, sum);
    }

    for &(id, address) in results {
        let value = folder.operand(id);
        let is_free = |&at: &usize| value & NEGATED == 0 && folder.instructions[at].keep.is_none();
        let at = maker(value).filter(is_free).unwrap_or_else(|| {
            folder.emit(Op::Spread, vec![Term::of(value)], ZERO, ZERO);
            folder.instructions.len() - 1
        });
        folder.instructions[at].keep = Some(address);
    }
    folder.instructions
}

impl Folder {
    fn take(&mut self, id: Id) -> Vec<Term> {
        let sum = self.sums.get_mut(&id).expect("operands come first");
        if matches!(&sum[..], [term] if term.plain().is_some()) {
            sum.clone()
        } else {
            std::mem::take(sum)
        }
    }

    fn operand(&mut self, id: Id) -> Address {
        let sum = self.take(id);
        self.total(sum)
    }

    fn total(&mut self, sum: Vec<Term>) -> Address {
        let plain = if let [term] = &sum[..] { term.plain() } else { None };
        plain.unwrap_or_else(|| self.add_up(Op::Spread, sum, ZERO))
    }

    fn first_part(&mut self, graph: &Graph, context: &mut impl Context, block: &Block) -> Factor {
        match block {
            Block::Dense { matrix, inputs } => Factor::Dense {
                first: context.packed(graph, matrix),
                stride: matrix.columns as u32,
                inputs: inputs.iter().map(|&id| self.operand(id)).collect(),
            },
            Block::Lookup { matrix, index } => Factor::Lookup {
                first: context.packed(graph, &matrix.transposed()),
                last: matrix.rows as u32 - 1,
                index: self.operand(*index),
            },
            _ => unreachable!("nothing reads a block that adds to a gradient"),
        }
    }

    fn apply(&mut self, op: Op, [a, b, c]: [Id; 3]) -> Vec<Term> {
        let negated = |mut sum: Vec<Term>| {
            sum.iter_mut().for_each(|term| term.1 ^= NEGATED);
            sum
        };
        match op {
            Op::Spread => self.take(a),
            Op::Neg => negated(self.take(a)),
            Op::Add | Op::Sub => {
                let (left, right) = (self.take(a), self.take(b));
                let mut both = [left, if op == Op::Sub { negated(right) } else { right }];
                both.sort_by_key(Vec::len);
                let [short, mut long] = both;
                long.extend(short);
                long
            }
            Op::Mul => {
                let mut both = [self.take(a), self.take(b)];
                let is_block = |sum: &[Term]| matches!(sum, [term] if term.weight() == 2 && term.is_unscaled());
                both.sort_by_key(|sum| is_block(sum));
                let [scale, mut sum] = both;
                if !is_block(&sum) {
                    sum = vec![Term::of(self.total(sum))];
                }
                sum[0].1 = self.total(scale) ^ (sum[0].1 & NEGATED);
                sum
            }
            Op::Select => {
                let [mask, chosen, other] = [a, b, c].map(|id| self.operand(id));
                vec![Term::of(self.emit(op, vec![Term::of(chosen)], mask, other))]
            }
            _ => {
                let second = if op.arity() > 1 { self.operand(b) } else { ZERO };
                let sum = self.take(a);
                vec![Term::of(self.add_up(op, sum, second))]
            }
        }
    }

    fn level(&self, operands: impl Iterator<Item = Address>) -> u32 {
        operands.filter_map(maker).map(|at| self.instructions[at].level).max().unwrap_or(0)
    }

    /// `op(sum, second)`, as a tree that takes the terms in the order in which they are ready.
    fn add_up(&mut self, op: Op, sum: Vec<Term>, second: Address) -> Address {
        let key = |this: &Self, term: &Term, serial: usize| {
            let level = this.level(term.0.operands().iter().copied().chain([term.1]));
            (level, Reverse(term.weight() == 0), serial)
        };
        let mut serial = sum.len();
        let keyed = sum.into_iter().enumerate().map(|(at, term)| (key(self, &term, at), term));
        let mut waiting: BTreeMap<_, _> = keyed.collect();
        loop {
            let (mut terms, mut addend, mut room) = (Vec::new(), None, 2);
            while let Some(next) = waiting.first_entry() {
                let weight = next.get().weight().max(1);
                if addend.is_none() && next.get().plain().is_some() {
                    addend = next.remove().plain();
                } else if weight <= room {
                    room -= weight;
                    terms.push(next.remove());
                } else {
                    break;
                }
            }
            let addend = addend.unwrap_or(ZERO);
            if waiting.is_empty() {
                return self.emit(op, terms, addend, second);
            }
            let part = Term::of(self.emit(Op::Spread, terms, addend, ZERO));
            waiting.insert(key(self, &part, serial), part);
            serial += 1;
        }
    }

    fn emit(&mut self, op: Op, mut terms: Vec<Term>, addend: Address, second: Address) -> Address {
        let Term(factor, scale) = terms.pop().unwrap_or(Term::of(ZERO));
        let product = match terms.pop() {
            Some(Term(Factor::Value(a), b)) => [a, b],
            _ => [ZERO; 2],
        };
        let mut new =
            Instruction { op, product, factor, scale, addend, second, keep: None, level: 0 };
        new.level = 1 + self.level(new.operands());
        self.instructions.push(new);
        CONSTANTS + self.instructions.len() as u32 - 1
    }
}
