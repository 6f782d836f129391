//! Commands that keep their own times beside a run's rows.

use std::sync::Arc;

use crate::cadence::GAP_PERIODS;
use crate::stats::{median, steps, stride};

/// Times closer than this are the same, in s. A stamp since 1970 is rounded to a fifth of it.
pub(super) const SAME: f64 = 1e-6;
/// A recorder may take this long to get to a message, in s.
const LONGEST_STALL: f64 = 0.1;
/// A stream is steady if this share of its intervals is near the usual one.
const STEADY: f64 = 0.8;

/// A signal that keeps each value until its next.
#[derive(Debug)]
pub(crate) struct Held {
    time: Arc<[f64]>,
    values: Vec<f64>,
}

/// What the rows of a run do not say, if they come from several streams.
#[derive(Clone, Debug, Default)]
pub(crate) struct Joined {
    /// If the state comes from several streams, an entry from the slowest.
    pub lead: Option<usize>,
    /// The run's start on the clock of the held signals.
    pub elapsed: f64,
    /// For each entry that is held, all of its values.
    pub(super) signals: Vec<Option<Arc<Held>>>,
}

impl Joined {
    pub fn held(&self, entry: usize) -> Option<&Held> {
        self.signals.get(entry)?.as_deref()
    }

    pub fn holds(&self, entry: usize) -> bool {
        self.held(entry).is_some()
    }
}

impl Held {
    /// Leaves out the blanks.
    pub(super) fn new(time: &Arc<[f64]>, values: Vec<f64>) -> Self {
        if values.iter().all(|value| !value.is_nan()) {
            return Self { time: time.clone(), values };
        }
        let pairs = time.iter().copied().zip(values).filter(|(_, value)| !value.is_nan());
        let (time, values): (Vec<f64>, _) = pairs.unzip();
        Self { time: time.into(), values }
    }

    /// The times and the values from the one that holds at some time.
    pub fn since(&self, start: f64) -> (&[f64], &[f64]) {
        let first = self.time.partition_point(|time| *time <= start).saturating_sub(1);
        (&self.time[first..], &self.values[first..])
    }

    /// How long a command holds. One that is sent at a steady rate is unknown once it pauses, since
    /// messages may be lost or a watchdog may have acted. One that is sent on change always holds.
    pub(super) fn patience(&self, least: f64) -> f64 {
        let intervals = || steps(&self.time).step_by(stride(self.time.len()));
        let Some(period) = median(intervals()) else { return f64::INFINITY };
        let is_near = |interval: &f64| *interval < 1.5 * period + 0.2 * LONGEST_STALL;
        let changes = steps(&self.values).filter(|change| *change != 0.0).count();
        let is_steady =
            intervals().filter(is_near).count() as f64 >= STEADY * intervals().count() as f64;
        // A few messages that each bring a new value are steps, however evenly they come.
        let are_steps = changes + 1 == self.values.len() && period > 2.0 * least.max(LONGEST_STALL);
        match is_steady && !are_steps {
            true => (GAP_PERIODS * period).max(least).max(LONGEST_STALL),
            false => f64::INFINITY,
        }
    }

    /// The value at each row, or NaN before the first and within a pause longer than `patience`.
    pub(super) fn at_rows(&self, rows: &[f64], patience: f64) -> Vec<f64> {
        let (end, mut next) = (rows.last().copied().unwrap_or(0.0), 0);
        let value = |row: &f64| {
            while self.time.get(next).is_some_and(|time| *time <= row + SAME) {
                next += 1;
            }
            let Some(last) = next.checked_sub(1) else { return f64::NAN };
            let pause = self.time.get(next).unwrap_or(&end) - self.time[last];
            let is_lost = pause > patience && row - self.time[last] > patience / GAP_PERIODS;
            if is_lost { f64::NAN } else { self.values[last] }
        };
        rows.iter().map(value).collect()
    }
}
