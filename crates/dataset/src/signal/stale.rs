//! Old values under fresh stamps.

use crate::stats::quantum;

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
    let counts: Vec<f64> = columns.iter().map(|column| quantum(column)).collect();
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
            let steady =
                |speed_there: &f64| (0.4..2.5).contains(&(speed(held, next) / speed_there));
            (column[next] - column[held]).abs() > 3.5 * count
                && around[0] * around[1] > 0.0
                && around.iter().any(steady)
        };
        if columns.iter().zip(&counts).any(catches_up) {
            stale.extend(held + 1..next);
        }
    }
    stale
}
