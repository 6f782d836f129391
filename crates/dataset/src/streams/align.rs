//! Putting tracks on one clock, and cutting them where that clock starts again.
//!
//! The clock is that of a stream of the state: its own stamps, which say when it was measured, or
//! else the recorder's. A simulation's stamps have nothing to do with the recorder's clock, and may
//! run at another speed.

use cotangent_logs::wording::{counted, quoted};
use cotangent_logs::{DataError, ErrorKind, Result};

use super::{Track, Treatment};
use crate::stats::{median, quantile, stride};

/// The offset between two clocks is the median over so many messages.
const WINDOW: usize = 32;
/// Stamps are on the recorder's clock if they are earlier by no more than this, in s.
const LONGEST_LATENCY: f64 = 0.1;
/// Two streams' stamps are on one clock if they mostly agree to within this, in s.
const AGREEMENT: f64 = 0.25;

/// A sender's stamp less the recorder's time, at some of the recorder's times.
struct Offsets(Vec<(f64, f64)>);

impl Offsets {
    fn of(track: &Track) -> Self {
        let size = WINDOW.min(track.len() / 2).max(1);
        let windows = track.recorded.chunks_exact(size).zip(track.stamps.chunks_exact(size));
        let knot = |(recorded, stamps): (&[f64], &[f64])| {
            let offsets = stamps.iter().zip(recorded).map(|(stamp, recorded)| stamp - recorded);
            median(recorded.iter().copied()).zip(median(offsets))
        };
        let mut knots: Vec<(f64, f64)> = windows.filter_map(knot).collect();
        knots.dedup_by(|later, earlier| later.0 <= earlier.0);
        Self(knots)
    }

    fn are_latencies(&self) -> bool {
        let latencies = || self.0.iter().map(|(_, offset)| -offset);
        let [least, most] = [0.1, 0.9].map(|share| quantile(latencies(), share).unwrap_or(0.0));
        least > -1e-4 && most < LONGEST_LATENCY
    }

    /// The stamp that the sender would have given to what was recorded at some time.
    fn stamp_at(&self, recorded: f64) -> f64 {
        let later = self.0.partition_point(|knot| knot.0 <= recorded);
        let first = later.saturating_sub(1).min(self.0.len().saturating_sub(2));
        recorded
            + match self.0[first..] {
                [(from, offset), (to, next), ..] => {
                    offset + (next - offset) * (recorded - from) / (to - from)
                }
                [(_, offset)] => offset,
                [] => 0.0,
            }
    }
}

/// The tracks of each stretch in which the clock goes forward, each with only that clock.
pub(super) fn sessions(mut tracks: Vec<Track>, notes: &mut Vec<String>) -> Result<Vec<Vec<Track>>> {
    let merit = |track: &Track| (track.has_state(), !track.stamps.is_empty(), track.len());
    let Some(place) = (0..tracks.len()).max_by_key(|&at| merit(&tracks[at])) else {
        return Ok(Vec::new());
    };
    tracks[..=place].rotate_right(1);
    let starts = tracks[0].starts();
    let resets = tracks[0].resets(tracks[0].time()).len();
    if resets > 0 && tracks[0].runs.is_empty() {
        notes
            .push(format!("its clock starts again {}, and so does a run", counted(resets, "time")));
    }
    let mut sessions = if starts.is_empty() { vec![tracks] } else { split(&tracks, &starts)? };
    let mut moved = std::collections::BTreeSet::new();
    for tracks in &mut sessions {
        let (reference, others) = tracks.split_first_mut().expect("a session has its reference");
        let offsets = Offsets::of(reference);
        for track in others {
            if adopt_clock(track, reference, &offsets) {
                moved.insert(format!(
                    "{} is placed on the clock of {} by when it was recorded",
                    quoted(&track.name),
                    quoted(&reference.name)
                ));
            }
            let is_setting = track.entries.iter().all(|(_, own)| *own == Treatment::Setting);
            if !is_setting && !track.resets(track.time()).is_empty() {
                return Err(apart(track, reference));
            }
        }
        tracks.iter_mut().for_each(Track::sort);
    }
    notes.extend(moved);
    Ok(sessions)
}

fn apart(track: &Track, reference: &Track) -> DataError {
    let (own, other) = (quoted(&track.name), quoted(&reference.name));
    let cause = format!("the clocks of {own} and {other} do not start again at the same places");
    DataError::new(ErrorKind::Time, cause).with_help("split the log where a clock runs backwards")
}

/// Gives a track times on the reference's clock. Says whether that is another than its own.
fn adopt_clock(track: &mut Track, reference: &Track, offsets: &Offsets) -> bool {
    if reference.stamps.is_empty() {
        track.stamps = Vec::new();
        return false;
    }
    let pairs = track.stamps.iter().zip(&track.recorded).step_by(stride(track.len()));
    let misses = pairs.map(|(stamp, recorded)| (stamp - offsets.stamp_at(*recorded)).abs());
    // A converter may have written all messages at one time, and then only the stamps tell.
    let span =
        |time: &[f64]| time.last().zip(time.first()).map_or(0.0, |(last, first)| last - first);
    let overlap = |a: &[f64], b: &[f64]| a.first() < b.last() && b.first() < a.last();
    let is_converted =
        !overlap(&track.recorded, &reference.recorded) || span(&reference.recorded) == 0.0;
    if median(misses).is_some_and(|miss| miss < AGREEMENT || is_converted) {
        return false;
    } else if offsets.are_latencies() {
        return !std::mem::take(&mut track.stamps).is_empty();
    }
    track.stamps = track.recorded.iter().map(|recorded| offsets.stamp_at(*recorded)).collect();
    true
}

/// Cuts every track where the first has its `starts`.
fn split(tracks: &[Track], starts: &[usize]) -> Result<Vec<Vec<Track>>> {
    cotangent_logs::limits::RUNS.check(starts.len())?;
    let mut sessions = vec![Vec::new(); starts.len() + 1];
    for track in tracks {
        let own = track.starts();
        let mut rows = vec![Vec::new(); sessions.len()];
        if own.len() == starts.len() {
            (0..track.len())
                .for_each(|row| rows[own.partition_point(|start| *start <= row)].push(row));
        } else {
            let session = session_by_neighbours(track, &tracks[0], starts)?;
            (0..track.len()).for_each(|row| rows[session(row)].push(row));
        }
        sessions.iter_mut().zip(rows).for_each(|(session, rows)| session.push(track.part(&rows)));
    }
    Ok(sessions)
}

/// For a track that does not show each start itself: the session of the messages around a row.
fn session_by_neighbours<'a>(
    track: &'a Track,
    reference: &'a Track,
    starts: &'a [usize],
) -> Result<impl Fn(usize) -> usize> {
    let is_steady = reference.resets(&reference.recorded).is_empty();
    let (own, theirs) = match (is_steady, track.order.is_empty()) {
        (true, _) => (&track.recorded, &reference.recorded),
        (false, false) => (&track.order, &reference.order),
        (false, true) => return Err(apart(track, reference)),
    };
    Ok(move |row: usize| {
        let session = starts.partition_point(|&start| theirs[start] <= own[row]);
        // Between the end of one session and the start of the next, the nearer in time is meant.
        let is_next = |&start: &usize| {
            let distance = |to: usize| (track.recorded[row] - reference.recorded[to]).abs();
            own[row] > theirs[start - 1] && distance(start) < distance(start - 1)
        };
        session + usize::from(starts.get(session).is_some_and(is_next))
    })
}
