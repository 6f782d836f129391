//! Lays instructions out in rows that a workgroup runs side by side, and gives results slots.

use std::collections::HashMap;
use std::rc::Rc;

use super::address::{Address, CONSTANTS, FRAME, NEGATED, ZERO, maker};
use super::fold::{Factor, Instruction};
use super::kernels::interpret::{COUNT_SHIFT, DENSE, LOOKUP, SLOT_SHIFT, SLOTS};
use super::kernels::{Quad, THREADS};

/// An encoded pass.
#[derive(Default)]
pub(super) struct Pass {
    /// For each row, the place of its first instruction in the code, and how many it has.
    pub rows: Vec<Quad>,
    /// A bound on the turns that a thread takes through the interpreter's loops.
    pub turns: usize,
    /// Whether values that did not fit into workgroup memory pass through device memory.
    pub spills: bool,
}

/// Appends the instructions to `code`. Spilled values get new slots at the end of `frame`.
pub(super) fn encode(mut all: Vec<Instruction>, code: &mut Vec<Quad>, frame: &mut u32) -> Pass {
    postpone(&mut all);
    // Threads that run in step should do like work.
    let mut order: Vec<_> = (0..all.len()).collect();
    order.sort_by_key(|&at| (all[at].level, kind(&all[at].factor), all[at].op));
    let levels = order.chunk_by(|&a, &b| all[a].level == all[b].level);
    let rows: Vec<_> = levels.flat_map(|level| level.chunks(THREADS)).collect();

    let mut last_read = vec![None; all.len()];
    for (index, row) in rows.iter().enumerate() {
        let read = row.iter().flat_map(|&at| all[at].operands()).filter_map(maker);
        read.for_each(|at| last_read[at] = Some(index));
    }

    let mut pass = Pass::default();
    let mut free: Vec<_> = (CONSTANTS..SLOTS as u32).rev().collect();
    let mut released = vec![Vec::new(); rows.len()];
    let (mut homes, mut lists) = (vec![ZERO; all.len()], HashMap::new());
    for (index, row) in rows.iter().enumerate() {
        let (mut words, mut longest) = (Vec::new(), 0);
        for &at in *row {
            let mut slot = ZERO;
            if let Some(last) = last_read[at] {
                if let Some(spare) = free.pop() {
                    (slot, homes[at]) = (spare, spare);
                    released[last].push(spare);
                } else {
                    pass.spills = true;
                    homes[at] = *all[at].keep.get_or_insert_with(|| {
                        *frame += 1;
                        FRAME | (*frame - 1)
                    });
                }
            }
            let home = |a: Address| maker(a).map_or(a, |made| homes[made] | (a & NEGATED));
            let Instruction { op, product, factor, scale, addend, second, keep, .. } = &all[at];
            let (count, [a, b, c]) = match factor {
                Factor::Value(value) => (0, [product[0], product[1], *value].map(home)),
                Factor::Lookup { first, last, index } => (0, [*first, *last, home(*index)]),
                Factor::Dense { first, stride, inputs } => {
                    let list = lists.entry(Rc::as_ptr(inputs)).or_insert_with(|| {
                        let start = code.len() as u32;
                        let input = |four: &[Address], k| four.get(k).map_or(ZERO, |&a| home(a));
                        code.extend(inputs.chunks(4).map(|f| [0, 1, 2, 3].map(|k| input(f, k))));
                        start
                    });
                    (inputs.len().div_ceil(4) as u32, [*first, *stride, *list])
                }
            };
            longest = longest.max(count as usize);
            let head = *op as u32 | kind(factor) | slot << SLOT_SHIFT | count << COUNT_SHIFT;
            words.push([head, keep.unwrap_or(ZERO), a, b]);
            words.push([c, home(*scale), home(*addend), home(*second)]);
        }
        pass.rows.push([code.len() as u32, row.len() as u32, 0, 0]);
        pass.turns += 3 + longest;
        code.extend(words);
        free.append(&mut released[index]);
    }
    pass
}

fn kind(factor: &Factor) -> u32 {
    match factor {
        Factor::Value(_) => 0,
        Factor::Dense { .. } => DENSE,
        Factor::Lookup { .. } => LOOKUP,
    }
}

/// Moves instructions to just before their first readers, which keeps few values alive. Dense
/// products stay, so that the columns of one share a row.
fn postpone(all: &mut [Instruction]) {
    let mut first_read = vec![u32::MAX; all.len()];
    for (at, instruction) in all.iter_mut().enumerate().rev() {
        if first_read[at] != u32::MAX && kind(&instruction.factor) != DENSE {
            instruction.level = first_read[at] - 1;
        }
        for read in instruction.operands().filter_map(maker) {
            first_read[read] = first_read[read].min(instruction.level);
        }
    }
}
