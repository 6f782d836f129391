//! Brings the next step's part of the tape into cache while this step computes.

use std::ops::Range;

use super::lanes::Row;

/// Rows that will soon be used. They are never read through this, so it borrows nothing.
#[derive(Clone, Default)]
pub(super) struct Prefetch(Range<*const Row>);

impl Prefetch {
    pub fn of(rows: &[Row]) -> Self {
        Self(rows.as_ptr_range())
    }

    /// Asks for the next `rows` of them, without waiting.
    #[inline(always)]
    pub fn advance(&mut self, rows: usize) {
        let end = self.0.end.min(self.0.start.wrapping_add(rows));
        while self.0.start < end {
            fetch(self.0.start);
            self.0.start = self.0.start.wrapping_add(1);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "stable Rust has only the intrinsic")]
#[inline(always)]
fn fetch(row: *const Row) {
    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
    // SAFETY: every x86-64 processor has the instruction, which never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(row.cast()) };
}

#[cfg(not(target_arch = "x86_64"))]
fn fetch(_: *const Row) {}
