//! Runs scheduled code on the CPU: samples across SIMD lanes, tiles of samples across threads.

mod denormals;
mod functions;
mod kernels;
mod lanes;
mod prefetch;
pub(crate) mod stepper;
mod tile;
mod transpose;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use pulp::Arch;

use self::kernels::Sums;
pub(crate) use self::lanes::LANES;
use self::lanes::Row;
use self::tile::Job;
use crate::code::Code;
use crate::{Batch, JacobianBlock};

/// How long a thread that has run out of work waits for the others before it sleeps.
const SPIN: Duration = Duration::from_micros(100);

/// Does `work` on every item, on this thread and as many of rayon's as are of use. This thread
/// starts at once, which hides the time that the others take to wake.
fn in_parallel<T: Send>(items: impl ExactSizeIterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let threads = rayon::current_num_threads().min(items.len());
    let queue = Mutex::new(items);
    let next = || queue.lock().ok()?.next();
    let busy = AtomicUsize::new(threads);
    let drain = || {
        std::iter::from_fn(next).for_each(&work);
        busy.fetch_sub(1, Ordering::Relaxed);
    };
    rayon::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| drain()));
        drain();
        // The others are about to finish, and a sleep would take longer than that to end.
        let began = Instant::now();
        while busy.load(Ordering::Relaxed) > 0 && began.elapsed() < SPIN {
            std::hint::spin_loop();
        }
    });
}

/// The value of every uniform node, and those that the instructions read.
fn prepare(code: &Code, weights: &[f32], batch: &Batch) -> (Vec<f32>, Vec<f32>) {
    assert_eq!(weights.len(), code.weights, "the number of weights");
    batch.check(code.carried, code.inputs());
    let values = code.prologue.evaluate(weights);
    let uniforms = code.prologue.pack(&values);
    (values, uniforms)
}

pub(crate) fn outputs(arch: Arch, code: &Code, weights: &[f32], batch: &Batch) -> Vec<f32> {
    let (_, uniforms) = prepare(code, weights, batch);
    let job = Job { arch, code, uniforms: &uniforms, batch, stride: 0 };
    let (width, pitch) = (code.outputs(), batch.horizon * code.outputs());
    let mut all = vec![0.0; batch.samples * pitch];
    in_parallel(all.chunks_mut(LANES * pitch).enumerate(), |(index, part)| {
        job.with_tile(index, |mut tile| {
            tile.forward(|step, rows| {
                for (lane, sample) in part.chunks_mut(pitch).enumerate() {
                    let places = sample[step * width..].iter_mut();
                    places.zip(rows).for_each(|(place, row)| *place = row.0[lane]);
                }
            });
        });
    });
    all
}

pub(crate) fn gradient(arch: Arch, code: &Code, weights: &[f32], batch: &Batch) -> (f64, Vec<f32>) {
    let (values, uniforms) = prepare(code, weights, batch);
    let job = Job { arch, code, uniforms: &uniforms, batch, stride: code.tape };
    // The shares depend on the batch alone, so the result does not depend on the thread count.
    let count = (job.tiles() / 8).clamp(8, 64).min(job.tiles());
    let mut shares: Vec<_> = (0..count).map(|_| (0.0, Sums::default())).collect();
    in_parallel(shares.iter_mut().enumerate(), |(share, (loss, sums))| {
        *sums = Sums::new(code, false);
        for index in (share..job.tiles()).step_by(count) {
            job.with_tile(index, |mut tile| {
                let used = tile.samples.len();
                tile.forward(|_, rows| {
                    *loss += rows
                        .iter()
                        .map(|row| f64::from(row.0[..used].iter().sum::<f32>()))
                        .sum::<f64>();
                });
                let mut seed = Row::default();
                seed.0[..used].fill((batch.samples as f32).recip());
                tile.backward(batch.horizon, sums, |_, seeds| seeds.fill(seed));
            });
        }
    });

    let (mut loss, mut total) = shares.remove(0);
    for (share, sums) in &shares {
        loss += share;
        add_scaled(&mut total.scalars, &sums.scalars, 1.0);
        add_scaled(&mut total.matrices, &sums.matrices, 1.0);
    }
    let mut adjoints = vec![0.0; values.len()];
    for (&id, sum) in code.epilogue.scalars.iter().zip(&total.scalars) {
        adjoints[id as usize] += sum.0.iter().sum::<f32>();
    }
    let matrix_sums = Sums::flat(&mut total.matrices);
    for &(place, id) in &code.epilogue.entries {
        adjoints[id as usize] += matrix_sums[place as usize];
    }
    for &[to, from, factor] in &code.epilogue.edges {
        adjoints[to as usize] += values[factor as usize] * adjoints[from as usize];
    }
    adjoints.truncate(code.weights);
    (loss / batch.samples as f64, adjoints)
}

pub(crate) fn jacobian(
    arch: Arch,
    code: &Code,
    weights: &[f32],
    batch: &Batch,
    steps: &[usize],
) -> Vec<JacobianBlock> {
    assert!(steps.iter().all(|&step| step < batch.horizon), "a step lies past the horizon");
    let (values, uniforms) = prepare(code, weights, batch);
    // Many sweeps read one tape, so no scratch may lie over it.
    let job = Job { arch, code, uniforms: &uniforms, batch, stride: code.frame() };
    let width = code.outputs();
    let mut blocks: Vec<_> = (0..job.tiles()).map(|_| JacobianBlock::default()).collect();
    in_parallel(blocks.iter_mut().enumerate(), |(index, block)| {
        job.with_tile(index, |mut tile| {
            let used = tile.samples.len();
            let rows = steps.len() * width * used;
            let mut outputs = Vec::new();
            tile.forward(|_, step| outputs.extend_from_slice(step));
            block.derivatives = vec![0.0; rows * code.weights];
            let mut sums = Sums::new(code, true);
            let mut adjoints = vec![Row::default(); values.len()];
            for (last, output) in steps.iter().flat_map(|&step| (0..width).map(move |o| (step, o)))
            {
                tile.backward(last + 1, &mut sums, |step, seeds| {
                    seeds.fill(Row::default());
                    seeds[output] = Row([f32::from(step == last); LANES]);
                });
                drain_per_sample(code, &values, &mut sums, &mut adjoints);
                let first = block.outputs.len();
                for (column, adjoint) in block.derivatives.chunks_mut(rows).zip(&mut adjoints) {
                    column[first..first + used].copy_from_slice(&std::mem::take(adjoint).0[..used]);
                }
                block.outputs.extend(&outputs[last * width + output].0[..used]);
            }
        });
    });
    blocks
}

/// Moves each sample's sums to the adjoints of the weights, and leaves the sums at zero.
fn drain_per_sample(code: &Code, values: &[f32], sums: &mut Sums, adjoints: &mut [Row]) {
    let epilogue = &code.epilogue;
    let add = |adjoints: &mut [Row], id: u32, row: Row, factor: f32| {
        add_scaled(&mut adjoints[id as usize..], &[row], factor);
    };
    for (&id, sum) in epilogue.scalars.iter().zip(&mut sums.scalars) {
        add(adjoints, id, std::mem::take(sum), 1.0);
    }
    for &(place, id) in &epilogue.entries {
        add(adjoints, id, std::mem::take(&mut sums.matrices[place as usize]), 1.0);
    }
    for &[to, from, factor] in &epilogue.edges {
        add(adjoints, to, adjoints[from as usize], values[factor as usize]);
    }
    epilogue.edges.iter().for_each(|&[_, from, _]| adjoints[from as usize] = Row::default());
}

#[inline]
fn add_scaled(totals: &mut [Row], rows: &[Row], factor: f32) {
    for (total, row) in totals.iter_mut().zip(rows) {
        total.0.iter_mut().zip(row.0).for_each(|(total, x)| *total += factor * x);
    }
}
