//! Large allocations that fail with an error, where a plain one would abort the process.

use std::hint::black_box;

use crate::error::{DataError, ErrorKind, Result};

/// Room for the small allocations between two checks.
const HEADROOM: usize = 32 << 20;
/// The most vectors as long as a column that working on one needs at a time.
const SCRATCH_COLUMNS: usize = 8;

fn exhausted(bytes: usize) -> DataError {
    let megabytes = bytes.div_ceil(1_000_000);
    let cause = format!("over the limit of the memory: a further {megabytes} MB cannot be had");
    DataError::new(ErrorKind::Limit, cause)
        .with_help("use fewer columns or a shorter log, or allow the process more memory")
}

/// Makes room for exactly `more` items.
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve_exact(more).map_err(|_| exhausted(more.saturating_mul(size_of::<T>())))
}

/// Makes room for `more` items in a vector that goes on growing.
pub(crate) fn grow<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    let doubling = items.len().max(more).saturating_mul(size_of::<T>());
    items.try_reserve(more).map_err(|_| exhausted(doubling))
}

/// An empty buffer for data that is stated to inflate to `size` bytes, as far as it possibly can.
pub(crate) fn for_inflating(size: u64, packed_size: u64) -> Result<Vec<u8>> {
    const DEFLATE_RATIO: u64 = 1032;
    // A reader looks for the end in the room that is left over.
    const SPARE: u64 = 64;
    let size = size.min(packed_size.saturating_mul(DEFLATE_RATIO)).saturating_add(SPARE);
    let mut buffer = Vec::new();
    reserve(&mut buffer, size.try_into().unwrap_or(usize::MAX))?;
    Ok(buffer)
}

/// Checks that so many bytes can be had, for code that allocates them plainly. They are asked for
/// and given back untouched, which takes no time.
pub(crate) fn require(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    reserve(&mut trial, bytes.saturating_add(HEADROOM))?;
    // The compiler would drop an allocation that is never used.
    black_box(&trial);
    Ok(())
}

/// Checks that there is memory to work on a table: for one copy of it, and a few more columns.
///
/// # Errors
/// If there is not.
pub fn require_workspace(rows: usize, columns: usize) -> Result<()> {
    require(rows.saturating_mul(columns + SCRATCH_COLUMNS).saturating_mul(size_of::<f64>()))
}
