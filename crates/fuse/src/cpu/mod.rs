//! Runs scheduled code on the CPU: samples across SIMD lanes, tiles of samples across threads.

#[macro_use]
mod dense;
mod denormals;
mod functions;
mod kernels;
mod lanes;
mod outer;
mod prefetch;
pub(crate) mod stepper;
mod sums;
mod tables;
mod threads;
mod tile;
mod transpose;

use std::ops::Range;

use pulp::Arch;

pub(crate) use self::lanes::LANES;
use self::lanes::Row;
pub(crate) use self::outer::{spread_of, summed_columns};
use self::sums::Sums;
use self::threads::{PairwiseSum, in_parallel};
use self::tile::Runner;
use crate::code::Code;
use crate::scan::Parts;
use crate::{Batch, JacobianBlock};

/// Each share of a batch has sums of its own, which cost less than one step of one tile.
const TILES_IN_SHARE: usize = 4;
const SHARES: Range<usize> = 16..64;

/// The samples of a tile, among so many.
fn samples_of(tile: usize, samples: usize) -> Range<usize> {
    tile * LANES..samples.min((tile + 1) * LANES)
}

pub(crate) fn outputs(arch: Arch, code: &Code, weights: &[f32], batch: &Batch) -> Vec<f32> {
    batch.check(code.carried, code.inputs());
    let (width, pitch) = (code.outputs(), batch.horizon * code.outputs());
    let mut all = vec![0.0; batch.samples * pitch];
    in_parallel(all.chunks_mut(LANES * pitch).enumerate(), |tiles| {
        let runner = Runner::new(arch, code, weights, 0);
        for (index, part) in tiles {
            runner.with_tile(&batch.part(samples_of(index, batch.samples)), |mut tile| {
                tile.forward(|step, rows| {
                    for (lane, sample) in part.chunks_mut(pitch).enumerate() {
                        let places = sample[step * width..].iter_mut();
                        places.zip(rows).for_each(|(place, row)| *place = row.0[lane]);
                    }
                });
            });
        }
    });
    all
}

pub(crate) fn gradient(
    arch: Arch,
    code: &Code,
    weights: &[f32],
    (samples, part): (usize, &Parts),
) -> (f64, Vec<f32>) {
    // The shares depend on the batch alone, so the result does not depend on the thread count.
    let tiles = samples.div_ceil(LANES);
    let shares = tiles.div_ceil(TILES_IN_SHARE).clamp(SHARES.start, SHARES.end).min(tiles);
    let whole = PairwiseSum::new(shares);
    let runner = in_parallel(0..shares, |own| {
        let runner = Runner::new(arch, code, weights, code.tape);
        for share in own {
            let (mut loss, mut sums) = (0.0, Sums::new(code, false));
            for index in (share..tiles).step_by(shares) {
                let batch = part(samples_of(index, samples));
                let mut seed = Row::default();
                seed.0[..batch.samples].fill((samples as f32).recip());
                let of_row = |row: &Row| f64::from(row.0[..batch.samples].iter().sum::<f32>());
                runner.with_tile(&batch, |mut tile| {
                    tile.forward(|_, rows| loss += rows.iter().map(of_row).sum::<f64>());
                    tile.backward(batch.horizon, &mut sums, |_, seeds| seeds.fill(seed));
                });
            }
            whole.hand_in(share, (loss, sums.totals(code)), |(loss, totals), other| {
                *loss += other.0;
                totals.add(&other.1);
            });
        }
        runner
    });
    let (loss, totals) = whole.finish();
    (loss / samples as f64, totals.gradient(code, &runner.uniforms))
}

pub(crate) fn jacobian(
    arch: Arch,
    code: &Code,
    weights: &[f32],
    batch: &Batch,
    steps: &[usize],
) -> Vec<JacobianBlock> {
    assert!(steps.iter().all(|&step| step < batch.horizon), "a step lies past the horizon");
    batch.check(code.carried, code.inputs());
    let mut blocks = vec![JacobianBlock::default(); batch.samples.div_ceil(LANES)];
    in_parallel(blocks.iter_mut().enumerate(), |tiles| {
        // Many sweeps read one tape, so no scratch may lie over it.
        let runner = Runner::new(arch, code, weights, code.frame());
        for (index, block) in tiles {
            *block = jacobian_block(&runner, &batch.part(samples_of(index, batch.samples)), steps);
        }
    });
    blocks
}

fn jacobian_block(runner: &Runner, batch: &Batch, steps: &[usize]) -> JacobianBlock {
    let (code, used) = (runner.code, batch.samples);
    let (width, mut sums) = (code.outputs(), Sums::new(code, true));
    let rows = steps.len() * width * used;
    let mut block =
        JacobianBlock { outputs: Vec::new(), derivatives: vec![0.0; rows * code.weights] };
    runner.with_tile(batch, |mut tile| {
        let mut outputs = Vec::new();
        tile.forward(|_, step| outputs.extend_from_slice(step));
        for (last, output) in steps.iter().flat_map(|&step| (0..width).map(move |o| (step, o))) {
            tile.backward(last + 1, &mut sums, |step, seeds| {
                seeds.fill(Row::default());
                seeds[output] = Row([f32::from(step == last); LANES]);
            });
            let mut first = block.outputs.len();
            sums.drain_per_sample(code, &runner.uniforms, |adjoint| {
                block.derivatives[first..first + used].copy_from_slice(&adjoint.0[..used]);
                first += rows;
            });
            block.outputs.extend(&outputs[last * width + output].0[..used]);
        }
    });
    block
}
