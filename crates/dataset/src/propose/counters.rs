//! Finding the size after which a column's values start again.

use std::f64::consts::TAU;

use crate::stats::{median, range, steps};

/// Encoders have these counts to a turn, besides powers of two.
const DECIMAL_COUNTS: [f64; 8] =
    [360.0, 1000.0, 2000.0, 2400.0, 3600.0, 4000.0, 10_000.0, 36_000.0];
/// From this size on, a counter is a register that overflows, and need not be one turn.
pub(super) const REGISTER: f64 = 65_536.0;

pub(super) fn are_whole(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_nan() || value.fract() == 0.0)
}

/// A turn in rad or degrees, or a counter's size, if the values span one and jump across it.
pub(super) fn turn_of(values: &[f64]) -> Option<f64> {
    let (low, high) = range(values.iter().copied())?;
    let count = |least: f64| steps(values).filter(|step| step.abs() > least).count();
    let wraps = |turn: &f64| {
        let across = count(0.8 * turn);
        (0.8..1.05).contains(&((high - low) / turn)) && across > 0 && 2 * across > count(0.3 * turn)
    };
    if !are_whole(values) {
        return [TAU, 360.0].into_iter().find(wraps);
    }
    // The steps beside a jump say how much of it is motion.
    let jumps = values.windows(4).filter(|four| (four[2] - four[1]).abs() > 0.8 * (high - low));
    let size = median(jumps.map(|v| (v[2] - v[1] - (v[1] - v[0] + v[3] - v[2]) / 2.0).abs()))?;
    let size = if size > 1.1 * (high - low) { high - low } else { size };
    let sizes = (8..=32).map(|bits| 2_f64.powi(bits)).chain(DECIMAL_COUNTS);
    let sizes = sizes.filter(|turn| *turn >= high - low).filter(wraps);
    let turn = sizes.min_by(|a, b| (a - size).abs().total_cmp(&(b - size).abs()))?;
    // A switch between two levels jumps too, and has few values at either end.
    let levels = |is_high: bool| {
        let mut side: Vec<_> =
            values.iter().filter(|value| (**value > (low + high) / 2.0) == is_high).collect();
        side.sort_by(|a, b| a.total_cmp(b));
        side.dedup();
        side.len()
    };
    (levels(true).min(levels(false)) >= 5).then_some(turn)
}
