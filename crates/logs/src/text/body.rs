//! Where the rows of data start, and whether the channels run across instead.

use std::collections::{BTreeMap, HashSet};

use super::dialect::{Line, is_text, is_value};

fn values(line: &Line) -> usize {
    line.cells.iter().filter(|cell| is_value(cell)).count()
}

/// The width of most rows of numbers.
pub(super) fn usual_width(lines: &[Line]) -> usize {
    let mut weights = BTreeMap::new();
    for line in lines.iter().filter(|line| !line.is_comment()) {
        *weights.entry(line.cells.len()).or_insert(0) +=
            values(line).pow(2) / line.cells.len().max(1) + values(line);
    }
    weights.into_iter().max_by_key(|(_, weight)| *weight).map_or(0, |(width, _)| width)
}

/// Whether a line only counts its cells, as pandas heads a table without names.
fn counts_columns(line: &Line) -> bool {
    let cells = &line.cells[usize::from(line.cell(0).is_empty())..];
    cells.len() >= 3 && cells.iter().enumerate().all(|(index, cell)| *cell == index.to_string())
}

/// The place among `lines` of the first row of data.
pub(super) fn first_row(lines: &[Line]) -> Option<usize> {
    let width = usual_width(lines);
    let rows: Vec<&Line> =
        lines.iter().filter(|l| l.cells.len() == width && values(l) > 0).collect();
    // The later rows say which columns hold words, since the earlier ones may be a preamble.
    let later = &rows[rows.len() / 2..];
    let count =
        |index: usize, test: fn(&str) -> bool| later.iter().filter(|l| test(l.cell(index))).count();
    let wordy: Vec<bool> = (0..width).map(|k| count(k, is_text) > count(k, is_value)).collect();
    let numeric = (0..width).filter(|&k| count(k, is_value) > 0).count();
    let misplaced = |line: &Line| {
        line.cells.iter().zip(&wordy).filter(|(cell, wordy)| !**wordy && is_text(cell)).count()
    };
    let kinds: Vec<(usize, usize)> =
        lines.iter().map(|line| (values(line), misplaced(line))).collect();
    let is_words = |index: usize| kinds[index].1 > kinds[index].0;
    let comment = |index: usize| {
        lines[index].is_comment()
            && !(wordy.first() == Some(&true)
                && lines[index].cells.len() == width
                && !is_words(index))
    };
    let starts = |&index: &usize| {
        let (values, words) = kinds[index];
        let full = lines[index].cells.len() == width && 2 * values > numeric;
        // A lone number may be a rate or a date above the names.
        let names_follow = || {
            (index + 1..lines.len()).take(12).any(|next| {
                is_words(next) && !comment(next) || lines[next].is_comment() && values == 1
            })
        };
        let title = lines[index].cells.len() == 1 && width > 1;
        values > 0 && words == 0 && !comment(index) && !title && (full || !names_follow())
    };
    let first = (0..lines.len()).find(starts)?;
    if counts_columns(&lines[first])
        && first + 1 < lines.len()
        && (first == 0 || lines[first - 1].filled() < 2)
    {
        return Some(first + 1);
    }
    // Rows with a bad cell right under the names are data, so that the cell is reported.
    let spoiled = |index: &usize| {
        lines[*index].cells.len() == width
            && kinds[*index].0 > 0
            && !is_words(*index)
            && !comment(*index)
    };
    let top = (0..first).rev().take_while(spoiled).last().unwrap_or(first);
    let named = top > 0 && 2 * lines[top - 1].filled() > width;
    Some(if named { top } else { first })
}

/// Whether each line is a channel: a name and then its samples, or far more samples than lines.
pub(super) fn runs_across(lines: &[Line]) -> bool {
    let width = usual_width(lines);
    let wide: Vec<&Line> =
        lines.iter().filter(|l| 2 * l.reach() > width && !l.is_comment()).collect();
    let mostly_values = |line: &&Line| {
        let words = line.cells.iter().skip(1).filter(|cell| is_text(cell)).count();
        // A channel of words repeats itself, where a header's names differ.
        let distinct = || line.cells.iter().collect::<HashSet<_>>().len();
        words <= 1 || (2 * distinct() < line.cells.len() && line.number != wide[0].number)
    };
    let named = wide.iter().filter(|line| is_text(line.cell(0))).count();
    let shape = if named + 1 >= wide.len() && named > 1 {
        width > wide.len().max(3)
    } else {
        width > 40.max(4 * wide.len())
    };
    let header_above = lines.iter().any(|line| line.is_comment() && 2 * line.reach() > width);
    !wide.is_empty() && shape && !header_above && wide.iter().all(mostly_values)
}
