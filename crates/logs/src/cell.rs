//! What the text of one cell means.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;

/// How a table writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
    /// A point, where nothing vouches for it: `2,648` is then no number.
    Unsettled,
}

impl Decimal {
    /// The mark that `data.decimal` states.
    pub fn stated(mark: Option<char>) -> Self {
        match mark {
            Some(',') => Self::Comma,
            Some(_) => Self::Point,
            None => Self::Unsettled,
        }
    }
}

/// A number as a whole part and a rest, which holds a 19-digit stamp exactly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exact {
    pub whole: i64,
    pub rest: f64,
}

impl Exact {
    pub fn from_ticks(ticks: i64, per_second: i64) -> Self {
        Self {
            whole: ticks.div_euclid(per_second),
            rest: ticks.rem_euclid(per_second) as f64 / per_second as f64,
        }
    }

    pub fn minus(self, origin: i64) -> f64 {
        (i128::from(self.whole) - i128::from(origin)) as f64 + self.rest
    }
}

impl From<f64> for Exact {
    fn from(value: f64) -> Self {
        let whole = if value.abs() < 9e18 { value.trunc() } else { 0.0 };
        Self { whole: whole as i64, rest: value - whole }
    }
}

/// A cell of UTF-8 as text.
pub(crate) fn decoded(cell: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(cell)
}

/// A cell's text without the space and the spreadsheet armour (`="1"`, `'1`) around it.
pub(crate) fn bare(cell: &str) -> &str {
    let cell =
        cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'));
    let formula = cell.strip_prefix("=\"").or(cell.strip_prefix('"'));
    let single = cell.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    formula.and_then(|rest| rest.strip_suffix('"')).or(single).map_or(cell, str::trim)
}

/// Whether a [`bare`] cell is one of the ways to write "no value".
pub(crate) fn is_blank(cell: &str) -> bool {
    const WORDS: [&str; 26] = [
        "",
        "-",
        "--",
        "–",
        "—",
        "?",
        ".",
        "na",
        "n/a",
        "n.a.",
        "<na>",
        "nat",
        "null",
        "none",
        "missing",
        "\\n",
        "#n/a",
        "#nv",
        "#div/0!",
        "#value!",
        "#num!",
        "#ref!",
        "#name?",
        "#null!",
        "-nan(ind)",
        "1.#qnan",
    ];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// A number in the form that Rust parses: without digit grouping, and with a point.
fn plain(cell: &str, decimal: Decimal) -> Option<Cow<'_, str>> {
    if decimal != Decimal::Comma
        && cell.bytes().all(|b| b.is_ascii_digit() || b"+-.eE".contains(&b))
    {
        return Some(cell.into());
    }
    if decimal == Decimal::Unsettled && cell.contains(',') && !cell.contains('.') {
        return None;
    }
    let (mark, other) = if decimal == Decimal::Comma { (',', '.') } else { ('.', ',') };
    let cell = cell.trim_start_matches('\'').replace(['−', '–'], "-");
    let (whole, fraction) = cell.split_once(mark).map_or((&*cell, None), |(a, b)| (a, Some(b)));
    let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    if let [first, others @ ..] = &groups[..]
        && !others.is_empty()
    {
        let first = first.trim_start_matches(['-', '+']);
        let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
        let is_thousands =
            |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
        if !leads || !others.iter().all(is_thousands) {
            return None;
        }
    }
    // Fortran writes its exponents with a D.
    let fraction = fraction.map(|digits| format!(".{}", digits.replace(['D', 'd'], "e")));
    Some((groups.concat() + &fraction.unwrap_or_default()).into())
}

/// The value of a [`bare`] cell, which may be NaN or infinite where it says so.
pub(crate) fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    fast_float2::parse(&*plain(cell, decimal)?).ok()
}

/// The value of a cell that holds nothing but a number: the common case, without allocation.
#[inline]
pub(crate) fn quick_number(cell: &[u8], decimal: Decimal) -> Option<f64> {
    let cell = cell.trim_ascii();
    if decimal != Decimal::Comma {
        return fast_float2::parse(cell).ok();
    }
    let mut buffer = [0; 40];
    let copy = buffer.get_mut(..cell.len())?;
    for (to, &byte) in copy.iter_mut().zip(cell) {
        *to = match byte {
            b',' => b'.',
            b'.' => return None,
            _ => byte,
        };
    }
    fast_float2::parse(copy).ok()
}

/// As [`number`], with every digit of a long stamp.
pub(crate) fn exact_number(cell: &str, decimal: Decimal) -> Option<Exact> {
    let text = plain(cell, decimal)?;
    let (whole, fraction) = text.split_at(text.find('.').unwrap_or(text.len()));
    match whole.parse::<i64>() {
        Ok(whole) if whole > 0 && !fraction.contains(['e', 'E']) => {
            let rest = if fraction.len() < 2 { 0.0 } else { fast_float2::parse(fraction).ok()? };
            Some(Exact { whole, rest })
        }
        _ => fast_float2::parse::<f64, _>(&*text).ok().map(Exact::from),
    }
}

/// Seconds since 1970 of an ISO date and time (UTC unless it has an offset), of
/// `31.12.2024 23:59:59` or of `31-Dec-2024 23:59:59`, or seconds since midnight of a time of day.
pub(crate) fn date(cell: &str) -> Option<Exact> {
    if !cell.contains(':') || !cell.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let exact = |whole: i64, nanos: i32| Exact { whole, rest: f64::from(nanos) / 1e9 };
    let iso = year_first(cell.trim_end_matches(" UTC"));
    let with_month_name = || {
        let forms = ["%d-%b-%Y %H:%M:%S%.f", "%d %b %Y %H:%M:%S%.f"];
        forms.into_iter().find_map(|form| DateTime::strptime(form, cell).ok())
    };
    let civil = || Offset::UTC.to_timestamp(iso.parse().ok().or_else(with_month_name)?).ok();
    if let Some(stamp) = iso.parse::<Timestamp>().ok().or_else(civil) {
        return Some(exact(stamp.as_second(), stamp.subsec_nanosecond()));
    }
    // A spreadsheet shows 0:01:02.5 as 01:02.5.
    let clock = cell.strip_prefix("0 days ").unwrap_or(cell);
    let hours = if clock.matches(':').count() == 1 { "00:" } else { "" };
    let padding = if clock.find(':') == Some(1) { "0" } else { "" };
    let time: Time = format!("{hours}{padding}{clock}").parse().ok()?;
    let since = time.duration_since(Time::midnight());
    Some(exact(since.as_secs(), since.subsec_nanos()))
}

fn year_first(cell: &str) -> Cow<'_, str> {
    let Some((day, time)) = cell.split_once(' ') else { return cell.into() };
    let parts: Vec<&str> = day.split(['.', '/']).collect();
    match parts[..] {
        [year, month, date] if year.len() == 4 => format!("{year}-{month:0>2}-{date:0>2} {time}"),
        [date, month, year] if day.contains('.') => format!("{year}-{month:0>2}-{date:0>2} {time}"),
        _ => return cell.into(),
    }
    .into()
}
