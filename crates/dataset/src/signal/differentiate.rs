//! Velocities from positions.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use crate::stats::{quantum, steps};

const DEGREE: usize = 4;
/// The windows to choose from, in samples.
const WINDOWS: [usize; 12] = [5, 7, 9, 13, 17, 25, 35, 49, 69, 97, 137, 193];

/// The least-squares polynomial over a window, whose samples lie from -1 to 1.
struct Fit {
    /// Its coefficients, from the window's values.
    coefficients: DMatrix<f64>,
}

impl Fit {
    fn new(window: usize) -> Self {
        let terms = window.min(DEGREE + 1);
        let powers =
            DMatrix::from_fn(window, terms, |k, power| place(k, window).powi(power as i32));
        let normal = powers.tr_mul(&powers).cholesky().expect("distinct places give full rank");
        Self { coefficients: normal.solve(&powers.transpose()) }
    }

    fn nth(index: usize) -> &'static Self {
        static FITS: [OnceLock<Fit>; WINDOWS.len()] = [const { OnceLock::new() }; WINDOWS.len()];
        FITS[index].get_or_init(|| Self::new(WINDOWS[index]))
    }

    /// The weights that give the slope per sample at one sample of the window.
    fn slope(&self, sample: usize) -> Vec<f64> {
        let (terms, window) = self.coefficients.shape();
        let (x, per_sample) = (place(sample, window), 2.0 / (window - 1) as f64);
        let term = |power: usize, k| {
            power as f64 * x.powi(power as i32 - 1) * self.coefficients[(power, k)]
        };
        (0..window)
            .map(|k| per_sample * (1..terms).map(|power| term(power, k)).sum::<f64>())
            .collect()
    }
}

fn place(sample: usize, window: usize) -> f64 {
    2.0 * sample as f64 / (window - 1) as f64 - 1.0
}

/// A weighted sum about the window's first value, which leaves a constant exactly still.
fn weigh(weights: &[f64], window: &[f64]) -> f64 {
    weights.iter().zip(window).map(|(weight, value)| weight * (value - window[0])).sum()
}

/// The variance of white noise and of rounding in a smooth signal.
fn noise_variance(values: &[f64]) -> f64 {
    const SIXTH_DIFFERENCE: [f64; 7] = [1.0, -6.0, 15.0, -20.0, 15.0, -6.0, 1.0];
    let squares = values.windows(7).map(|window| weigh(&SIXTH_DIFFERENCE, window).powi(2));
    let white = squares.sum::<f64>() / (924 * values.len().saturating_sub(6).max(1)) as f64;
    // A slow encoder's rounding error is smooth, and hides from differences.
    let dwells = steps(values).any(|step| step == 0.0);
    white.max(if dwells { quantum(values).powi(2) / 12.0 } else { 0.0 })
}

/// The window with the least estimated error of the smoothed positions (Mallows' Cp).
fn best_fit(values: &[f64]) -> &'static Fit {
    let variance = noise_variance(values);
    let (mut best, mut least) = (0, variance * 2.0);
    for (index, &window) in WINDOWS.iter().enumerate().skip(1) {
        if 2 * window > values.len() || index > best + 2 {
            break;
        }
        let smooth: Vec<f64> = Fit::nth(index).coefficients.row(0).iter().copied().collect();
        let windows = values.windows(window).step_by((values.len() / 10_000) | 1);
        let misfit = |w: &[f64]| (weigh(&smooth, w) - (w[window / 2] - w[0])).powi(2);
        let count = windows.len() as f64;
        let risk = windows.map(misfit).sum::<f64>() / count + 2.0 * variance * smooth[window / 2];
        if risk < least {
            (best, least) = (index, risk);
        }
    }
    Fit::nth(best)
}

/// The derivative of evenly spaced values: a Savitzky-Golay filter as wide as their noise needs.
/// Its width in samples comes with it.
pub(super) fn derivative(values: &[f64], step: f64) -> (Vec<f64>, usize) {
    let short;
    let fit = match values.len() {
        0 | 1 => return (vec![0.0; values.len()], 1),
        len if len < WINDOWS[0] => {
            short = Fit::new(len);
            &short
        }
        _ => best_fit(values),
    };
    let window = fit.coefficients.ncols();
    let centred = fit.slope(window / 2);
    let at_sample = |sample: usize| {
        let start = sample.saturating_sub(window / 2).min(values.len() - window);
        let near = &values[start..start + window];
        let centre = sample - start == window / 2;
        (if centre { weigh(&centred, near) } else { weigh(&fit.slope(sample - start), near) })
            / step
    };
    ((0..values.len()).map(at_sample).collect(), window)
}
