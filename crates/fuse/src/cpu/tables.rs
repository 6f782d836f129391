//! Look-ups in tables, such as a spline's, and their gradients.
#![allow(unsafe_code, reason = "bounds checks would cost more than the look-up")]

use pulp::Simd;

use super::kernels::Machine;
use super::lanes::{LANES, Lanes, Row};
use super::sums::Sums;
use super::transpose::{gather_four, spread_four};
use crate::code::{Region, Slot, index_of};

impl<S: Simd, const V: usize> Machine<'_, S, V> {
    /// Where each sample's row starts in a table. An index outside the table takes the nearest
    /// row, and a NaN takes the first.
    #[inline(always)]
    fn row_starts(&self, table: &Region, index: Slot) -> [u32; LANES] {
        let (index, last) = (self.load(index), table.rows as u32 - 1);
        let positive = index.of(0.0).if_less(index, index, index.of(0.0));
        // Adding 2²³ leaves a whole number in the fraction bits.
        let shifted = positive.at_most(index.of(last as f32)) + index.of(8_388_608.0);
        let mut starts: [u32; LANES] = bytemuck::cast(shifted.row().0);
        for start in &mut starts {
            *start = (*start & 0x7f_ffff).min(last) * table.stride as u32;
        }
        // Reading them back from memory is far cheaper than extracting them from a register.
        std::hint::black_box(&mut starts);
        starts
    }

    #[inline(always)]
    pub(super) fn lookup(&mut self, table: &Region, index: Slot, outputs: &[Slot]) {
        let (starts, uniforms) = (self.row_starts(table, index), self.uniforms);
        let entries = &uniforms[table.start..][..table.rows * table.stride];
        if let (&[a, b, c, d], 4) = (outputs, table.stride) {
            let mut quads = [&[0.0; 4]; LANES];
            for (quad, &start) in quads.iter_mut().zip(&starts) {
                // SAFETY: `start` is that of a row of `entries`, which has four of them.
                *quad = unsafe { &*entries.as_ptr().add(start as usize).cast() };
            }
            for (slot, column) in [a, b, c, d].into_iter().zip(gather_four(self.simd, quads)) {
                self.store(slot, Lanes::load(self.simd, &column));
            }
            return;
        }
        for (column, &output) in outputs.iter().enumerate() {
            for (value, &start) in self.frame[index_of(output)].0.iter_mut().zip(&starts) {
                *value = entries[start as usize + column];
            }
        }
    }

    #[inline(always)]
    pub(super) fn scatter(&self, sums: &mut Sums, table: &Region, index: Slot, values: &[Slot]) {
        let (starts, size) = (self.row_starts(table, index), table.rows * table.stride);
        if sums.per_sample {
            let entries = &mut sums.matrices[table.start..][..size];
            for (column, &value) in values.iter().enumerate() {
                for (lane, &start) in starts.iter().enumerate() {
                    entries[start as usize + column].0[lane] += self.row(value).0[lane];
                }
            }
            return;
        }
        let entries = &mut Row::flat(&mut sums.matrices)[table.start..][..size];
        if let (&[a, b, c, d], 4) = (values, table.stride) {
            let quads =
                spread_four(self.simd, [self.row(a), self.row(b), self.row(c), self.row(d)]);
            for (quad, &start) in quads.iter().zip(&starts) {
                // SAFETY: as in `lookup`.
                let sum: &mut [f32; 4] =
                    unsafe { &mut *entries.as_mut_ptr().add(start as usize).cast() };
                *sum = [sum[0] + quad[0], sum[1] + quad[1], sum[2] + quad[2], sum[3] + quad[3]];
            }
            return;
        }
        for (column, &value) in values.iter().enumerate() {
            for (&start, value) in starts.iter().zip(self.row(value).0) {
                entries[start as usize + column] += value;
            }
        }
    }
}
