//! One run from tracks that are on one clock.

use std::sync::Arc;

use cotangent_logs::{Result, limits, memory};

use super::held::{Held, SAME};
use super::{Track, Treatment};
use crate::cadence::GAP_PERIODS;
use crate::runs::Run;
use crate::stamps;

/// The run with `width` channels, unless the tracks have no time in common.
pub(super) fn run(tracks: Vec<Track>, width: usize, max_gap: Option<f64>) -> Result<Option<Run>> {
    if !overlap(&tracks) {
        return Ok(None);
    }
    let (mut states, mut others): (Vec<Track>, Vec<Track>) =
        tracks.into_iter().partition(Track::has_state);
    let slowest =
        |a: &Track, b: &Track| b.period().unwrap_or(0.0).total_cmp(&a.period().unwrap_or(0.0));
    states.sort_by(slowest);
    let period = states[0].period().unwrap_or(0.0);
    let mut run =
        Run { origin: states[0].origin, channels: vec![Vec::new(); width], ..Run::default() };
    if let [only] = &mut states[..] {
        run.time = only.time().to_vec();
        for ((entry, _), values) in only.entries.iter().zip(only.channels.drain(..)) {
            run.channels[*entry] = values;
        }
    } else {
        others.extend(states.iter_mut().filter_map(take_ports));
        interleave(states, &mut run)?;
    }
    run.joined.signals.resize(width, None);
    let columns = others.iter().map(|track| track.entries.len()).sum();
    memory::require_workspace(run.time.len(), columns)?;
    for track in others {
        let time: Arc<[f64]> = track.time().into();
        for ((entry, treatment), values) in track.entries.into_iter().zip(track.channels) {
            let held = Held::new(&time, values);
            let patience = match treatment {
                Treatment::Command => held.patience(max_gap.unwrap_or(GAP_PERIODS * period)),
                _ => f64::INFINITY,
            };
            run.channels[entry] = held.at_rows(&run.time, patience);
            run.joined.signals[entry] = Some(Arc::new(held));
        }
    }
    run.start_at_zero();
    Ok(Some(run))
}

/// Whether there is a time at which the state is known, and every command has been given.
fn overlap(tracks: &[Track]) -> bool {
    let states = || tracks.iter().filter(|track| track.has_state());
    let end = states().map(|track| track.time().last().copied().unwrap_or(f64::NEG_INFINITY));
    let start = states().filter_map(|track| track.time().first().copied()).fold(f64::MIN, f64::max);
    let end = end.fold(f64::INFINITY, f64::min);
    let is_in_time = |track: &Track| {
        let is_setting = track.entries.iter().all(|(_, own)| *own == Treatment::Setting);
        // A few commands from before may still hold. A whole stream of them is on another clock.
        let is_over = track.len() > 10 && track.time().last() < Some(&start);
        is_setting || track.time().first().is_some_and(|first| *first < end) && !is_over
    };
    states().next().is_some() && start < end && tracks.iter().all(is_in_time)
}

/// Moves the channels that are no state into a track of their own.
fn take_ports(track: &mut Track) -> Option<Track> {
    let all = track.entries.drain(..).zip(track.channels.drain(..));
    let (states, ports): (Vec<_>, Vec<_>) = all.partition(|((_, own), _)| *own == Treatment::State);
    (track.entries, track.channels) = states.into_iter().unzip();
    let (entries, channels): (Vec<_>, _) = ports.into_iter().unzip();
    let recorded = (!entries.is_empty()).then(|| track.time().to_vec())?;
    Some(Track { recorded, entries, channels, ..Track::default() })
}

/// Gives the run a row for each message of the tracks, of which the first is the slowest. A channel
/// is blank in the rows of the other tracks.
fn interleave(tracks: Vec<Track>, run: &mut Run) -> Result<()> {
    run.joined.lead = Some(tracks[0].entries[0].0);
    let tidy = |track: Track| {
        let mut own =
            Run { time: track.time().to_vec(), channels: track.channels, ..Run::default() };
        own.start_at_zero();
        own.separate_stamps();
        stamps::even_out(&mut own);
        own.time.iter_mut().for_each(|time| *time += own.origin);
        (track.entries, own)
    };
    let tracks: Vec<_> = tracks.into_iter().map(tidy).collect();
    run.time = tracks.iter().flat_map(|(_, own)| &own.time).copied().collect();
    run.time.sort_by(f64::total_cmp);
    run.time.dedup_by(|later, earlier| *later - *earlier <= SAME);
    let columns = tracks.iter().map(|(entries, _)| entries.len()).sum();
    limits::check_table(run.time.len(), columns)?;
    memory::require_workspace(run.time.len(), columns)?;
    for (entries, own) in tracks {
        let row_of = |time: &f64| run.time.partition_point(|row| row <= time) - 1;
        let rows: Vec<usize> = own.time.iter().map(row_of).collect();
        for ((entry, _), values) in entries.into_iter().zip(own.channels) {
            run.channels[entry] = vec![f64::NAN; run.time.len()];
            rows.iter().zip(values).for_each(|(&row, value)| run.channels[entry][row] = value);
        }
    }
    Ok(())
}
