//! Column names and units from the lines above the data.

use std::collections::HashSet;

use super::dialect::{Line, Separator, is_value};
use crate::cell;
use crate::error::{DataError, Result};
use crate::header::Heading;
use crate::units::{Unit, split_unit};
use crate::wording::counted;

/// The columns that the rows of data have.
pub(super) struct Shape {
    /// Whether each column has a cell that is not empty, up to the last that does.
    pub used: Vec<bool>,
    /// Whether the first column numbers or labels the rows, which R gives no name.
    pub row_names: bool,
    pub separator: Separator,
}

pub(super) struct Names {
    pub columns: Vec<Heading>,
    /// The line that the names start on, if there are any.
    pub first_line: Option<usize>,
}

/// A line without its comment mark, cut into as many cells as the data has if it can be.
fn recut(line: &Line, shape: &Shape) -> Line {
    let (mut line, width) = (line.clone(), shape.used.len());
    if line.is_comment() {
        line.cells[0] =
            line.cells[0].trim_start_matches(['#', '%', '/', ' ']).trim_matches('"').to_owned();
        if line.cells[0].is_empty() && (shape.separator == Separator::SPACE || line.reach() > width)
        {
            line.cells.remove(0);
        }
    }
    if shape.separator == Separator::SPACE && line.cells.len() != width {
        // `t (s)` is one name.
        let mut joined: Vec<String> = Vec::new();
        for cell in &line.cells {
            let open =
                |last: &String| last.matches(['(', '[']).count() > last.matches([')', ']']).count();
            let bracketed = |text: &str| text.starts_with(['(', '[']);
            match joined.last_mut() {
                Some(last) if open(last) || (bracketed(cell) && !bracketed(last)) => {
                    *last += &format!(" {cell}")
                }
                _ => joined.push(cell.clone()),
            }
        }
        line.cells = joined;
    }
    if shape.separator == Separator::SPACE {
        line.cells
            .iter_mut()
            .for_each(|cell| cell.truncate(cell.trim_end_matches([',', ';']).len()));
    }
    if line.reach() == 1 && width > 1 {
        // NumPy writes whatever header it is given, with whatever separator.
        let pieces = |separator: Separator| -> Vec<String> {
            let pieces = line.cells[0].split(char::from(separator.0)).map(str::trim);
            pieces.filter(|piece| !piece.is_empty()).map(str::to_owned).collect()
        };
        let others = Separator::ALL.into_iter().filter(|other| *other != shape.separator);
        let found = others.map(pieces).find(|pieces| pieces.len() == width);
        line.cells = found.unwrap_or(line.cells);
    }
    let gaps = |cells: &mut dyn Iterator<Item = bool>| cells.collect::<Vec<_>>();
    let named = gaps(&mut line.cells[..line.reach()].iter().map(|cell| !cell.is_empty()));
    let aligned_with_tabs =
        shape.separator.0 == b'\t' && named != shape.used && named.len() != width;
    if aligned_with_tabs && line.filled() == shape.used.iter().filter(|used| **used).count() {
        let mut cells = line.cells.into_iter().filter(|cell| !cell.is_empty());
        line.cells = shape
            .used
            .iter()
            .map(|&used| used.then(|| cells.next()).flatten().unwrap_or_default())
            .collect();
    }
    if shape.row_names
        && line.reach() + 1 == width
        && !line.cell(0).is_empty()
        && line.cells.len() < width
    {
        line.cells.insert(0, String::new());
    }
    line
}

fn filled(line: &Line) -> impl Iterator<Item = &String> {
    line.cells.iter().filter(|cell| !cell.is_empty())
}

fn is_units(line: &Line) -> bool {
    let unit = |cell: &&String| {
        (cell.starts_with(['(', '[']) && cell.ends_with([')', ']']))
            || Unit::parse(cell).is_some()
            || cell.contains("/s")
    };
    2 * filled(line).filter(unit).count() >= line.filled()
}

/// Whether a line only draws a rule, or gives the columns' types.
fn is_decoration(line: &Line) -> bool {
    let kind = |cell: &String| {
        let word = cell.trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
        ["float", "double", "int", "uint", "string", "str", "object", "number", "numeric"]
            .contains(&&*word)
    };
    let rule = |cell: &String| cell.len() > 1 && cell.chars().all(|c| "-=_*+:~ ".contains(c));
    filled(line).all(|cell| rule(cell) || kind(cell))
}

/// Whether a line's names are all there and all differ.
fn is_complete(names: &[String], shape: &Shape) -> bool {
    let mut seen = HashSet::new();
    let used = shape.used.iter().enumerate().filter(|(_, used)| **used).map(|(index, _)| index);
    used.into_iter().all(|index| match names.get(index).filter(|name| !name.is_empty()) {
        Some(name) => seen.insert(name),
        None => index == 0,
    })
}

/// Puts group names from the lines above, nearest first, before names that repeat or are missing.
fn qualify(
    mut names: Vec<String>,
    above: &[Line],
    shape: &Shape,
    first_line: &mut usize,
) -> Vec<String> {
    let distinct =
        |names: &[String]| names.iter().filter(|n| !n.is_empty()).collect::<HashSet<_>>().len();
    let mut seen = HashSet::new();
    let repeated: HashSet<&String> = names.iter().filter(|name| !seen.insert(*name)).collect();
    let start =
        names.iter().position(|name| name.is_empty() || repeated.contains(name)).unwrap_or(0);
    for line in above.iter().rev() {
        if is_complete(&names, shape) {
            break;
        }
        // Motive labels its lines, and repeats each body's name as a serial number.
        if line.cells.iter().take(start).any(|cell| ["ID", "Type", "Parent"].contains(&&**cell)) {
            continue;
        }
        let (mut longer, mut group) = (names.clone(), "");
        for (index, name) in longer.iter_mut().enumerate().skip(start) {
            group = Some(line.cell(index)).filter(|cell| !cell.is_empty()).unwrap_or(group);
            if !group.is_empty() && (!name.is_empty() || !line.cell(index).is_empty()) {
                *name = if name.is_empty() { group.to_owned() } else { format!("{group}.{name}") };
            }
        }
        if distinct(&longer) > distinct(&names) {
            (names, *first_line) = (longer, line.number);
        }
    }
    names
}

/// The names in the lines above the data. `stated` says that the config vouches for those lines.
pub(super) fn read(above: &[Line], shape: &Shape, stated: bool) -> Result<Names> {
    let width = shape.used.len();
    let used = shape.used.iter().filter(|used| **used).count();
    let lines = above.iter().map(|line| (line.is_comment(), recut(line, shape)));
    let mut lines: Vec<(bool, Line)> = lines.filter(|(_, line)| !is_decoration(line)).collect();
    // Titles and comments may stand between the names and the data too.
    let spans =
        |(comment, line): &(bool, Line)| match *comment || shape.separator == Separator::SPACE {
            true => line.reach() == width,
            false => line.filled() >= used.min(2),
        };
    let is_note = |line: &Line| {
        line.reach() == 2 && used > 2 && (is_value(line.cell(1)) || line.cell(0).ends_with(':'))
    };
    let last = lines.iter().rposition(|line| stated || (spans(line) && !is_note(&line.1)));
    let Some(last) = last else {
        if let Some((_, line)) =
            lines.iter().rfind(|(comment, line)| !comment && line.filled() > 1 && !is_note(line))
        {
            return misfit(line, width);
        }
        return Ok(Names { columns: vec![Heading::default(); width], first_line: None });
    };
    lines.truncate(last + 1);
    // A comment that happens to have the right number of words is no part of a plain header.
    if lines.iter().any(|line| !line.0 && spans(line) && is_complete(&line.1.cells, shape)) {
        lines.retain(|(comment, line)| !comment || is_units(line));
    }
    let mut lines: Vec<Line> = lines.into_iter().map(|(_, line)| line).collect();
    lines.drain(..lines.len().saturating_sub(8));
    let wide = |line: &Line| {
        2 * line.filled() > used && (shape.separator != Separator::SPACE || line.reach() == width)
    };
    let count = lines.len();
    let units = match &lines[..] {
        [.., upper, lower] if is_units(lower) && wide(upper) => lines.pop(),
        [.., upper, lower] if is_units(upper) && wide(upper) && !is_units(lower) => {
            Some(lines.remove(count - 2))
        }
        _ => None,
    };
    let Some(mut base) = lines.pop() else { return misfit(&Line::default(), width) };
    // Of a long name over a short one over a unit, the long one leads.
    let plain = |line: &Line| {
        is_complete(&line.cells, shape)
            && line.reach() == base.reach()
            && !filled(line).any(|c| is_value(c))
    };
    let mut other = lines.last().filter(|line| plain(line) && plain(&base)).cloned();
    if let Some(upper) = other.as_mut().filter(|_| units.is_some()) {
        std::mem::swap(upper, &mut base);
    }
    let mut first_line =
        units.iter().chain(&other).fold(base.number, |first, line| first.min(line.number));
    let mut names = base.cells.clone();
    names.resize(base.reach().max(width), String::new());
    let groups =
        lines.iter().rposition(|line| line.reach() < 2 || filled(line).any(|c| is_value(c)));
    let names = qualify(names, &lines[groups.map_or(0, |last| last + 1)..], shape, &mut first_line);
    if base.cells.len() < width && names[width - 1].is_empty() {
        return misfit(&base, width);
    }
    let beside = |line: &Option<Line>, index| {
        line.as_ref().map(|line| line.cell(index).to_owned()).filter(|c| !c.is_empty())
    };
    let heading = |(index, name): (usize, String)| Heading {
        name: name.split_whitespace().collect::<Vec<_>>().join(" "),
        alias: beside(&other, index),
        unit: beside(&units, index).and_then(|cell| unit_beside(&name, &cell)),
        ..Heading::default()
    };
    Ok(Names {
        columns: names.into_iter().enumerate().map(heading).collect(),
        first_line: Some(first_line),
    })
}

/// The unit in a row of units, unless that is only a dash and the name has one of its own.
fn unit_beside(name: &str, text: &str) -> Option<String> {
    let unit = text.trim_matches(['(', ')', '[', ']']);
    let is_placeholder = cell::is_blank(unit) && split_unit(name).1.is_some();
    (!is_placeholder).then(|| unit.to_owned())
}

fn misfit(line: &Line, width: usize) -> Result<Names> {
    let cause =
        format!("it has {}, and the rows below have {width} cells", counted(line.filled(), "name"));
    Err(DataError::format(cause).at(format!("line {}", line.number)).with_help(
        "check data.separator and data.decimal, or name the columns yourself with data.columns",
    ))
}
