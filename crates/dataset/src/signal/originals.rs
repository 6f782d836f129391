//! The log's own values beside the cleaned ones, for predictions that must not look ahead and for
//! scores that must not be flattered.

use std::ops::Range;

use super::interpolate::resample;
use super::wrapped;

/// A row within this share of a step belongs to that sample. Stamps since 1970 are rounded to 0.2 µs.
const SAME: f64 = 1e-3;

/// The rows of one column whose cleaned value is not the log's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Repairs {
    /// Each value that was taken for a spike or for stale, with its row.
    removed: Vec<(usize, f64)>,
    /// The rows at which the log has no value, or one that was removed.
    blank: Vec<usize>,
    /// Those that a score leaves out. A column that is logged less often is scored between its rows.
    doubtful: Vec<usize>,
}

impl Repairs {
    /// Blanks some rows, and keeps their values.
    pub fn remove(&mut self, values: &mut [f64], rows: &[usize]) {
        for &row in rows {
            let value = std::mem::replace(&mut values[row], f64::NAN);
            self.removed.extend((!value.is_nan()).then_some((row, value)));
        }
    }

    /// Notes the rows that are about to be filled.
    pub fn note_blanks(&mut self, values: &[f64], is_sparse: bool) {
        self.blank = (0..values.len()).filter(|&row| values[row].is_nan()).collect();
        self.doubtful = match is_sparse {
            true => self.removed.iter().map(|removed| removed.0).collect(),
            false => self.blank.clone(),
        };
    }

    pub fn doubt(&mut self, row: usize) {
        self.doubtful.push(row);
    }

    /// Whether the log has a value in a row.
    pub fn is_logged(&self, row: usize) -> bool {
        self.blank.binary_search(&row).is_err()
    }

    pub fn is_empty(&self) -> bool {
        self.blank.is_empty()
    }

    /// The cleaned column with its removed values back in place, unless it has none.
    pub fn restored(&self, cleaned: &[f64]) -> Option<Vec<f64>> {
        let mut values = (!self.removed.is_empty()).then(|| cleaned.to_vec())?;
        self.removed.iter().for_each(|&(row, value)| values[row] = value);
        Some(values)
    }

    /// The column as it was logged, but with an angle on the cleaned one's turn.
    pub fn logged(&self, cleaned: &[f64], is_angle: bool) -> Logged {
        let (mut values, mut is_doubtful) = (cleaned.to_vec(), vec![false; cleaned.len()]);
        self.blank.iter().for_each(|&row| values[row] = f64::NAN);
        for &(row, value) in &self.removed {
            let turns =
                if is_angle { value - cleaned[row] - wrapped(value - cleaned[row]) } else { 0.0 };
            values[row] = if turns.abs() > 1.0 { value - turns } else { value };
        }
        self.doubtful.iter().for_each(|&row| is_doubtful[row] = true);
        Logged { values, is_doubtful }
    }
}

/// One column of a run, with NaN for its blanks.
pub(crate) struct Logged {
    values: Vec<f64>,
    is_doubtful: Vec<bool>,
}

/// The times of one piece's samples: `count` of them, `step` apart from its first row's.
pub(super) struct Piece<'a> {
    pub time: &'a [f64],
    pub rows: Range<usize>,
    pub step: f64,
    pub count: usize,
}

impl Piece<'_> {
    fn times(&self) -> impl Iterator<Item = f64> {
        (0..self.count).map(|sample| self.time[self.rows.start] + sample as f64 * self.step)
    }

    /// At each sample, the line through the last two values that had come by then. It is followed for
    /// no longer than three times their distance.
    pub fn known(&self, logged: &Logged, cleaned: &[f64]) -> Vec<f64> {
        let (time, values) = (self.time, &logged.values);
        let before = (0..self.rows.start).rev().find(|&row| !values[row].is_nan());
        let (mut next, mut latest) = (self.rows.start, [None, before]);
        let at_time = |at: f64| {
            while next < self.rows.end && time[next] <= at + SAME * self.step {
                latest = if values[next].is_nan() { latest } else { [latest[1], Some(next)] };
                next += 1;
            }
            match latest {
                [Some(earlier), Some(last)] if at - time[last] > SAME * self.step => {
                    let share = (at - time[last]) / (time[last] - time[earlier]);
                    values[last] + share.min(3.0) * (values[last] - values[earlier])
                }
                [_, last] => last.map_or(cleaned[self.rows.start], |last| values[last]),
            }
        };
        self.times().map(at_time).collect()
    }

    /// At each sample, the value between the rows around it, or NaN if the nearest one is doubtful.
    pub fn truth(&self, logged: &Logged, cleaned: &[f64]) -> Vec<f64> {
        let (time, rows) = (&self.time[self.rows.clone()], self.rows.clone());
        let mut truth = resample(time, &cleaned[rows.clone()], self.step, self.count);
        let mut nearest = 0;
        for (value, at) in truth.iter_mut().zip(self.times()) {
            while nearest + 1 < time.len() && time[nearest + 1] - at < at - time[nearest] {
                nearest += 1;
            }
            *value = if logged.is_doubtful[rows.start + nearest] { f64::NAN } else { *value };
        }
        truth
    }
}
