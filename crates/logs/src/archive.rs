//! Zip archives, which NPZ and xlsx files are.

use std::fs::File;
use std::io::{BufReader, Read};

use zip::ZipArchive;

use crate::error::Result;
use crate::guard;

pub(crate) type Archive = ZipArchive<BufReader<File>>;

/// Unpacks an entry, and no more of it than its stated size.
pub(crate) fn unpack(
    archive: &mut Archive,
    index: usize,
    to: &mut impl std::io::Write,
) -> Result<()> {
    guard::library("zip", || {
        let entry = archive.by_index(index)?;
        let size = entry.size();
        if std::io::copy(&mut entry.take(size + 1), to)? != size {
            return Err("an entry does not have its stated size".into());
        }
        Ok(())
    })
}
