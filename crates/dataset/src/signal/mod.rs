//! From a log's rows to evenly spaced samples.

mod clean;
mod differentiate;
mod filter;
mod interpolate;
mod rotation;
mod sample;
mod spikes;
mod stale;

pub(crate) use clean::{Tally, clean};
pub(crate) use rotation::{EulerOrder, quaternion_at};
pub(crate) use sample::{Grid, sample};

/// The rows at which a column has a value.
fn present(values: &[f64]) -> impl DoubleEndedIterator<Item = usize> + Clone {
    (0..values.len()).filter(|&row| !values[row].is_nan())
}

/// The angle within half a turn of zero that points the same way.
pub(crate) fn wrapped(angle: f64) -> f64 {
    use std::f64::consts::{PI, TAU};
    if angle.abs() <= PI { angle } else { angle - TAU * (angle / TAU).round() }
}
