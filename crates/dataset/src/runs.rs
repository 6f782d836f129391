//! Cutting a table into runs whose time goes forward.

use std::ops::Range;

use cotangent_logs::wording::{counted, quoted};
use cotangent_logs::{DataError, ErrorKind, Header, Result, Table, limits};

use crate::clock::Clock;
use crate::config::{Crop, DataConfig};
use crate::stats::{median, steps, stride};
use crate::streams::Joined;

/// The rows of one run, at the log's own times.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    pub label: Option<String>,
    /// The log's clock where `time` is 0.
    pub origin: f64,
    pub time: Vec<f64>,
    /// Columns as long as `time` with NaN for a missing value, or empty ones.
    pub channels: Vec<Vec<f64>>,
    /// What the rows alone do not say, if they come from several streams.
    pub joined: Joined,
}

/// A clock has started again only if so many rows come before that, and so many after it.
const ROWS_AROUND_RESET: usize = 8;

/// Refuses text in a column that must hold numbers.
pub(crate) fn require_numbers(header: &Header, table: &mut Table, index: usize) -> Result<()> {
    let (table, place) = table.holder(header, index);
    let Some((row, text)) = &table.columns[place].first_text else { return Ok(()) };
    let help = if text.contains([',', '.']) && text.contains(|c: char| c.is_ascii_digit()) {
        "correct the cell, or set data.decimal and data.separator"
    } else {
        "correct the cell, or leave it empty to have it interpolated"
    };
    Err(DataError::new(ErrorKind::Cell, format!("{} is not a number", quoted(text)))
        .at(table.places.of(*row))
        .in_column(&header.columns[index].name)
        .with_help(help))
}

/// The runs of `channels`, which were taken from `table`, with time in the log's own unit.
pub(crate) fn split(
    header: &Header,
    table: &mut Table,
    clock: &Clock,
    mut channels: Vec<Vec<f64>>,
) -> Result<Vec<Run>> {
    clock.column.iter().try_for_each(|&index| require_numbers(header, table, index))?;
    let (mut stamps, origin) = clock.take_stamps(header, table).unwrap_or_default();
    let labels = clock.run.map(|index| std::mem::take(&mut table.columns[index]));
    let (names, mut labels) =
        labels.map_or((Vec::new(), std::mem::take(&mut table.parts)), |c| (c.labels, c.values));
    // A run may be named on its first row only.
    let mut current = 0.0;
    for label in &mut labels {
        current = if label.is_nan() { current } else { *label };
        *label = current;
    }
    let mut missing = missing_samples(table, &labels);
    let timeless = |row: &usize| stamps.get(*row).is_some_and(|stamp| stamp.is_nan());
    let mut order = None;
    if (0..table.rows).any(|row| timeless(&row)) || !labels.is_sorted() {
        let mut rows: Vec<usize> = (0..table.rows).filter(|row| !timeless(row)).collect();
        if let Some(first) = (0..table.rows).find(timeless) {
            let (count, first) = (counted(table.rows - rows.len(), "row"), table.places.of(first));
            table.warnings.push(format!("left out {count} without a time, the first at {first}"));
        }
        rows.sort_by_key(|&row| labels.get(row).map(|&label| label as usize));
        for column in channels.iter_mut().chain([&mut stamps, &mut labels, &mut missing]) {
            if !column.is_empty() {
                *column = rows.iter().map(|&row| column[row]).collect();
            }
        }
        order = Some(rows);
    }
    let rows = order.as_ref().map_or(table.rows, Vec::len);
    let has_new_label = |row: &usize| *row == 0 || labels.get(*row) != labels.get(row - 1);
    let place = |row: usize| table.places.of(order.as_ref().map_or(row, |order| order[row]));
    let (mut resets, mut start) = (Vec::new(), 0);
    for row in 1..stamps.len() {
        if has_new_label(&row) {
            start = row;
            continue;
        } else if stamps[row] >= stamps[row - 1] {
            continue;
        } else if is_reset(&stamps[start..row], &stamps[row..]) {
            resets.push(row);
            start = row;
            continue;
        }
        let (from, to) = (origin + stamps[row - 1], origin + stamps[row]);
        let name = clock.column.map_or("", |index| &header.columns[index].name);
        return Err(DataError::new(
            ErrorKind::Time,
            format!("time runs backwards, from {from} to {to}"),
        )
        .at(place(row))
        .in_column(name)
        .with_help(
            "if a new run starts there, name the column that tells runs apart with data.run",
        ));
    }
    if let Some(&first) = resets.first() {
        let (count, first) = (counted(resets.len(), "time"), place(first));
        table
            .warnings
            .push(format!("its clock starts again {count}, first at {first}, and so does a run"));
    }
    let starts_run = |row: &usize| has_new_label(row) || resets.binary_search(row).is_ok();
    limits::RUNS.check((0..rows).filter(starts_run).count())?;
    // Taking runs off the end frees the table as fast as they fill.
    let mut runs = Vec::new();
    let mut end = rows;
    for start in (0..rows).rev().filter(starts_run) {
        let mut time = match clock.column {
            Some(_) => take_tail(&mut stamps, start),
            None => count_rows(start..end, &missing),
        };
        let first = time[0];
        time.iter_mut().for_each(|time| *time -= first);
        runs.push(Run {
            label: labels.get(start).and_then(|&label| names.get(label as usize)).cloned(),
            origin: origin + first,
            time,
            channels: channels.iter_mut().map(|column| take_tail(column, start)).collect(),
            joined: Joined::default(),
        });
        end = start;
    }
    runs.reverse();
    Ok(runs)
}

/// Whether a clock falls back over most of the run before, and then advances from there. A stamp or
/// two out of order are a fault instead.
fn is_reset(before: &[f64], after: &[f64]) -> bool {
    let Some(after) = after.get(..ROWS_AROUND_RESET) else { return false };
    let (first, last) = (before[0], before[before.len() - 1]);
    before.len() >= ROWS_AROUND_RESET
        && after[0] < (first + before[before.len() / 2]) / 2.0
        && after.is_sorted()
        && after[ROWS_AROUND_RESET - 1] <= last
}

/// For each row, the samples that blank rows before it stand for; empty if there are none.
///
/// Blank rows between two runs belong to neither.
fn missing_samples(table: &mut Table, labels: &[f64]) -> Vec<f64> {
    let mut within_runs = std::mem::take(&mut table.missing_before);
    within_runs.retain(|&(row, _)| labels.get(row) == labels.get(row - 1));
    let Some(&(first, _)) = within_runs.first() else { return Vec::new() };
    let total = within_runs.iter().map(|(_, count)| count).sum();
    table.warnings.push(format!(
        "it has no time stamps, so blank rows count as {}, the first above {}",
        counted(total, "missing sample"),
        table.places.of(first)
    ));
    let mut missing = vec![0.0; table.rows];
    within_runs.into_iter().for_each(|(row, count)| missing[row] = count as f64);
    missing
}

/// The number of each row's sample, counting those that are missing.
fn count_rows(rows: Range<usize>, missing: &[f64]) -> Vec<f64> {
    let mut sample = -1.0;
    let advance = |row: usize| {
        sample += 1.0 + missing.get(row).unwrap_or(&0.0);
        sample
    };
    rows.map(advance).collect()
}

fn take_tail(column: &mut Vec<f64>, start: usize) -> Vec<f64> {
    if start == 0 || column.is_empty() {
        return std::mem::take(column);
    }
    let tail = column.split_off(start);
    column.shrink_to_fit();
    tail
}

/// Puts the runs' time in seconds.
///
/// `pairs` are channels of positions and their velocities, which can tell an unnamed unit.
pub(crate) fn to_seconds(
    runs: &mut [Run],
    header: &mut Header,
    clock: &Clock,
    options: &DataConfig,
    pairs: &[(usize, usize)],
) -> Result<()> {
    let thin = stride(runs.iter().map(|run| run.time.len()).sum());
    let forward = runs.iter().flat_map(|run| steps(&run.time)).filter(|step| *step > 0.0);
    let Some(step) = median(forward.step_by(thin)) else {
        let rows: usize = runs.iter().map(|run| run.time.len()).sum();
        let cause = match rows {
            0 => "it has no rows of data with a time".into(),
            1 => "it has only one row of data, and motion takes at least two".into(),
            _ if rows == runs.len() => format!("each of its {rows} runs has only one row"),
            _ => format!("time stands still over all of its {rows} rows"),
        };
        return Err(DataError::new(ErrorKind::TooLittle, cause));
    };
    let evidence = || pairs.iter().filter_map(|&pair| implied_unit(runs, pair)).collect();
    let factor = clock.seconds_per_unit(header, options, (runs[0].origin, step), evidence)?;
    // Dividing by 1000 rounds correctly, where multiplying by 0.001 does not.
    let per_second = Some(factor.recip().round()).filter(|n| (n * factor - 1.0).abs() < 1e-14);
    let seconds = |time: f64| per_second.map_or(time * factor, |n| time / n);
    for run in runs {
        run.origin = seconds(run.origin);
        run.time.iter_mut().for_each(|time| *time = seconds(*time));
        if !run.time.last().is_some_and(|span| *span < 1e12) {
            return Err(DataError::new(ErrorKind::Time, "its time stamps span thousands of years"));
        }
    }
    Ok(())
}

/// Seconds per unit of time, as the faster half of a velocity and its position imply, if they agree.
pub(crate) fn implied_unit(runs: &[Run], (position, velocity): (usize, usize)) -> Option<f64> {
    let moves = runs.iter().flat_map(|run| {
        let (t, x, v) = (&run.time, &run.channels[position], &run.channels[velocity]);
        (1..t.len()).map(move |k| (x[k] - x[k - 1], (v[k] + v[k - 1]) / 2.0 * (t[k] - t[k - 1])))
    });
    let moves: Vec<(f64, f64)> = moves.take(20_000).collect();
    let brisk = median(moves.iter().map(|(_, travel)| travel.abs()))?;
    let ratios = moves
        .iter()
        .filter(|(_, travel)| travel.abs() > brisk)
        .map(|(moved, travel)| moved / travel);
    let typical = median(ratios.clone())?;
    median(ratios.map(|ratio| (ratio / typical - 1.0).abs()))
        .filter(|spread| *spread < 0.15)
        .map(|_| typical)
}

impl Run {
    pub fn keep_rows(&mut self, keep: impl Fn(usize) -> bool) {
        for column in self.channels.iter_mut().chain([&mut self.time]) {
            let mut rows = 0..;
            column.retain(|_| rows.next().is_some_and(&keep));
        }
    }

    pub fn crop(&mut self, crop: Crop) {
        const SLACK: f64 = 1e-7;
        let start = self.time.partition_point(|&t| crop.from.is_some_and(|from| t < from - SLACK));
        let end = self.time.partition_point(|&t| crop.to.is_none_or(|to| t <= to + SLACK));
        self.keep_rows(|row| (start..end).contains(&row));
        self.start_at_zero();
    }

    /// Counts the time from the first row.
    pub fn start_at_zero(&mut self) {
        let Some(&first) = self.time.first().filter(|first| **first != 0.0) else { return };
        self.origin += first;
        self.joined.elapsed += first;
        self.time.iter_mut().for_each(|time| *time -= first);
    }

    /// Some rows as a run of their own.
    pub fn part(&self, rows: Range<usize>) -> Self {
        let own = |column: &Vec<f64>| column.get(rows.clone()).unwrap_or_default().to_vec();
        let mut part = Self {
            label: self.label.clone(),
            origin: self.origin,
            time: own(&self.time),
            channels: self.channels.iter().map(own).collect(),
            joined: self.joined.clone(),
        };
        part.start_at_zero();
        part
    }
}
