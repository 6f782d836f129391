//! Cutting a clean run at its gaps, and putting each piece on the model's grid.

use std::ops::Range;

use cotangent_logs::wording::rounded;
use cotangent_logs::{DataError, ErrorKind, Result, limits, memory};
use cotangent_state::{BlockKind, Frame, Originals, Quantity};
use nalgebra::{Quaternion, Vector3};
use rayon::prelude::*;

use super::clean::{Cleaning, Tally};
use super::differentiate::derivative;
use super::filter::decimate;
use super::interpolate::{hold_means, lies_on_grid, resample};
use super::originals::Piece;
use super::rotation::{normalise, quaternion_at};
use crate::Trajectory;
use crate::cadence::{Cadence, GAP_PERIODS, off_grid};
use crate::layout::Layout;
use crate::runs::Run;

/// How one log is brought to the model's step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    step: f64,
    /// States are first put on a grid this many times finer, which is as fine as the log.
    factor: usize,
    /// The longest time without a value that is bridged.
    pub gap: f64,
    delay: f64,
    cadence: Cadence,
}

impl Grid {
    pub fn new(step: f64, cadence: Cadence, max_gap: Option<f64>, delay: f64) -> Result<Self> {
        let ratio = step / cadence.period;
        if !(0.02..1e6).contains(&ratio) {
            let (period, step) = (rounded(cadence.period), rounded(step));
            let cause = format!("its period of {period} s is too far from the step of {step} s");
            return Err(DataError::new(ErrorKind::Time, cause)
                .with_help("check data.step, which is in seconds, and data.time_unit"));
        }
        let gap = max_gap.unwrap_or((GAP_PERIODS * cadence.period).max(2.0 * step));
        Ok(Self { step, factor: (ratio - 0.1).ceil().max(1.0) as usize, gap, delay, cadence })
    }

    /// Refuses a log that would be over the limits once it is resampled.
    pub fn check_log(&self, columns: usize) -> Result<()> {
        self.check_size(self.cadence.duration / self.fine_step(), columns)
    }

    fn check_size(&self, samples: f64, columns: usize) -> Result<()> {
        limits::check_table(samples as usize, columns).map_err(|error| {
            error
                .at(format!("resampled to {} s", rounded(self.step)))
                .with_help("set a longer data.step, or keep less of the log with data.crop")
        })
    }

    fn fine_step(&self) -> f64 {
        self.step / self.factor as f64
    }

    /// Moves stamps that miss the grid only through rounding onto it, so their rows stay exact.
    fn snap(&self, time: &mut [f64]) {
        let per_row = (self.cadence.period / self.fine_step()).round().max(1.0);
        let (period, start) = (per_row * self.fine_step(), time[0]);
        let distinct = time.windows(2).all(|pair| pair[1] - pair[0] > 0.5 * period);
        if distinct && off_grid(time, period) <= self.cadence.slack {
            time.iter_mut().for_each(|t| *t = start + ((*t - start) / period).round() * period);
        }
    }
}

/// One entry over one piece. The log's own values are given where they differ from the cleaned ones.
#[derive(Clone, Default)]
struct Column {
    cleaned: Vec<f64>,
    known: Option<Vec<f64>>,
    truth: Option<Vec<f64>>,
}

/// The stretches of rows that have every value and no gap.
fn pieces(run: &Run, gap: f64) -> Vec<Range<usize>> {
    let mut whole = vec![true; run.time.len()];
    for column in &run.channels {
        whole.iter_mut().zip(column).for_each(|(whole, value)| *whole &= !value.is_nan());
    }
    let mut pieces: Vec<Range<usize>> = Vec::new();
    for row in (0..whole.len()).filter(|&row| whole[row]) {
        match pieces.last_mut() {
            Some(last) if last.end == row && run.time[row] - run.time[row - 1] <= gap => {
                last.end += 1
            }
            _ => pieces.push(row..row + 1),
        }
    }
    pieces
}

/// The trajectories of a run that [`clean`](super::clean) has been through.
pub(crate) fn sample(
    mut run: Run,
    label: &str,
    Cleaning { branches, repairs }: &Cleaning,
    layout: &Layout,
    grid: &Grid,
    tally: &mut Tally,
) -> Result<Vec<Trajectory>> {
    let (width, step) = (layout.system.state_width(), grid.step);
    let mut pieces = pieces(&run, grid.gap);
    tally.gaps += pieces.len().saturating_sub(1);
    if let Some(lead) = run.joined.lead {
        // The grid starts on a sample of the slowest stream, so that this needs no interpolation.
        for rows in &mut pieces {
            rows.start =
                rows.clone().find(|&row| repairs[lead].is_logged(row)).unwrap_or(rows.start);
        }
    }
    pieces.iter().for_each(|rows| grid.snap(&mut run.time[rows.clone()]));
    let (time, joined) = (run.time, run.joined);
    let fine_count = |rows: &Range<usize>| {
        ((time[rows.end - 1] - time[rows.start]) / grid.fine_step() + 1e-3).min(1e15) as usize + 1
    };
    pieces.retain(|rows| fine_count(rows) > grid.factor);
    tally.unused += time.len() - pieces.iter().map(Range::len).sum::<usize>();
    let samples: f64 = pieces.iter().map(|rows| fine_count(rows) as f64).sum();
    limits::RUNS.check(pieces.len())?;
    grid.check_size(samples, run.channels.len())?;

    // The resampled columns and their copy in rows take the place of the log's.
    let added = (samples as usize).saturating_sub(time.len());
    memory::require_workspace(samples as usize + added, run.channels.len())?;

    let unbroken = matches!(&pieces[..], [rows] if rows.len() == time.len());
    let exact = unbroken && grid.factor == 1 && lies_on_grid(&time, step);
    let groups = layout.system.groups();
    let is_angle = |entry| {
        groups
            .iter()
            .any(|group| group.quantity == Quantity::Angle && group.entries.contains(&entry))
    };
    let on_grid = |(entry, values): (usize, Vec<f64>)| -> Vec<Column> {
        let is_actuation = (width..width + layout.system.actuation().len()).contains(&entry);
        let (delay, repairs) = (if is_actuation { grid.delay } else { 0.0 }, &repairs[entry]);
        if exact && delay == 0.0 && repairs.is_empty() && !joined.holds(entry) {
            return vec![Column { cleaned: values, ..Column::default() }];
        } else if values.is_empty() {
            return vec![Column::default(); pieces.len()];
        }
        let steps = |rows: &Range<usize>| fine_count(rows).div_ceil(grid.factor);
        if let Some(held) = joined.held(entry) {
            let piece = |rows: &Range<usize>| {
                let start = joined.elapsed + time[rows.start] - delay;
                let samples = held.since(start);
                let cleaned = hold_means(samples, f64::INFINITY, (start, step, steps(rows)));
                Column { cleaned, ..Column::default() }
            };
            return pieces.iter().map(piece).collect();
        } else if entry >= width {
            let restored = repairs.restored(&values);
            let piece = |rows: &Range<usize>| {
                let (time, intervals) =
                    (&time[rows.clone()], (time[rows.start] - delay, step, steps(rows)));
                let means = |values: &Vec<f64>| {
                    hold_means((time, &values[rows.clone()]), grid.cadence.period, intervals)
                };
                Column { cleaned: means(&values), known: restored.as_ref().map(means), truth: None }
            };
            return pieces.iter().map(piece).collect();
        }
        let logged = repairs.logged(&values, is_angle(entry));
        let piece = |rows: &Range<usize>| {
            let piece = Piece { time: &time, rows: rows.clone(), step, count: steps(rows) };
            Column {
                cleaned: resample(
                    &time[rows.clone()],
                    &values[rows.clone()],
                    grid.fine_step(),
                    fine_count(rows),
                ),
                known: Some(piece.known(&logged, &values)),
                truth: (grid.factor > 1 || !repairs.is_empty())
                    .then(|| piece.truth(&logged, &values)),
            }
        };
        pieces.iter().map(piece).collect()
    };
    // A third of the columns at a time, each freed once it is resampled: the log is never held twice.
    let mut columns = vec![Vec::new(); pieces.len()];
    let mut waiting: Vec<_> = run.channels.into_iter().enumerate().collect();
    let at_once = (waiting.len() / 3).max(1);
    while !waiting.is_empty() {
        let done: Vec<_> = waiting.par_drain(..at_once.min(waiting.len())).map(on_grid).collect();
        for column in done {
            columns.iter_mut().zip(column).for_each(|(columns, piece)| columns.push(piece));
        }
    }
    let starts: Vec<f64> = pieces.iter().map(|rows| time[rows.start]).collect();
    drop(time);
    let mut next_free = 0;
    let trajectory = |(start, columns): (f64, Vec<Column>)| {
        let (mut states, mut originals) = (Vec::new(), Originals::default());
        for Column { cleaned, known, truth } in columns {
            let is_state = states.len() < width;
            if is_state { &mut originals.known } else { &mut originals.ports }.push(known);
            originals.truth.extend(is_state.then_some(truth));
            states.push(cleaned);
        }
        let ports = states.split_off(width);
        finish_states(&mut states, layout, grid, tally);
        let len = states[0].len();
        let first_sample = ((start / step).round() as usize).max(next_free);
        next_free = first_sample.saturating_add(len);
        let branches = branches.iter().map(|(branch, changes)| {
            let sample =
                |time: f64| ((time - start) / step - 0.5 / grid.factor as f64).ceil() as usize;
            let within = |end: usize| changes.partition_point(|change| sample(change.0) < end);
            let changes = &changes[within(1).saturating_sub(1)..within(len)];
            (*branch, changes.iter().map(|&(time, count)| (sample(time), count)).collect())
        });
        Trajectory::new(label, step, width, interleave(states), interleave(ports))
            .with_originals(originals)
            .placed(first_sample, run.origin + start, branches.collect())
    };
    Ok(starts.into_iter().zip(columns).map(trajectory).collect())
}

/// Estimates the velocities that were not logged, and goes from the fine grid to the step.
fn finish_states(columns: &mut [Vec<f64>], layout: &Layout, grid: &Grid, tally: &mut Tally) {
    let on_sphere = |columns: &mut [Vec<f64>]| {
        for placed in layout.system.blocks() {
            match placed.block.kind {
                BlockKind::Body(_) => normalise(&mut columns[placed.position][3..]),
                BlockKind::Sphere => normalise(&mut columns[placed.position]),
                _ => {}
            }
        }
    };
    on_sphere(columns);
    for placed in layout.system.blocks() {
        let (positions, velocities) = columns.split_at_mut(placed.velocity.start);
        let (positions, velocities) =
            (&positions[placed.position], &mut velocities[..placed.velocity.len()]);
        let rates = |columns: &[Vec<f64>]| {
            let (rates, windows): (_, Vec<_>) =
                columns.iter().map(|c| derivative(c, grid.fine_step())).unzip();
            tally.windows.extend(windows.iter().map(|&window| window as f64 / grid.factor as f64));
            rates
        };
        estimate_velocities(placed.block.kind, positions, velocities, rates);
    }
    if grid.factor > 1 {
        columns.iter_mut().for_each(|column| *column = decimate(column, grid.factor));
        on_sphere(columns);
    }
}

fn estimate_velocities(
    kind: BlockKind,
    positions: &[Vec<f64>],
    velocities: &mut [Vec<f64>],
    mut rates: impl FnMut(&[Vec<f64>]) -> Vec<Vec<f64>>,
) {
    let BlockKind::Body(body) = kind else {
        if velocities[0].is_empty() {
            velocities.swap_with_slice(&mut rates(positions));
        }
        return;
    };
    let attitude = |row: usize| quaternion_at(&[3, 4, 5, 6].map(|k| positions[k][row]));
    let store = |columns: &mut [Vec<f64>], frame: Frame, world: &dyn Fn(usize) -> Vector3<f64>| {
        for row in 0..positions[0].len() {
            let vector = match frame {
                Frame::World => world(row),
                Frame::Body => attitude(row).inverse_transform_vector(&world(row)),
            };
            columns.iter_mut().zip(&vector).for_each(|(column, part)| column.push(*part));
        }
    };
    let (linear, angular) = velocities.split_at_mut(3);
    if linear[0].is_empty() {
        let v = rates(&positions[..3]);
        store(linear, body.velocity_frame, &|row| Vector3::from_fn(|k, _| v[k][row]));
    }
    if angular[0].is_empty() {
        let d = rates(&positions[3..]);
        let spin = |row: usize| {
            let rate = Quaternion::new(d[0][row], d[1][row], d[2][row], d[3][row]);
            (rate * attitude(row).conjugate().into_inner()).imag() * 2.0
        };
        store(angular, body.angular_velocity_frame, &spin);
    }
}

/// Columns as rows. Working from the end lets the columns shrink as the rows fill.
fn interleave(mut columns: Vec<Vec<f64>>) -> Vec<f64> {
    const BLOCK: usize = 1 << 14;
    let (width, len) = (columns.len(), columns.first().map_or(0, Vec::len));
    let mut rows = vec![0.0; width * len];
    for start in (0..len).step_by(BLOCK).rev() {
        for (entry, column) in columns.iter_mut().enumerate() {
            let places = rows[start * width + entry..].iter_mut().step_by(width);
            column.drain(start..).zip(places).for_each(|(value, place)| *place = value);
            column.shrink_to_fit();
        }
    }
    rows
}
