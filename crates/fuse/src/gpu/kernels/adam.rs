//! Clipping and AdamW.

use cubecl::prelude::*;

use super::THREADS;

pub const BETAS: [f32; 2] = [BETA_1, BETA_2];
const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;

/// The numbers after the two moments: the steps taken, the sum of their losses, and whether a
/// step has failed.
pub const STATUS: usize = 3;

/// Tests the bits, as a driver may assume that no float is infinite or NaN.
#[cube]
fn is_finite(value: f32) -> bool {
    u32::reinterpret(value) & 0x7f80_0000 != 0x7f80_0000
}

/// Updates the weights at the start of `uniforms` from the gradient and the loss after them. Once
/// either has not been finite, nothing changes any more.
#[cube(launch_unchecked)]
pub fn update(
    uniforms: &mut [f32],
    state: &mut [f32],
    count: usize,
    rate: f32,
    retained: f32,
    clip: f32,
    epsilon: f32,
    first_correction: f32,
    second_correction: f32,
) {
    // Every workgroup takes the whole norm, which costs less than another dispatch.
    let mut squares = Shared::<[f32]>::new_slice(THREADS);
    let thread = UNIT_POS as usize;
    let mut square = 0.0f32;
    for at in range_stepped(thread, count, THREADS) {
        square += uniforms[count + at] * uniforms[count + at];
    }
    squares[thread] = square;
    sync_cube();
    square = 0.0;
    for at in 0..THREADS {
        square += squares[at];
    }

    let (loss, status) = (uniforms[2 * count], 2 * count);
    let good = is_finite(loss) && is_finite(square) && state[status + 2] == 0.0;
    if good {
        let norm = square.sqrt();
        let shrink = select(clip > 0.0 && norm > clip, clip / norm, 1.0f32);
        for at in range_stepped(ABSOLUTE_POS, count, CUBE_COUNT_X as usize * THREADS) {
            let gradient = uniforms[count + at] * shrink;
            let first = BETA_1 * state[at] + (1.0 - BETA_1) * gradient;
            let second = BETA_2 * state[count + at] + (1.0 - BETA_2) * gradient * gradient;
            state[at] = first;
            state[count + at] = second;
            let change = first * first_correction / ((second * second_correction).sqrt() + epsilon);
            uniforms[at] = uniforms[at] * retained - rate * change;
        }
    }
    if ABSOLUTE_POS == 0 {
        if good {
            state[status] += 1.0;
            state[status + 1] += loss;
        } else {
            state[status + 2] = 1.0;
        }
    }
}
