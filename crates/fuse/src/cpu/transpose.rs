//! Turns rows of samples into rows of columns.
#![allow(unsafe_code, reason = "pulp has no portable transposition")]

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
    use std::arch::x86_64::*;
    // SAFETY: the caller vouches for AVX, and every pointer comes from a slice of the length that
    // is read or written.
    unsafe {
        let mut pairs = [_mm256_setzero_ps(); 4];
        for (i, pair) in pairs.iter_mut().enumerate() {
            let (low, high) = (&rows[i].0[lane..lane + 4], &rows[i + 4].0[lane..lane + 4]);
            *pair = _mm256_loadu2_m128(high.as_ptr(), low.as_ptr());
        }
        let [a, b, c, d] = pairs;
        let (ab_low, ab_high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
        let columns = [
            _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
            _mm256_shuffle_ps::<0xee>(ab_low, cd_low),
            _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
            _mm256_shuffle_ps::<0xee>(ab_high, cd_high),
        ];
        for (out, columns) in out.iter_mut().zip(columns) {
            _mm256_storeu_ps(out.0[column..column + 8].as_mut_ptr(), columns);
        }
    }
}
