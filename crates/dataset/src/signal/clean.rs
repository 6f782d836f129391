//! Taking bad values out of a run, and making its angles and quaternions continuous.

use std::ops::Range;

use cotangent_logs::wording::{listed, rounded};
use cotangent_logs::{DataError, ErrorKind, Result};
use cotangent_state::{BlockKind, Quantity};
use rayon::prelude::*;

use super::interpolate::{Fill, fill};
use super::originals::Repairs;
use super::spikes::{self, Signal};
use super::turns::{changes, unwrap, unwrap_by_speed};
use super::{Grid, present, rotation, stale};
use crate::Blanks;
use crate::cadence::GAP_PERIODS;
use crate::config::DataConfig;
use crate::layout::{Layout, Origin};
use crate::runs::Run;
use crate::stats::{median, stride};
use cotangent_state::Branch;

/// What was done to a log, counted over its runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub blanks: usize,
    pub spikes: usize,
    pub stale: usize,
    pub gaps: usize,
    /// Rows that ended up in no trajectory.
    pub unused: usize,
    /// The width of each filter that estimated a velocity, in steps.
    pub windows: Vec<f64>,
}

/// The times from which the log's value of an entry is on another branch than ours.
pub(crate) type Branches = Vec<(Branch, Vec<(f64, i32)>)>;

/// What cleaning changed in a run.
pub(crate) struct Cleaning {
    pub branches: Branches,
    /// For each entry, the rows whose value is not the log's.
    pub repairs: Vec<Repairs>,
}

/// Leaves NaN only where a value is missing for longer than the grid's gap.
pub(crate) fn clean(
    run: &mut Run,
    layout: &Layout,
    options: &DataConfig,
    grid: &Grid,
    tally: &mut Tally,
) -> Result<Cleaning> {
    let Run { time, channels, joined, .. } = run;
    let (system, time) = (&layout.system, &time[..]);
    // A stream has no value in another's rows, and that is no fault.
    let own_rows =
        (0..channels.len()).filter(|&entry| joined.lead.is_none() && !joined.holds(entry));
    tally.blanks += own_rows.flat_map(|entry| &channels[entry]).filter(|v| v.is_nan()).count();
    for (entry, order) in &layout.eulers {
        order.convert(&mut channels[*entry..entry + 4]);
    }
    let groups = system.groups();
    let entries_of =
        |quantity| groups.iter().filter(move |g| g.quantity == quantity).map(|g| g.entries.clone());
    let mut negated = Vec::new();
    for entries in entries_of(Quantity::Attitude).chain(entries_of(Quantity::Direction)) {
        tally.spikes += keep_on_sphere(channels, entries.clone(), layout)?;
        if entries.len() == 4 {
            negated.push((entries.clone(), rotation::align(&mut channels[entries])));
        }
    }
    let mut branches = Branches::new();
    let joints = system
        .blocks()
        .filter(|placed| placed.block.kind == BlockKind::Revolute && !placed.block.momentum);
    for (entry, speed) in joints.flat_map(|placed| placed.position.zip(placed.velocity)) {
        let (angles, speeds) = channels.split_at_mut(speed);
        let turns = unwrap_by_speed(time, &mut angles[entry], &speeds[0]);
        branches.extend(turns.map(|turns| (Branch::Turns(entry), turns)));
    }
    let mut repairs = vec![Repairs::default(); channels.len()];
    if options.remove_stale.unwrap_or(true) {
        tally.stale += remove_stale(time, channels, layout, &mut repairs);
    }
    let mut signals = vec![Some(Signal::Continuous); system.state_width()];
    let is_unwrapped =
        |entry: &usize| branches.iter().any(|known| known.0 == Branch::Turns(*entry));
    let wrapped: Vec<_> =
        entries_of(Quantity::Angle).flatten().filter(|entry| !is_unwrapped(entry)).collect();
    wrapped.iter().for_each(|&entry| signals[entry] = Some(Signal::Angle));
    signals.extend(system.actuation().iter().map(|_| Some(Signal::Input)));
    // An impact is a spike, and is real. A condition may change for a single row.
    signals.resize(channels.len(), None);
    (0..signals.len()).filter(|&entry| joined.holds(entry)).for_each(|entry| signals[entry] = None);
    let patience: Vec<(f64, bool)> =
        channels.iter().map(|values| patience(time, values, grid, joined.lead.is_some())).collect();
    if options.remove_spikes.unwrap_or(true) {
        let remove = |(entry, (values, repairs)): (usize, (&mut Vec<f64>, &mut Repairs))| {
            let find = |signal| spikes::find(time, values, signal, patience[entry].0);
            let rows = signals[entry].map(find).unwrap_or_default();
            repairs.remove(values, &rows);
            rows.len()
        };
        tally.spikes +=
            channels.par_iter_mut().zip(&mut repairs).enumerate().map(remove).sum::<usize>();
    }
    for (entries, negated) in negated {
        let rows = present(&channels[entries.start]);
        branches.push((
            Branch::Sign(entries.start),
            changes(rows.map(|row| (time[row], negated[row].into()))),
        ));
        for entry in entries.clone() {
            let has_blank =
                |&row: &usize| channels[entries.clone()].iter().any(|column| column[row].is_nan());
            let rows: Vec<_> = (0..time.len()).filter(has_blank).collect();
            repairs[entry].remove(&mut channels[entry], &rows);
        }
    }
    for entry in wrapped {
        branches.push((Branch::Turns(entry), unwrap(time, &mut channels[entry])));
    }
    for (entry, values) in channels.iter_mut().enumerate() {
        let (gap, sparse) = patience[entry];
        let input = if sparse { Fill::Hold } else { Fill::Linear };
        if layout.origins[entry] == Origin::Zero {
            *values = vec![0.0; time.len()];
        } else if !joined.holds(entry) && values.iter().any(|value| value.is_nan()) {
            let is_condition = entry >= signals.len() - system.conditions().len();
            let how = match entry < system.state_width() {
                true => Fill::Cubic,
                false if is_condition => Fill::Hold,
                false => input,
            };
            repairs[entry].note_blanks(values, sparse);
            fill(time, values, how, gap);
        }
    }
    branches.retain(|(_, changes)| !changes.is_empty());
    Ok(Cleaning { branches, repairs })
}

/// Holds the last state over the rows without one that are to be kept. They stay blank in the truth.
pub(crate) fn keep_blanks(run: &mut Run, layout: &Layout, blanks: Blanks, cleaning: &mut Cleaning) {
    let states =
        run.channels.iter_mut().zip(&mut cleaning.repairs).take(layout.system.state_width());
    for (values, repairs) in states {
        let first = match blanks {
            Blanks::Split => None,
            Blanks::KeepLast => present(values).next_back(),
            Blanks::KeepAll => present(values).next(),
        };
        for row in first.map_or(0..0, |first| first + 1..values.len()) {
            if values[row].is_nan() {
                values[row] = values[row - 1];
                repairs.doubt(row);
            }
        }
    }
}

/// How long a column may go without a value, and whether it is logged at a rate of its own.
fn patience(time: &[f64], values: &[f64], grid: &Grid, shares_rows: bool) -> (f64, bool) {
    let rows = present(values);
    if !shares_rows && 10 * rows.clone().count() >= 9 * values.len() {
        return (grid.gap, false);
    }
    let spacing =
        rows.clone().zip(rows.skip(1)).map(|(row, next)| (time[next] - time[row], next - row));
    let spacing: Vec<(f64, usize)> = spacing.step_by(stride(values.len())).collect();
    let sparse =
        shares_rows || spacing.len() >= 3 && median(spacing.iter().map(|s| s.1 as f64)) > Some(1.0);
    let own = median(spacing.iter().map(|s| s.0)).filter(|_| sparse).unwrap_or(0.0);
    (grid.gap.max(GAP_PERIODS * own), sparse)
}

/// Blanks the rows that are far from unit length, as trackers write when they lose a body.
fn keep_on_sphere(
    channels: &mut [Vec<f64>],
    entries: Range<usize>,
    layout: &Layout,
) -> Result<usize> {
    let columns = &mut channels[entries.clone()];
    let rows = 0..columns[0].len();
    let lengths =
        rows.clone().map(|row| rotation::length(columns, row)).filter(|length| *length > 0.0);
    let typical = median(lengths.step_by(stride(rows.len())));
    if let Some(typical) = typical.filter(|length| (length - 1.0).abs() > 0.05) {
        let what = if entries.len() == 4 { "quaternion" } else { "direction" };
        let names = listed(entries.clone().map(|entry| layout.name(entry)));
        let cause =
            format!("columns {names} are no unit {what}: their length is {}", rounded(typical));
        return Err(DataError::new(ErrorKind::Column, cause)
            .with_help("check the names, or set data.scale if they are stored with a factor")
            .blaming(layout.name(entries.start)));
    }
    let off: Vec<usize> =
        rows.filter(|&row| (rotation::length(columns, row) - 1.0).abs() > 0.1).collect();
    off.iter().for_each(|&row| columns[0][row] = f64::NAN);
    blank_together(columns);
    Ok(off.len())
}

fn blank_together(columns: &mut [Vec<f64>]) {
    for row in 0..columns[0].len() {
        if columns.iter().any(|column| column[row].is_nan()) {
            columns.iter_mut().for_each(|column| column[row] = f64::NAN);
        }
    }
}

/// Blanks what one sensor may have repeated: a whole block, or else its positions alone.
fn remove_stale(
    time: &[f64],
    channels: &mut [Vec<f64>],
    layout: &Layout,
    repairs: &mut [Repairs],
) -> usize {
    let mut rows = Vec::new();
    for placed in layout.system.blocks().filter(|placed| !placed.position.is_empty()) {
        let mut sensors = vec![placed.position.start..placed.velocity.end, placed.position.clone()];
        if let BlockKind::Body(_) = placed.block.kind {
            sensors.push(placed.position.start..placed.position.start + 3);
        }
        for entries in sensors {
            let logged = channels[entries.clone()].iter().filter(|column| !column.is_empty());
            let found = stale::find(time, &logged.map(Vec::as_slice).collect::<Vec<_>>());
            for entry in entries {
                if !channels[entry].is_empty() {
                    repairs[entry].remove(&mut channels[entry], &found);
                }
            }
            rows.extend(found);
        }
    }
    rows.sort_unstable();
    rows.dedup();
    rows.len()
}
