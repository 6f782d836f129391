//! Stamps that say less than the rows do: those that repeat, those that are rounded, and those of a batch's arrival.

use crate::cadence::simplest;
use crate::runs::Run;
use crate::stats::{median, quantile, steps};

/// Rows come in a burst if they follow each other within this share of the mean interval.
const SHORT: f64 = 0.3;
/// Fewer of the rarer interval than this could be dropped rows that happen to be evenly spread.
const LEAST_RARE: usize = 8;
/// The rows that are looked at to tell bursts.
const ROWS: usize = 20_000;

/// Spaces the rows evenly where the stamps hide that they are. Says whether they came in bursts.
pub(crate) fn even_out(run: &mut Run) -> bool {
    let pause = between_bursts(run);
    match pause {
        Some(pause) => run
            .time
            .chunk_by_mut(|a, b| b - a < 4.0 * pause)
            .for_each(|time| spread_bursts(time, pause)),
        None => undo_rounding(&mut run.time),
    }
    run.start_at_zero();
    pause.is_some()
}

/// Whole milliseconds make 400 Hz look like 500 Hz with dropped rows, but those would not lie on a line.
fn undo_rounding(time: &mut [f64]) {
    let Some(least) = steps(time).reduce(f64::min) else { return };
    let is_least = |step: &f64| *step < 1.001 * least;
    let (count, short) = (time.len() - 1, steps(time).filter(is_least).count());
    let tick = steps(time).fold(0.0, f64::max) - least;
    let is_decimal = (tick.log10() - tick.log10().round()).abs() < 1e-3;
    if !is_decimal || tick < 0.1 * least || short.min(count - short) < LEAST_RARE {
        return;
    }
    let middle = count as f64 / 2.0;
    let mean = time.iter().sum::<f64>() / time.len() as f64;
    let moment =
        |of: &dyn Fn(usize) -> f64| (0..=count).map(|k| (k as f64 - middle) * of(k)).sum::<f64>();
    let period = moment(&|k| time[k] - mean) / moment(&|k| k as f64 - middle);
    let is_near = |k: usize| (time[k] - mean - (k as f64 - middle) * period).abs() < 0.6 * tick;
    if (0..=count).all(is_near) {
        let period = simplest(period, 0.5 * tick / count as f64);
        time.iter_mut().enumerate().for_each(|(k, time)| *time = k as f64 * period);
    }
}

/// The usual time between bursts, if the signals move as far within a burst as from one to the next.
fn between_bursts(run: &Run) -> Option<f64> {
    let time = &run.time[..run.time.len().min(ROWS)];
    let longest = 4.0 * quantile(steps(time), 0.99)?;
    let unbroken = || steps(time).filter(|step| *step <= longest);
    let short = SHORT * unbroken().sum::<f64>() / unbroken().count() as f64;
    let is_short = |k: &usize| time[*k] - time[k - 1] < short;
    let within = (1..time.len()).filter(is_short).count();
    if 10 * within < 4 * time.len() || time.len() - within < 10 {
        return None;
    }
    // For each smooth signal, its change within bursts over that between them.
    let ratio = |values: &Vec<f64>| {
        let values = values.get(..time.len())?;
        let change = |k: usize, rows: usize| (values[k] - values[k - rows]).abs();
        let [inside, across] = [true, false].map(|side| {
            median((1..time.len()).filter(|k| is_short(k) == side).map(|k| change(k, 1)))
        });
        let is_smooth = median((4..time.len()).map(|k| change(k, 4)))? > 2.0 * inside?;
        (is_smooth && across? > 0.0).then_some(inside? / across?)
    };
    let is_even = median(run.channels.iter().filter_map(ratio))? > 0.6;
    median(steps(time).filter(|step| *step >= short)).filter(|_| is_even)
}

/// A burst's last row waited least, so the rows are put on a line through those. Where the stamps
/// stray from one line, rows were lost, and each half gets its own.
fn spread_bursts(time: &mut [f64], pause: f64) {
    let ends_burst = |k: &usize| time.get(k + 1).is_none_or(|next| next - time[*k] > SHORT * pause);
    let ends: Vec<usize> = (0..time.len()).filter(ends_burst).collect();
    let stamps = time.to_vec();
    let (mut pending, opening) = (vec![&ends[..]], ends[0]);
    while let Some(ends) = pending.pop() {
        let [first, .., last] = *ends else { continue };
        let period = (stamps[last] - stamps[first]) / (last - first) as f64;
        let is_whole = (first, last) == (opening, stamps.len() - 1);
        let period = if is_whole { simplest(period, 0.5 * pause / last as f64) } else { period };
        let line = |k: usize| stamps[first] + (k as f64 - first as f64) * period;
        if ends.iter().any(|&k| (stamps[k] - line(k)).abs() > pause) {
            pending.extend([&ends[..=ends.len() / 2], &ends[ends.len() / 2..]]);
        } else {
            (if first == opening { 0 } else { first }..=last).for_each(|k| time[k] = line(k));
        }
    }
}

impl Run {
    /// Gives every row a time of its own, and returns how many rows shared one.
    ///
    /// Where most stamps repeat over rows that differ, the clock is coarser than the samples,
    /// which are spread evenly. Otherwise rows with one stamp merge, and later values win.
    pub fn separate_stamps(&mut self) -> usize {
        let repeats: Vec<usize> =
            (1..self.time.len()).filter(|&row| self.time[row] == self.time[row - 1]).collect();
        if repeats.is_empty() {
            return 0;
        }
        let differs = |row: usize| {
            self.channels.iter().any(|c| !c.is_empty() && (c[row] - c[row - 1]).abs() > 0.0)
        };
        let fresh = repeats.iter().filter(|&&row| differs(row)).count();
        let stamps = self.time.len() - repeats.len();
        if 2 * fresh > stamps && stamps > 2 {
            self.spread();
            return repeats.len();
        }
        for column in self.channels.iter_mut().filter(|column| !column.is_empty()) {
            for &row in &repeats {
                column[row] = if column[row].is_nan() { column[row - 1] } else { column[row] };
            }
        }
        self.keep_rows(|row| repeats.binary_search(&(row + 1)).is_err());
        repeats.len()
    }

    /// Spaces the rows evenly between pauses of the clock.
    fn spread(&mut self) {
        let tick = median(steps(&self.time).filter(|step| *step > 0.0)).unwrap_or(0.0);
        for stretch in self.time.chunk_by_mut(|a, b| b - a < 2.5 * tick) {
            // The first and the last tick may be cut short, so only whole ones give the period.
            let ticks: Vec<usize> =
                (1..stretch.len()).filter(|&k| stretch[k] > stretch[k - 1]).collect();
            let period = match ticks[..] {
                [first, .., last] => (stretch[last] - stretch[first]) / (last - first) as f64,
                _ => tick / stretch.len() as f64,
            };
            let start = stretch[0];
            let period = period
                .min((stretch[stretch.len() - 1] + 2.0 * tick - start) / stretch.len() as f64);
            stretch.iter_mut().enumerate().for_each(|(k, time)| *time = start + k as f64 * period);
        }
    }
}
