//! What a log holds, and how it was understood.

mod streams;

use std::fmt;

use cotangent_logs::Result;
use cotangent_logs::wording::{counted, listed, printable, rounded};
use rayon::prelude::*;
use serde::Serialize;

pub use streams::StreamSummary;

use crate::cadence::{Cadence, GAP_PERIODS};
use crate::signal::count_spikes;
use crate::stats::{median, range, steps};
use crate::survey::Survey;
use crate::{DataConfig, Guess, Log};

/// A summary of a log. Times are `None` where the log does not tell them.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The [format](cotangent_logs::Header::format), such as `text` or `mcap`.
    pub format: &'static str,
    /// The rows of data, or the messages of all streams.
    pub rows: usize,
    /// The runs, whatever their gaps.
    pub runs: usize,
    /// The names of all columns.
    pub columns: Vec<String>,
    /// The column of time stamps or frame numbers.
    pub time_column: Option<String>,
    /// The column that tells runs apart.
    pub run_column: Option<String>,
    /// The median time between rows.
    pub period_s: Option<f64>,
    /// The standard deviation of the time between rows, dropped rows aside.
    pub jitter_s: Option<f64>,
    /// The runs' total length.
    pub duration_s: Option<f64>,
    /// Pauses that split a run.
    pub gaps: usize,
    /// The longest time between two rows of a run.
    pub longest_interval_s: Option<f64>,
    /// Rows with the stamp of the row before.
    pub repeated_stamps: usize,
    /// Columns with one value throughout.
    pub constant_columns: Vec<String>,
    /// The columns other than the time and the run.
    pub signals: Vec<SignalSummary>,
    /// The streams, if the log is several of them. Each then has its own rate.
    pub streams: Vec<StreamSummary>,
    /// Variables or sheets that are not part of this table; `FILE#NAME` picks one.
    pub left_out: Vec<String>,
    /// What was recognised and not stated.
    pub guesses: Vec<Guess>,
    /// What is probably wrong.
    pub warnings: Vec<String>,
    /// What is unusual about the log, such as that it is cut off.
    pub notes: Vec<String>,
}

/// One column of a [`Summary`], in the log's own unit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SignalSummary {
    /// Its name.
    pub name: String,
    /// The unit that the header gives it.
    pub unit: Option<String>,
    /// Its least value.
    pub min: Option<f64>,
    /// Its greatest value.
    pub max: Option<f64>,
    /// Cells without a value.
    pub blank: usize,
    /// Cells with words.
    pub text: usize,
    /// Values that would be left out as spikes if the column were part of the state.
    pub spikes: usize,
}

/// Reads a log with the options of a `[data]` table, and summarises it.
///
/// A log whose period is unknown is still summarised, with a warning that asks for it.
///
/// # Errors
/// If the log cannot be read, or has fewer than two rows.
pub fn inspect(log: &Log, options: &DataConfig) -> Result<Summary> {
    options.check()?;
    let summary = options.open(log).and_then(|sheet| match sheet.header.streams.is_empty() {
        true => Survey::of_table(sheet, log, options).map(|survey| summarise(survey, options)),
        false => streams::summarise(sheet, options),
    });
    summary.map_err(|error| error.in_file(log.to_string()))
}

fn summarise(survey: Survey, options: &DataConfig) -> Summary {
    let Survey { header, clock, runs, unknown_time, text_cells, mut warnings, notes } = survey;
    let intervals = || runs.iter().flat_map(|run| steps(&run.time));
    let period = median(intervals().filter(|interval| *interval > 0.0));
    let gap = options.max_gap.unwrap_or(GAP_PERIODS * period.unwrap_or(0.0));
    let cadence = Cadence::of(&runs.iter().map(|run| &run.time[..]).collect::<Vec<_>>());
    let own = clock.roles(&header);
    let signal = |index: usize| {
        let values = || runs.iter().flat_map(|run| &run.channels[index]).copied();
        let (min, max) = range(values()).unzip();
        SignalSummary {
            name: header.columns[index].name.clone(),
            unit: header.columns[index].unit().map(str::to_owned),
            min,
            max,
            blank: values()
                .filter(|value| value.is_nan())
                .count()
                .saturating_sub(text_cells[index]),
            text: text_cells[index],
            spikes: runs.iter().map(|run| count_spikes(&run.time, &run.channels[index], gap)).sum(),
        }
    };
    let signals: Vec<_> =
        (0..own.len()).into_par_iter().filter(|&k| own[k].is_none()).map(signal).collect();
    let constant = signals.iter().filter(|signal| signal.min.is_some() && signal.min == signal.max);
    let name = |index: usize| header.columns[index].name.clone();
    // Twelve digits drop the rounding of a subtraction, and keep a nanosecond in a minute.
    let known = |seconds: Option<f64>| {
        seconds
            .filter(|_| unknown_time.is_none())
            .and_then(|value| format!("{value:.11e}").parse().ok())
    };
    warnings.extend(
        unknown_time
            .iter()
            .map(|error| format!("{}: {}", error.cause(), error.help().unwrap_or_default())),
    );
    Summary {
        format: header.format,
        rows: runs.iter().map(|run| run.time.len()).sum(),
        runs: runs.len(),
        columns: (0..own.len()).map(name).collect(),
        time_column: clock.column.map(name),
        run_column: clock.run.map(name),
        period_s: known(period),
        jitter_s: known(cadence.map(|c| if c.jitter < 1e-9 * c.period { 0.0 } else { c.jitter })),
        duration_s: known(Some(runs.iter().filter_map(|run| run.time.last()).sum())),
        gaps: intervals().filter(|interval| *interval > gap).count(),
        longest_interval_s: known(intervals().reduce(f64::max)),
        repeated_stamps: intervals().filter(|interval| *interval == 0.0).count(),
        constant_columns: constant.map(|signal| signal.name.clone()).collect(),
        signals,
        left_out: header.left_out,
        guesses: header.guesses,
        warnings,
        notes,
        streams: Vec::new(),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.streams.is_empty() {
            self.write_table(f)?;
        } else {
            self.write_streams(f)?;
        }
        if !self.guesses.is_empty() {
            writeln!(f, "\nguessed (override with --set data.KEY=VALUE)")?;
        }
        for Guess { key, value, .. } in &self.guesses {
            writeln!(f, "  {key:12}  {}", printable(value))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        self.warnings.iter().try_for_each(|warning| writeln!(f, "warning: {warning}"))
    }
}

impl Summary {
    fn write_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = |value: Option<f64>| {
            value.map_or("unknown".into(), |value| format!("{} s", rounded(value)))
        };
        let (rows, runs) = (counted(self.rows, "row"), counted(self.runs, "run"));
        writeln!(
            f,
            "table     {rows} in {runs}, {} ({})",
            counted(self.columns.len(), "column"),
            self.format
        )?;
        writeln!(
            f,
            "time      {}",
            self.time_column.as_deref().map_or("no column".into(), printable)
        )?;
        writeln!(f, "duration  {}", seconds(self.duration_s))?;
        let rate = self.period_s.map(|period| format!(" ({} Hz)", rounded(period.recip())));
        writeln!(f, "period    {}{}", seconds(self.period_s), rate.unwrap_or_default())?;
        writeln!(
            f,
            "jitter    {}, {}",
            seconds(self.jitter_s),
            counted(self.repeated_stamps, "repeated stamp")
        )?;
        writeln!(
            f,
            "gaps      {} (longest interval {})",
            self.gaps,
            seconds(self.longest_interval_s)
        )?;
        if !self.left_out.is_empty() {
            writeln!(f, "left out  {} (pick one with FILE#NAME)", listed(&self.left_out))?;
        }
        self.write_columns(f)
    }

    fn write_columns(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .signals
            .iter()
            .map(|signal| printable(&signal.name).chars().count())
            .fold(6, usize::max);
        writeln!(f, "\n{:width$}  {:>11}  {:>11}  unit", "column", "min", "max")?;
        for signal in &self.signals {
            let [min, max] =
                [signal.min, signal.max].map(|value| value.map(rounded).unwrap_or_default());
            let counts = [
                (signal.blank, "blank cell"),
                (signal.text, "text cell"),
                (signal.spikes, "spike"),
            ];
            let counts = counts
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, noun)| counted(*count, noun));
            let constant =
                (signal.min.is_some() && signal.min == signal.max).then(|| "constant".into());
            let remarks = constant.into_iter().chain(counts).collect::<Vec<String>>().join(", ");
            let (name, unit) =
                (printable(&signal.name), printable(signal.unit.as_deref().unwrap_or("")));
            writeln!(
                f,
                "{}",
                format!("{name:width$}  {min:>11}  {max:>11}  {unit:8}  {remarks}").trim_end()
            )?;
        }
        Ok(())
    }
}
