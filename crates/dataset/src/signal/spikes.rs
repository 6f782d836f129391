//! Isolated wild values.

use super::{present, wrapped};
use crate::stats::{median, quantile, quantum, stride};

/// A spike lies this many times further from its neighbours' trend than they, or the noise, do.
const THRESHOLD: f64 = 6.0;
/// Neighbours on each side. Two of them may be spikes themselves.
const REACH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signal {
    Continuous,
    /// Continuous up to whole turns.
    Angle,
    /// Free to jump, so that only a value far outside the usual range is suspect.
    Input,
}

/// The rows of a column that jump away from their neighbours and straight back.
///
/// This is a Hampel filter about a local robust line. Steps and kinks pass, since they spread the
/// neighbours as far as the row itself.
pub(super) fn find(time: &[f64], values: &[f64], signal: Signal, gap: f64) -> Vec<usize> {
    let change = |from: usize, to: usize| match signal {
        Signal::Angle => wrapped(values[to] - values[from]),
        _ => values[to] - values[from],
    };
    let bend = |((before, row), after): ((usize, usize), usize)| {
        let share = (time[row] - time[before]) / (time[after] - time[before]);
        (row, (change(before, row) - share * change(before, after)).abs())
    };
    let rows = present(values);
    let triples = |from: usize| {
        let mut rows = present(&values[from..]).map(move |row| from + row);
        let mut last = rows.next().zip(rows.next()).unwrap_or_default();
        rows.map(move |after| {
            let pair = last;
            last = (pair.1, after);
            (pair, after)
        })
    };
    let thin = stride(values.len());
    let starts = (0..values.len()).step_by(thin).filter(|&row| !values[row].is_nan());
    let Some(noise) = quantile(starts.filter_map(|row| Some(bend(triples(row).next()?).1)), 0.9)
    else {
        return Vec::new();
    };
    let level = |fraction| quantile(values.iter().copied().step_by(thin), fraction).unwrap_or(0.0);
    let (low, high) = (level(0.02), level(0.98));
    let noise = noise.max(quantum(values)).max(1e-9 * low.abs().max(high.abs()));
    let usual =
        |row: usize| low == high || (2.0 * low - high..=2.0 * high - low).contains(&values[row]);

    let is_spike = |row: usize| {
        let side = |rows: &mut dyn Iterator<Item = usize>| -> Vec<usize> {
            let mut last = row;
            let joined = |next: &usize| {
                (time[std::mem::replace(&mut last, *next)] - time[*next]).abs() <= gap
            };
            rows.filter(|&next| !values[next].is_nan()).take_while(joined).take(2 * REACH).collect()
        };
        let (left, right) = (side(&mut (0..row).rev()), side(&mut (row + 1..values.len())));
        let from_left = left.len().min(2 * REACH - right.len().min(REACH));
        let near: Vec<usize> =
            left[..from_left].iter().rev().chain(&right).take(2 * REACH).copied().collect();
        if near.len() < 2 * REACH {
            return None;
        }
        let slope =
            median(near.windows(2).map(|w| change(w[0], w[1]) / (time[w[1]] - time[w[0]])))?;
        let anchor = near[REACH];
        let detrended = |k: usize| {
            let rest = values[k] - values[anchor] - slope * (time[k] - time[anchor]);
            if signal == Signal::Angle { wrapped(rest) } else { rest }
        };
        let centre = median(near.iter().map(|&k| detrended(k)))?;
        let spread = quantile(near.iter().map(|&k| (detrended(k) - centre).abs()), 5.0 / 7.0)?;
        // At the end of a run nothing shows that the value comes back.
        let mut bound = THRESHOLD * spread.max(noise);
        if left.len().min(right.len()) < REACH {
            bound = (4.0 * bound).max(0.25 * (high - low));
        }
        Some((detrended(row) - centre).abs() > bound)
    };
    let bent = triples(0)
        .map(bend)
        .filter(|(_, bend)| *bend > 0.4 * THRESHOLD * noise)
        .map(|(row, _)| row);
    let suspects = rows.clone().take(1).chain(bent).chain(rows.rev().take(1));
    let suspects = suspects.filter(|&row| signal != Signal::Input || !usual(row));
    suspects.filter(|&row| is_spike(row) == Some(true)).collect()
}

/// How many values of a column of unknown meaning are spikes.
pub(crate) fn count_spikes(time: &[f64], values: &[f64], gap: f64) -> usize {
    find(time, values, Signal::Continuous, gap).len()
}
