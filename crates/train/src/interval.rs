//! Prediction intervals, from the errors on validation data, the distance from the training data
//! and the disagreement of an ensemble's members.

use cotangent_core::state::System;
use cotangent_core::{Dynamics, Plant};
use serde::{Deserialize, Serialize};

use crate::track_record::TrackRecord;
use crate::{Backend, Novelty, Predictor, Window};

/// The share of the validation points that an interval holds.
const LEVEL: f64 = 0.9;
/// The least floor, as a share of the median error. Members that start from the same least-squares
/// fit hardly differ, and a single model has none that could.
const LEAST_FLOOR: f64 = 0.1;
/// The most predicted values that are held at once.
const VALUES_AT_ONCE: usize = 1 << 20;
/// Each calibrated step lies about this factor past the one before.
const SPACING: f64 = 1.3;
/// Past the last, widths grow as a power of time: at least as a random walk, at most as a steady acceleration.
const GROWTH: (f64, f64) = (0.5, 2.0);

/// Gives the half-width of a 90 % interval, `gain × (spread + floor) × distance`.
///
/// The spread is that of an ensemble's members. The floor is its median on the validation windows,
/// so that members which agree by chance give no narrow interval. The distance is the root mean
/// square of the [`Novelty`] so far, times the model's errors just before the start. Each is a
/// multiple of the usual one, and at least 1. The gain is the quantile that covers the validation windows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibration {
    /// The share of the validation points that the intervals hold.
    pub level: f64,
    /// `[gain, floor]` by calibrated step, then by entry.
    factors: Vec<Vec<[f64; 2]>>,
    /// Those steps, counted from 1. Without them, each step is one.
    #[serde(default)]
    steps: Vec<usize>,
    /// With its median square on the validation windows.
    #[serde(default)]
    novelty: Option<(Novelty, f64)>,
    #[serde(default)]
    record: Option<TrackRecord>,
}

impl Calibration {
    /// Whether it has a gain and a floor for each entry of a system's state.
    pub fn fits(&self, system: &System) -> bool {
        let are_steps =
            self.steps.len() == self.factors.len() && self.steps.is_sorted_by(|a, b| a < b);
        !self.factors.is_empty()
            && self.factors.iter().all(|entries| entries.len() == system.state_width())
            && (self.steps.is_empty() || are_steps)
    }

    /// How far each sample of row-major states and ports lies from the training data, which itself
    /// lies at about 1. `None` for a model from before that was stored.
    pub fn distances(&self, plant: &Plant, states: &[f64], ports: &[f64]) -> Option<Vec<f64>> {
        let squares = self.novelty.as_ref()?.0.squares(plant, states, ports.to_vec())?;
        Some(squares.into_iter().map(f64::sqrt).collect())
    }

    /// The standard deviation of each entry's error after so many steps, where the model is at home.
    pub fn usual_errors(&self, steps: usize) -> Vec<f64> {
        /// The half-width of a normal distribution's 90 % interval.
        const QUANTILE: f64 = 1.645;
        let (all, width) = (self.by_step(steps.max(1)), self.factors[0].len());
        all[all.len() - width..].iter().map(|[gain, floor]| gain * floor / QUANTILE).collect()
    }

    /// `[gain, floor]` for each step up to a horizon, and each entry.
    fn by_step(&self, horizon: usize) -> Vec<[f64; 2]> {
        let every = || (1..=self.factors.len()).collect();
        let steps: Vec<_> = if self.steps.is_empty() { every() } else { self.steps.clone() };
        let (last, width) = (steps.len() - 1, self.factors[0].len());
        let half = steps.partition_point(|&step| 2 * step <= steps[last]).saturating_sub(1);
        let ratio = |to: usize, from: usize| to as f64 / steps[from] as f64;
        let at = |step: usize, entry: usize| {
            let (next, of) =
                (steps.partition_point(|&known| known < step), |k: usize| self.factors[k][entry]);
            if next > last {
                let [[gain, floor], [earlier_gain, earlier_floor]] = [of(last), of(half)];
                let power = (gain * floor / (earlier_gain * earlier_floor)).ln()
                    / ratio(steps[last], half).ln();
                // `max` also replaces a NaN.
                return [gain, floor * ratio(step, last).powf(power.max(GROWTH.0).min(GROWTH.1))];
            }
            let before = next.saturating_sub(1);
            let share = (steps[next] - step) as f64 / (steps[next] - steps[before]).max(1) as f64;
            [0, 1].map(|k| of(next)[k] + share * (of(before)[k] - of(next)[k]))
        };
        (1..=horizon).flat_map(|step| (0..width).map(move |entry| at(step, entry))).collect()
    }
}

/// Rolls out a model and each of its members, if it has several.
pub struct Ensemble<'a, M> {
    whole: Predictor<'a, M>,
    members: Vec<Predictor<'a, M>>,
}

impl<'a, M: Dynamics + 'static> Ensemble<'a, M> {
    /// `members` are those of [`Dynamics::members`]. See [`Predictor::new`] for the rest.
    pub fn new(model: &'a M, members: &'a [M], probe: Window, backend: &Backend) -> Self {
        let predictor = |model| Predictor::new(model, probe, backend);
        let several = members.iter().filter(|_| members.len() > 1);
        Self { whole: predictor(model), members: several.map(predictor).collect() }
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

    /// The mean square of the novelty up to each step of the rollouts `mean`.
    fn novelties(
        &self,
        novelty: &Novelty,
        windows: &[Window],
        horizon: usize,
        mean: &[f64],
    ) -> Option<Vec<f64>> {
        let ports = windows.iter().flat_map(|window| {
            (0..horizon).flat_map(|k| {
                window.run.given_ports((window.start + k.min(window.steps_left())) as isize)
            })
        });
        let mut squares = novelty.squares(self.whole.model().plant(), mean, ports.collect())?;
        for rollout in squares.chunks_mut(horizon) {
            let mut sum = 0.0;
            for (square, count) in rollout.iter_mut().zip(1..) {
                sum += square.min(f64::INFINITY);
                *square = sum / f64::from(count);
            }
        }
        Some(squares)
    }

    /// The distance at each step of the rollouts `mean`.
    fn distances(
        &self,
        calibration: &Calibration,
        windows: &[Window],
        horizon: usize,
        mean: &[f64],
    ) -> Vec<f64> {
        let mut all = vec![1.0_f64; windows.len() * horizon];
        if let Some((novelty, usual)) = &calibration.novelty {
            let squares = self.novelties(novelty, windows, horizon, mean).unwrap_or_default();
            all.iter_mut()
                .zip(squares)
                .for_each(|(far, square)| *far = far.max((square / usual).sqrt()));
        }
        let factors =
            calibration.record.iter().flat_map(|record| record.factors(&self.whole, windows));
        for (rollout, factor) in all.chunks_mut(horizon).zip(factors) {
            rollout.iter_mut().for_each(|far| *far *= factor.max(1.0));
        }
        all
    }

    /// The half-widths of the intervals around `mean`, a result of [`Predictor::rollouts`].
    ///
    /// # Panics
    /// Unless the calibration [fits](Calibration::fits) the model.
    pub fn half_widths(
        &self,
        calibration: &Calibration,
        windows: &[Window],
        horizon: usize,
        mean: &[f64],
    ) -> Vec<f64> {
        let (mut widths, factors) =
            (self.spread(windows, horizon, mean), calibration.by_step(horizon));
        widths
            .iter_mut()
            .zip(factors.iter().cycle())
            .for_each(|(width, [gain, floor])| *width = gain * (*width + floor));
        let distances = self.distances(calibration, windows, horizon, mean);
        for (row, distance) in widths.chunks_mut(self.system().state_width()).zip(distances) {
            row.iter_mut().for_each(|width| *width *= distance);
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
    pub fn calibrate(
        &self,
        windows: &[Window],
        horizon: usize,
        novelty: Option<Novelty>,
    ) -> Calibration {
        let (mean, errors) = self.errors(windows, horizon);
        let (spread, width) = (self.spread(windows, horizon, &mean), self.system().state_width());
        let squares =
            novelty.as_ref().and_then(|novelty| self.novelties(novelty, windows, horizon, &mean));
        let squares = squares.unwrap_or_default();
        let usual = quantile(squares.iter().copied(), 0.5).clamp(1e-30, 1e30);
        let (novelty, record) =
            (novelty.map(|novelty| (novelty, usual)), Some(TrackRecord::of(&self.whole, windows)));
        let unfitted =
            Calibration { level: LEVEL, factors: Vec::new(), steps: Vec::new(), novelty, record };
        let distances = self.distances(&unfitted, windows, horizon, &mean);
        let factors = |place: usize| {
            let places =
                || (place..mean.len()).step_by(horizon * width).filter(|&at| !errors[at].is_nan());
            let median = |of: &[f64]| quantile(places().map(|at| of[at]), 0.5);
            let floor = median(&spread).max(LEAST_FLOOR * median(&errors)).clamp(1e-30, 1e30);
            let ratios = places()
                .map(|at| (errors[at] / (spread[at] + floor) / distances[at / width]).min(1e30));
            [quantile(ratios, LEVEL), floor]
        };
        let next = |&step: &usize| {
            (step < horizon).then(|| horizon.min((SPACING * step as f64).ceil() as usize))
        };
        let steps: Vec<_> = std::iter::successors(Some(1), next).collect();
        let of_step = |step: &usize| ((step - 1) * width..step * width).map(factors).collect();
        let factors = steps.iter().map(of_step).collect();
        Calibration { factors, steps, ..unfitted }
    }

    /// The share of all predicted values, over the steps and the entries of the state, whose
    /// interval holds the logged one.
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

pub(crate) fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    if values.is_empty() {
        return 1.0;
    }
    let rank = ((share * (values.len() + 1) as f64).ceil() as usize).min(values.len());
    *values.select_nth_unstable_by(rank - 1, f64::total_cmp).1
}
