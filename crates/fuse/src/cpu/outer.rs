//! The gradients of dense layers' weights: outer products, summed over the samples.
//!
//! The right operand is transposed first, so that the lanes run over 16 columns. Where the last
//! columns are fewer, each is *spread* over two or four lanes, which take as many samples at once.

use pulp::Simd;

use super::kernels::Machine;
use super::lanes::{LANES, Lanes, Row};
use super::transpose::transpose;
use crate::code::{Region, Slot};

/// The lanes that each of the last of so many columns takes.
pub(crate) fn spread_of(columns: usize) -> usize {
    match columns % LANES {
        1..=4 => 4,
        5..=8 => 2,
        _ => 1,
    }
}

/// So many columns with their padding, which costs as much as they do.
pub(crate) fn summed_columns(columns: usize) -> usize {
    columns.next_multiple_of(LANES / spread_of(columns))
}

impl<S: Simd, const V: usize> Machine<'_, S, V> {
    #[inline(always)]
    pub(super) fn outer(
        &self,
        sums: &mut [Row],
        region: &Region,
        left: &[Slot],
        right: &[Slot],
        columns: usize,
    ) {
        let (stride, spread, mut done) = (region.stride / LANES, spread_of(columns), 0);
        let whole = stride - usize::from(spread > 1);
        while done < stride {
            let (sums, right) = (&mut sums[region.start / LANES + done..], &right[done * LANES..]);
            macro_rules! across {
                ($width:literal, $spread:literal, $right:expr) => {{
                    let right = $right;
                    in_blocks!(left.len(), 8 if V == 1 && $width < 3, |first, N| {
                        let (sums, left) = (&mut sums[first * stride..], &left[first..]);
                        self.block::<N, $width, $spread>(sums, stride, left, &right)
                    });
                    $width
                }};
            }
            done += match whole - done {
                0 if spread == 2 => across!(1, 2, [self.spread::<2>(right)]),
                0 => across!(1, 4, [self.spread::<4>(right)]),
                blocks if V > 1 || blocks == 1 => across!(1, 1, self.transposed(right)),
                2 => across!(2, 1, self.transposed(right)),
                3 | 5 | 6 => across!(3, 1, self.transposed(right)),
                _ => across!(4, 1, self.transposed(right)),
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

    /// For each `G` samples, their values in the first `16 / G` slots.
    #[inline(always)]
    fn spread<const G: usize>(&self, slots: &[Slot]) -> [Row; LANES] {
        let mut block = [Row::default(); LANES];
        for (column, &slot) in slots[..LANES / G].iter().enumerate() {
            for (row, samples) in block.iter_mut().zip(self.row(slot).0.as_chunks::<G>().0) {
                row.0.as_chunks_mut::<G>().0[column] = *samples;
            }
        }
        block
    }

    /// The values of `G` samples, over and over.
    #[inline(always)]
    fn repeated<const G: usize>(&self, samples: &[f32; G]) -> Lanes<S, V> {
        if G == 1 {
            return Lanes::splat(self.simd, samples[0]);
        }
        let mut row = Row::default();
        for lane in 0..LANES {
            row.0[lane] = samples[lane % G];
        }
        Lanes::load(self.simd, &row)
    }

    /// Adds to `N × W` rows of sums, whose columns are spread over `G` lanes.
    #[inline(always)]
    fn block<const N: usize, const W: usize, const G: usize>(
        &self,
        sums: &mut [Row],
        stride: usize,
        left: &[Slot],
        right: &[[Row; LANES]; W],
    ) {
        let (left, simd) = (&left[..N], self.simd);
        let mut totals = [[Lanes::<S, V>::splat(simd, 0.0); W]; N];
        let mut rows = [self.row(left[0]); N];
        for i in 0..N {
            rows[i] = self.row(left[i]);
        }
        for group in 0..LANES / G {
            for (row, totals) in rows.iter().zip(&mut totals) {
                let x = self.repeated(&row.0.as_chunks::<G>().0[group]);
                for (total, right) in totals.iter_mut().zip(right) {
                    *total = x.mul_add(Lanes::load(simd, &right[group]), *total);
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
