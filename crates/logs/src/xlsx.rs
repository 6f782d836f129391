//! Excel workbooks. A sheet is written out as text, so that its header is found in the same way.

use std::error::Error;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{DataRef, ExcelDateTime, Reader, Xlsx};
use jiff::Timestamp;

use crate::error::{DataError, ErrorKind, Result};
use crate::header::Header;
use crate::options::ReadOptions;
use crate::table::Sheet;
use crate::wording::{listed, quoted};
use crate::{guard, limits, memory, text};

/// Days in the year 1900 are a time of day that has passed midnight.
const FIRST_DATE: f64 = 366.0;

/// The picked sheet, or else the first that holds a table of numbers with rows to spare.
pub(crate) fn open(path: &Path, picked: Option<&str>, options: &ReadOptions) -> Result<Sheet> {
    let mut book: Xlsx<_> =
        guard::library("xlsx", || Ok(Xlsx::new(BufReader::new(File::open(path)?))?))?;
    let names = book.sheet_names();
    let mut best = Err(DataError::new(
        ErrorKind::Column,
        format!("no sheet {}", quoted(picked.unwrap_or_default())),
    )
    .with_help(format!("the workbook has {}", listed(&names))));
    let rows = |sheet: &Result<Sheet>| {
        sheet.as_ref().map_or(0, |s| s.header.columns.iter().map(|c| c.preview.len()).sum())
    };
    let wanted =
        names.iter().filter(|name| picked.is_none_or(|picked| picked.eq_ignore_ascii_case(name)));
    for (place, name) in wanted.enumerate() {
        let (rendered, columns) =
            guard::library("xlsx", || render(&mut book, name, options.decimal))?;
        let left_out =
            names.iter().filter(|other| picked.is_none() && *other != name).cloned().collect();
        let header = Header { format: "xlsx", left_out, ..Header::default() };
        // A CSV that was opened with the wrong separator has whole lines in its first column.
        let sheet = text::open_rendered(rendered, header, (columns > 1).then_some(b'\t'), options);
        if place == 0 || rows(&sheet) > rows(&best) {
            best = sheet;
        }
        if rows(&best) >= 100 {
            break;
        }
    }
    best
}

/// A sheet with tabs between its cells and each row on the line of its number, and its width.
fn render(
    book: &mut Xlsx<BufReader<File>>,
    name: &str,
    decimal: Option<char>,
) -> Result<(Vec<u8>, u32), Box<dyn Error>> {
    let Ok(mut cells) = book.worksheet_cells_reader(name) else { return Ok((Vec::new(), 0)) };
    let (mut text, mut at, mut width) = (Vec::new(), (0, 0), 0);
    while let Some(cell) = cells.next_cell()? {
        let (row, column) = cell.get_position();
        let value = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::Int(value) => value.to_string(),
            DataRef::Float(value) => number(*value, decimal),
            DataRef::Bool(value) => u8::from(*value).to_string(),
            DataRef::Error(_) => "#N/A".into(),
            DataRef::DateTime(date) => date_and_time(date),
            DataRef::SharedString(words) => plain(words),
            DataRef::String(words) | DataRef::DateTimeIso(words) | DataRef::DurationIso(words) => {
                plain(words)
            }
        };
        if (row, column) < at {
            return Err("its cells are out of order".into());
        }
        limits::COLUMNS.check(u64::from(column) + 1)?;
        limits::ROWS.check(row)?;
        let tabs = if row > at.0 { column } else { column - at.1 };
        let added = (row - at.0 + tabs) as usize + value.len();
        limits::UNPACKED.check(text.len() + added)?;
        memory::grow(&mut text, added)?;
        text.extend(std::iter::repeat_n(b'\n', (row - at.0) as usize));
        text.extend(std::iter::repeat_n(b'\t', tabs as usize));
        text.extend(value.as_bytes());
        (at, width) = ((row, column), width.max(column + 1));
    }
    Ok((text, width))
}

/// A time of day or a duration counts from 1970, so that it reads as its own seconds.
fn date_and_time(date: &ExcelDateTime) -> String {
    if date.is_duration() || date.as_f64() < FIRST_DATE {
        let since = Timestamp::from_millisecond((date.as_f64() * 86_400e3).round() as i64);
        return since
            .map_or("#N/A".into(), |since| since.strftime("%Y-%m-%dT%H:%M:%S%.3f").to_string());
    }
    let (year, month, day, hour, minute, second, milli) = date.to_ymd_hms_milli();
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
}

/// A number with the table's decimal mark, and never with the three decimals that could be taken
/// for thousands.
fn number(value: f64, decimal: Option<char>) -> String {
    let mut text = format!("{value:?}").trim_end_matches(".0").to_owned();
    if text.split_once('.').is_some_and(|(_, rest)| rest.len() == 3 && !rest.contains('e')) {
        text.push('0');
    }
    if decimal == Some(',') { text.replace('.', ",") } else { text }
}

fn plain(words: &str) -> String {
    words.replace(['\t', '\r', '\n'], " ").replace('"', "")
}
