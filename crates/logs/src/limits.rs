//! Bounds on what a file may ask of the machine. docs/logs.md states them.

use crate::error::{DataError, ErrorKind, Result};

/// A bound and what it counts.
#[derive(Clone, Copy)]
pub struct Limit {
    pub(crate) most: u64,
    what: &'static str,
}

/// Text and Parquet files, which are streamed.
pub(crate) const FILE: Limit = Limit { most: 64 << 30, what: "bytes in a file" };
/// Formats that are held in memory whole, before and after unpacking.
pub(crate) const UNPACKED: Limit = Limit { most: 2 << 30, what: "bytes unpacked" };
pub(crate) const COLUMNS: Limit = Limit { most: 16_384, what: "columns" };
/// Cells and fields of a MAT file.
pub(crate) const ARRAYS: Limit = Limit { most: 1 << 22, what: "arrays" };
pub(crate) const LINE: Limit = Limit { most: 16 << 20, what: "bytes in a line" };
/// Rows times columns used, before and after resampling.
pub const VALUES: Limit = Limit { most: 1 << 30, what: "values in the columns used" };

impl Limit {
    /// Holds a count to the bound.
    ///
    /// # Errors
    /// If it is over.
    pub fn check(self, found: impl TryInto<u64>) -> Result<()> {
        if found.try_into().is_ok_and(|found| found <= self.most) {
            return Ok(());
        }
        let cause = format!("over the limit of {} {}", self.most, self.what);
        Err(DataError::new(ErrorKind::Limit, cause)
            .with_help("check that this is the log you meant, and split it if it is"))
    }
}
