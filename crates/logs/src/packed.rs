//! Files that are compressed with gzip or zstd.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use flate2::bufread::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

use crate::error::{DataError, Result};
use crate::wording::printable;
use crate::{guard, limits};

const GZIP: &[u8] = b"\x1f\x8b";
pub(crate) const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
/// Enough of a file to tell its format.
const START: u64 = 520;

/// The content of a file, unpacked as it is read.
pub(crate) struct Content {
    input: Box<dyn Read>,
    /// The name of the compression, if there is one.
    pub codec: Option<&'static str>,
    /// Set once a compressed stream has ended before its end.
    pub is_cut: Rc<Cell<bool>>,
    count: u64,
}

impl Content {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let mut file = BufReader::new(File::open(path)?);
            let start = io::BufRead::fill_buf(&mut file)?;
            // `pzstd` starts a file with a frame that is to be skipped.
            let is_zstd = start.starts_with(ZSTD) || start.starts_with(b"\x50\x2a\x4d\x18");
            Ok::<(Box<dyn Read>, _), io::Error>(if start.starts_with(GZIP) {
                (Box::new(MultiGzDecoder::new(file)), Some("gzip"))
            } else if is_zstd {
                (Box::new(zstd::Decoder::with_buffer(file)?), Some("zstd"))
            } else {
                (Box::new(file), None)
            })
        };
        let (input, codec) = open().map_err(DataError::io)?;
        Ok(Self { input, codec, is_cut: Rc::default(), count: 0 })
    }

    /// The first bytes.
    pub fn start(&mut self) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.take(START).read_to_end(&mut start).map_err(DataError::io)?;
        Ok(start)
    }
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_cut.get() {
            return Ok(0);
        }
        match (self.input.read(buffer), self.codec) {
            (Ok(count), _) => {
                self.count += count as u64;
                limits::FILE.check(self.count).map(|()| count).map_err(io::Error::other)
            }
            (Err(error), Some(_)) if error.kind() == ErrorKind::UnexpectedEof => {
                self.is_cut.set(true);
                Ok(0)
            }
            (Err(error), Some(codec)) => {
                Err(io::Error::other(guard::damaged(codec, &error.to_string())))
            }
            (Err(error), None) => Err(error),
        }
    }
}

/// A file for a reader that needs to seek: the file itself, or else a temporary copy of its content.
pub(crate) struct Unpacked {
    original: PathBuf,
    copy: Option<TempPath>,
}

impl Unpacked {
    pub fn of(path: &Path) -> Result<Self> {
        let content = Content::open(path)?;
        if content.codec.is_none() {
            return Ok(Self { original: path.into(), copy: None });
        }
        let mut copy = NamedTempFile::new().map_err(DataError::io)?;
        let size = io::copy(&mut content.take(limits::UNPACKED.most + 1), &mut copy);
        let size = size.map_err(DataError::io)?;
        limits::UNPACKED.check(size).map_err(|error| error.with_help("unpack it first"))?;
        Ok(Self { original: path.into(), copy: Some(copy.into_temp_path()) })
    }

    pub fn path(&self) -> &Path {
        self.copy.as_deref().unwrap_or(&self.original)
    }

    pub fn name(&self) -> String {
        file_name(&self.original)
    }
}

/// The last part of a path, for a message.
pub(crate) fn file_name(path: &Path) -> String {
    printable(&path.file_name().unwrap_or_default().to_string_lossy())
}
