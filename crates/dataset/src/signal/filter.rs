//! The low-pass before decimating.

use std::f64::consts::PI;

/// The filter's half-length, in output samples.
const REACH: usize = 8;
/// Its cut-off, in cycles per output sample.
const CUTOFF: f64 = 0.4;

/// Every `factor`-th sample after a Blackman-windowed sinc, which shifts no phase.
///
/// It passes up to 0.45 of the new Nyquist frequency to 0.1 % and stops from 1.15 of it by 70 dB.
/// The ends are continued by point reflection, so the first sample keeps its value.
pub(super) fn decimate(values: &[f64], factor: usize) -> Vec<f64> {
    let last = values.len() - 1;
    let reach = (REACH * factor).min(last);
    let tap = |k: usize| {
        let (phase, x) =
            (2.0 * PI * CUTOFF * k as f64 / factor as f64, PI * k as f64 / (reach + 1) as f64);
        phase.sin() / phase * (0.42 + 0.5 * x.cos() + 0.08 * (2.0 * x).cos())
    };
    let taps: Vec<f64> = (1..=reach).map(tap).collect();
    let total = 1.0 + 2.0 * taps.iter().sum::<f64>();
    let filtered = |centre: usize| {
        let pair = |(tap, k): (&f64, usize)| {
            let before =
                if k <= centre { values[centre - k] } else { 2.0 * values[0] - values[k - centre] };
            let after = match values.get(centre + k) {
                Some(value) => *value,
                None => 2.0 * values[last] - values[2 * last - centre - k],
            };
            tap * (before + after - 2.0 * values[centre])
        };
        values[centre] + taps.iter().zip(1..).map(pair).sum::<f64>() / total
    };
    (0..=last).step_by(factor).map(filtered).collect()
}
