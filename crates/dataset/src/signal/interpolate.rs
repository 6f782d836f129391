//! Values between the rows of a log.

use super::present;

/// Times closer than this fraction of the spacing are the same time.
pub(super) const SAME: f64 = 1e-6;

/// The polynomial through up to four rows, at a time between rows `left` and `right`.
///
/// The outer rows are the nearest ones that are not crowded against the inner ones, which would
/// magnify their noise, and not more than `gap` away.
fn cubic(time: &[f64], values: &[f64], (left, right): (usize, usize), at: f64, gap: f64) -> f64 {
    let apart = 0.3 * (time[right] - time[left]);
    let outer = |inner: usize, rows: &mut dyn Iterator<Item = usize>| {
        let mut near = rows.take_while(|&row| (time[row] - time[inner]).abs() <= gap);
        near.find(|&row| !values[row].is_nan() && (time[row] - time[inner]).abs() >= apart)
    };
    let before = outer(left, &mut (0..left).rev().take(4096));
    let after = outer(right, &mut (right + 1..time.len()).take(4096));
    let knots = [before, Some(left), Some(right), after];
    let term = |k: usize| {
        let others = knots.iter().flatten().filter(|&&j| j != k);
        let weight: f64 = others.map(|&j| (at - time[j]) / (time[k] - time[j])).product();
        weight * (values[k] - values[left])
    };
    values[left] + knots.into_iter().flatten().map(term).sum::<f64>()
}

/// How a missing value is filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fill {
    Cubic,
    /// An input that lost a sample. It is also continued over a short way at both ends.
    Linear,
    /// An input that is logged less often than the rows come.
    Hold,
}

/// Fills the missing values between rows that are at most `gap` apart.
pub(super) fn fill(time: &[f64], values: &mut [f64], how: Fill, gap: f64) {
    let mut filled = Vec::new();
    let rows = present(values);
    for (left, right) in rows.clone().zip(rows.clone().skip(1)) {
        if right == left + 1 || time[right] - time[left] > gap {
            continue;
        }
        filled.extend((left + 1..right).map(|row| {
            let share = (time[row] - time[left]) / (time[right] - time[left]);
            let value = match how {
                Fill::Cubic => cubic(time, values, (left, right), time[row], gap),
                Fill::Linear => values[left] + share * (values[right] - values[left]),
                Fill::Hold => values[left],
            };
            (row, value)
        }));
    }
    if let (Some(first), Some(last)) = (rows.clone().next(), rows.clone().next_back())
        && how != Fill::Cubic
    {
        for (end, outside) in [(first, 0..first), (last, last + 1..values.len())] {
            if outside.clone().all(|row| (time[row] - time[end]).abs() <= gap) {
                filled.extend(outside.map(|row| (row, values[end])));
            }
        }
    }
    drop(rows);
    filled.into_iter().for_each(|(row, value)| values[row] = value);
}

/// A continuous signal at `count` times `step` apart from the first row's. A row that lies on one
/// of them is taken as it is.
pub(super) fn resample(time: &[f64], values: &[f64], step: f64, count: usize) -> Vec<f64> {
    let mut left = 0;
    let at_sample = |sample: usize| {
        let at = time[0] + sample as f64 * step;
        while left + 1 < time.len() && time[left + 1] <= at + SAME * step {
            left += 1;
        }
        if left + 1 == time.len() || at - time[left] <= SAME * step {
            return values[left];
        }
        cubic(time, values, (left, left + 1), at, f64::INFINITY)
    };
    (0..count).map(at_sample).collect()
}

/// Whether the rows are already the samples that [`resample`] would give.
pub(super) fn lies_on_grid(time: &[f64], step: f64) -> bool {
    time.iter().zip(0..).all(|(t, row)| (time[0] + f64::from(row) * step - t).abs() <= SAME * step)
}

/// The mean of a held signal over each of `count` intervals of `step` from `start`.
///
/// This keeps the impulse, and is the low-pass that a held input needs. Rows that were dropped
/// from a log of the given period are taken to lie on the line between their neighbours.
pub(super) fn hold_means(
    (time, values): (&[f64], &[f64]),
    period: f64,
    (start, step, count): (f64, f64, usize),
) -> Vec<f64> {
    // The end of each hold, and its value.
    let mut holds = (0..time.len()).flat_map(|row| {
        let (end, next) =
            time.get(row + 1).map_or((f64::INFINITY, 0.0), |end| (*end, values[row + 1]));
        let span = end - time[row];
        let parts =
            if span.is_finite() { (span / period + 0.3).clamp(1.0, 64.0) as usize } else { 1 };
        (0..parts).map(move |part| {
            let share = |part: usize| part as f64 / parts as f64;
            (time[row] + span * share(part + 1), values[row] + share(part) * (next - values[row]))
        })
    });
    let mut hold = (f64::NEG_INFINITY, 0.0);
    let mut next = || holds.next().unwrap_or((f64::INFINITY, 0.0));
    let mean = |sample: usize| {
        let (mut from, to) = (start + sample as f64 * step, start + (sample + 1) as f64 * step);
        while hold.0 <= from + SAME * step {
            hold = next();
        }
        let (first, mut excess) = (hold.1, 0.0);
        while hold.0 < to - SAME * step {
            (from, hold) = (hold.0, next());
            excess += (hold.1 - first) * (hold.0.min(to) - from);
        }
        first + excess / step
    };
    (0..count).map(mean).collect()
}
