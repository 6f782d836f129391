//! Telling a file's format.

use super::{Sheet, text};
use crate::error::Result;
use crate::{DataConfig, Log};

/// The tables of a log.
pub(crate) fn open(log: &Log, options: &DataConfig) -> Result<Vec<Sheet>> {
    let mut sheet = text::open(&log.path)?;
    sheet.header.name_columns(options)?;
    Ok(vec![sheet])
}
