//! Bytes as blocks of whole UTF-8 lines.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::{DataError, Result, quoted};
use crate::limits;

/// Bytes read at a time.
const CHUNK: usize = 1 << 20;

/// Whole lines, each ended by `\n` or `\r\n`.
#[derive(Default)]
pub(super) struct Block {
    pub text: Vec<u8>,
    /// The number of the first line, from 1.
    pub first_line: usize,
}

pub(super) struct Blocks {
    input: Box<dyn Read>,
    pub encoding: &'static Encoding,
    /// `None` for UTF-8, which needs no work.
    decoder: Option<Decoder>,
    pending: Vec<u8>,
    next_line: usize,
    ended: bool,
}

fn recognise(start: &[u8]) -> Result<&'static Encoding> {
    let start = &start[..start.len().min(1 << 16)];
    let opening = &start[..start.len().min(256)];
    let zeros =
        |from: usize| opening.iter().skip(from).step_by(2).filter(|byte| **byte == 0).count();
    let binary = |byte: &&u8| matches!(**byte, 1..=8 | 14..=25 | 28..=30);
    Ok(match Encoding::for_bom(start) {
        _ if start.starts_with(b"\xff\xfe\0\0") || start.starts_with(b"\0\0\xfe\xff") => {
            return Err(DataError::format("it is UTF-32 text").with_help("save it as UTF-8"));
        }
        Some((encoding, _)) => encoding,
        None if zeros(0) == 0 && 3 * zeros(1) > opening.len() => UTF_16LE,
        None if zeros(1) == 0 && 3 * zeros(0) > opening.len() => UTF_16BE,
        None if opening.first() == Some(&0)
            || 50 * start.iter().filter(binary).count() > start.len() =>
        {
            return Err(DataError::format("it is a binary file of no known format")
                .with_help("export it as CSV, Parquet, NPY, NPZ, MAT (-v7) or xlsx"));
        }
        None if str::from_utf8(start).is_err_and(|error| error.error_len().is_some()) => {
            WINDOWS_1252
        }
        None => UTF_8,
    })
}

impl Blocks {
    pub fn open(path: &Path, encoding: Option<&str>) -> Result<Self> {
        let mut file = File::open(path).map_err(DataError::io)?;
        let mut start = Vec::new();
        file.by_ref().take(1 << 16).read_to_end(&mut start).map_err(DataError::io)?;
        let encoding = match encoding {
            None => recognise(&start)?,
            Some(label) => {
                Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                    let cause =
                        format!("data.encoding is {}, which is no known encoding", quoted(label));
                    DataError::config(cause)
                        .with_help("try \"utf-8\" or \"windows-1252\"")
                        .blaming(label)
                })?
            }
        };
        if encoding == UTF_8 && start.starts_with("\u{feff}".as_bytes()) {
            start.drain(..3);
        }
        Ok(Self::new(Box::new(Cursor::new(start).chain(file)), encoding))
    }

    pub fn from_utf8(text: Vec<u8>) -> Self {
        Self::new(Box::new(Cursor::new(text)), UTF_8)
    }

    fn new(input: Box<dyn Read>, encoding: &'static Encoding) -> Self {
        let decoder = (encoding != UTF_8).then(|| encoding.new_decoder());
        Self { input, encoding, decoder, pending: Vec::new(), next_line: 1, ended: false }
    }

    fn read_chunk(&mut self) -> Result<()> {
        let mut raw = Vec::new();
        let target = if self.decoder.is_some() { &mut raw } else { &mut self.pending };
        target.reserve(CHUNK);
        let count =
            self.input.by_ref().take(CHUNK as u64).read_to_end(target).map_err(DataError::io)?;
        self.ended = count < CHUNK;
        if let Some(decoder) = &mut self.decoder {
            let mut text =
                String::with_capacity(decoder.max_utf8_buffer_length(count).unwrap_or(0));
            // The capacity above leaves no input over.
            let _ = decoder.decode_to_string(&raw, &mut text, self.ended);
            self.pending.extend(text.as_bytes());
        }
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
