//! Adding the whole turns that a log leaves out of an angle.

use std::f64::consts::{PI, TAU};

use super::wrapped;
use crate::stats::quantile;

/// A velocity tells the turns if it mostly gives an angle's steps to within this, in rad.
const AGREEMENT: f64 = 0.3;

/// The times from which a count has a new value.
pub(super) type Changes = Vec<(f64, i32)>;

/// Adds whole turns so that an angle never jumps by more than half a turn. A column that spans
/// several turns is not wrapped to one, and keeps a jump that its speed explains.
pub(super) fn unwrap(time: &[f64], angles: &mut [f64]) -> Changes {
    let extreme = |pick: fn(f64, f64) -> f64| angles.iter().copied().fold(f64::NAN, pick);
    let counts_turns = extreme(f64::max) - extreme(f64::min) > 1.5 * TAU;
    let (mut last, mut turns, mut speed) = ((f64::NAN, f64::NAN), 0.0, None);
    let rows = time.iter().zip(angles).filter(|(_, angle)| !angle.is_nan());
    changes(rows.map(|(&time, angle)| {
        let (pause, mut jump) = (time - last.0, *angle - last.1);
        if jump.abs() > PI {
            let expected = speed.map_or(jump, |speed: f64| speed * pause);
            let whole = ((jump - if counts_turns { expected } else { 0.0 }) / TAU).round();
            // Only a jump that the correction makes smaller can be a wrap.
            let whole = if (jump - whole * TAU).abs() < jump.abs() { whole } else { 0.0 };
            (turns, jump) = (turns + whole, jump - whole * TAU);
        }
        (last, speed) = ((time, *angle), Some(jump / pause).filter(|speed| speed.is_finite()));
        *angle -= turns * TAU;
        (time, turns as i32)
    }))
}

/// Whether a wheel often makes most of half a turn in a step, and its velocity says how much.
/// Each step is the change of the logged angle and the integral of the velocity.
pub(crate) fn turns_with(steps: impl Iterator<Item = (f64, f64)> + Clone) -> bool {
    let fast = || steps.clone().filter(|(_, travel)| travel.abs() > 0.8 * PI);
    let miss = quantile(fast().map(|(change, travel)| wrapped(change - travel).abs()), 0.8);
    fast().count() >= 10 && miss.is_some_and(|miss| miss < AGREEMENT)
}

/// Adds the turns that a logged velocity implies, to an angle that is too fast for [`unwrap`].
pub(super) fn unwrap_by_speed(time: &[f64], angles: &mut [f64], speeds: &[f64]) -> Option<Changes> {
    let travel =
        |from: usize, to: usize| (speeds[from] + speeds[to]) / 2.0 * (time[to] - time[from]);
    if !turns_with((1..speeds.len()).map(|k| (angles[k] - angles[k - 1], travel(k - 1, k)))) {
        return None;
    }
    let (mut last, mut turns) = (None, 0.0);
    Some(changes((0..angles.len()).map(|row| {
        if (angles[row] + speeds[row]).is_nan() {
            angles[row] = f64::NAN;
        } else {
            if let Some(last) = last.replace(row) {
                turns = ((angles[row] - angles[last] - travel(last, row)) / TAU).round();
            }
            angles[row] -= turns * TAU;
        }
        (time[row], turns as i32)
    })))
}

/// The items whose value differs from the one before, or from 0 at the start.
pub(super) fn changes(values: impl Iterator<Item = (f64, i32)>) -> Changes {
    let mut last = 0;
    values.filter(|(_, value)| std::mem::replace(&mut last, *value) != *value).collect()
}
