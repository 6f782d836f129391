//! Which blank rows stand for missing samples, and which are only the file's layout.

use std::collections::BTreeMap;

use crate::table::Places;

/// The lines among the rows of data that are neither such a row nor blank.
#[derive(Default)]
pub(super) struct Interruptions {
    /// Comments, rules and repeated headers, in order. Blank lines around them are layout.
    pub remarks: Vec<usize>,
    /// The first line of each row that a quoted cell spreads over several, and how many follow.
    pub wrapped: Vec<(usize, usize)>,
}

impl Interruptions {
    pub fn append(&mut self, later: Self) {
        self.remarks.extend(later.remarks);
        self.wrapped.extend(later.wrapped);
    }

    /// The blank lines between the rows that start on two lines, unless a remark is among them.
    fn blank_lines(&self, upper: usize, lower: usize) -> Option<usize> {
        let next_remark = self.remarks.get(self.remarks.partition_point(|line| *line < upper));
        if next_remark.is_some_and(|line| *line < lower) {
            return None;
        }
        let wrapped = self.wrapped.binary_search_by_key(&upper, |row| row.0);
        Some((lower - upper).saturating_sub(1 + wrapped.map_or(0, |index| self.wrapped[index].1)))
    }
}

/// The rows that follow missing samples, each with their number.
pub(super) fn missing_samples(
    places: &Places,
    rows: usize,
    interruptions: &Interruptions,
) -> Vec<(usize, usize)> {
    let jumps = places.jumps.iter().filter(|(row, _)| *row > 0);
    let blanks = jumps.filter_map(|&(row, line)| {
        let count = interruptions.blank_lines(places.number(row - 1), line)?;
        (count > 0).then_some((row, count))
    });
    let mut blanks: Vec<(usize, usize)> = blanks.collect();
    let spacing = line_spacing(&blanks, rows);
    blanks.iter_mut().for_each(|(_, count)| *count /= spacing);
    blanks.retain(|(_, count)| *count > 0);
    blanks
}

/// The lines that a row takes up with the blank ones after it: 2 in a double-spaced file.
///
/// The commonest spacing counts only if nine rows in ten keep to it or to a multiple of it.
fn line_spacing(blanks: &[(usize, usize)], rows: usize) -> usize {
    let mut rows_by_spacing = BTreeMap::new();
    for (_, count) in blanks {
        *rows_by_spacing.entry(count + 1).or_insert(0_usize) += 1;
    }
    let commonest = rows_by_spacing.iter().rev().max_by_key(|(_, rows)| **rows);
    let Some((&usual, _)) = commonest else { return 1 };
    let multiples = rows_by_spacing.iter().filter(|(spacing, _)| *spacing % usual == 0);
    let keeping: usize = multiples.map(|(_, rows)| rows).sum();
    if 10 * keeping >= 9 * (rows - 1) { usual } else { 1 }
}
