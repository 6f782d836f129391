//! From logs to a [`Dataset`].

mod assemble;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{io, thread};

use cotangent_logs::wording::listed;
use cotangent_logs::{DataError, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use crate::cadence::Cadence;
use crate::config::{DataConfig, PortsConfig, Setting, StateConfig, StateKind};
use crate::layout::{self, Layout};
use crate::record::Record;
use crate::{Dataset, Log, Source, check, delay, joint_names, keep, streams};

/// How a model's logs are read: its config, with all that the training logs settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reader {
    options: DataConfig,
    state: Vec<StateConfig>,
    ports: PortsConfig,
    step: f64,
    /// Units that the training logs' headers stated, for logs whose headers state none.
    #[serde(default)]
    header_units: BTreeMap<String, String>,
    /// For columns that the config gives by number, the name of their joint in the first training log.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    joint_names: BTreeMap<String, String>,
    /// The part of `data.delay` that the model holds, so that the logs are not shifted by it.
    #[serde(default)]
    modelled_delay: f64,
    /// The [span](cotangent_state::Estimator::span) that suits the noise of the training logs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    velocity_span: Option<usize>,
    /// The rows over which logged velocities are [averaged](cotangent_state::Estimator::averaged).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    averaged_rows: Option<usize>,
    #[serde(skip)]
    blanks: Blanks,
}

/// What becomes of rows that have their ports and no state, once there are too many to interpolate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Blanks {
    /// They are left out, and split the run.
    #[default]
    Split,
    /// Those at the end of a run are kept, to be predicted.
    KeepLast,
    /// All that follow a run's first state are kept.
    KeepAll,
}

/// Without training logs to go by, velocities are estimated over this time, in s.
const USUAL_SPAN: f64 = 0.01;

/// The tables of several logs, loaded and not yet resampled.
struct Loaded {
    layout: Layout,
    records: Vec<(Log, Record, Cadence)>,
    sources: Vec<Source>,
    /// The keys of `data.units`, `data.scale` and `data.wrap` that some log has a column for.
    matched: BTreeSet<String>,
}

impl Reader {
    /// Reads training logs, and settles from them the wildcards and the step. The actuation is
    /// shifted by `data.delay`.
    ///
    /// # Errors
    /// If a log cannot be read as the config describes it, if nothing in the logs moves, or if
    /// the delay leaves less than half of the runs with known inputs.
    pub fn fit(
        data: &DataConfig,
        state: &[StateConfig],
        ports: &PortsConfig,
        logs: &[Log],
    ) -> Result<(Self, Dataset)> {
        Self::fit_for(0.0, data, state, ports, logs)
    }

    /// As [`fit`](Self::fit), for a model that itself holds `modelled_delay` seconds of `data.delay`.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_for(
        modelled_delay: f64,
        data: &DataConfig,
        state: &[StateConfig],
        ports: &PortsConfig,
        logs: &[Log],
    ) -> Result<(Self, Dataset)> {
        let mut reader = Self {
            options: data.clone(),
            state: state.to_vec(),
            ports: ports.clone(),
            step: 0.0,
            header_units: BTreeMap::new(),
            joint_names: BTreeMap::new(),
            modelled_delay,
            velocity_span: None,
            averaged_rows: None,
            blanks: Blanks::Split,
        };
        let loaded = reader.load(logs)?;
        check_keys_are_used(data, &loaded, &loaded.records[0].0)?;
        let slowest =
            |(_, record, own): &(_, Record, Cadence)| record.slowest_cadence().unwrap_or(*own);
        let cadences: Vec<Cadence> = loaded.records.iter().map(slowest).collect();
        reader.step = data.step.or(Cadence::common(&cadences)).unwrap_or(cadences[0].period);
        let records = || loaded.records.iter().map(|(_, record, _)| &record.header_units);
        let mut header_units = loaded.records[0].1.header_units.clone();
        header_units.retain(|name, unit| records().all(|units| units.get(name) == Some(unit)));
        let layout = loaded.layout.clone();
        let (mut dataset, span) = reader.assemble(loaded)?;
        reader.velocity_span = span;
        reader.averaged_rows = Some(dataset.runs[0].estimator().averaged).filter(|&rows| rows > 1);
        check::require_motion(&dataset, &layout).map_err(|error| match logs {
            [log] => error.in_file(log.to_string()),
            _ => error,
        })?;
        if let Some(Setting::Number(delay)) = data.delay {
            dataset.warnings.extend(delay::check_for_fitting(&dataset, delay)?);
        }
        reader.header_units = header_units;
        let estimated: Vec<&str> =
            layout.estimated().into_iter().map(|at| layout.name(at)).collect();
        if !estimated.is_empty() {
            dataset.notes.push(format!("estimated {} from the positions", listed(estimated)));
        }
        dataset.warnings.extend(check::doubts(&dataset, &layout));
        Ok((reader, dataset))
    }

    /// Reads further logs in the same way and at the same step.
    ///
    /// # Errors
    /// If a log cannot be read in that way, or no run outlasts the delay.
    pub fn read(&self, logs: &[Log]) -> Result<Dataset> {
        if !(1e-12..=1e12).contains(&self.step) {
            return Err(DataError::config(format!(
                "the stored step of {} s is not valid",
                self.step
            )));
        }
        if let Some(step) = self.options.step.filter(|step| *step != self.step) {
            let cause = format!("data.step is {step} s, and the model's step is {} s", self.step);
            return Err(DataError::config(cause)
                .with_help("data.period states the period of a log that has no time stamps"));
        }
        let usual = ((USUAL_SPAN / self.step) as usize).clamp(2, 16);
        let (velocity_span, averaged_rows) =
            (self.velocity_span.or(Some(usual)), self.averaged_rows.or(Some(1)));
        let mut reader = Self { velocity_span, averaged_rows, ..self.clone() };
        let loaded = reader.load(logs)?;
        Ok(reader.assemble(loaded)?.0)
    }

    /// The same reader with another rule for rows that have no state.
    #[must_use]
    pub fn with_blanks(self, blanks: Blanks) -> Self {
        Self { blanks, ..self }
    }

    /// The same reader for logs that have the motion and no actuation.
    #[must_use]
    pub fn without_actuation(mut self) -> Self {
        self.ports.actuation.clear();
        (self.options.delay, self.modelled_delay) = (None, 0.0);
        self
    }

    /// The `[data]` table.
    pub fn options(&self) -> &DataConfig {
        &self.options
    }

    /// The `[data]` table, to read a log that differs from the training logs.
    pub fn options_mut(&mut self) -> &mut DataConfig {
        &mut self.options
    }

    /// For columns that the config gives by number, such as `field.position0`, the name that has
    /// their joint in it.
    pub fn joint_names(&self) -> &BTreeMap<String, String> {
        &self.joint_names
    }

    /// The columns, or wildcards for them, whose values are converted to SI units on reading.
    pub fn converted_columns(&self) -> BTreeSet<&str> {
        let is_si =
            |unit| cotangent_logs::units::Unit::parse(unit).is_none_or(|own| own.factor == 1.0);
        let with_unit = self.options.units.iter().filter(|(_, unit)| !is_si(unit)).map(|key| key.0);
        let scaled = self.options.scale.iter().filter(|(_, by)| **by != 1.0).map(|key| key.0);
        let all = self.header_units.keys().chain(with_unit).chain(scaled);
        all.filter(|&name| Some(name) != self.options.time.as_ref()).map(String::as_str).collect()
    }

    /// The time between samples, in s.
    pub fn step(&self) -> f64 {
        self.step
    }

    /// Also replaces the wildcards by the first log's columns.
    fn load(&mut self, logs: &[Log]) -> Result<Loaded> {
        self.options.check()?;
        let mut layout = None;
        let (mut records, mut sources, mut matched) = (Vec::new(), Vec::new(), BTreeSet::new());
        for log in streams::logs_for(logs, &self.options, &self.state, &self.ports) {
            let in_log = |error: DataError| match error.kind() {
                ErrorKind::Config => error,
                _ => error.in_file(log.to_string()),
            };
            let sheet = self.options.open(&log).map_err(in_log)?;
            let layout = match &mut layout {
                Some(layout) => layout,
                none => {
                    (self.state, self.ports) =
                        layout::expand(&self.state, &self.ports, &sheet.header).map_err(in_log)?;
                    let layout = Layout::new(&self.state, &self.ports)?;
                    if self.step == 0.0 {
                        self.joint_names = joint_names::of(&layout, &sheet.header);
                    }
                    none.insert(layout)
                }
            };
            let keys = self.options.per_column_keys();
            matched.extend(keys.filter(|key| !sheet.header.select(key).is_empty()).cloned());
            let is_later = self.step != 0.0;
            let (options, remark) = keep::for_log(&self.options, &sheet.header, is_later);
            let (record, source) = thread::scope(|scope| {
                let is_new =
                    |path: &&PathBuf| sources.iter().all(|known: &Source| known.path != **path);
                let new: Vec<&PathBuf> = log.paths().iter().filter(is_new).collect();
                let hash =
                    || new.into_iter().map(|path| Source::of(path)).collect::<io::Result<Vec<_>>>();
                let hashing = scope.spawn(hash);
                let record =
                    Record::load(sheet, layout, &options, &self.header_units, &self.joint_names);
                (record, hashing.join().expect("hashing does not panic"))
            });
            let mut record = record.map_err(in_log)?;
            record.remarks.notes.extend(remark);
            sources.extend(source.map_err(DataError::io).map_err(in_log)?);
            let of_rows = || record.row_cadence().filter(|_| self.blanks != Blanks::Split);
            let cadence =
                record.cadence(layout.system.state_width()).or_else(of_rows).ok_or_else(|| {
                    in_log(DataError::new(ErrorKind::TooLittle, "no run has two rows of the state"))
                })?;
            records.push((log, record, cadence));
        }
        let layout = layout.ok_or_else(|| {
            DataError::config("there is no log to read").with_help("list the logs in data.train")
        })?;
        Ok(Loaded { layout, records, sources, matched })
    }

    /// The entries of the state that the logs have columns for.
    pub fn logged_entries(&self, system: &cotangent_state::System) -> Vec<usize> {
        let mut entries = Vec::new();
        for (config, placed) in self.state.iter().zip(system.blocks()) {
            let (q, v) = (placed.position, placed.velocity);
            let has_rates = [&config.velocity, &config.momentum, &config.columns]
                .map(|names| !names.is_empty());
            let parts = match config.kind {
                StateKind::Body => vec![
                    (q.start..q.start + 3, !config.position.is_empty()),
                    (q.start + 3..q.end, true),
                    (v.start..v.start + 3, has_rates.contains(&true)),
                    (v.start + 3..v.end, !config.angular_velocity.is_empty()),
                ],
                _ => vec![(q, true), (v, has_rates.contains(&true))],
            };
            entries.extend(parts.into_iter().filter(|part| part.1).flat_map(|part| part.0));
        }
        entries
    }

    /// The reader of a motion that is wanted: one run, with only the positions' columns.
    #[must_use]
    pub fn for_reference(&self) -> Self {
        let mut reader =
            Self { ports: PortsConfig::default(), modelled_delay: 0.0, ..self.clone() };
        let DataConfig { time, units, scale, .. } = self.options.clone();
        reader.options = DataConfig { time, units, scale, ..DataConfig::default() };
        for config in &mut reader.state {
            config.velocity.clear();
            config.angular_velocity.clear();
        }
        reader
    }
}

/// A misspelt key that changed nothing would be a silent misread.
fn check_keys_are_used(data: &DataConfig, loaded: &Loaded, first: &Log) -> Result<()> {
    let unmatched = data.per_column_keys().find(|key| !loaded.matched.contains(*key));
    let has_runs = loaded.records.iter().any(|(_, record, _)| record.has_run_column);
    let Some(name) = unmatched.or(data.run.as_ref().filter(|name| !name.is_empty() && !has_runs))
    else {
        return Ok(());
    };
    Err(data.open(first)?.header.missing(name).in_file(first.to_string()))
}
