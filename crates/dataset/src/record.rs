//! One log's columns in SI units, run by run, before any resampling.

use std::collections::BTreeMap;
use std::ops::BitOr;

use cotangent_logs::units::{Dimension, Unit};
use cotangent_logs::wording::{counted, quoted, rounded};
use cotangent_logs::{DataError, ErrorKind, Header, Heading, Result, Role, Sheet};
use cotangent_state::{BlockKind, Frame};

use rayon::prelude::*;

use crate::cadence::Cadence;
use crate::clock::Clock;
use crate::config::DataConfig;
use crate::layout::{Layout, Origin};
use crate::runs::{self, Run};
use crate::signal::undo_wrap;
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
        let mut clock = Clock::choose(&mut sheet.header, options)?;
        if options.run.is_none() && sources.contains(&clock.run) {
            clock.run = None;
        }
        if options.time.is_none() && clock.column.is_some() && sources.contains(&clock.column) {
            let timeless = DataConfig { time: Some(String::new()), ..options.clone() };
            clock = Clock::choose(&mut sheet.header, &timeless)?;
        }
        let mut roles = clock.roles(&sheet.header);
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
            has_run_column: clock.run.is_some(),
            remarks: Remarks::default(),
        };
        record.choose_factors(&sheet.header, &sources, layout, options, usual_units)?;

        let names =
            sources.iter().flatten().filter_map(|&index| sheet.header.columns[index].named_by);
        let names: Vec<usize> = names.filter(|&index| roles[index].is_none()).collect();
        names.iter().for_each(|&index| roles[index] = Some(Role::Label));
        let (mut header, mut table) = sheet.load(&roles)?;
        names.iter().try_for_each(|&index| joint_names::require_one(&header, &table, index))?;
        let mut channels = Vec::new();
        for (entry, source) in sources.iter().enumerate() {
            let Some(index) = *source else {
                channels.push(Vec::new());
                continue;
            };
            runs::require_numbers(&header, &table, index)?;
            let mut values = std::mem::take(&mut table.columns[index].values);
            let factor = record.factors[entry];
            values.par_iter_mut().with_min_len(1 << 16).for_each(|value| {
                *value = if options.is_missing(*value) { f64::NAN } else { *value * factor };
            });
            if table.rows > 0 && values.iter().all(|value| value.is_nan()) {
                return Err(DataError::new(ErrorKind::TooLittle, "every cell is blank")
                    .in_column(&header.columns[index].name)
                    .blaming(layout.name(entry)));
            }
            channels.push(values);
        }
        // A log of one run needs no run column, but one whose time starts again does.
        let absent = options.run.as_ref().filter(|name| !name.is_empty() && clock.run.is_none());
        let explain = |error: DataError| match absent {
            Some(name) if error.kind() == ErrorKind::Time => {
                let help = format!("the file has no column {} to tell runs apart", quoted(name));
                error.with_help(help).blaming(name)
            }
            _ => error,
        };
        record.runs = runs::split(&header, &mut table, &clock, channels).map_err(explain)?;
        record.undo_wraps(&header, &sources, layout, options);
        runs::to_seconds(&mut record.runs, &mut header, &clock, options, &rate_pairs(layout))?;
        record.remarks.warnings.append(&mut table.warnings);
        for guess in header.guesses.iter().filter(|guess| guess.bold) {
            record.remarks.notes.push(format!("data.{} is {}", guess.key, guess.value));
        }
        record.tidy(options)?;
        Ok(record)
    }

    fn undo_wraps(
        &mut self,
        header: &Header,
        sources: &[Option<usize>],
        layout: &Layout,
        options: &DataConfig,
    ) {
        let sizes = header.by_column(&options.wrap);
        for (entry, source) in sources.iter().enumerate() {
            let Some(size) = source.and_then(|index| sizes[index]) else { continue };
            let is_position = layout.system.blocks().any(|placed| placed.position.contains(&entry));
            for run in &mut self.runs {
                undo_wrap(&mut run.channels[entry], size * self.factors[entry].abs(), is_position);
            }
        }
    }

    fn tidy(&mut self, options: &DataConfig) -> Result<()> {
        let repeats: usize = self.runs.iter_mut().map(Run::separate_stamps).sum();
        if repeats > 0 {
            self.remarks.notes.push(format!("{} with a repeated stamp", counted(repeats, "row")));
        }
        if self.runs.iter_mut().map(stamps::even_out).fold(false, BitOr::bitor) {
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

    fn choose_factors(
        &mut self,
        header: &Header,
        sources: &[Option<usize>],
        layout: &Layout,
        options: &DataConfig,
        usual_units: &BTreeMap<String, String>,
    ) -> Result<()> {
        let units = header.by_column(&options.units);
        let scales = header.by_column(&options.scale);
        for (entry, (origin, source)) in layout.origins.iter().zip(sources).enumerate() {
            let (Origin::Column(name, needed), Some(index)) = (origin, *source) else { continue };
            let heading = &header.columns[index];
            let mut factor = scales[index].copied().unwrap_or(1.0);
            if let Some(text) = units[index] {
                let unit = Unit::parse(text).ok_or_else(|| {
                    DataError::config(format!("data.units has the unknown unit {}", quoted(text)))
                        .with_help("give its factor to SI units in data.scale instead")
                        .blaming(text)
                })?;
                factor *= fitting(unit, text, *needed, heading).map_err(|e| e.blaming(text))?;
            } else if scales[index].is_none() {
                let usual = usual_units.get(name).map(String::as_str);
                let Some(text) = heading.unit().or(usual) else { continue };
                let Some(unit) = Unit::parse(text) else {
                    if *needed != Dimension::Other {
                        let (name, text) = (quoted(&heading.name), quoted(text));
                        self.remarks.warnings.push(format!(
                            "column {name} has the unknown unit {text} and is taken as SI; \
                             data.scale converts it"
                        ));
                    }
                    continue;
                };
                factor = match fitting(unit, text, *needed, heading) {
                    // In `theta_m` the suffix is no unit.
                    Err(_) if heading.name.ends_with(&format!("_{text}")) && text.len() == 1 => 1.0,
                    other => other.map_err(|error| error.blaming(name))?,
                };
                if factor != 1.0 {
                    self.header_units.insert(name.clone(), text.to_owned());
                    let why =
                        if heading.unit().is_none() { ", as in the training logs" } else { "" };
                    let note = format!("column {} is converted from {text}{why}", quoted(name));
                    self.remarks.notes.push(note);
                }
            }
            self.factors[entry] = factor;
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
        let densest = (0..state_width).max_by_key(|&entry| present(entry))?;
        let stamps = |run: &Run| -> Vec<f64> {
            let rows = run.time.iter().zip(&run.channels[densest]);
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

fn fitting(unit: Unit, text: &str, needed: Dimension, heading: &Heading) -> Result<f64> {
    let role = match needed {
        _ if unit.dimension == needed => return Ok(unit.factor),
        Dimension::Angle => "an angle",
        Dimension::Length => "a length",
        Dimension::AngularSpeed => "an angular velocity",
        Dimension::Speed => "a velocity",
        Dimension::Time | Dimension::Other => return Ok(unit.factor),
    };
    if matches!(text.trim(), "1" | "-") {
        return Ok(1.0);
    }
    Err(DataError::new(
        ErrorKind::Column,
        format!("it is in {}, and is used as {role}", quoted(text)),
    )
    .in_column(&heading.name)
    .with_help("check the block's kind, or state the unit in data.units or a factor in data.scale"))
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
