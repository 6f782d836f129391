//! Finding a text table's header and first row.

use std::path::Path;

use super::blocks::{Block, Blocks, Source};
use super::dialect::{self, Line, Separator, is_text, is_value};
use super::names::{self, Names, Shape};
use super::rows::{self, Rules};
use super::{body, decimal, preamble};
use crate::cell::{self, Decimal};
use crate::column::{Column, Role};
use crate::error::{DataError, ErrorKind, Result};
use crate::header::{Header, Heading, PREVIEW};
use crate::options::ReadOptions;
use crate::table::{Sheet, Table};
use crate::wording::quoted;
use crate::{limits, wording};

pub(crate) fn open(path: &Path, options: &ReadOptions) -> Result<Sheet> {
    let (source, encoding) = Source::of_file(path, options.encoding.as_deref())?;
    let mut header = Header { format: "text", ..Header::default() };
    if options.encoding.is_none() {
        header.guess("encoding", encoding.name().to_lowercase());
        // A few symbols such as `µ` can pass for another script, and their unit is then lost.
        if !encoding.name().starts_with("UTF") && encoding.name() != "windows-1252" {
            header.flag_guess();
        }
    }
    let separator = options.separator.as_deref().map(Separator::parse).transpose()?;
    let mut sheet = read(&source, header, separator, options, "line")?;
    if options.encoding.is_none() {
        let load = sheet.loader;
        sheet.loader = Box::new(|roles| load(roles).and_then(require_legible_labels));
    }
    Ok(sheet)
}

/// The encoding is guessed from the start of a file, and may not fit a name further down. Names
/// that differ only in a lost letter would then merge.
fn require_legible_labels(table: Table) -> Result<Table> {
    for column in &table.columns {
        let is_garbled = |label: &String| label.contains(char::REPLACEMENT_CHARACTER);
        let Some(index) = column.labels.iter().position(is_garbled) else { continue };
        let row = column.values.iter().position(|value| *value == index as f64).unwrap_or(0);
        let label = quoted(&column.labels[index]);
        let cause = format!("{label} is not in the encoding that the file starts in");
        return Err(DataError::new(ErrorKind::Cell, cause)
            .at(table.places.of(row))
            .with_help("set data.encoding, such as \"windows-1252\""));
    }
    Ok(table)
}

/// Reads the rows of a spreadsheet, which were written out with `separator` between the cells.
pub(crate) fn open_rendered(
    text: Vec<u8>,
    header: Header,
    separator: Option<u8>,
    options: &ReadOptions,
) -> Result<Sheet> {
    read(&Source::Memory(text.into()), header, separator.map(Separator), options, "row")
}

/// The first block after the skipped lines, grown to hold a header and some rows.
fn head(blocks: &mut Blocks, skip_lines: usize) -> Result<Block> {
    let mut head = Block::default();
    while let Some(block) = blocks.next()? {
        let skipped = (skip_lines + 1).saturating_sub(block.first_line);
        let mut starts =
            [0].into_iter().chain(memchr::memchr_iter(b'\n', &block.text).map(|end| end + 1));
        let Some(start) = starts.nth(skipped) else { continue };
        if head.text.is_empty() {
            head.first_line = block.first_line + skipped;
        }
        head.text.extend(&block.text[start..]);
        if head.text.len() > 4 << 20 || memchr::memchr_iter(b'\n', &head.text).count() > 20 {
            break;
        }
    }
    Ok(head)
}

fn read(
    source: &Source,
    mut header: Header,
    separator: Option<Separator>,
    options: &ReadOptions,
    noun: &'static str,
) -> Result<Sheet> {
    let mut blocks = source.blocks()?;
    let mut head = head(&mut blocks, options.skip_lines.unwrap_or(0).min(usize::MAX - 1))?;
    let (separator, lines) = match separator {
        Some(separator) => (separator, separator.sample(&head)?),
        None => {
            let found = Separator::recognise(&head)?;
            header.guess("separator", found.0.name());
            found
        }
    };
    let across = options.transpose.unwrap_or_else(|| body::runs_across(&lines));
    if options.transpose.is_none() {
        header.guess("transpose", across);
    }
    if across {
        let text = transposed(head, blocks, separator, body::usual_width(&lines))?;
        let upright = ReadOptions { transpose: Some(false), skip_lines: None, ..options.clone() };
        return read(
            &Source::Memory(text.into()),
            header,
            Some(Separator(b'\t')),
            &upright,
            "column",
        );
    }
    let stated = options.header_lines.map(|count| head.first_line.saturating_add(count));
    let first = match stated {
        Some(number) => lines.iter().position(|line| line.number >= number && !line.is_comment()),
        None => body::first_row(&lines),
    };
    let first = first.ok_or_else(|| no_rows(&lines, options))?;
    let (above, below) = lines.split_at(first);
    let is_row = |line: &&Line| {
        line.cells.iter().any(|cell| is_value(cell))
            && (!line.is_comment() || line.number == below[0].number || below[0].is_comment())
    };
    let rows: Vec<Line> = below.iter().filter(is_row).cloned().collect();
    let (decimal, doubts) = match Decimal::stated(options.decimal) {
        Decimal::Unsettled => decimal::recognise(&rows, source, separator)?,
        stated => (stated, Vec::new()),
    };
    if options.decimal.is_none() {
        header.guess("decimal", if decimal == Decimal::Comma { "," } else { "." });
    }
    let shape = shape(&rows, separator);
    if shape.used.is_empty() {
        return Err(no_rows(&lines, options));
    }
    limits::COLUMNS.check(shape.used.len())?;
    let Names { columns, first_line } = match names::read(above, &shape, stated.is_some()) {
        Err(_) if !options.columns.is_empty() => names::read(&[], &shape, false)?,
        names => names?,
    };
    limits::COLUMNS.check(columns.len())?;
    (header.columns, header.named) = (columns, first_line.is_some());
    header.one_array = !header.named;
    if stated.is_none() {
        let first_line = first_line.unwrap_or(below[0].number);
        header.guess("skip_lines", first_line - 1);
        header.guess("header_lines", below[0].number - first_line);
    }
    for (index, column) in header.columns.iter_mut().enumerate() {
        preview(column, index, &rows, decimal);
    }
    preamble::apply(above, decimal, &mut header);
    if !header.named
        && separator == Separator::SPACE
        && options.columns.is_empty()
        && let Some(names) = preamble::tum_names(&header.columns)
    {
        header.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.into());
        header.guess("columns", format!("{}, as in TUM's format", names.join(" ")));
        header.named = true;
    }
    let numeric: Vec<bool> =
        header.columns.iter().map(|c| c.preview.iter().any(|v| !v.is_nan())).collect();
    let needed = numeric.iter().rposition(|numeric| *numeric).map_or(1, |last| last + 1);
    // Some writers drop the separators of blank cells at the end of a row, and then do so often.
    let short: Vec<_> = rows.iter().filter(|row| row.cells.len() < needed).collect();
    let trimmed = separator != Separator::SPACE && short.len() > 2.max(rows.len() / 50);
    let padding = (trimmed && noun == "line").then(|| {
        format!(
            "line {} and many after it have too few cells; the missing ones are taken to be the last",
            short[0].number
        )
    });
    let rules = Rules {
        separator,
        decimal,
        names: header.columns.iter().map(|column| column.name.clone()).collect(),
        numeric,
        least_cells: if trimmed || noun != "line" { 1 } else { needed },
        preamble: above.iter().rev().take(40).map(|line| line.cells.clone()).collect(),
        noun,
    };
    head = Block { text: head.text.split_off(below[0].offset), first_line: below[0].number };
    let loader = move |roles: &[Option<Role>]| {
        let is_numeric =
            |index: usize| matches!(roles.get(index), Some(Some(Role::Number | Role::Time)));
        if let Some(doubt) = doubts.iter().find(|doubt| is_numeric(doubt.column)) {
            let place = format!("{noun} {}", doubt.line);
            return Err(doubt.error().at(place).in_column(&rules.names[doubt.column]));
        }
        let is_cut = blocks.is_cut.clone();
        let mut table = rows::read(head, blocks, &rules, roles)?;
        table.notes.extend(is_cut.get().then(|| wording::CUT_OFF.into()));
        table.warnings.extend(padding);
        Ok(table)
    };
    Ok(Sheet { header, loader: Box::new(loader) })
}

fn no_rows(lines: &[Line], options: &ReadOptions) -> DataError {
    let (kind, cause) = match lines {
        [] if options.skip_lines.is_some() => {
            (ErrorKind::TooLittle, "it is empty after data.skip_lines")
        }
        [] => (ErrorKind::TooLittle, "it is empty: it has no header and no rows of data"),
        [_] => (ErrorKind::TooLittle, "it has a header and no rows of data"),
        _ => (ErrorKind::Format, "it has no rows of numbers"),
    };
    let error = DataError::new(kind, cause);
    if kind == ErrorKind::Format {
        error.with_help("if it is a table, set data.separator and data.skip_lines")
    } else {
        error
    }
}

fn shape(rows: &[Line], separator: Separator) -> Shape {
    let width = body::usual_width(rows);
    let filled = |index: usize| rows.iter().any(|row| !row.cell(index).is_empty());
    let mut used: Vec<bool> = (0..width).map(filled).collect();
    used.truncate(used.iter().rposition(|used| *used).map_or(0, |last| last + 1));
    let counts = |from: usize| {
        rows.iter().zip(from..).all(|(row, number)| row.cell(0) == number.to_string())
    };
    let row_names = counts(0) || counts(1) || rows.iter().all(|row| is_text(row.cell(0)));
    Shape { used, row_names, separator }
}

fn preview(heading: &mut Heading, index: usize, rows: &[Line], decimal: Decimal) {
    let cells = || rows.iter().take(PREVIEW).map(|row| row.cell(index));
    let mut column = Column::new(Role::Time);
    cells().for_each(|cell| column.push_text(cell.as_bytes(), decimal));
    heading.first_text = column.first_text.map(|(_, text)| text);
    (heading.preview, heading.dates) = (column.values, column.has_dates);
    if heading.name.is_empty() {
        heading.name = format!("column[{index}]");
    }
}

/// A table whose channels are lines of about `width` cells, with each channel as a column.
fn transposed(
    head: Block,
    mut blocks: Blocks,
    separator: Separator,
    width: usize,
) -> Result<Vec<u8>> {
    let (mut channels, mut size) = (Vec::new(), 0);
    let mut block = Some(head);
    while let Some(Block { text, first_line }) = block {
        size += 8 * text.len();
        limits::UNPACKED.check(size)?;
        separator.for_records(&text, first_line, |record, _, _| {
            let cells: csv::ByteRecord = record.iter().collect();
            let comment =
                cells.get(0).is_some_and(|first| dialect::starts_comment(&cell::decoded(first)));
            if !comment
                && cells.iter().filter(|cell| !cell.is_empty()).count() > usize::from(width > 2)
            {
                channels.push(cells);
            }
            limits::COLUMNS.check(channels.len()).map(|()| true)
        })?;
        block = blocks.next()?;
    }
    if blocks.is_cut.get() {
        return Err(DataError::format(
            "it is cut off, and its channels are rows, so some are lost",
        ));
    }
    let samples = channels.iter().map(csv::ByteRecord::len).max().unwrap_or(0);
    limits::UNPACKED.check(8 * samples * channels.len())?;
    let failed = |error: &dyn std::error::Error| DataError::format(error.to_string());
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    for sample in 0..samples {
        let cells = channels.iter().map(|channel| channel.get(sample).unwrap_or_default());
        writer.write_record(cells).map_err(|error| failed(&error))?;
    }
    writer.into_inner().map_err(|error| failed(&error))
}
