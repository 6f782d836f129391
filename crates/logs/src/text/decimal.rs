//! Whether a table's decimal mark is a point or a comma.
//!
//! Most numbers can be read in one way only: `0,5`, `1234.567`, `1,234,567`. One such number
//! settles the mark for the whole table. `2,648` and `2.648` can be read in both ways.

use std::collections::{BTreeMap, BTreeSet};

use super::blocks::Source;
use super::dialect::{Line, Separator, starts_comment};
use crate::cell::{self, Decimal};
use crate::error::{DataError, ErrorKind, Result};
use crate::wording::quoted;

/// A number that may have a fraction or thousands, and that nothing in its file decides.
pub(super) struct Doubt {
    pub column: usize,
    pub line: usize,
    text: String,
}

impl Doubt {
    pub fn error(&self) -> DataError {
        let readings = [Decimal::Point, Decimal::Comma].map(|mark| cell::number(&self.text, mark));
        let [mut fraction, mut thousands] = readings.map(Option::unwrap_or_default);
        if self.text.contains(',') {
            std::mem::swap(&mut fraction, &mut thousands);
        }
        let cause = format!(
            "{} may be {fraction} or {thousands}, and no other number in the file tells which",
            quoted(&self.text)
        );
        let (mark, other) = if self.text.contains(',') { (',', '.') } else { ('.', ',') };
        let help = format!(
            "set data.decimal = \"{mark}\" for {fraction}, or data.decimal = \"{other}\" for {thousands}"
        );
        DataError::new(ErrorKind::Cell, cause).with_help(help)
    }
}

/// What the cells seen so far say about the mark.
#[derive(Default)]
struct Evidence {
    /// Numbers that need a decimal point.
    points: usize,
    /// Numbers that need a decimal comma.
    commas: usize,
    /// For each column, the line and text of its first number that reads in both ways.
    ambiguous: BTreeMap<usize, (usize, String)>,
    /// Columns with a number that has no mark.
    whole: BTreeSet<usize>,
}

impl Evidence {
    fn add(&mut self, line: usize, column: usize, text: &str) {
        if !text.contains(['.', ',']) {
            if !self.whole.contains(&column) && text.ends_with(|c: char| c.is_ascii_digit()) {
                self.whole.insert(column);
            }
            return;
        }
        match (cell::number(text, Decimal::Point), cell::number(text, Decimal::Comma)) {
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (Some(_), Some(_)) => {
                self.ambiguous.entry(column).or_insert_with(|| (line, text.to_owned()));
            }
            (None, None) => {}
        }
    }

    fn verdict(&self) -> Option<Decimal> {
        let mark = if self.commas > self.points { Decimal::Comma } else { Decimal::Point };
        (self.commas + self.points > 0).then_some(mark)
    }

    /// A comma is always in doubt. A point is decimal unless the table looks like one that groups
    /// its digits: it has semicolons, or a column has `953` beside `2.648`.
    fn doubts(self, separator: Separator) -> Vec<Doubt> {
        let is_doubtful = |doubt: &Doubt| match separator.0 {
            _ if doubt.text.contains(',') => true,
            b',' => false,
            b';' => true,
            _ => self.whole.contains(&doubt.column),
        };
        let all = self.ambiguous.into_iter();
        let all = all.map(|(column, (line, text))| Doubt { column, line, text });
        let mut doubts: Vec<Doubt> = all.filter(is_doubtful).collect();
        doubts.sort_by_key(|doubt| doubt.line);
        doubts
    }
}

/// The mark of a table that starts with `rows`, and the columns for which it is only a guess.
///
/// If the first rows do not settle it, the file is searched until a block of it does.
pub(super) fn recognise(
    rows: &[Line],
    source: &Source,
    separator: Separator,
) -> Result<(Decimal, Vec<Doubt>)> {
    let mut evidence = Evidence::default();
    for row in rows {
        row.cells.iter().enumerate().for_each(|(k, text)| evidence.add(row.number, k, text));
    }
    let last_seen = rows.last().map_or(0, |row| row.number);
    let width = rows.iter().map(Line::reach).max().unwrap_or(0);
    let mut blocks = source.blocks()?;
    while evidence.verdict().is_none()
        && let Some(block) = blocks.next()?
    {
        let has = |byte: u8| memchr::memchr(byte, &block.text).is_some();
        let has_marks = has(b'.') || has(b',') && (separator.0 != b',' || has(b'"'));
        if !has_marks && evidence.ambiguous.is_empty() {
            continue;
        }
        separator.for_records(&block.text, block.first_line, |record, line, _| {
            let is_comment = || starts_comment(cell::bare(&cell::decoded(record[0])));
            if line > last_seen && 2 * record.len() > width && !is_comment() {
                for (column, text) in record.iter().take(width).enumerate() {
                    evidence.add(line, column, cell::bare(&cell::decoded(text)));
                }
            }
            Ok(true)
        })?;
    }
    Ok(match evidence.verdict() {
        Some(mark) => (mark, Vec::new()),
        None => (Decimal::Point, evidence.doubts(separator)),
    })
}
