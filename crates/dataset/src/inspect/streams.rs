//! The summary of a log that is several streams.

use std::fmt;

use cotangent_logs::wording::{counted, listed, printable, rounded};
use cotangent_logs::{Result, Role, Sheet};
use serde::Serialize;

use super::{SignalSummary, Summary};
use crate::DataConfig;
use crate::stats::steps;
use crate::streams::{Clocks, Track};
use crate::survey::text_among_numbers;

/// With more columns than this, the text lists only the streams.
const MOST_SHOWN: usize = 100;

/// An interval is a pause if it is this many times the mean.
const PAUSE: f64 = 10.0;

/// One stream of a [`Summary`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StreamSummary {
    /// Its name, with which those of its columns start.
    pub name: String,
    /// The type of its messages.
    pub kind: String,
    /// The number of its messages.
    pub messages: usize,
    /// The number of its columns.
    pub columns: usize,
    /// Messages per second, pauses aside.
    pub rate_hz: Option<f64>,
    /// The time from its first message to its last, summed over the runs.
    pub duration_s: Option<f64>,
}

/// The rate, the duration and the number of runs.
fn timing(mut track: Track) -> (Option<f64>, Option<f64>, usize) {
    track.settle_stamps();
    track.drop_strays();
    let (mut rest, mut runs) = (track.time(), Vec::new());
    for start in track.starts().into_iter().rev() {
        runs.extend(rest.split_off(start..));
    }
    runs.push(rest);
    let spans = runs.iter().filter_map(|time| Some(time.last()? - time.first()?));
    let duration: f64 = spans.sum();
    let intervals = || runs.iter().flat_map(|time| steps(time));
    let pause = PAUSE * duration / intervals().count() as f64;
    let busy = || intervals().filter(|interval| *interval < pause);
    let rate = busy().count() as f64 / busy().sum::<f64>();
    (Some(rate).filter(|rate| rate.is_normal()), Some(duration), runs.len())
}

pub(super) fn summarise(sheet: Sheet, options: &DataConfig) -> Result<Summary> {
    let width = sheet.header.columns.len();
    let clocks = Clocks::choose(&sheet.header, options, 0..width)?;
    let mut roles = vec![Some(Role::Extent); width];
    clocks.add_roles(&sheet.header, &mut roles);
    let (mut header, mut table) = sheet.load(&roles)?;
    let mut summary = Summary { format: header.format, rows: table.rows, ..Summary::default() };
    let all: Vec<_> = (0..header.streams.len()).map(|stream| (stream, Vec::new())).collect();
    let tracks = clocks.read(&mut header, &mut table, &all, options);
    for ((stream, own), track) in header.streams.iter().zip(&table.streams).zip(tracks) {
        let (rate_hz, duration_s, runs) = track.map(timing).unwrap_or_else(|error| {
            summary.warnings.push(format!("{error}: {}", error.help().unwrap_or_default()));
            (None, None, 1)
        });
        if summary.streams.iter().all(|longest| longest.messages < own.rows) {
            (summary.runs, summary.duration_s) = (runs, duration_s);
        }
        let (name, kind, columns) =
            (stream.name.clone(), stream.kind.clone(), stream.columns.len());
        summary.streams.push(StreamSummary {
            name,
            kind,
            messages: own.rows,
            columns,
            rate_hz,
            duration_s,
        });
        let signals = stream.columns.clone().zip(&own.columns);
        for (index, column) in signals.filter(|(index, _)| roles[*index] == Some(Role::Extent)) {
            let (heading, extent) = (&header.columns[index], column.extent);
            let (min, max) = (extent.count > 0).then_some((extent.min, extent.max)).unzip();
            let (name, unit) = (heading.name.clone(), heading.unit().map(str::to_owned));
            let (text, blank) =
                (column.text_cells, own.rows.saturating_sub(extent.count + column.text_cells));
            summary.warnings.extend(text_among_numbers(&name, column, own));
            summary.constant_columns.extend((min.is_some() && min == max).then(|| name.clone()));
            summary.signals.push(SignalSummary { name, unit, min, max, blank, text, spikes: 0 });
        }
    }
    summary.notes = table.notes.into_iter().chain(header.unread_notes()).collect();
    summary.warnings.append(&mut table.warnings);
    summary.columns = header.columns.into_iter().map(|column| column.name).collect();
    (summary.left_out, summary.guesses) = (header.left_out, header.guesses);
    Ok(summary)
}

impl Summary {
    pub(super) fn write_streams(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (messages, streams) =
            (counted(self.rows, "message"), counted(self.streams.len(), "stream"));
        let runs = counted(self.runs, "run");
        writeln!(f, "log       {messages} in {streams}, {runs} ({})", self.format)?;
        if !self.left_out.is_empty() {
            writeln!(f, "left out  {}", listed(&self.left_out))?;
        }
        let names = self.streams.iter().map(|stream| printable(&stream.name).chars().count());
        let width = names.fold(6, usize::max);
        writeln!(f, "\n{:width$}  messages  rate, Hz  duration, s  columns  type", "stream")?;
        for StreamSummary { name, kind, messages, columns, rate_hz, duration_s } in &self.streams {
            let [rate, duration] =
                [rate_hz, duration_s].map(|value| value.map(rounded).unwrap_or_default());
            let (kind, name) =
                (if kind == name { String::new() } else { printable(kind) }, printable(name));
            let line = format!(
                "{name:width$}  {messages:>8}  {rate:>8}  {duration:>11}  {columns:>7}  {kind}"
            );
            writeln!(f, "{}", line.trim_end())?;
        }
        if self.signals.len() > MOST_SHOWN && self.streams.len() > 1 {
            return writeln!(f, "\nFILE#STREAM lists the columns of a stream");
        }
        self.write_columns(f)
    }
}
