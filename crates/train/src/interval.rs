//! Prediction intervals from the disagreement of an ensemble's members.

use cotangent_core::Dynamics;
use cotangent_core::state::System;
use serde::{Deserialize, Serialize};

use crate::{Backend, Predictor, Window};

/// The share of the validation points that an interval holds.
const LEVEL: f64 = 0.9;
/// The least floor, as a share of the median error. Members that start from the same least-squares
/// fit hardly differ, and then give intervals of one width.
const LEAST_FLOOR: f64 = 0.1;
/// The most predicted values that are held at once.
const VALUES_AT_ONCE: usize = 1 << 20;

/// Turns the members' spread into the half-width of a 90 % interval, `gain × (spread + floor)`.
///
/// The floor is the median spread on the validation windows, so that members which agree by chance
/// give no narrow interval, and the gain is the quantile that covers those windows. Both are kept
/// for each step and each entry of the state; past the last step its values hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// The share of the validation points that the intervals hold.
    pub level: f64,
    /// `[gain, floor]` by step, then by entry.
    factors: Vec<Vec<[f64; 2]>>,
}

/// Rolls out an ensemble and each of its members.
pub struct Ensemble<'a, M> {
    whole: Predictor<'a, M>,
    members: Vec<Predictor<'a, M>>,
}

impl<'a, M: Dynamics + 'static> Ensemble<'a, M> {
    /// `members` are those of [`Dynamics::members`]. See [`Predictor::new`] for the rest.
    pub fn new(model: &'a M, members: &'a [M], probe: Window, backend: &Backend) -> Self {
        let predictor = |model| Predictor::new(model, probe, backend);
        Self { whole: predictor(model), members: members.iter().map(predictor).collect() }
    }

    /// The predictor of the mean.
    pub fn mean(&self) -> &Predictor<'a, M> {
        &self.whole
    }

    fn system(&self) -> &System {
        &self.whole.model().plant().system
    }

    /// The root mean square distance of the members' own rollouts from `mean`, in its layout.
    fn spread(&self, windows: &[Window], horizon: usize, mean: &[f64]) -> Vec<f64> {
        let mut squares = vec![0.0; mean.len()];
        for rollouts in self.members.iter().map(|member| member.rollouts(windows, horizon)) {
            for ((sum, value), mean) in squares.iter_mut().zip(rollouts).zip(mean) {
                *sum += (value - mean).powi(2) / self.members.len() as f64;
            }
        }
        // `min` turns a NaN into infinity.
        squares.into_iter().map(|square| square.sqrt().min(f64::INFINITY)).collect()
    }

    /// The half-widths of the intervals around `mean`, a result of [`Predictor::rollouts`].
    pub fn half_widths(
        &self,
        calibration: &Calibration,
        windows: &[Window],
        horizon: usize,
        mean: &[f64],
    ) -> Vec<f64> {
        let mut widths = self.spread(windows, horizon, mean);
        for (row, widths) in widths.chunks_mut(self.system().state_width()).enumerate() {
            let factors = calibration.factors.get(row % horizon).or(calibration.factors.last());
            for (width, [gain, floor]) in widths.iter_mut().zip(factors.into_iter().flatten()) {
                *width = gain * (*width + floor);
            }
        }
        widths
    }

    /// The mean's rollouts and their absolute errors, which are NaN where the log has no value.
    fn errors(&self, windows: &[Window], horizon: usize) -> (Vec<f64>, Vec<f64>) {
        let mean = self.whole.rollouts(windows, horizon);
        let truth = windows.iter().flat_map(|window| window.logged_truth(horizon));
        let error =
            |(a, b): (&f64, f64)| if b.is_nan() { b } else { (a - b).abs().min(f64::INFINITY) };
        let errors = mean.iter().zip(truth).map(error).collect();
        (mean, errors)
    }

    /// Fits the intervals to validation windows.
    ///
    /// # Panics
    /// If there is no window, or one has fewer than `horizon` steps left.
    pub fn calibrate(&self, windows: &[Window], horizon: usize) -> Calibration {
        let (mean, errors) = self.errors(windows, horizon);
        let (spread, width) = (self.spread(windows, horizon, &mean), self.system().state_width());
        let factors = |place: usize| {
            let places =
                || (place..mean.len()).step_by(horizon * width).filter(|&at| !errors[at].is_nan());
            let median = |of: &[f64]| quantile(places().map(|at| of[at]), 0.5);
            let floor = median(&spread).max(LEAST_FLOOR * median(&errors)).clamp(1e-30, 1e30);
            let ratios = places().map(|at| (errors[at] / (spread[at] + floor)).min(1e30));
            [quantile(ratios, LEVEL), floor]
        };
        let of_step = |step: usize| (step * width..(step + 1) * width).map(factors).collect();
        Calibration { level: LEVEL, factors: (0..horizon).map(of_step).collect() }
    }

    /// The share of all predicted values, over the steps and the entries of the state, whose
    /// interval holds the logged one.
    ///
    /// # Panics
    /// If a window has fewer than `horizon` steps left.
    pub fn coverage(&self, calibration: &Calibration, windows: &[Window], horizon: usize) -> f64 {
        let values = horizon * self.system().state_width();
        let covered = |windows: &[Window]| {
            let (mean, errors) = self.errors(windows, horizon);
            let widths = self.half_widths(calibration, windows, horizon, &mean);
            let inside =
                errors.iter().zip(&widths).filter(|(e, width)| e.is_finite() && e <= width);
            (inside.count(), errors.iter().filter(|error| !error.is_nan()).count())
        };
        let counts = windows.chunks((VALUES_AT_ONCE / values).max(16)).map(covered);
        let (inside, logged) = counts.fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        inside as f64 / logged as f64
    }
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    if values.is_empty() {
        return 1.0;
    }
    let rank = ((share * (values.len() + 1) as f64).ceil() as usize).min(values.len());
    *values.select_nth_unstable_by(rank - 1, f64::total_cmp).1
}
