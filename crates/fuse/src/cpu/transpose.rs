//! Turns rows of samples into rows of columns.
#![allow(unsafe_code, reason = "pulp has no portable transposition")]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use pulp::Simd;

use super::lanes::{LANES, Row};
use crate::code::Slot;

/// Sets `out[lane][column] = frame[slots[column]][lane]` for up to 16 slots. Later columns of
/// `out` get arbitrary values.
#[inline(always)]
pub(super) fn transpose<S: Simd>(_: S, frame: &[Row], slots: &[Slot], out: &mut [Row]) {
    let out = &mut out[..LANES];
    #[cfg(target_arch = "x86_64")]
    if const { S::F32_LANES >= 8 } {
        for (block, slots) in slots.chunks(8).enumerate() {
            let mut rows = [&frame[slots[0] as usize]; 8];
            for (row, &slot) in rows.iter_mut().zip(slots) {
                *row = &frame[slot as usize];
            }
            for lane in (0..LANES).step_by(4) {
                // SAFETY: a value of `S` proves its instruction set, and with eight lanes or more
                // on x86 that includes AVX.
                unsafe { four_lanes(rows, lane, &mut out[lane..lane + 4], 8 * block) };
            }
        }
        return;
    }
    for (column, &slot) in slots.iter().enumerate() {
        for (out, value) in out.iter_mut().zip(frame[slot as usize].0) {
            out.0[column] = value;
        }
    }
}

/// Transposes lanes `lane..lane + 4` of eight rows into columns `column..column + 8` of `out`.
///
/// # Safety
/// The processor must have AVX.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn four_lanes(rows: [&Row; 8], lane: usize, out: &mut [Row], column: usize) {
    // SAFETY: the caller vouches for AVX, and every pointer comes from a slice of the length that
    // is read or written.
    unsafe {
        let mut pairs = [_mm256_setzero_ps(); 4];
        for (i, pair) in pairs.iter_mut().enumerate() {
            let (low, high) = (&rows[i].0[lane..lane + 4], &rows[i + 4].0[lane..lane + 4]);
            *pair = _mm256_loadu2_m128(high.as_ptr(), low.as_ptr());
        }
        for (out, columns) in out.iter_mut().zip(four_by_four(pairs)) {
            _mm256_storeu_ps(out.0[column..column + 8].as_mut_ptr(), columns);
        }
    }
}

/// Transposes the 4 × 4 block in each half of four registers.
///
/// # Safety
/// The processor must have AVX.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn four_by_four([a, b, c, d]: [__m256; 4]) -> [__m256; 4] {
    // SAFETY: the caller vouches for AVX.
    unsafe {
        let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        [
            _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
            _mm256_shuffle_ps::<0xee>(ab_low, cd_low),
            _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
            _mm256_shuffle_ps::<0xee>(ab_high, cd_high),
        ]
    }
}

/// For each sample, the four entries of `table` from its start on, as four rows of samples. One
/// cubic of a spline is four such entries.
#[inline(always)]
pub(super) fn gather_four<S: Simd>(_: S, table: &[f32], starts: &[u32; LANES]) -> [Row; 4] {
    let mut columns = [Row::default(); 4];
    #[cfg(target_arch = "x86_64")]
    if const { S::F32_LANES >= 8 } {
        for first in [0, 8] {
            // SAFETY: `S` proves AVX, as in `transpose`, and the slices have the lengths used.
            unsafe {
                let mut pairs = [_mm256_setzero_ps(); 4];
                for (i, pair) in pairs.iter_mut().enumerate() {
                    let (low, high) = (starts[first + i] as usize, starts[first + i + 4] as usize);
                    *pair = _mm256_loadu2_m128(
                        table[high..high + 4].as_ptr(),
                        table[low..low + 4].as_ptr(),
                    );
                }
                for (column, values) in columns.iter_mut().zip(four_by_four(pairs)) {
                    _mm256_storeu_ps(column.0[first..first + 8].as_mut_ptr(), values);
                }
            }
        }
        return columns;
    }
    for (lane, &start) in starts.iter().enumerate() {
        for (column, &entry) in columns.iter_mut().zip(&table[start as usize..][..4]) {
            column.0[lane] = entry;
        }
    }
    columns
}

/// The reverse of [`gather_four`]: adds each sample's four values to `table` from its start on.
#[inline(always)]
pub(super) fn scatter_four<S: Simd>(
    _: S,
    table: &mut [f32],
    starts: &[u32; LANES],
    columns: [&Row; 4],
) {
    #[cfg(target_arch = "x86_64")]
    if const { S::F32_LANES >= 8 } {
        for first in [0, 8] {
            // SAFETY: as in `gather_four`.
            unsafe {
                let mut values = [_mm256_setzero_ps(); 4];
                for (values, column) in values.iter_mut().zip(columns) {
                    *values = _mm256_loadu_ps(column.0[first..first + 8].as_ptr());
                }
                for (i, pair) in four_by_four(values).into_iter().enumerate() {
                    let halves = [_mm256_castps256_ps128(pair), _mm256_extractf128_ps::<1>(pair)];
                    for (half, values) in halves.into_iter().enumerate() {
                        let start = starts[first + i + 4 * half] as usize;
                        let entries = table[start..start + 4].as_mut_ptr();
                        _mm_storeu_ps(entries, _mm_add_ps(_mm_loadu_ps(entries), values));
                    }
                }
            }
        }
        return;
    }
    for (lane, &start) in starts.iter().enumerate() {
        for (entry, column) in table[start as usize..][..4].iter_mut().zip(columns) {
            *entry += column.0[lane];
        }
    }
}
