//! The interpreter. A workgroup runs one row of instructions at a time, a thread one instruction
//! on four samples. An instruction is eight words; see `fold::Instruction` for its meaning.

use cubecl::prelude::*;

use super::functions::{SELECT, SPREAD, all, apply};
use super::{Lanes, Layout, Words, word};
use crate::gpu::address::{FRAME, INDEX, LOCAL, NEGATED, NEXT_FRAME, SPACE, UNIFORM};

/// The values in workgroup memory, which fill WebGPU's 16 KiB.
pub const SLOTS: usize = 1024;

/// An instruction's first word holds its operation, the kind of its factor, the slot of its
/// result, and a quarter of a dense product's length.
const OPERATION: u32 = 31;
pub const DENSE: u32 = 1 << 5;
pub const LOOKUP: u32 = 1 << 6;
pub const SLOT_SHIFT: u32 = 7;
pub const COUNT_SHIFT: u32 = 17;

/// The places of the current frame and of the next.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Place {
    current: usize,
    next: usize,
}

#[cube]
fn in_frames(address: u32, place: Place) -> usize {
    select(address & SPACE == NEXT_FRAME, place.next, place.current) + (address & INDEX) as usize
}

#[cube]
fn load(address: u32, local: &[Lanes], uniforms: &[f32], frames: &[Lanes], place: Place) -> Lanes {
    let index = (address & INDEX) as usize;
    let value = if address & SPACE == LOCAL {
        local[index]
    } else if address & SPACE == UNIFORM {
        all(uniforms[index])
    } else {
        frames[in_frames(address, place)]
    };
    select(address >= NEGATED, -value, value)
}

/// The result of the instruction with the words `first` and `second`.
#[cube]
fn evaluate(
    first: Words,
    second: Words,
    code: &[Words],
    local: &[Lanes],
    uniforms: &[f32],
    frames: &[Lanes],
    place: Place,
) -> Lanes {
    let (head, a, b) = (first.extract(0usize), first.extract(2usize), first.extract(3usize));
    let scale = load(second.extract(1usize), local, uniforms, frames, place);
    let addend = load(second.extract(2usize), local, uniforms, frames, place);
    let (mut product, mut factor) = (all(0.0), all(0.0));
    if head & DENSE != 0 {
        // Neighbouring threads take neighbouring columns, and share each input.
        for four in 0..(head >> COUNT_SHIFT) as usize {
            let inputs = code[word(second, 0usize) + four];
            let mut weights = all(0.0);
            #[unroll]
            for k in 0..4usize {
                weights.insert(k, uniforms[a as usize + (4 * four + k) * b as usize]);
            }
            #[unroll]
            for k in 0..4usize {
                let input = load(inputs.extract(k), local, uniforms, frames, place);
                factor = fma(input, all(weights.extract(k)), factor);
            }
        }
    } else {
        factor = load(second.extract(0usize), local, uniforms, frames, place);
        if head & LOOKUP != 0 {
            #[unroll]
            for lane in 0..4usize {
                let row = u32::cast_from(factor.extract(lane).max(0.0)).min(b);
                factor.insert(lane, uniforms[(a + row) as usize]);
            }
        } else {
            product =
                load(a, local, uniforms, frames, place) * load(b, local, uniforms, frames, place);
        }
    }
    let sum = fma(factor, scale, product);
    let mut result = sum + addend;
    let op = head & OPERATION;
    if op != SPREAD {
        let other = load(second.extract(3usize), local, uniforms, frames, place);
        if op == SELECT {
            result = select_many(addend.equal(&all(0.0)), other, sum);
        } else {
            result = apply(op, result, other);
        }
    }
    result
}

/// Runs the rows at `forward` on each step in turn, and then, for the rest of `passes`, the rows
/// at `backward` from the last step down. Workgroup `g` takes the rows `g × spacing` further on.
#[cube(launch_unchecked)]
pub fn interpret(
    code: &[Words],
    uniforms: &mut [f32],
    frames: &mut [Lanes],
    layout: Layout,
    passes: usize,
    forward: usize,
    forward_rows: usize,
    backward: usize,
    backward_rows: usize,
    spacing: usize,
    spills: u32,
) {
    let mut local = Shared::<[Lanes]>::new_slice(SLOTS);
    let (thread, group) = (UNIT_POS as usize, CUBE_POS_X as usize);
    if thread < 2 {
        local[thread] = all(f32::cast_from(thread));
    }
    for pass in 0..passes {
        sync_storage();
        let ahead = pass < layout.steps;
        let step = select(ahead, pass, 2 * layout.steps - 1 - pass);
        let current = group * layout.pitch + step * layout.frame;
        let place = Place { current, next: current + layout.frame };
        let headers = select(ahead, forward, backward) + group * spacing;

        // Instructions are fetched one row ahead and headers two, which hides the wait for them.
        let (mut header, mut coming) = (code[headers], code[headers + 1]);
        let at = word(header, 0usize) + select(thread < word(header, 1usize), 2 * thread, 0);
        let (mut first, mut second) = (code[at], code[at + 1]);
        let rows = select(ahead, forward_rows, backward_rows);
        for row in 0..rows {
            let (busy, due) = (thread < word(header, 1usize), row + 1 < rows);
            let fetches = due && thread < word(coming, 1usize);
            let at = select(fetches, word(coming, 0usize) + 2 * thread, 0);
            let (next_first, next_second) = (code[at], code[at + 1]);
            header = coming;
            coming = code[headers + row + 2];
            if busy {
                let result = evaluate(first, second, code, &local, &*uniforms, &*frames, place);
                let slot = (first.extract(0usize) >> SLOT_SHIFT) as usize % SLOTS;
                if slot != 0 {
                    local[slot] = result;
                }
                let keep = first.extract(1usize);
                if keep >= FRAME {
                    frames[in_frames(keep, place)] = result;
                } else if keep >= UNIFORM {
                    uniforms[(keep & INDEX) as usize] = result.extract(0usize);
                }
            }
            first = next_first;
            second = next_second;
            if spills != 0 {
                sync_storage();
            } else {
                sync_cube();
            }
        }
    }
}
