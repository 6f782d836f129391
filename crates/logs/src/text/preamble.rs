//! Facts that instruments state above the table, or by convention not at all.

use super::dialect::Line;
use crate::cell::{self, Decimal};
use crate::header::{Header, Heading};
use crate::units::{Dimension, Unit};

/// Keys by priority, as letters only, and whether each gives a rate rather than a period.
const KEYS: [(&str, bool); 14] = [
    ("exportframerate", true),
    ("samplerate", true),
    ("samplingrate", true),
    ("samplingfrequency", true),
    ("samplefrequency", true),
    ("framerate", true),
    ("fps", true),
    ("fs", true),
    ("rate", true),
    ("deltax", false),
    ("sampleinterval", false),
    ("samplinginterval", false),
    ("samplingperiod", false),
    ("dt", false),
];

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphabetic()).collect::<String>().to_lowercase()
}

/// Keys and values, written `key,value`, `key: value` or `key = value`.
fn pairs(lines: &[Line]) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for line in lines {
        let joined = line.cells.join(" ");
        let inside =
            line.cells.iter().chain([&joined]).filter_map(|cell| cell.split_once([':', '=']));
        pairs.extend(inside.map(|(key, value)| (key.to_owned(), value.trim().to_owned())));
        pairs.extend(line.cells.windows(2).map(|pair| (pair[0].clone(), pair[1].clone())));
    }
    pairs
}

fn period(
    key: &str,
    value: &str,
    decimal: Decimal,
    (wanted, is_rate): (&str, bool),
) -> Option<f64> {
    let (key, key_unit) = crate::units::split_unit(key.trim_end_matches([':', '=']));
    if letters(key) != wanted {
        return None;
    }
    let number = value.trim_end_matches(|c: char| c.is_alphabetic() || c == ' ');
    let unit = Some(value[number.len()..].trim()).filter(|unit| !unit.is_empty()).or(key_unit);
    let marks = [decimal, Decimal::Point, Decimal::Comma];
    let number = marks.into_iter().find_map(|mark| cell::number(number, mark))?;
    match (is_rate, unit.map(str::to_lowercase).as_deref()) {
        (true, None | Some("hz" | "fps")) => Some(number.recip()),
        (true, Some("khz")) => Some(1e-3 / number),
        (true, _) => None,
        (false, None) => Some(number),
        (false, Some(unit)) => Unit::parse(unit)
            .filter(|unit| unit.dimension == Dimension::Time)
            .map(|unit| number * unit.factor),
    }
}

/// Adds the period and the unit of length that the lines above the names state.
pub(super) fn apply(lines: &[Line], decimal: Decimal, header: &mut Header) {
    let pairs = pairs(lines);
    let stated = |key| pairs.iter().find_map(|(name, value)| period(name, value, decimal, key));
    // Vicon gives the rate alone on the line under the section's title.
    let has_frames = header.columns.first().is_some_and(|column| column.name == "Frame");
    let alone = lines.iter().filter(|line| has_frames && line.filled() == 1);
    let alone = alone.filter_map(|line| cell::number(line.cell(0), Decimal::Point)).next_back();
    header.period = KEYS.into_iter().find_map(stated).or(alone.map(f64::recip));
    if let Some((_, unit)) = pairs.iter().find(|(key, _)| key == "Length Units") {
        for column in header.columns.iter_mut().filter(|column| column.name.contains("Position.")) {
            column.unit.get_or_insert_with(|| unit.clone());
        }
    }
}

/// The names of TUM's trajectory format, for eight columns that end in a unit quaternion.
pub(super) fn tum_names(columns: &[Heading]) -> Option<[&'static str; 8]> {
    let quaternion = columns.get(4..).filter(|parts| parts.len() == 4)?;
    let length = |row: usize| quaternion.iter().map(|part| part.preview[row].powi(2)).sum::<f64>();
    let unit = (0..columns[0].preview.len()).all(|row| (length(row) - 1.0).abs() < 0.01);
    unit.then_some(["timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw"])
}
