//! From a log's rows to evenly spaced samples.

mod clean;
mod differentiate;
mod filter;
mod interpolate;
mod originals;
mod rotation;
mod sample;
mod spikes;
mod stale;
mod turns;

pub(crate) use clean::{Tally, clean, keep_blanks};
pub(crate) use rotation::{EulerMarks, EulerOrder, quaternion_at};
pub(crate) use sample::{Grid, sample};
pub(crate) use spikes::count_spikes;
pub(crate) use turns::turns_with;

/// The rows at which a column has a value.
fn present(values: &[f64]) -> impl DoubleEndedIterator<Item = usize> + Clone {
    (0..values.len()).filter(|&row| !values[row].is_nan())
}

/// Holds the last good value over a column's blanks and spikes, which is enough to compare columns.
pub(crate) fn patch(time: &[f64], values: &mut [f64]) {
    for row in spikes::find(time, values, spikes::Signal::Continuous, f64::INFINITY) {
        values[row] = f64::NAN;
    }
    interpolate::fill(time, values, interpolate::Fill::Hold, 0.1);
}

/// Brings a counter that starts again after `size` within half of that of zero. A position is kept
/// within that of its last value instead.
pub(crate) fn undo_wrap(values: &mut [f64], size: f64, is_position: bool) {
    let mut near = 0.0;
    for value in values.iter_mut().filter(|value| !value.is_nan()) {
        *value -= size * ((*value - near) / size + 0.5).floor();
        near = if is_position { *value } else { 0.0 };
    }
}

/// The angle within half a turn of zero that points the same way.
pub(crate) fn wrapped(angle: f64) -> f64 {
    use std::f64::consts::{PI, TAU};
    if angle.abs() <= PI { angle } else { angle - TAU * (angle / TAU).round() }
}
