//! Old values under fresh stamps.

use crate::stats::{quantile, quantum};

/// If this share of the changes that end a standstill have one size, that is an encoder's count.
const COMMON: f64 = 0.3;

/// A column's least change. Resampling cuts some counts in two, so the commonest change after a
/// standstill is taken where there is one.
fn count(column: &[f64]) -> f64 {
    let after_rest = column.windows(3).filter(|three| three[0] == three[1] && three[1] != three[2]);
    let changes: Vec<_> = after_rest.map(|three| (three[2] - three[1]).abs()).collect();
    let is_common = |size: &f64| {
        let alike = changes.iter().filter(|change| (*change / size - 1.0).abs() < 0.08).count();
        let steps = column.windows(2).map(|pair| (pair[1] - pair[0]).abs());
        // At a steady speed, a stale reading also catches up by one amount, and nothing is larger.
        alike >= 5
            && alike as f64 > COMMON * changes.len() as f64
            && steps.fold(0.0, f64::max) > 3.0 * size
    };
    let sizes =
        [0.5, 0.75].into_iter().filter_map(|share| quantile(changes.iter().copied(), share));
    sizes.filter(is_common).fold(quantum(column), f64::max)
}

/// The rows at which all of `columns` repeat the row before although the system moved on.
///
/// A stale reading catches up: from its first row to the next fresh one it covers about the
/// distance that the speed before and after implies. A true standstill does not, and neither does
/// an encoder that waits for its next count.
pub(super) fn find(time: &[f64], columns: &[&[f64]]) -> Vec<usize> {
    let repeats = |row: usize| columns.iter().all(|column| column[row] == column[row - 1]);
    if !(1..time.len()).any(repeats) {
        return Vec::new();
    }
    let counts: Vec<f64> = columns.iter().map(|column| count(column)).collect();
    let fresh = (0..time.len()).filter(|&row| row == 0 || !repeats(row));
    let mut recent = [0; 4];
    let mut stale = Vec::new();
    for row in fresh {
        recent = [recent[1], recent[2], recent[3], row];
        let [before, held, next, after] = recent;
        if next <= held + 1 {
            continue;
        }
        let catches_up = |(column, count): (&&[f64], &f64)| {
            let speed =
                |from: usize, to: usize| (column[to] - column[from]) / (time[to] - time[from]);
            // Where the row after a stale one is late too, the whole jump comes one row later.
            let around = [speed(before, held), speed(next, after)];
            // A few counts are a creep, and say nothing of the speed during a long standstill.
            let steady = |[from, to]: [usize; 2]| {
                (to == from + 1 && next <= held + 3
                    || (column[to] - column[from]).abs() > 3.5 * count)
                    && (0.4..2.5).contains(&(speed(held, next) / speed(from, to)))
            };
            (column[next] - column[held]).abs() > 3.5 * count
                && around[0] * around[1] > 0.0
                && [[before, held], [next, after]].into_iter().any(steady)
        };
        if columns.iter().zip(&counts).any(catches_up) {
            stale.extend(held + 1..next);
        }
    }
    stale
}
