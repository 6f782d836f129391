//! One log's columns in SI units, run by run, before any resampling.

mod factors;

use std::collections::BTreeMap;
use std::ops::BitOr;

use cotangent_logs::wording::{counted, quoted, rounded};
use cotangent_logs::{DataError, ErrorKind, Header, Result, Role, Sheet, Table};
use cotangent_state::{BlockKind, Frame};

use rayon::prelude::*;

use crate::cadence::Cadence;
use crate::clock::Clock;
use crate::config::DataConfig;
use crate::keep::{self, Kept};
use crate::layout::{Layout, Origin};
use crate::runs::{self, Run};
use crate::signal::undo_wrap;
use crate::streams::{self, Channel, Clocks, Treatment};
use crate::{joint_names, stamps};

/// What reading a log has to tell its user.
#[derive(Clone, Debug, Default)]
pub(crate) struct Remarks {
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Record {
    /// Their channels are the layout's entries.
    pub runs: Vec<Run>,
    /// SI units per unit of the log, for each entry.
    pub factors: Vec<f64>,
    /// The units in the header that were converted, by the config's name for the column.
    pub header_units: BTreeMap<String, String>,
    pub has_run_column: bool,
    pub kept: Kept,
    pub remarks: Remarks,
}

impl Record {
    /// `usual_units` stand in where this log's header has none.
    pub fn load(
        mut sheet: Sheet,
        layout: &Layout,
        options: &DataConfig,
        usual_units: &BTreeMap<String, String>,
        joints: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let find = |origin: &Origin| match origin {
            Origin::Column(name, _) => joint_names::find(&sheet.header, name, joints).map(Some),
            _ => Ok(None),
        };
        let sources: Vec<Option<usize>> = layout.origins.iter().map(find).collect::<Result<_>>()?;
        let switches = options.switches().map(|name| sheet.header.require(name));
        let switches: Vec<usize> = switches.collect::<Result<_>>()?;
        let used = || sources.iter().flatten().chain(&switches).copied();
        let clocks = Clocks::choose(&sheet.header, options, used())?;
        let clock = match sheet.header.streams.is_empty() {
            true => choose_clock(&mut sheet.header, options, &sources)?,
            false => Clock::default(),
        };
        let mut roles = clock.roles(&sheet.header);
        clocks.add_roles(&sheet.header, &mut roles);
        for (entry, index) in sources.iter().enumerate().filter_map(|(e, i)| Some((e, (*i)?))) {
            if roles[index].replace(Role::Number).is_some() {
                let cause = "it is used twice among the time, the run, the state and the ports";
                return Err(DataError::new(ErrorKind::Config, cause)
                    .in_column(&sheet.header.columns[index].name)
                    .blaming(layout.name(entry)));
            }
        }
        let mut record = Self {
            runs: Vec::new(),
            factors: vec![1.0; sources.len()],
            header_units: BTreeMap::new(),
            has_run_column: clock.run.is_some() || clocks.have_runs(),
            kept: Kept::default(),
            remarks: Remarks::default(),
        };
        record.choose_factors(&sheet.header, &sources, layout, options, usual_units)?;

        let names =
            sources.iter().flatten().filter_map(|&index| sheet.header.columns[index].named_by);
        let names: Vec<usize> = names.filter(|&index| roles[index].is_none()).collect();
        names.iter().for_each(|&index| roles[index] = Some(Role::Label));
        switches.iter().for_each(|&index| roles[index] = roles[index].or(Some(Role::Number)));
        let (mut header, mut table) = sheet.load(&roles)?;
        names.iter().try_for_each(|&index| joint_names::require_one(&header, &mut table, index))?;
        let mut verdicts = Vec::new();
        for (place, &index) in switches.iter().enumerate() {
            runs::require_numbers(&header, &mut table, index)?;
            let (holder, column) = table.holder(&header, index);
            let values = &holder.columns[column].values;
            verdicts.push(
                options
                    .keep
                    .get(place)
                    .map_or_else(|| values.clone(), |rule| rule.verdicts(values)),
            );
        }
        let mut channels = Vec::new();
        for (entry, source) in sources.iter().enumerate() {
            let Some(index) = *source else {
                channels.push(Vec::new());
                continue;
            };
            runs::require_numbers(&header, &mut table, index)?;
            let (holder, place) = table.holder(&header, index);
            let mut values = std::mem::take(&mut holder.columns[place].values);
            let factor = record.factors[entry];
            values.par_iter_mut().with_min_len(1 << 16).for_each(|value| {
                *value = if options.is_missing(*value) { f64::NAN } else { *value * factor };
            });
            if holder.rows > 0 && values.iter().all(|value| value.is_nan()) {
                return Err(DataError::new(ErrorKind::TooLittle, "every cell is blank")
                    .in_column(&header.columns[index].name)
                    .blaming(layout.name(entry)));
            }
            channels.push(values);
        }
        channels.append(&mut verdicts);
        if header.streams.is_empty() {
            record.runs = split(&header, &mut table, &clock, channels, options)?;
            for (entry, size, is_position) in record.wraps(&header, &sources, layout, options) {
                let runs = record.runs.iter_mut();
                runs.for_each(|run| undo_wrap(&mut run.channels[entry], size, is_position));
            }
            let pairs = rate_pairs(layout);
            runs::to_seconds(&mut record.runs, &mut header, &clock, options, &pairs)?;
        } else {
            for (entry, size, is_position) in record.wraps(&header, &sources, layout, options) {
                undo_wrap(&mut channels[entry], size, is_position);
            }
            let columns = sources.iter().copied().chain(switches.iter().copied().map(Some));
            let channels = columns.zip(channels).enumerate().map(|(entry, (column, values))| {
                Channel { column, values, treatment: treatment(layout, entry) }
            });
            record.runs =
                streams::join(&mut header, &mut table, &clocks, channels.collect(), options)?;
        }
        record.remarks.notes.append(&mut table.notes);
        record.remarks.warnings.append(&mut table.warnings);
        for guess in header.guesses.iter().filter(|guess| guess.bold) {
            record.remarks.notes.push(format!("data.{} is {}", guess.key, guess.value));
        }
        record.tidy(options)?;
        record.kept = keep::apply(&mut record.runs, options, &mut record.remarks.notes)?;
        Ok(record)
    }

    /// The entries that are counters, each with its size and whether it is a position.
    fn wraps(
        &self,
        header: &Header,
        sources: &[Option<usize>],
        layout: &Layout,
        options: &DataConfig,
    ) -> Vec<(usize, f64, bool)> {
        let sizes = header.by_column(&options.wrap);
        let wrap = |(entry, source): (usize, &Option<usize>)| {
            let is_position = layout.system.blocks().any(|placed| placed.position.contains(&entry));
            Some((entry, sizes[(*source)?]? * self.factors[entry].abs(), is_position))
        };
        sources.iter().enumerate().filter_map(wrap).collect()
    }

    fn tidy(&mut self, options: &DataConfig) -> Result<()> {
        let repeats: usize = self.runs.iter_mut().map(Run::separate_stamps).sum();
        if repeats > 0 {
            self.remarks.notes.push(format!("{} with a repeated stamp", counted(repeats, "row")));
        }
        // Rows from several streams were evened out before they were joined.
        let own_rows = self.runs.iter_mut().filter(|run| run.joined.lead.is_none());
        if own_rows.map(stamps::even_out).fold(false, BitOr::bitor) {
            self.remarks.notes.push("its rows are stamped in bursts, and are spaced evenly".into());
        }
        let Some(crop) = options.crop else { return Ok(()) };
        let longest =
            self.runs.iter().filter_map(|run| run.time.last()).fold(0.0, |a: f64, b| a.max(*b));
        self.runs.iter_mut().for_each(|run| run.crop(crop));
        if self.runs.iter().all(|run| run.time.len() < 2) {
            let help = format!(
                "it counts from each run's first row; the longest lasts {} s",
                rounded(longest)
            );
            let cause = "data.crop leaves fewer than two rows";
            return Err(DataError::new(ErrorKind::TooLittle, cause).with_help(help));
        }
        Ok(())
    }

    /// The cadence of the most often logged part of the state.
    pub fn cadence(&self, state_width: usize) -> Option<Cadence> {
        let present = |entry: usize| -> usize {
            let count = |run: &Run| run.channels[entry].iter().filter(|v| !v.is_nan()).count();
            self.runs.iter().map(count).sum()
        };
        let rows: usize = self.runs.iter().map(|run| run.time.len()).sum();
        if (0..state_width).any(|entry| present(entry) == rows) {
            return self.row_cadence();
        }
        self.cadence_of((0..state_width).max_by_key(|&entry| present(entry))?)
    }

    /// The cadence of the slowest stream that the state comes from, if it comes from several.
    pub fn slowest_cadence(&self) -> Option<Cadence> {
        self.cadence_of(self.runs.first()?.joined.lead?)
    }

    fn cadence_of(&self, entry: usize) -> Option<Cadence> {
        let stamps = |run: &Run| -> Vec<f64> {
            let rows = run.time.iter().zip(&run.channels[entry]);
            rows.filter(|(_, value)| !value.is_nan()).map(|(time, _)| *time).collect()
        };
        let stamps: Vec<Vec<f64>> = self.runs.iter().map(stamps).collect();
        Cadence::of(&stamps.iter().map(Vec::as_slice).collect::<Vec<_>>())
    }

    /// The cadence of the rows, whatever they hold.
    pub fn row_cadence(&self) -> Option<Cadence> {
        Cadence::of(&self.runs.iter().map(|run| &run.time[..]).collect::<Vec<_>>())
    }
}

/// The clock of a table. A column of the state or the ports is not taken for a part of it.
fn choose_clock(
    header: &mut Header,
    options: &DataConfig,
    sources: &[Option<usize>],
) -> Result<Clock> {
    let mut clock = Clock::choose(header, options)?;
    if options.run.is_none() && sources.contains(&clock.run) {
        clock.run = None;
    }
    if options.time.is_none() && clock.column.is_some() && sources.contains(&clock.column) {
        let timeless = DataConfig { time: Some(String::new()), ..options.clone() };
        clock = Clock::choose(header, &timeless)?;
    }
    Ok(clock)
}

fn split(
    header: &Header,
    table: &mut Table,
    clock: &Clock,
    channels: Vec<Vec<f64>>,
    options: &DataConfig,
) -> Result<Vec<Run>> {
    // A log of one run needs no run column, but one whose time starts again does.
    let absent = options.run.as_ref().filter(|name| !name.is_empty() && clock.run.is_none());
    runs::split(header, table, clock, channels).map_err(|error| match absent {
        Some(name) if error.kind() == ErrorKind::Time => {
            let help = format!("the file has no column {} to tell runs apart", quoted(name));
            error.with_help(help).blaming(name)
        }
        _ => error,
    })
}

/// What becomes of an entry between its stream's messages. The switches come last.
fn treatment(layout: &Layout, entry: usize) -> Treatment {
    match entry {
        _ if entry < layout.system.state_width() => Treatment::State,
        _ if entry < layout.origins.len() - layout.system.conditions().len() => Treatment::Command,
        _ => Treatment::Setting,
    }
}

/// Logged entries of which the second is the plain derivative of the first.
fn rate_pairs(layout: &Layout) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for placed in layout.system.blocks().filter(|placed| !placed.block.momentum) {
        let count = match placed.block.kind {
            BlockKind::Body(body) if body.velocity_frame == Frame::Body => 0,
            BlockKind::Body(_) => 3,
            _ => usize::MAX,
        };
        pairs.extend(placed.position.zip(placed.velocity).take(count));
    }
    pairs.retain(|&(position, velocity)| layout.is_logged(position) && layout.is_logged(velocity));
    pairs
}
