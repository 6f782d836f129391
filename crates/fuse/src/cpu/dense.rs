//! Dense layers, in blocks that stay in registers.

use pulp::Simd;

use super::kernels::Machine;
use super::lanes::Lanes;
use crate::code::{Dense, Then};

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
        } else if V == 1 && count.is_multiple_of(20) {
            // AVX-512 has the registers for wider blocks, which load each input less often.
            for first in (0..count).step_by(20) {
                self.columns::<20>(first, dense, [stride, 1]);
            }
        } else if V == 1 && count.is_multiple_of(16) {
            for first in (0..count).step_by(16) {
                self.columns::<16>(first, dense, [stride, 1]);
            }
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
            Then::Slope => finish!(|total, other| total.times_slope(self.load(other))),
        }
    }
}
