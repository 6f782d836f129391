//! The work on the weights alone, as a table for the kernel `levels`: the prologue computes the
//! uniforms that the rollout reads, and the epilogue takes the sums back to the weights.
//!
//! An item is a quad, and gives one float. Its words are the operation with a number above the low
//! byte, the result's place, and two more. Most items are sums of products. The number counts
//! their terms; a single term is the last two words, and the third points to longer lists. For
//! other operations the last two words and the number are the operands' places.
//!
//! The items of a level read only the results of earlier levels.

use std::collections::HashMap;

use super::GpuError;
use super::kernels::{Quad, THREADS};
use crate::graph::{Graph, Id, Node};
use crate::op::Op;

const SUM: u32 = 255;
const NEGATED: u32 = 1 << 31;
/// A longer sum is shared among several items.
const LONGEST_SUM: usize = 32;
/// A sum this short is repeated in its readers, which saves a level.
const REPEATED_SUM: usize = 4;
/// A level with more items gets a dispatch of its own, on many workgroups.
const WIDE_LEVEL: usize = 4 * THREADS;
/// So many workgroups fill a laptop's GPU. In a wider level, a thread takes several items.
const LEVEL_GROUPS: usize = 64;
/// The places of a store that fit above an item's low byte.
const MOST_PLACES: usize = 1 << 24;

/// Some levels that run in one dispatch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stage {
    /// The place of the first level's quad, which holds the place and the number of its items.
    pub first: usize,
    pub levels: usize,
    pub groups: usize,
    pub items: usize,
}

/// A product of the floats at two places, and the first level that can read it.
#[derive(Clone, Copy)]
struct Term {
    places: [u32; 2],
    level: usize,
}

/// Items by level, whose results are in one array.
struct Levels<'a> {
    table: &'a mut Vec<Quad>,
    levels: Vec<Vec<Quad>>,
    /// The floats of the array that are in use.
    length: usize,
    /// The place of the constant 1 in the store.
    one: u32,
}

impl Levels<'_> {
    fn new_place(&mut self) -> u32 {
        self.length += 1;
        self.length as u32 - 1
    }

    fn add(&mut self, level: usize, item: Quad) -> Term {
        self.levels.resize(self.levels.len().max(level + 1), Vec::new());
        self.levels[level].push(item);
        Term { places: [self.one, item[1]], level: level + 1 }
    }

    fn sum(&mut self, terms: &[Term], result: u32) -> Term {
        if terms.len() > LONGEST_SUM {
            let parts: Vec<_> = terms.chunks(LONGEST_SUM).map(|part| self.stored(part)).collect();
            return self.sum(&parts, result);
        }
        let [a, b] = if let [single] = terms {
            single.places
        } else {
            let first = self.table.len() as u32;
            let quad = |two: &[Term]| {
                bytemuck::cast::<_, Quad>([two[0].places, two[two.len() - 1].places])
            };
            self.table.extend(terms.chunks(2).map(quad));
            [first, 0]
        };
        let level = terms.iter().map(|term| term.level).max().unwrap_or(0);
        self.add(level, [SUM | (terms.len() as u32) << 8, result, a, b])
    }

    /// A sum as one times a single float.
    fn stored(&mut self, terms: &[Term]) -> Term {
        match terms {
            [single] if single.places[0] == self.one => *single,
            _ => {
                let result = self.new_place();
                self.sum(terms, result)
            }
        }
    }

    /// Appends the items to the table. Gives the dispatches, and the length of the results' array.
    fn finish(self) -> (Vec<Stage>, usize) {
        let (first, mut stages) = (self.table.len(), Vec::<Stage>::new());
        self.table.resize(first + self.levels.len(), [0; 4]);
        for (first, items) in (first..).zip(self.levels) {
            self.table[first] = [self.table.len() as u32, items.len() as u32, 0, 0];
            let count = items.len();
            let groups = if count > WIDE_LEVEL { count.div_ceil(THREADS) } else { 1 };
            self.table.extend(items);
            match stages.last_mut() {
                Some(last) if last.groups == 1 && groups == 1 => {
                    last.levels += 1;
                    last.items += count;
                }
                _ => stages.push(Stage {
                    first,
                    levels: 1,
                    groups: groups.min(LEVEL_GROUPS),
                    items: count,
                }),
            }
        }
        (stages, self.length)
    }
}

/// The uniform nodes' values in the store.
pub(super) struct Prologue {
    pub stages: Vec<Stage>,
    /// A member's store, with the constants filled in.
    pub store: Vec<f32>,
    places: HashMap<Id, u32>,
    one: u32,
}

impl Prologue {
    /// Puts `packed` into the store from its float `first` on, and gives `others` a place there.
    pub fn new(
        graph: &Graph,
        (first, packed): (usize, &[Option<Id>]),
        others: &[Id],
        table: &mut Vec<Quad>,
    ) -> Result<Self, GpuError> {
        let one = (first + packed.len()) as u32;
        let mut levels = Levels { table, levels: Vec::new(), length: one as usize + 1, one };
        let mut constants = vec![(one, 1.0)];
        // A value with a single reader becomes part of that reader's sum.
        let mut readers = vec![0_usize; graph.nodes.len()];
        packed.iter().flatten().chain(others).for_each(|&id| readers[id as usize] += 2);
        for id in (0..graph.nodes.len()).rev() {
            if readers[id] > 0 {
                graph.operands(graph.nodes[id]).iter().for_each(|&a| readers[a as usize] += 1);
            }
        }
        let mut sums = vec![Vec::new(); graph.nodes.len()];
        let mut stored = HashMap::<Id, Term>::new();
        let mut store = |id: Id, sums: &[Vec<Term>], levels: &mut Levels| {
            *stored.entry(id).or_insert_with(|| levels.stored(&sums[id as usize]))
        };
        for id in (0..graph.nodes.len()).filter(|&id| readers[id] > 0) {
            let given = |place| vec![Term { places: [one, place], level: 0 }];
            sums[id] = match graph.nodes[id] {
                Node::Weight => given(id as u32),
                Node::Const(bits) => {
                    constants.push((levels.new_place(), f32::from_bits(bits)));
                    given(levels.length as u32 - 1)
                }
                Node::Apply(op @ (Op::Add | Op::Sub | Op::Neg), operands) => {
                    let mut all = Vec::new();
                    for (which, &of) in operands[..op.arity()].iter().enumerate() {
                        let mut terms = match readers[of as usize] {
                            1 => std::mem::take(&mut sums[of as usize]),
                            _ => vec![store(of, &sums, &mut levels)],
                        };
                        if op == Op::Neg || (op == Op::Sub && which == 1) {
                            terms.iter_mut().for_each(|term| term.places[0] ^= NEGATED);
                        }
                        if terms.len() > all.len() {
                            std::mem::swap(&mut terms, &mut all);
                        }
                        all.extend(terms);
                    }
                    all
                }
                Node::Apply(op, operands) => {
                    let operands = operands.map(|of| store(of, &sums, &mut levels));
                    let [a, b, c] = operands.map(|term| term.places[1]);
                    let level = operands.iter().map(|term| term.level).max().unwrap_or(0);
                    if op == Op::Mul {
                        vec![Term { places: [a, b], level }]
                    } else {
                        let result = levels.new_place();
                        vec![levels.add(level, [op as u32 | c << 8, result, a, b])]
                    }
                }
                _ => unreachable!("a uniform node reads no varying one"),
            };
        }
        for (place, id) in (first as u32..).zip(packed).filter_map(|(at, id)| Some((at, (*id)?))) {
            if let Some(value) = graph.value(id) {
                constants.push((place, value));
            } else if sums[id as usize].len() <= REPEATED_SUM {
                levels.sum(&sums[id as usize], place);
            } else {
                let whole = store(id, &sums, &mut levels);
                levels.sum(&[whole], place);
            }
        }
        let place = |&id: &Id| match graph.value(id) {
            Some(1.0) => (id, one),
            _ => (id, store(id, &sums, &mut levels).places[1]),
        };
        let places = others.iter().map(place).collect();
        let (stages, length) = levels.finish();
        if length > MOST_PLACES {
            return Err(GpuError::TooLarge("the model"));
        }
        let mut store = vec![0.0; length];
        constants.into_iter().for_each(|(place, value)| store[place as usize] = value);
        Ok(Self { stages, store, places, one })
    }

    /// The epilogue's dispatches and the length of its array. That starts with the sums, and has
    /// the adjoints of `results` from its float `first` on. `edges` are those of the reverse sweep.
    pub fn epilogue(
        &self,
        sums: &[(usize, Id)],
        edges: &[[Id; 3]],
        (first, results): (usize, &[Id]),
        table: &mut Vec<Quad>,
    ) -> (Vec<Stage>, usize) {
        let (one, length) = (self.one, first + results.len());
        let mut levels = Levels { table, levels: Vec::new(), length, one };
        let mut adjoints = HashMap::<Id, Vec<Term>>::new();
        for &(place, id) in sums {
            adjoints.entry(id).or_default().push(Term { places: [one, place as u32], level: 0 });
        }
        for &[to, from, factor] in edges {
            let (factor, terms) = (self.places[&factor], adjoints.entry(from).or_default());
            if !terms.is_empty() && (factor != one || terms.len() > REPEATED_SUM) {
                *terms = vec![levels.stored(terms)];
            }
            let scaled = |term: &Term| match factor == one {
                true => *term,
                false => Term { places: [factor, term.places[1]], ..*term },
            };
            let terms: Vec<_> = terms.iter().map(scaled).collect();
            adjoints.entry(to).or_default().extend(terms);
        }
        for (place, id) in (first as u32..).zip(results) {
            levels.sum(adjoints.get(id).map_or(&[], Vec::as_slice), place);
        }
        levels.finish()
    }
}
