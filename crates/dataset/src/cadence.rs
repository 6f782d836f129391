//! The period that a log was meant to have.

use crate::stats::{median, quantile, steps, stride};

/// A pause of more periods than this splits a run, unless the config says otherwise.
pub(crate) const GAP_PERIODS: f64 = 5.5;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cadence {
    /// The mean time between rows, had none been dropped.
    pub period: f64,
    /// How far `period` may be from the logger's setting.
    pub uncertainty: f64,
    /// The standard deviation of the time between rows, dropped rows aside.
    pub jitter: f64,
    /// How far a stamp may be from a grid through rounding alone.
    pub slack: f64,
    /// The time covered, gaps aside.
    pub duration: f64,
}

impl Cadence {
    /// The cadence of several runs of increasing times, if any has two rows.
    pub fn of(runs: &[&[f64]]) -> Option<Self> {
        let thin = stride(runs.iter().map(|time| time.len()).sum());
        let intervals = || runs.iter().flat_map(|time| steps(time)).filter(|step| *step > 0.0);
        let sample: Vec<f64> = intervals().step_by(thin).collect();
        let mut period = median(sample.iter().copied()).filter(|period| *period > 0.0)?;
        // Rounding a period of 2.5 ticks gives as many of 3 as of 2, and the median is one of those.
        let tick = last_place(runs);
        if (1.9..10.0).contains(&(period / tick)) {
            let near = || sample.iter().filter(|step| (**step - period).abs() < 1.5 * tick);
            period = near().sum::<f64>() / near().count() as f64;
        }
        // Counting whole periods across dropped rows removes their pull on the median.
        let (mut duration, mut count) = (0.0, 0.0);
        for _ in 0..2 {
            (duration, count) = (0.0, 0.0);
            let mut owed = 0.0;
            for interval in intervals().filter(|interval| *interval < GAP_PERIODS * period) {
                // A row that came early explains why the next seems late.
                let periods = (interval / period + owed + 0.5).floor().max(1.0);
                owed = (0.5 * (interval / period + owed - periods)).max(-1.0);
                (duration, count) = (duration + interval, count + periods);
            }
            period = duration / count;
        }
        let off = |interval: &f64| interval - (interval / period).round().max(1.0) * period;
        let near: Vec<f64> =
            sample.iter().filter(|i| **i < GAP_PERIODS * period).map(off).collect();
        let jitter =
            (near.iter().map(|off| off * off).sum::<f64>() / near.len().max(1) as f64).sqrt();
        let slack = rounding(runs, period).max(0.01 * period);
        let stretches =
            || runs.iter().flat_map(|time| time.chunk_by(|a, b| b - a < GAP_PERIODS * period));
        let worst = stretches().map(|time| off_grid(time, period)).fold(0.0, f64::max);
        let uncertainty = if worst <= slack {
            2.0 * worst * stretches().count() as f64 / count + 1e-9 * period
        } else {
            let typical = quantile(near.iter().map(|off| off.abs()), 0.9).unwrap_or(0.0);
            (0.15 * typical).max(0.002 * period)
        };
        Some(Self { period, uncertainty, jitter, slack, duration })
    }

    /// The one period to resample several logs to: that of the slowest, unless it is a small part.
    pub fn common(logs: &[Self]) -> Option<f64> {
        let total: f64 = logs.iter().map(|log| log.duration).sum();
        let mut slowest_first = logs.to_vec();
        slowest_first.sort_by(|a, b| b.period.total_cmp(&a.period));
        let mut covered = 0.0;
        let chosen = slowest_first.iter().find(|log| {
            covered += log.duration;
            covered >= 0.1 * total
        })?;
        let apart = |log: &Self| (log.period - chosen.period).abs();
        let agree = logs.iter().all(|log| apart(log) <= log.uncertainty + chosen.uncertainty);
        let floor = if agree { 0.0 } else { 0.002 * chosen.period };
        Some(simplest(chosen.period, chosen.uncertainty.max(floor)))
    }
}

/// The furthest that a stamp lies from the grid through the first one.
pub(crate) fn off_grid(time: &[f64], period: f64) -> f64 {
    let off = |t: &f64| (t - time[0]) - ((t - time[0]) / period + 0.5).floor() * period;
    time.iter().map(off).fold(0.0, |worst, off| worst.max(off.abs()))
}

/// The last decimal place to which the stamps were rounded, or zero.
fn last_place(runs: &[&[f64]]) -> f64 {
    let stamps = || runs.iter().flat_map(|time| time.iter()).take(10_000);
    let divides = |place: &f64| stamps().all(|t| (t / place - (t / place).round()).abs() < 1e-3);
    [1e-2, 1e-3, 1e-4, 1e-5, 1e-6].into_iter().find(divides).unwrap_or(0.0)
}

/// That place, if it is well under a period.
fn rounding(runs: &[&[f64]], period: f64) -> f64 {
    let decimal = last_place(runs);
    // Stamps in whole ms around a period in whole ms show real jitter, not rounding.
    let exact = decimal > 0.0 && (period / decimal - (period / decimal).round()).abs() < 0.02;
    if exact || decimal > 0.45 * period { 0.0 } else { 1.05 * decimal }
}

/// The period within a tolerance that has, or whose rate has, the fewest digits.
pub(crate) fn simplest(period: f64, tolerance: f64) -> f64 {
    let shorten = |value: f64, digits: usize| format!("{value:.digits$e}").parse().unwrap_or(value);
    let candidates = (0..12).flat_map(|digits| {
        let mut pair = [shorten(period, digits), shorten(period.recip(), digits).recip()];
        let same = (pair[0] - pair[1]).abs() < 1e-12 * period;
        if !same && (pair[1] - period).abs() < (pair[0] - period).abs() {
            pair.reverse();
        }
        pair
    });
    candidates.into_iter().find(|near| (near - period).abs() <= tolerance).unwrap_or(period)
}
