//! Zip archives, which NPZ and xlsx files are.

use std::fs::File;
use std::io::{BufReader, Read};

use zip::ZipArchive;

use crate::error::Result;
use crate::{guard, memory};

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

/// The whole of an entry.
pub(crate) fn unpacked(archive: &mut Archive, index: usize) -> Result<Vec<u8>> {
    let (size, packed_size) = guard::library("zip", || {
        let entry = archive.by_index_raw(index)?;
        Ok((entry.size(), entry.compressed_size()))
    })?;
    let mut bytes = memory::for_inflating(size, packed_size)?;
    unpack(archive, index, &mut bytes)?;
    Ok(bytes)
}

/// The first bytes of an entry.
pub(crate) fn peek(archive: &mut Archive, index: usize, most: usize) -> Result<Vec<u8>> {
    guard::library("zip", || {
        let mut start = Vec::new();
        archive.by_index(index)?.take(most as u64).read_to_end(&mut start)?;
        Ok(start)
    })
}
