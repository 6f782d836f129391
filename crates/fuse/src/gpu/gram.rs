//! The product `JᵀJ` of a Jacobian that never leaves the device.

use super::draw::bind;
use super::kernels::{Binding, Kernel, Parameters};
use super::program::Program;
use super::sweep::{Columns, MOST_GROUPS, Part};
use super::{Draw, GpuError, GpuScan};
use crate::Batch;

/// A row of `J`: the derivatives of one output by the weights, times a factor.
#[derive(Clone, Copy, Debug)]
pub struct GramRow {
    /// The sample of the batch.
    pub sample: usize,
    /// The step of its rollout.
    pub step: usize,
    /// The output of that step.
    pub output: usize,
    /// What the derivatives are multiplied by.
    pub factor: f32,
}

impl GpuScan {
    /// Calls `entry(i, j, value)` for each entry of `JᵀJ` with `j ≤ i`. The sums over rows keep
    /// more digits than `f32` has. Rows of the same step should follow each other.
    ///
    /// # Panics
    /// If a row lies outside the batch.
    pub fn gram(
        &self,
        weights: &[f32],
        batch: &Batch,
        rows: &[GramRow],
        mut entry: impl FnMut(usize, usize, f64),
    ) -> Result<(), GpuError> {
        let mut loaded = self.with_weights(&[weights])?;
        let &Program { carried, inputs, outputs, adjoints, shape, .. } = loaded.differentiated();
        batch.check(carried, inputs);
        let is_inside = |row: &GramRow| {
            row.sample < batch.samples && row.step < batch.horizon && row.output < outputs
        };
        assert!(rows.iter().all(is_inside), "a row lies outside the batch");
        if rows.is_empty() {
            return Ok(());
        }
        // A square of 4 × 4 entries takes 32 floats. Those share a buffer with the marks, so a
        // rollout that needs several stretches is refused.
        let side = weights.len().div_ceil(4);
        let floats = 32 * side * (side + 1) / 2;
        let split = loaded.split([1, rows.len(), batch.horizon], 0)?;
        let by_memory = loaded.gpu.buffer_limit / (4 * adjoints);
        let by_work = (loaded.gpu.work_limit() / floats as f64) as usize;
        let most = split.samples.min(by_memory).min(by_work.max(shape.samples)).min(MOST_GROUPS);
        let most = most / shape.samples * shape.samples;
        if split.steps < batch.horizon || most == 0 || 4 * floats > loaded.gpu.buffer_limit {
            return Err(GpuError::TooLarge("the Jacobian"));
        }
        loaded.queue.reserve(Binding::Found, floats)?;
        loaded.queue.reserve(Binding::Sums, most * adjoints)?;

        let of_sample = bind(&mut loaded.queue, &[Draw::Batch(batch)], 0..batch.samples)?;
        loaded.prologue(1)?;
        let parameters = loaded.program.parameters();
        let parts = rows.chunk_by(|a, b| a.step == b.step).flat_map(|alike| alike.chunks(most));
        for (index, rows) in parts.enumerate() {
            let aim = |row: &GramRow| [row.step as u32, row.output as u32, row.factor.to_bits(), 0];
            let picks: Vec<_> = rows.iter().map(|row| of_sample[row.sample]).collect();
            let (aims, horizon) = (rows.iter().map(aim).collect::<Vec<_>>(), rows[0].step + 1);
            let (picks, aims) = (&picks[..], Some(&aims[..]));
            let part = Part { picks, aims, members: 1, horizon, stretch: horizon, parameters };
            loaded.sweep(&part, Columns::OfEachSample)?;
            loaded.epilogue(rows.len(), true)?;
            let parameters =
                Parameters { count: rows.len(), adds: usize::from(index > 0), ..parameters };
            let (groups, work) = (side.div_ceil(16), rows.len() as f64 * floats as f64);
            loaded.queue.dispatch(Kernel::Gram, parameters, [groups, groups, 1], work)?;
        }

        let all = 0..floats;
        let found = loaded.queue.read(Binding::Found, &[all])?;
        let squares = (0..side).flat_map(|row| (0..=row).map(move |column| (4 * row, 4 * column)));
        for ((first_row, first_column), square) in squares.zip(found.chunks(32)) {
            for (i, pairs) in (first_row..weights.len()).zip(square.chunks(8)) {
                for (at, j) in (first_column..=i).take(4).enumerate() {
                    entry(i, j, f64::from(pairs[at]) + f64::from(pairs[at + 4]));
                }
            }
        }
        Ok(())
    }
}
