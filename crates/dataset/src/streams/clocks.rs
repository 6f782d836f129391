//! The times of each stream's messages, in seconds.

use std::collections::BTreeMap;

use cotangent_logs::wording::quoted;
use cotangent_logs::{DataError, ErrorKind, Header, Result, Role, Table, Times};

use super::{Channel, Track};
use crate::clock::Clock;
use crate::config::DataConfig;
use crate::runs::{self, Run};
use crate::stats::{median, steps};

/// The value of `data.time` that has the messages' own stamps ignored.
const RECORDED: &str = "recorded";
/// The rows and the columns in which velocities are compared with positions to tell a clock's unit.
const EVIDENCE: (usize, usize) = (20_000, 16);

/// How each of some streams that are tables tells the time.
#[derive(Default)]
pub(crate) struct Clocks(BTreeMap<usize, (Clock, Header)>);

impl Clocks {
    /// The clocks of the streams that hold some columns.
    pub fn choose(
        header: &Header,
        options: &DataConfig,
        columns: impl Iterator<Item = usize>,
    ) -> Result<Self> {
        let mut clocks = BTreeMap::new();
        for (index, _) in columns.filter_map(|column| header.stream_of(column)) {
            let stream = &header.streams[index];
            let Some(own) = &stream.table else {
                refuse_table_keys(options)?;
                continue;
            };
            if clocks.contains_key(&index) {
                continue;
            }
            // Another stream may have another name for its time.
            let has_it = |own: &Header, name: &str| !matches!(own.find(name), Ok(None));
            let mut tables = header.streams.iter().filter_map(|stream| stream.table.as_ref());
            let mut options = options.clone();
            options.time.take_if(|name| !has_it(own, name) && tables.any(|own| has_it(own, name)));
            let mut own = own.clone();
            let clock = Clock::choose(&mut own, &options);
            clocks.insert(
                index,
                (clock.map_err(|error| error.within(Some(quoted(&stream.name))))?, own),
            );
        }
        Ok(Self(clocks))
    }

    pub fn have_runs(&self) -> bool {
        self.0.values().any(|(clock, _)| clock.run.is_some())
    }

    /// Gives the clocks' own columns their roles.
    pub fn add_roles(&self, header: &Header, roles: &mut [Option<Role>]) {
        for (&stream, (clock, own)) in &self.0 {
            let places = roles[header.streams[stream].columns.clone()].iter_mut();
            places.zip(clock.roles(own)).for_each(|(place, role)| *place = role.or(*place));
        }
    }

    /// Takes the times of some streams out of the table. All count from one origin.
    pub fn read(
        &self,
        header: &mut Header,
        table: &mut Table,
        streams: &[(usize, Vec<(usize, Channel)>)],
        options: &DataConfig,
    ) -> Vec<Result<Track>> {
        // The longest table tells the unit best, and others with the same time column follow it.
        let mut order: Vec<usize> = (0..streams.len()).collect();
        if !self.0.is_empty() {
            order.sort_by_key(|&at| std::cmp::Reverse(table.streams[streams[at].0].rows));
        }
        let (mut units, mut origin, mut tracks) = (BTreeMap::new(), None, BTreeMap::new());
        for at in order {
            let (stream, channels) = &streams[at];
            let (name, own) = (header.streams[*stream].name.clone(), &mut table.streams[*stream]);
            let track = match self.0.get(stream) {
                None => Ok(of_messages(std::mem::take(&mut own.times), &mut origin, options)),
                Some((clock, own_header)) => {
                    let mut own_header = own_header.clone();
                    let timed = (clock, &mut own_header, own);
                    let track = of_table(timed, channels, options, &mut units, &mut origin);
                    let bold = own_header.guesses.into_iter().filter(|guess| guess.bold);
                    header.guesses.extend(bold.filter(|_| tracks.is_empty()));
                    track.map_err(|error| error.within(Some(quoted(&name))))
                }
            };
            tracks.insert(at, track.map(|track| Track { name, ..track }));
        }
        tracks.into_values().collect()
    }
}

/// A recording states its own times, so a key that would say otherwise is a mistake.
fn refuse_table_keys(options: &DataConfig) -> Result<()> {
    let keys = [
        ("time", options.time.as_ref().is_some_and(|time| time != RECORDED)),
        ("time_unit", options.time_unit.is_some()),
        ("rate", options.rate.is_some()),
        ("period", options.period.is_some()),
    ];
    let Some((key, _)) = keys.into_iter().find(|(_, is_set)| *is_set) else { return Ok(()) };
    let cause = format!("its messages have their own times, so data.{key} does not apply");
    Err(DataError::new(ErrorKind::Time, cause)
        .with_help(format!("leave the key out; data.time = \"{RECORDED}\" chooses the recorder's clock, and data.step resamples"))
        .about(format!("data.{key}")))
}

fn of_messages(times: Times, origin: &mut Option<i64>, options: &DataConfig) -> Track {
    let Times { recorded, mut stamps, order, .. } = times;
    let stated = stamps.iter().filter(|stamp| **stamp != 0).count();
    let advances = stamps.windows(2).filter(|pair| pair[1] > pair[0]).count();
    if options.time.is_some() || 10 * advances < stated.max(1) {
        stamps = Vec::new();
    }
    let first = stamps.iter().find(|stamp| **stamp != 0).or(recorded.first());
    let origin = *origin.get_or_insert(first.map_or(0, |time| time / 1_000_000_000));
    let seconds = |time: i64| (i128::from(time) - i128::from(origin) * 1_000_000_000) as f64 / 1e9;
    let stamp = |time: i64| if time == 0 { f64::NAN } else { seconds(time) };
    Track {
        origin: origin as f64,
        recorded: recorded.into_iter().map(seconds).collect(),
        stamps: stamps.into_iter().map(stamp).collect(),
        order: order.into_iter().map(f64::from).collect(),
        ..Track::default()
    }
}

fn of_table(
    (clock, header, table): (&Clock, &mut Header, &mut Table),
    channels: &[(usize, Channel)],
    options: &DataConfig,
    units: &mut BTreeMap<String, f64>,
    origin: &mut Option<i64>,
) -> Result<Track> {
    clock.column.iter().try_for_each(|&index| runs::require_numbers(header, table, index))?;
    let counted = || ((0..table.rows).map(|row| row as f64).collect(), 0.0);
    let counted = clock.column.is_none().then(counted);
    let (mut time, own_origin) = clock.take_stamps(header, table).or(counted).unwrap_or_default();
    let first = own_origin + time.iter().find(|time| !time.is_nan()).unwrap_or(&0.0);
    let name = clock.column.map(|index| header.columns[index].name.clone());
    let factor = match name.as_ref().and_then(|name| units.get(name)) {
        Some(factor) => *factor,
        None => {
            let step = median(steps(&time).filter(|step| *step > 0.0)).unwrap_or(0.0);
            clock.seconds_per_unit(header, options, (first, step), || evidence(&time, channels))?
        }
    };
    units.extend(name.map(|name| (name, factor)));
    let origin = *origin.get_or_insert((first * factor) as i64) as f64;
    let shift = own_origin * factor - origin;
    time.iter_mut().for_each(|time| *time = *time * factor + shift);
    let mut runs = clock.run.map(|index| std::mem::take(&mut table.columns[index].values));
    // A run may be named on its first row only.
    runs.iter_mut().flatten().fold(0.0, |last, run| {
        *run = if run.is_nan() { last } else { *run };
        *run
    });
    Ok(Track { origin, recorded: time, runs: runs.unwrap_or_default(), ..Track::default() })
}

/// Seconds per unit of time, as each pair of a position and its velocity implies it.
fn evidence(time: &[f64], channels: &[(usize, Channel)]) -> Vec<f64> {
    let start = |values: &[f64]| values[..values.len().min(EVIDENCE.0)].to_vec();
    let channels: Vec<_> =
        channels.iter().take(EVIDENCE.1).map(|(_, own)| start(&own.values)).collect();
    let count = channels.len();
    let runs = [Run { time: start(time), channels, ..Run::default() }];
    let pairs = (0..count).flat_map(|position| (0..count).map(move |rate| (position, rate)));
    pairs.filter_map(|pair| runs::implied_unit(&runs, pair)).collect()
}
