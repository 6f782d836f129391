//! Joining streams that have their own clocks into runs.
//!
//! A run's rows are the messages of the streams that hold the state, so each is later interpolated
//! between its own samples. A command from another stream keeps its own times beside the rows.

mod align;
mod clocks;
mod held;
mod merge;
mod survey;
mod track;

use cotangent_logs::wording::{counted, listed};
use cotangent_logs::{
    DataError, ErrorKind, Header, Log, Result, Table, gather_streams, limits, split_folders,
};

pub(crate) use clocks::Clocks;
pub(crate) use held::Joined;
pub(crate) use survey::{extents, survey};
pub(crate) use track::Track;

use crate::config::{DataConfig, PortsConfig, StateConfig};
use crate::layout;
use crate::runs::Run;

/// What becomes of a column between two of its messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Treatment {
    /// It is interpolated.
    State,
    /// It is held, unless a stream that is usually steady pauses.
    Command,
    /// It is held for however long.
    Setting,
}

/// One column of the runs to be.
pub(crate) struct Channel {
    /// The header's column, if it has one.
    pub column: Option<usize>,
    /// One for each message of that column's stream.
    pub values: Vec<f64>,
    pub treatment: Treatment,
}

/// The logs that some files make for a config. Tables are the streams of one log only if none has
/// all of the config's columns, so that a log with a wrong name in it is still reported.
pub(crate) fn logs_for(
    logs: &[Log],
    options: &DataConfig,
    state: &[StateConfig],
    ports: &PortsConfig,
) -> Vec<Log> {
    let reading = options.read_options();
    let logs = split_folders(logs, &reading);
    let gathered = gather_streams(&logs, &reading);
    let suffices = |log: &Log| {
        options.open(log).is_ok_and(|sheet| layout::expand(state, ports, &sheet.header).is_ok())
    };
    let is_member = |log: &&Log| !gathered.contains(log);
    if logs.iter().filter(is_member).any(suffices) { logs } else { gathered }
}

/// The runs of some channels, in seconds. What is remarkable is added to the table's notes.
pub(crate) fn join(
    header: &mut Header,
    table: &mut Table,
    clocks: &Clocks,
    channels: Vec<Channel>,
    options: &DataConfig,
) -> Result<Vec<Run>> {
    let width = channels.len();
    let mut by_stream: Vec<(usize, Vec<(usize, Channel)>)> = Vec::new();
    for (entry, channel) in channels.into_iter().enumerate() {
        let Some((stream, _)) = channel.column.and_then(|column| header.stream_of(column)) else {
            continue;
        };
        match by_stream.iter_mut().find(|(known, _)| *known == stream) {
            Some((_, own)) => own.push((entry, channel)),
            None => by_stream.push((stream, vec![(entry, channel)])),
        }
    }
    let mut timed = clocks.read(header, table, &by_stream, options).into_iter();
    let mut tracks = Vec::new();
    for (_, channels) in by_stream {
        tracks.extend(timed.next().expect("each stream has its times")?.with_channels(channels));
    }
    let strays: usize = tracks.iter_mut().map(Track::drop_strays).sum();
    if strays > 0 {
        table.notes.push(format!("left out {} with a stray stamp", counted(strays, "message")));
    }
    let names =
        listed(tracks.iter().map(|track| &track.name).collect::<std::collections::BTreeSet<_>>());
    let sessions = align::sessions(tracks, &mut table.notes)?;
    limits::RUNS.check(sessions.len())?;
    let mut runs = Vec::new();
    for tracks in sessions {
        runs.extend(merge::run(tracks, width, options.max_gap)?);
    }
    if runs.is_empty() {
        let cause = format!("the streams {names} have no time in common");
        return Err(DataError::new(ErrorKind::Time, cause)
            .with_help("check that they were recorded together, and on one clock"));
    }
    Ok(runs)
}
