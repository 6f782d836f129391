//! Text as blocks of whole UTF-8 lines.

use std::cell::Cell;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cotangent_files::{Encoding, text_reader};

use crate::error::{DataError, Result};
use crate::limits;
use crate::packed::Content;
use crate::wording::quoted;

/// Bytes read at a time.
const CHUNK: usize = 1 << 20;

/// Whole lines, each ended by `\n` or `\r\n`.
#[derive(Default)]
pub(super) struct Block {
    pub text: Vec<u8>,
    /// The number of the first line, from 1.
    pub first_line: usize,
}

/// Text that can be read from its start any number of times.
pub(super) enum Source {
    File(PathBuf, &'static Encoding),
    /// UTF-8 that was rendered from a sheet, or transposed.
    Memory(Rc<Vec<u8>>),
}

struct Shared(Rc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Source {
    /// The text of a file, and its encoding, for which `label` may give a WHATWG label.
    pub fn of_file(path: &Path, label: Option<&str>) -> Result<(Self, &'static Encoding)> {
        let stated = label.map(encoding_of).transpose()?;
        let text = text_reader(Content::open(path)?, stated).map_err(DataError::io)?;
        let (encoding, mut start) = (text.encoding(), Vec::new());
        text.take(1 << 16).read_to_end(&mut start).map_err(DataError::io)?;
        require_text(&start)?;
        Ok((Self::File(path.to_owned(), encoding), encoding))
    }

    pub fn blocks(&self) -> Result<Blocks> {
        let mut is_cut = Rc::default();
        let input: Box<dyn Read> = match self {
            Self::File(path, encoding) => {
                let content = Content::open(path)?;
                is_cut = content.is_cut.clone();
                Box::new(text_reader(content, Some(encoding)).map_err(DataError::io)?)
            }
            Self::Memory(text) => Box::new(Cursor::new(Shared(text.clone()))),
        };
        Ok(Blocks { input, pending: Vec::new(), next_line: 1, ended: false, is_cut })
    }
}

fn encoding_of(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        let cause = format!("data.encoding is {}, which is no known encoding", quoted(label));
        DataError::config(cause).with_help("try \"utf-8\" or \"windows-1252\"").blaming(label)
    })
}

/// Refuses decoded text that is full of control characters. Zeros at its end are a power cut's.
fn require_text(start: &[u8]) -> Result<()> {
    let written = start.iter().rposition(|byte| *byte != 0).map_or(start.len(), |last| last + 1);
    let opening = &start[..written.min(256)];
    let zeros = opening.iter().filter(|byte| **byte == 0).count();
    let controls = start.iter().filter(|byte| matches!(byte, 1..=8 | 14..=25 | 28..=30)).count();
    if 5 * zeros <= opening.len() && 50 * controls <= start.len() {
        return Ok(());
    }
    let cause = "it is a binary file of no known format, or text in an encoding that is not \
                 recognised, such as UTF-16 without a byte order mark or UTF-32";
    let help = "for UTF-16 set data.encoding to \"utf-16le\" or \"utf-16be\"; otherwise export it \
                as CSV in UTF-8, Parquet, NPY, NPZ, MAT (-v7) or xlsx";
    Err(DataError::format(cause).with_help(help))
}

pub(super) struct Blocks {
    input: Box<dyn Read>,
    pending: Vec<u8>,
    next_line: usize,
    ended: bool,
    /// Set once the text has turned out to be compressed and cut off.
    pub is_cut: Rc<Cell<bool>>,
}

impl Blocks {
    fn read_chunk(&mut self) -> Result<()> {
        self.pending.reserve(CHUNK);
        let mut chunk = self.input.by_ref().take(CHUNK as u64);
        self.ended = chunk.read_to_end(&mut self.pending).map_err(DataError::io)? < CHUNK;
        Ok(())
    }

    pub fn next(&mut self) -> Result<Option<Block>> {
        let end = loop {
            if !self.ended {
                self.read_chunk()?;
            }
            end_lines_with_feeds(&mut self.pending, self.ended);
            let first = memchr::memchr(b'\n', &self.pending).unwrap_or(self.pending.len());
            limits::LINE
                .check(first)
                .map_err(|error| error.at(format!("line {}", self.next_line)))?;
            if self.ended {
                // A logger that loses power leaves zeros, and DOS a Ctrl-Z.
                let last = self.pending.iter().rposition(|byte| !matches!(byte, 0 | 0x1a));
                // A number that is cut in two would pass for another.
                let last =
                    if self.is_cut.get() { memchr::memrchr(b'\n', &self.pending) } else { last };
                self.pending.truncate(last.map_or(0, |last| last + 1));
                break self.pending.len();
            }
            if let Some(end) = last_record_end(&self.pending) {
                break end;
            }
        };
        let rest = self.pending.split_off(end);
        let block =
            Block { text: std::mem::replace(&mut self.pending, rest), first_line: self.next_line };
        self.next_line += memchr::memchr_iter(b'\n', &block.text).count();
        Ok(Some(block).filter(|block| !block.text.is_empty()))
    }
}

/// Turns each lone carriage return into a line feed.
fn end_lines_with_feeds(text: &mut [u8], ended: bool) {
    let decided = if ended { text.len() } else { text.len().saturating_sub(2) };
    let mut from = 0;
    while let Some(found) = memchr::memchr(b'\r', &text[from..decided]) {
        from += found + 1;
        if !text[from..].starts_with(b"\n") && !text[from..].starts_with(b"\r\n") {
            text[from - 1] = b'\n';
        }
    }
}

/// The end of the last line that is not inside quotes, or of the last line if a quote is stray.
fn last_record_end(text: &[u8]) -> Option<usize> {
    let quotes = |text: &[u8]| memchr::memchr_iter(b'"', text).count();
    let last = memchr::memrchr(b'\n', text)?;
    let (mut open, mut end) = (quotes(&text[..last]), last);
    let mut feeds = memchr::memrchr_iter(b'\n', &text[..last]).take(100);
    while open % 2 == 1 {
        let Some(feed) = feeds.next() else { return Some(last + 1) };
        (open, end) = (open - quotes(&text[feed..end]), feed);
    }
    Some(end + 1)
}
