//! Runs scheduled code on the CPU: samples across SIMD lanes, tiles of samples across threads.

mod denormals;
mod functions;
mod kernels;
mod lanes;
mod prefetch;
mod products;
pub(crate) mod stepper;
mod sums;
mod tables;
mod threads;
mod tile;
mod transpose;

use pulp::Arch;

pub(crate) use self::lanes::LANES;
use self::lanes::Row;
use self::sums::Sums;
use self::threads::in_parallel;
use self::tile::Job;
use crate::code::Code;
use crate::{Batch, JacobianBlock};

/// Each share of a batch has sums of its own, which cost about as much as one step of one tile.
const TILES_IN_SHARE: usize = 4;
const LEAST_SHARES: usize = 8;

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
    let count = job.tiles().div_ceil(TILES_IN_SHARE).clamp(LEAST_SHARES, 64).min(job.tiles());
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
        total.add(sums);
    }
    (loss / batch.samples as f64, total.gradient(code, &values))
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
                sums.drain_per_sample(code, &values, &mut adjoints);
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
