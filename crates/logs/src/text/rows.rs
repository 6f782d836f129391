//! The rows of a text table, parsed block by block on all cores.

use rayon::prelude::*;

use super::blanks::{self, Interruptions};
use super::blocks::{Block, Blocks};
use super::dialect::{Separator, is_text, is_value, starts_comment};
use crate::cell::{self, Decimal};
use crate::column::{Column, Role};
use crate::error::{DataError, ErrorKind, Result};
use crate::table::{Places, Table};
use crate::wording::{counted, quoted};
use crate::{limits, memory};

/// What every row is held to.
pub(super) struct Rules {
    pub separator: Separator,
    pub decimal: Decimal,
    pub names: Vec<String>,
    /// Whether each column holds numbers near the top of the file.
    pub numeric: Vec<bool>,
    /// A row with fewer cells has lost some, and nothing says which.
    pub least_cells: usize,
    /// The lines above the data, which a logger may write again when it restarts.
    pub preamble: Vec<Vec<String>>,
    /// What a person counts to find a row.
    pub noun: &'static str,
}

/// The rows of one block.
#[derive(Default)]
struct Part {
    columns: Vec<Column>,
    lines: Vec<usize>,
    short: Vec<usize>,
    interruptions: Interruptions,
    /// Lines of words that no row has followed yet: a footer, or else a fault.
    words: Vec<(usize, String)>,
}

enum Kind {
    Data,
    Blank,
    /// A comment, a rule or the header again.
    Remark,
    Short,
    Words(String),
}

struct Parser<'a> {
    rules: &'a Rules,
    roles: &'a [Option<Role>],
    /// A column that holds a number in every row: the time, if there is one.
    anchor: usize,
}

impl Parser<'_> {
    fn place(&self, line: usize) -> String {
        format!("{} {line}", self.rules.noun)
    }

    fn not_a_row(&self, (line, text): &(usize, String)) -> DataError {
        DataError::new(ErrorKind::Cell, format!("{} is not a number", quoted(text)))
            .at(self.place(*line))
            .in_column(&self.rules.names[self.anchor])
            .with_help("correct the cell, or put # before the line; data.skip_lines passes over a table above the one you want")
    }

    /// Whether a record is plainly a row of data, as nearly all are.
    fn is_plain(&self, record: &[&[u8]]) -> bool {
        let Rules { names, least_cells, .. } = self.rules;
        let first_byte = |index: usize| record.get(index)?.trim_ascii_start().first();
        (*least_cells..=names.len()).contains(&record.len())
            && first_byte(self.anchor).is_some_and(|byte| byte.is_ascii_digit() || *byte == b'-')
            && first_byte(0).is_none_or(|byte| {
                !b"#%/-".contains(byte)
                    || *byte == b'-' && record.iter().copied().flatten().any(u8::is_ascii_digit)
            })
    }

    fn kind(&self, record: &[&[u8]], line: usize) -> Result<Kind> {
        let Rules { names, numeric, least_cells, preamble, .. } = self.rules;
        let cells: Vec<_> = record.iter().map(|cell| cell::decoded(cell)).collect();
        let cells: Vec<&str> = cells.iter().map(|cell| cell::bare(cell)).collect();
        let anchor = cells.get(self.anchor).copied().unwrap_or_default();
        let label = !numeric[0] && cells.len() == names.len() && is_value(anchor);
        let drawn = |cell: &&str| cell.chars().all(|c| "-=_*\0".contains(c)) && cell.len() != 1;
        if cells.iter().all(|cell| drawn(cell) && cell::is_blank(cell)) {
            return Ok(Kind::Blank);
        }
        if cells.iter().all(drawn)
            || (starts_comment(cells[0]) && !label)
            || preamble.iter().any(|line| *line == cells)
        {
            return Ok(Kind::Remark);
        }
        if is_text(anchor) || !cells.iter().any(|cell| is_value(cell)) {
            let words =
                [anchor].into_iter().chain(cells.iter().copied()).find(|cell| is_text(cell));
            if let Some(words) = words {
                return Ok(Kind::Words(words.to_owned()));
            }
        }
        if cells.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
            let cause =
                format!("it has {} cells, and the table has {} columns", cells.len(), names.len());
            return Err(DataError::format(cause).at(self.place(line)).with_help(
                "look for two rows run together, or a separator inside a cell without quotes",
            ));
        }
        Ok(if cells.len() < *least_cells { Kind::Short } else { Kind::Data })
    }

    /// Refuses a quote that swallows the rows after it.
    fn check_quotes(&self, record: &[&[u8]], line: usize) -> Result<()> {
        let separator = self.rules.separator.0;
        let is_row = |text: &[u8]| {
            let cells = text.split(|byte| *byte == separator);
            cells.clone().count() >= self.rules.least_cells
                && cells.filter(|c| is_value(&cell::decoded(c.trim_ascii()))).count() > 1
        };
        if record.iter().any(|cell| cell.split(|byte| *byte == b'\n').skip(1).any(is_row)) {
            return Err(
                DataError::format("a quote opens here and does not close").at(self.place(line))
            );
        }
        Ok(())
    }

    fn parse(&self, block: &Block) -> Result<Part> {
        let Rules { separator, decimal, .. } = *self.rules;
        let mut part = Part { columns: Column::for_roles(self.roles), ..Part::default() };
        let has_quotes = memchr::memchr(b'"', &block.text).is_some();
        let counted_rows = !self.roles.contains(&Some(Role::Time));
        separator.for_records(&block.text, block.first_line, |record, line, _| {
            if has_quotes && record.iter().any(|cell| cell.contains(&b'\n')) {
                self.check_quotes(record, line)?;
                let feeds = record.iter().copied().flatten().filter(|byte| **byte == b'\n');
                part.interruptions.wrapped.push((line, feeds.count()));
            }
            let kind = if self.is_plain(record) { Kind::Data } else { self.kind(record, line)? };
            let mut cells = record.iter().take(if let Kind::Data = kind { usize::MAX } else { 0 });
            match kind {
                Kind::Blank => return Ok(true),
                Kind::Remark => {
                    part.interruptions.remarks.push(line);
                    return Ok(true);
                }
                Kind::Words(text) => {
                    part.words.push((line, text));
                    return Ok(true);
                }
                Kind::Short => {
                    part.short.push(line);
                    // Where rows are counted, even a lost one takes its time.
                    if !counted_rows {
                        return Ok(true);
                    }
                }
                Kind::Data => {
                    part.words.first().map_or(Ok(()), |words| Err(self.not_a_row(words)))?
                }
            }
            for (column, role) in part.columns.iter_mut().zip(self.roles) {
                match (cells.next(), role) {
                    (_, None) => {}
                    (Some(cell), _) => column.push_text(cell, decimal),
                    (None, _) => column.push_blank(),
                }
            }
            part.lines.push(line);
            // Rows of a few bytes must not fill thousands of columns.
            limits::VALUES.check(8 * part.lines.len() * self.roles.len()).map(|()| true)
        })?;
        Ok(part)
    }
}

/// Reads `first` and all the blocks after it.
pub(super) fn read(
    first: Block,
    mut blocks: Blocks,
    rules: &Rules,
    roles: &[Option<Role>],
) -> Result<Table> {
    let time = roles.iter().position(|role| *role == Some(Role::Time));
    let number =
        (0..roles.len()).find(|&index| rules.numeric[index] && roles[index] == Some(Role::Number));
    let parser = Parser { rules, roles, anchor: time.or(number).unwrap_or(0) };
    let places = Places { noun: Some(rules.noun), ..Places::default() };
    let mut table = Table { columns: Column::for_roles(roles), places, ..Table::default() };
    let (mut short, mut words) = ((0, None), (0, None));
    let mut interruptions = Interruptions::default();
    let used = roles.iter().flatten().count();
    let mut batch = vec![first];
    while !batch.is_empty() {
        let (mut parts, mut later) = (Vec::new(), Vec::new());
        let read = rayon::in_place_scope(|scope| {
            scope
                .spawn(|_| parts = batch.par_drain(..).map(|block| parser.parse(&block)).collect());
            let count = (2 * rayon::current_num_threads()).min(16);
            (0..count).try_for_each(|_| blocks.next().map(|block| later.extend(block)))
        });
        for part in parts {
            let part = part?;
            if let Some(words) = words.1.as_ref().filter(|_| part.lines.len() > part.short.len()) {
                return Err(parser.not_a_row(words));
            }
            limits::check_table(table.rows + part.lines.len(), used)?;
            memory::grow(&mut table.places.jumps, part.lines.len())?;
            for line in part.lines {
                table.places.mark(table.rows, line);
                table.rows += 1;
            }
            for (column, later) in table.columns.iter_mut().zip(part.columns) {
                column.append(later)?;
            }
            if time.is_none() {
                interruptions.append(part.interruptions);
            }
            short = (short.0 + part.short.len(), short.1.or(part.short.first().copied()));
            words = (words.0 + part.words.len(), words.1.or(part.words.into_iter().next()));
        }
        batch = read.map(|()| later)?;
    }
    table.columns.iter_mut().for_each(|column| column.values.shrink_to_fit());
    memory::require_workspace(table.rows, used)?;
    if time.is_none() {
        table.missing_before = blanks::missing_samples(&table.places, table.rows, &interruptions);
    }
    if let (count, Some(line)) = short {
        let (rows, first) = (counted(count, "row"), parser.place(line));
        table.warnings.push(format!("left out {rows} with too few cells, the first at {first}"));
    }
    if let (count, Some((line, text))) = words {
        let (lines, first, text) = (counted(count, "line"), parser.place(line), quoted(&text));
        table
            .warnings
            .push(format!("left out {lines} of text under the table, from {first} ({text})"));
    }
    Ok(table)
}
