//! Turns rows of samples into each sample's values, and back.
#![allow(unsafe_code, reason = "pulp has no portable transposition")]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use pulp::Simd;

use super::lanes::{LANES, Row};

type Quad = [f32; 4];

/// Transposes the 4 × 4 block in each 128 bits of four registers.
#[cfg(target_arch = "x86_64")]
macro_rules! four_by_four {
    ($registers:expr, $low:ident, $high:ident, $shuffle:ident) => {{
        let [a, b, c, d] = $registers;
        let (ab_low, ab_high, cd_low, cd_high) = ($low(a, b), $high(a, b), $low(c, d), $high(c, d));
        [
            $shuffle::<0x44>(ab_low, cd_low),
            $shuffle::<0xee>(ab_low, cd_low),
            $shuffle::<0x44>(ab_high, cd_high),
            $shuffle::<0xee>(ab_high, cd_high),
        ]
    }};
}

/// Sets `out[lane][column] = rows[column][lane]`.
#[inline(always)]
pub(super) fn transpose<S: Simd>(simd: S, rows: [&Row; LANES], out: &mut [Row; LANES]) {
    #[cfg(target_arch = "x86_64")]
    if const { S::F32_LANES == 16 } {
        // SAFETY: as in `gather_four`.
        unsafe {
            let mut mixed = [[_mm512_setzero_ps(); 4]; 4];
            for i in 0..4 {
                let (a, b) =
                    (_mm512_loadu_ps(rows[i].0.as_ptr()), _mm512_loadu_ps(rows[i + 4].0.as_ptr()));
                let (c, d) = (
                    _mm512_loadu_ps(rows[i + 8].0.as_ptr()),
                    _mm512_loadu_ps(rows[i + 12].0.as_ptr()),
                );
                let low = (_mm512_shuffle_f32x4::<0x44>(a, b), _mm512_shuffle_f32x4::<0x44>(c, d));
                let high = (_mm512_shuffle_f32x4::<0xee>(a, b), _mm512_shuffle_f32x4::<0xee>(c, d));
                for (half, (ab, cd)) in [low, high].into_iter().enumerate() {
                    mixed[2 * half][i] = _mm512_shuffle_f32x4::<0x88>(ab, cd);
                    mixed[2 * half + 1][i] = _mm512_shuffle_f32x4::<0xdd>(ab, cd);
                }
            }
            for (mixed, four) in mixed.into_iter().zip(out.as_chunks_mut::<4>().0) {
                let sorted =
                    four_by_four!(mixed, _mm512_unpacklo_ps, _mm512_unpackhi_ps, _mm512_shuffle_ps);
                for (row, values) in four.iter_mut().zip(sorted) {
                    _mm512_storeu_ps(row.0.as_mut_ptr(), values);
                }
            }
        }
        return;
    }
    for (quad, four) in out.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut quads = [&[0.0; 4]; LANES];
        for at in 0..LANES {
            quads[at] = &rows[at].0.as_chunks().0[quad];
        }
        *four = gather_four(simd, quads);
    }
}

/// Row `k` has entry `k` of each sample's quad. One cubic of a spline is such a quad.
#[inline(always)]
pub(super) fn gather_four<S: Simd>(_: S, quads: [&Quad; LANES]) -> [Row; 4] {
    let mut rows = [Row::default(); 4];
    #[cfg(target_arch = "x86_64")]
    if const { S::F32_LANES == 16 } {
        // SAFETY: a value of `S` proves its instruction set, which with 16 lanes is AVX-512. Every
        // pointer is to an array of the length that is read or written.
        unsafe {
            let mut mixed = [_mm512_setzero_ps(); 4];
            for (i, mixed) in mixed.iter_mut().enumerate() {
                *mixed = _mm512_broadcast_f32x4(_mm_loadu_ps(quads[i].as_ptr()));
                *mixed = _mm512_insertf32x4::<1>(*mixed, _mm_loadu_ps(quads[i + 4].as_ptr()));
                *mixed = _mm512_insertf32x4::<2>(*mixed, _mm_loadu_ps(quads[i + 8].as_ptr()));
                *mixed = _mm512_insertf32x4::<3>(*mixed, _mm_loadu_ps(quads[i + 12].as_ptr()));
            }
            let sorted =
                four_by_four!(mixed, _mm512_unpacklo_ps, _mm512_unpackhi_ps, _mm512_shuffle_ps);
            for (row, values) in rows.iter_mut().zip(sorted) {
                _mm512_storeu_ps(row.0.as_mut_ptr(), values);
            }
        }
        return rows;
    } else if const { S::F32_LANES == 8 } {
        for first in [0, 8] {
            // SAFETY: as above, for AVX.
            unsafe {
                let mut mixed = [_mm256_setzero_ps(); 4];
                for (i, mixed) in mixed.iter_mut().enumerate() {
                    let (low, high) = (quads[first + i], quads[first + i + 4]);
                    *mixed = _mm256_loadu2_m128(high.as_ptr(), low.as_ptr());
                }
                let sorted =
                    four_by_four!(mixed, _mm256_unpacklo_ps, _mm256_unpackhi_ps, _mm256_shuffle_ps);
                for (row, values) in rows.iter_mut().zip(sorted) {
                    _mm256_storeu_ps(row.0[first..first + 8].as_mut_ptr(), values);
                }
            }
        }
        return rows;
    }
    for (lane, quad) in quads.into_iter().enumerate() {
        for (row, &entry) in rows.iter_mut().zip(quad) {
            row.0[lane] = entry;
        }
    }
    rows
}

/// The reverse of [`gather_four`].
#[inline(always)]
pub(super) fn spread_four<S: Simd>(_: S, rows: [&Row; 4]) -> [Quad; LANES] {
    let mut quads = [[0.0; 4]; LANES];
    #[cfg(target_arch = "x86_64")]
    if const { S::F32_LANES >= 8 } {
        for first in [0, 8] {
            // SAFETY: as in `gather_four`.
            unsafe {
                let mut values = [_mm256_setzero_ps(); 4];
                for (values, row) in values.iter_mut().zip(rows) {
                    *values = _mm256_loadu_ps(row.0[first..first + 8].as_ptr());
                }
                let mixed = four_by_four!(
                    values,
                    _mm256_unpacklo_ps,
                    _mm256_unpackhi_ps,
                    _mm256_shuffle_ps
                );
                for (i, pair) in mixed.into_iter().enumerate() {
                    _mm_storeu_ps(quads[first + i].as_mut_ptr(), _mm256_castps256_ps128(pair));
                    let high = _mm256_extractf128_ps::<1>(pair);
                    _mm_storeu_ps(quads[first + i + 4].as_mut_ptr(), high);
                }
            }
        }
        return quads;
    }
    for (lane, quad) in quads.iter_mut().enumerate() {
        for (entry, row) in quad.iter_mut().zip(rows) {
            *entry = row.0[lane];
        }
    }
    quads
}
