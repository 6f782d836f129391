//! How a text table separates its cells and writes its numbers.

use std::collections::BTreeMap;

use csv::ByteRecord;

use super::blocks::Block;
use crate::cell::{self, Decimal};
use crate::error::{DataError, Result};
use crate::limits;
use crate::wording::quoted;

/// A byte between cells. A space stands for any run of spaces and tabs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Separator(pub u8);

/// A record near the top of the file.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    pub number: usize,
    /// Where it starts in its block.
    pub offset: usize,
    /// Bare cells, up to one over the limit on columns.
    pub cells: Vec<String>,
}

impl Separator {
    pub const SPACE: Self = Self(b' ');
    /// In the order that settles a tie.
    pub const ALL: [Self; 5] = [Self(b'\t'), Self(b';'), Self(b'|'), Self(b','), Self::SPACE];

    pub fn parse(text: &str) -> Result<Self> {
        match text.as_bytes() {
            b"tab" | b"\\t" => Ok(Self(b'\t')),
            b"space" | b"spaces" => Ok(Self::SPACE),
            b"comma" => Ok(Self(b',')),
            b"semicolon" => Ok(Self(b';')),
            [byte] if !b"\"\r\n".contains(byte) => Ok(Self(*byte)),
            _ => {
                let cause =
                    format!("data.separator is {}, not one character, tab or space", quoted(text));
                Err(DataError::config(cause).blaming(text))
            }
        }
    }

    pub fn name(self) -> String {
        match self.0 {
            b'\t' => "tab".into(),
            b' ' => "space".into(),
            byte => char::from(byte).into(),
        }
    }

    fn counts(self, cell: &[u8]) -> bool {
        self != Self::SPACE || !cell.is_empty()
    }

    /// Calls `visit` with each record's cells, its line number and its offset, until it returns false.
    pub fn for_records(
        self,
        text: &[u8],
        first_line: usize,
        mut visit: impl FnMut(&[&[u8]], usize, usize) -> Result<bool>,
    ) -> Result<()> {
        let spaced: Vec<u8>;
        let mut text = text;
        if self == Self::SPACE && text.contains(&b'\t') {
            spaced = text.iter().map(|&byte| if byte == b'\t' { b' ' } else { byte }).collect();
            text = &spaced;
        }
        if memchr::memchr(b'"', text).is_none() {
            return self.for_lines(text, first_line, visit);
        }
        let mut builder = csv::ReaderBuilder::new();
        let mut reader =
            builder.delimiter(self.0).has_headers(false).flexible(true).from_reader(text);
        let mut record = ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(|e| DataError::format(e.to_string()))? {
            let (offset, line) =
                record.position().map_or((0, 1), |at| (at.byte() as usize, at.line() as usize));
            // The position is that of the line ends which the reader passed over.
            let ends = text[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
            let (bytes, feeds) =
                ends.fold((0, 0), |(n, feeds), b| (n + 1, feeds + usize::from(*b == b'\n')));
            let cells: Vec<_> = record.iter().filter(|cell| self.counts(cell)).collect();
            if !visit(&cells, first_line + line - 1 + feeds, offset + bytes)? {
                break;
            }
        }
        Ok(())
    }

    /// The same for text without quotes, which splits several times faster than it parses.
    fn for_lines(
        self,
        text: &[u8],
        mut line: usize,
        mut visit: impl FnMut(&[&[u8]], usize, usize) -> Result<bool>,
    ) -> Result<()> {
        let (mut cells, mut start) = (Vec::new(), 0);
        for end in memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]) {
            if end > start {
                let (row, mut from) = (&text[start..end], 0);
                cells.clear();
                for to in memchr::memchr_iter(self.0, row).chain([row.len()]) {
                    cells.extend(Some(&row[from..to]).filter(|cell| self.counts(cell)));
                    from = to + 1;
                }
                if !visit(&cells, line, start)? {
                    break;
                }
            }
            (start, line) = (end + 1, line + usize::from(text.get(end) == Some(&b'\n')));
        }
        Ok(())
    }

    /// The first records of a block that are not empty.
    pub fn sample(self, block: &Block) -> Result<Vec<Line>> {
        let (mut lines, mut total) = (Vec::new(), 0);
        self.for_records(&block.text, block.first_line, |record, number, offset| {
            let cells = record.iter().take(limits::COLUMNS.most as usize + 1);
            let cells: Vec<String> =
                cells.map(|c| cell::bare(&cell::decoded(c)).to_owned()).collect();
            total += cells.len();
            if cells.iter().any(|cell| !cell.is_empty()) {
                lines.push(Line { number, offset, cells });
            }
            Ok(lines.len() < 20 || (lines.len() < 3000 && total < 60_000))
        })?;
        Ok(lines)
    }

    /// The separator that leaves the most digits in cells that are numbers, in rows of one width.
    pub fn recognise(block: &Block) -> Result<(Self, Vec<Line>)> {
        let mut best = (None, Self(b','), Vec::new());
        let occurs = |separator: &Self| {
            separator.0 == b',' || memchr::memchr(separator.0, &block.text).is_some()
        };
        let tabs = occurs(&Self(b'\t'));
        for separator in Self::ALL.into_iter().filter(|s| occurs(s) || (tabs && *s == Self::SPACE))
        {
            let lines = separator.sample(block)?;
            let share = |line: &Line| {
                let digits = |cell: &String| cell.bytes().filter(u8::is_ascii_digit).count();
                let numbers =
                    line.cells.iter().filter(|cell| is_value(cell)).map(digits).sum::<usize>();
                numbers as f64 / line.cells.iter().map(digits).sum::<usize>().max(1) as f64
            };
            let mut by_width = BTreeMap::new();
            for line in lines.iter().filter(|line| !line.is_comment()) {
                // Only between spaces does a row's width not vary with blank cells at its end.
                let width = if separator == Self::SPACE {
                    line.cells.len()
                } else {
                    line.cells.len().min(2)
                };
                *by_width.entry(width).or_insert(0.0) += share(line) / lines.len() as f64;
            }
            let score = by_width
                .into_iter()
                .map(|(width, share)| share * if width > 1 { 1.0 } else { 0.4 });
            let score = score.fold(0.0, f64::max);
            if best.0.is_none_or(|best: f64| score > 1.1 * best) {
                best = (Some(score), separator, lines);
            }
        }
        Ok((best.1, best.2))
    }
}

/// Whether a cell is a date, or a number with either decimal mark.
pub(super) fn is_value(cell: &str) -> bool {
    let is_number = |decimal| cell::number(cell, decimal).is_some_and(f64::is_finite);
    !cell.ends_with(',')
        && cell.contains(|c: char| c.is_ascii_digit())
        && (is_number(Decimal::Point) || is_number(Decimal::Comma) || cell::date(cell).is_some())
}

/// Whether a cell holds words: no value, and none of the ways to write that there is none.
pub(super) fn is_text(cell: &str) -> bool {
    !is_value(cell) && !cell::is_blank(cell) && cell::number(cell, Decimal::Point).is_none()
}

pub(super) fn starts_comment(cell: &str) -> bool {
    (cell.starts_with(['#', '%']) || cell.starts_with("//")) && !cell::is_blank(cell)
}

impl Line {
    pub fn is_comment(&self) -> bool {
        self.cells.first().is_some_and(|cell| starts_comment(cell))
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The width without empty cells at the end.
    pub fn reach(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", String::as_str)
    }
}
