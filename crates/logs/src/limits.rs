//! Bounds on what a file may ask of the machine. docs/logs.md states them.

use crate::error::{DataError, ErrorKind, Result};

/// A bound and what it counts.
#[derive(Clone, Copy)]
pub struct Limit {
    pub(crate) most: u64,
    what: &'static str,
}

/// Text, Parquet and recordings, which are streamed.
pub(crate) const FILE: Limit = Limit { most: 64 << 30, what: "bytes in a file" };
/// Formats that are held in memory whole, before and after unpacking.
pub(crate) const UNPACKED: Limit = Limit { most: 2 << 30, what: "bytes unpacked" };
pub(crate) const COLUMNS: Limit = Limit { most: 16_384, what: "columns" };
/// Topics of a recording, or tables of a folder.
pub(crate) const STREAMS: Limit = Limit { most: 16_384, what: "streams" };
/// Columns in all streams of a log.
pub(crate) const FIELDS: Limit = Limit { most: 1 << 18, what: "fields in all streams" };
/// One record of a bag or of an MCAP file.
pub(crate) const MESSAGE: Limit = Limit { most: 256 << 20, what: "bytes in a message" };
/// Cells and fields of a MAT file.
pub(crate) const ARRAYS: Limit = Limit { most: 1 << 22, what: "arrays" };
pub(crate) const LINE: Limit = Limit { most: 16 << 20, what: "bytes in a line" };
/// Rows of one log, before and after resampling: 18 hours at 1 kHz.
pub(crate) const ROWS: Limit = Limit { most: 1 << 26, what: "rows" };
/// Rows times columns used: 4 GiB as `f64`, and more than a CSV file of 1 GiB can hold.
pub(crate) const VALUES: Limit = Limit { most: 1 << 29, what: "values in the columns used" };
/// Runs in one log, or stretches between the gaps of one run.
pub const RUNS: Limit = Limit { most: 1 << 20, what: "runs" };

/// Holds a table's size to the bounds on rows and on values.
///
/// # Errors
/// If it is over either.
pub fn check_table(rows: usize, columns: usize) -> Result<()> {
    ROWS.check(rows)?;
    VALUES.check(rows.saturating_mul(columns))
}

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
