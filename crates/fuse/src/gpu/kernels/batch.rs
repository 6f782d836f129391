//! The kernels around a rollout: they fill its frames, and take outputs and sums from them.

use cubecl::prelude::*;

use super::functions::all;
use super::{LANES, Lanes, Layout, THREADS, Words, word};

/// Where a stretch of steps takes its start values from: the data, the end of the stretch before
/// it, or the mark that its first visit left.
pub const FROM_DATA: u32 = 0;
pub const FROM_LAST: u32 = 1;
pub const FROM_MARK: u32 = 2;

/// Fills each tile's frames for a stretch of steps.
///
/// A sample's pick is the place in `data` of its start values and of its first row of inputs, its
/// number of rows, and its number of start values, after which zeros follow. Spare lanes repeat the
/// last sample, with no weight in the loss.
#[cube(launch_unchecked)]
pub fn gather(
    data: &[f32],
    picks: &[Words],
    frames: &mut [Lanes],
    layout: Layout,
    carried: usize,
    inputs: usize,
    outputs: usize,
    samples: usize,
    start: u32,
    last: usize,
    mark: usize,
    weighted: u32,
    first_weight: f32,
    other_weight: f32,
    seed: f32,
) {
    let (thread, tile) = (UNIT_POS as usize, CUBE_POS_X as usize);
    let (base, width) = (tile * layout.pitch, inputs + 1);
    for at in range_stepped(thread, carried + layout.steps * width, THREADS) {
        let is_start = at < carried;
        let (step, column) = ((at - carried) / width, (at - carried) % width);
        let mut value = all(0.0);
        #[unroll]
        for lane in 0..LANES {
            let sample = tile * LANES + lane;
            let pick = picks[sample.min(samples - 1)];
            let rows = word(pick, 2usize);
            let mut entry = select(sample < samples, seed, 0.0f32);
            if weighted != 0 && !is_start && column + 1 == inputs {
                entry = select(step < rows, select(step == 0, first_weight, other_weight), 0.0f32);
            } else if is_start && at >= word(pick, 3usize) {
                entry = 0.0;
            } else if is_start || column < inputs {
                let input = word(pick, 1usize) + step.min(rows.max(1) - 1) * inputs + column;
                entry = data[select(is_start, word(pick, 0usize) + at, input)];
            }
            value.insert(lane, entry);
        }
        if is_start {
            let adjoint = base + carried + width + outputs + at;
            let mut behind = all(0.0);
            if start == FROM_LAST {
                value = frames[base + last + at];
            } else if start == FROM_MARK {
                value = frames[base + mark + at];
                behind = frames[adjoint];
            }
            frames[base + mark + at] = value;
            frames[base + at] = value;
            frames[adjoint + layout.steps * layout.frame] = behind;
        } else {
            frames[base + step * layout.frame + carried + column] = value;
        }
    }
}

/// Copies the outputs, which start at the slot `first`, to `[samples, steps, outputs]`.
#[cube(launch_unchecked)]
pub fn collect(frames: &[Lanes], found: &mut [f32], layout: Layout, first: usize, outputs: usize) {
    let (tile, count) = (CUBE_POS_X as usize, layout.steps * outputs);
    for at in range_stepped(UNIT_POS as usize, count, THREADS) {
        let value =
            frames[tile * layout.pitch + at / outputs * layout.frame + first + at % outputs];
        #[unroll]
        for lane in 0..LANES {
            found[(tile * LANES + lane) * count + at] = value.extract(lane);
        }
    }
}

/// The jobs of one workgroup, and the threads that share the frames for each.
pub const JOBS: usize = 4;
const SHARES: usize = THREADS / JOBS;
/// Marks left factors `[index, row, ..]` that are 1 where the index is `row`, `row + 1` and so on.
pub const ROW_MASK: u32 = u32::MAX;

/// Sums each job's sixteen products over all frames, in an order that never changes.
#[cube(launch_unchecked)]
pub fn reduce(
    code: &[Words],
    frames: &[Lanes],
    uniforms: &mut [f32],
    layout: Layout,
    tiles: usize,
    first_job: usize,
    jobs: usize,
    first_sum: usize,
    adds: u32,
) {
    let (thread, first) = (UNIT_POS as usize, CUBE_POS_X as usize * JOBS);
    let job = first_job + 2 * (first + thread % JOBS).min(jobs - 1);
    let (left, right) = (code[job], code[job + 1]);
    let masked = left.extract(3usize) == ROW_MASK;
    let mut totals = Array::<f32>::new(16usize);
    #[unroll]
    for at in 0..16usize {
        totals[at] = 0.0;
    }
    for at in range_stepped(thread / JOBS, tiles * layout.steps, SHARES) {
        let base = at / layout.steps * layout.pitch + at % layout.steps * layout.frame;
        let mut rights = Array::<Lanes>::new(4usize);
        #[unroll]
        for l in 0..4usize {
            rights[l] = frames[base + word(right, l)];
        }
        #[unroll]
        for k in 0..4usize {
            let value = frames[base + select(masked, word(left, 0usize), word(left, k))];
            let row = all(f32::cast_from(word(left, 1usize) + k));
            let factor = select(masked, select_many(value.equal(&row), all(1.0), all(0.0)), value);
            #[unroll]
            for l in 0..4usize {
                totals[4 * k + l] += factor.dot(rights[l]);
            }
        }
    }
    let mut shares = Shared::<[f32]>::new_slice(16 * THREADS);
    #[unroll]
    for at in 0..16usize {
        shares[16 * thread + at] = totals[at];
    }
    sync_cube();
    if thread < 16 * JOBS && first + thread / 16 < jobs {
        let at = first_sum + 16 * first + thread;
        let mut total = 0.0f32;
        for share in 0..SHARES {
            total += shares[16 * JOBS * share + thread];
        }
        uniforms[at] = total + select(adds != 0, uniforms[at], 0.0f32);
    }
}
