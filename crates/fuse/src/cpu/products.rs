//! Dense layers and their gradients, in blocks that stay in registers.

use pulp::Simd;

use super::kernels::Machine;
use super::lanes::{LANES, Lanes, Row};
use super::transpose::transpose;
use crate::code::{Dense, Region, Slot, Then};

/// Covers `0..count` with calls that each take a constant number `N` of them, from `first` on.
/// `N` is 6 at most, or `largest`.
macro_rules! in_blocks {
    ($count:expr, $largest:literal if $is_allowed:expr, |$first:ident, $n:ident| $call:expr) => {{
        let mut $first = 0;
        while $first < $count {
            $first += match $count - $first {
                left if $is_allowed && (left == $largest || left > $largest + 5) => {
                    in_blocks!($n = $largest, $call)
                }
                8 | 13.. if $is_allowed => in_blocks!($n = 8, $call),
                1 => in_blocks!($n = 1, $call),
                2 => in_blocks!($n = 2, $call),
                3 => in_blocks!($n = 3, $call),
                4 | 7 | 8 => in_blocks!($n = 4, $call),
                5 | 9 | 10 => in_blocks!($n = 5, $call),
                _ => in_blocks!($n = 6, $call),
            };
        }
    }};
    ($n:ident = $size:literal, $call:expr) => {{
        const $n: usize = $size;
        $call;
        $size
    }};
}

impl<S: Simd, const V: usize> Machine<'_, S, V> {
    #[inline(always)]
    pub(super) fn dense(&mut self, dense: &Dense) {
        let (count, stride) = (dense.outputs.len(), dense.matrix.stride);
        if dense.transposed {
            in_blocks!(count, 12 if V == 1, |first, N| self.columns::<N>(first, dense, [1, stride]));
        } else {
            in_blocks!(count, 12 if V == 1, |first, N| self.columns::<N>(first, dense, [stride, 1]));
        }
    }

    /// Outputs `first..first + N` of a dense product, given the distances between the matrix's
    /// entries for successive inputs and outputs.
    #[inline(always)]
    fn columns<const N: usize>(
        &mut self,
        first: usize,
        dense: &Dense,
        [by_input, by_output]: [usize; 2],
    ) {
        let mut totals = [Lanes::splat(self.simd, 0.0); N];
        self.ahead.advance(dense.inputs.len());
        let mut entry = dense.matrix.start + first * by_output;
        for &input in &dense.inputs {
            let x = self.load(input);
            for (column, total) in totals.iter_mut().enumerate() {
                *total = x.mul_add(self.uniform(entry + column * by_output), *total);
            }
            entry += by_input;
        }
        let outputs = &dense.outputs[first..first + N];
        macro_rules! finish {
            (|$total:ident, $other:ident| $value:expr) => {
                for (column, &$other) in dense.others[first..first + N].iter().enumerate() {
                    let $total = totals[column];
                    self.store(outputs[column], $value);
                }
            };
        }
        match dense.then {
            Then::Nothing => {
                for column in 0..N {
                    self.store(outputs[column], totals[column]);
                }
            }
            Then::AddUniform => finish!(|total, other| total + self.uniform(other as usize)),
            Then::Add => finish!(|total, other| total + self.load(other)),
            Then::SubtractFrom => finish!(|total, other| self.load(other) - total),
            Then::Multiply => finish!(|total, other| total * self.load(other)),
        }
    }

    /// An outer product, summed over the samples. The right operand is transposed first, so that
    /// the lanes run over columns.
    #[inline(always)]
    pub(super) fn outer(
        &self,
        sums: &mut [Row],
        region: &Region,
        left: &[Slot],
        right: &[Slot],
        columns: usize,
    ) {
        let (stride, count) = (region.stride / LANES, left.len());
        let (blocks, mut done) = (right.len().div_ceil(LANES), 0);
        while done < blocks {
            let (sums, right) = (&mut sums[region.start / LANES + done..], &right[done * LANES..]);
            macro_rules! across {
                ($width:literal, $parts:expr) => {{
                    let right = self.transposed::<$width>(right);
                    in_blocks!(count, 8 if V == 1 && $width < 3, |first, N| {
                        let sums = &mut sums[first * stride..];
                        self.block::<N, $width>(sums, stride, &left[first..], &right, $parts)
                    });
                    $width
                }};
            }
            done += match blocks - done {
                _ if V > 1 && columns - done * LANES <= LANES / 2 => across!(1, V / 2),
                _ if V > 1 => across!(1, V),
                1 => across!(1, V),
                2 => across!(2, V),
                3 | 5 | 6 => across!(3, V),
                _ => across!(4, V),
            };
        }
    }

    /// For each sample, its values in the first `16 W` slots.
    #[inline(always)]
    fn transposed<const W: usize>(&self, slots: &[Slot]) -> [[Row; LANES]; W] {
        let (slots, mut blocks) =
            (&slots.as_chunks::<LANES>().0[..W], [[Row::default(); LANES]; W]);
        for (block, slots) in blocks.iter_mut().zip(slots) {
            let mut rows = [self.row(slots[0]); LANES];
            for at in 0..LANES {
                rows[at] = self.row(slots[at]);
            }
            transpose(self.simd, rows, block);
        }
        blocks
    }

    /// Adds to `N × W` rows of sums, of which only the first `parts` registers count.
    #[inline(always)]
    fn block<const N: usize, const W: usize>(
        &self,
        sums: &mut [Row],
        stride: usize,
        left: &[Slot],
        right: &[[Row; LANES]; W],
        parts: usize,
    ) {
        let (left, simd) = (&left[..N], self.simd);
        let mut totals = [[Lanes::<S, V>::splat(simd, 0.0); W]; N];
        let mut rows = [self.row(left[0]); N];
        for i in 0..N {
            rows[i] = self.row(left[i]);
        }
        for lane in 0..LANES {
            for (row, totals) in rows.iter().zip(&mut totals) {
                let x = simd.splat_f32s(row.0[lane]);
                for (total, right) in totals.iter_mut().zip(right) {
                    let right = Lanes::<S, V>::load(simd, &right[lane]).parts;
                    for (total, right) in total.parts.iter_mut().zip(right).take(parts) {
                        *total = simd.mul_add_e_f32s(x, right, *total);
                    }
                }
            }
        }
        for (i, totals) in totals.into_iter().enumerate() {
            for (sum, total) in sums[i * stride..][..W].iter_mut().zip(totals) {
                *sum = (Lanes::load(simd, sum) + total).row();
            }
        }
    }

    #[inline(always)]
    pub(super) fn outer_per_sample(
        &self,
        sums: &mut [Row],
        region: &Region,
        left: &[Slot],
        right: &[Slot],
    ) {
        for (&left, sums) in left.iter().zip(sums[region.start..].chunks_mut(region.stride)) {
            let x = self.load(left);
            for (&right, sum) in right.iter().zip(sums) {
                *sum = x.mul_add(self.load(right), Lanes::load(self.simd, sum)).row();
            }
        }
    }
}
