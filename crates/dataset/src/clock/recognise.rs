//! What a column's name and first values say about time.

use cotangent_logs::names::{folded, stem};
use cotangent_logs::units::{Dimension, Unit};
use cotangent_logs::{Header, Heading};

use crate::stats::{median, steps};

const TIME_NAMES: [&str; 14] = [
    "time",
    "t",
    "timestamp",
    "times",
    "timestamps",
    "stamp",
    "datetime",
    "zeit",
    "temps",
    "tiempo",
    "tempo",
    "tijd",
    "czas",
    "tout",
];
const FRAME_NAMES: [&str; 10] = [
    "frame",
    "frames",
    "framenumber",
    "frameno",
    "frameid",
    "sample",
    "index",
    "step",
    "k",
    "tick",
];

pub(super) fn bare_name(name: &str) -> String {
    stem(name).chars().filter(|c| c.is_alphanumeric()).collect()
}

fn advances(column: &Heading) -> bool {
    let count = |sign: f64| steps(&column.preview).filter(|step| step * sign > 0.0).count();
    count(1.0) > 3 * count(-1.0)
}

pub(super) fn is_whole(column: &Heading) -> bool {
    column.preview.iter().all(|value| value.is_nan() || value.fract() == 0.0)
}

pub(super) fn counts_rows(column: &Heading) -> bool {
    !column.dates && is_whole(column) && median(steps(&column.preview)) == Some(1.0)
}

pub(super) fn is_frame(column: &Heading) -> bool {
    FRAME_NAMES.contains(&&*bare_name(&column.name)) && is_whole(column) && advances(column)
}

/// The column that most looks like time stamps.
pub(super) fn recognise_stamps(header: &Header) -> Option<usize> {
    let rank = |index: usize, column: &Heading| {
        let name = bare_name(&column.name);
        let in_seconds = time_unit(column).is_some();
        let listed = TIME_NAMES.iter().position(|known| *known == name);
        let filled = column.preview.iter().any(|value| !value.is_nan());
        let steady = || {
            let typical = median(steps(&column.preview)).unwrap_or(0.0);
            let spread = median(steps(&column.preview).map(|step| (step - typical).abs()));
            let back = steps(&column.preview).filter(|step| *step < 0.0).count();
            spread.is_some_and(|spread| spread < 0.3 * typical) && back <= column.preview.len() / 50
        };
        match listed {
            // "T" may be a temperature or a thrust.
            Some(_) if advances(column) && column.name == "T" => Some(52),
            Some(place) if advances(column) => Some(place),
            // A broken clock is reported.
            Some(place) if filled && column.name != "T" => Some(100 + place),
            _ if !advances(column) || is_frame(column) => None,
            _ if name.contains("time") || name.contains("stamp") || column.dates => Some(50),
            _ if in_seconds || name == "xvalue" => Some(51),
            _ if index == 0 && steady() && !counts_rows(column) => Some(200),
            _ => None,
        }
    };
    let columns = header.columns.iter().enumerate();
    let columns = columns.filter(|(_, column)| !is_nanosecond_part(header, &column.name));
    let ranked = columns.filter_map(|(index, column)| Some((rank(index, column)?, index))).min();
    let seconds =
        |(index, column): (usize, &Heading)| nanoseconds_of(header, &column.name).map(|_| index);
    let split = header.columns.iter().enumerate().find_map(seconds);
    ranked.filter(|(rank, _)| *rank < 50 || split.is_none()).map(|(_, index)| index).or(split)
}

/// A column that is named like a clock and holds text, with its first cell.
pub(super) fn unreadable_stamps(header: &Header) -> Option<(&str, &str)> {
    let named = header.columns.iter().filter(|c| TIME_NAMES.contains(&&*bare_name(&c.name)));
    named.filter_map(|column| Some((&*column.name, column.first_text.as_deref()?))).next()
}

/// The `nsecs` or `nanosec` beside a `secs` or `sec`.
pub(super) fn nanoseconds_of(header: &Header, name: &str) -> Option<usize> {
    let name = folded(name);
    let prefix = name.strip_suffix("secs").or(name.strip_suffix("sec"))?;
    let partners = ["nsecs", "nsec", "nanosec"].map(|part| format!("{prefix}{part}"));
    header.columns.iter().position(|column| partners.contains(&folded(&column.name)))
}

fn is_nanosecond_part(header: &Header, name: &str) -> bool {
    let name = folded(name);
    let prefix = ["nsecs", "nsec", "nanosec"].iter().find_map(|part| name.strip_suffix(part));
    prefix.is_some_and(|prefix| {
        let partners = [format!("{prefix}secs"), format!("{prefix}sec")];
        header.columns.iter().any(|column| partners.contains(&folded(&column.name)))
    })
}

/// Seconds per unit, where a column's heading says so: `t (ms)`, `millis` or ArduPilot's `TimeUS`.
pub(super) fn time_unit(column: &Heading) -> Option<f64> {
    let name = folded(&column.name);
    let joined = name.strip_prefix("timestamp").or(name.strip_prefix("time"));
    let words =
        [column.unit(), joined.filter(|unit| *unit != "s"), Some(&*name).filter(|n| n.len() > 1)];
    let units = words.into_iter().flatten().filter_map(Unit::parse);
    units.into_iter().find(|unit| unit.dimension == Dimension::Time).map(|unit| unit.factor)
}
