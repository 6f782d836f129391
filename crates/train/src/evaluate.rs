//! Errors of open-loop rollouts against the log, by horizon.

use cotangent_core::Dynamics;
use cotangent_core::state::{Group, System};
use serde::Serialize;

use crate::{Predictor, Window};

/// The most predicted values that are held at once.
const VALUES_AT_ONCE: usize = 1 << 22;
/// A rollout has diverged when an error passes this many times the size of the logged values.
const DIVERGENCE: f64 = 100.0;

/// One state group's error after each step, in the group's unit. A step at which any rollout is
/// not finite has an infinite error, which JSON writes as `null`. A step at which the log has no
/// value in any window repeats the error of the step before.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Curve {
    /// The group's name.
    pub group: String,
    /// The unit of the errors.
    pub unit: &'static str,
    /// The mean over windows of the error's norm, which for an attitude is the geodesic angle.
    pub mean: Vec<f64>,
    /// The root mean square over windows and components.
    pub rmse: Vec<f64>,
    /// The sum of `mean` over the steps.
    pub cumulative: f64,
    /// The mean over windows of the mean over their steps.
    pub overall_mean: f64,
    /// The root mean square over all steps, windows and components.
    pub overall_rmse: f64,
}

/// The error in one column of the state, in its group's unit.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ColumnError {
    /// The column's name.
    pub column: String,
    /// The root mean square over all steps and windows.
    pub overall_rmse: f64,
}

/// How well one way of predicting does on some windows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The rollouts that diverged. They count in every mean.
    pub diverged: usize,
    /// The predicted steps at which the log has a blank or a suspected spike. No error counts there.
    pub left_out: usize,
    /// One curve for each of [`System::groups`].
    pub groups: Vec<Curve>,
    /// One error for each entry of the state.
    pub columns: Vec<ColumnError>,
}

impl Score {
    /// The score of predicting that nothing changes.
    ///
    /// # Panics
    /// As [`evaluate`] does.
    pub fn of_holding(system: &System, windows: &[Window], horizon: usize) -> Self {
        // Holding has no model with which to estimate a velocity, so it is given the smoothed one.
        let held = |&Window { run, start }: &Window| {
            let mut state = run.known(start as isize);
            run.estimator().entries.iter().for_each(|&at| state[at] = run.state(start)[at]);
            run.on_branch_of(start, state)
        };
        score(system, windows, horizon, |windows| {
            windows.iter().flat_map(|w| held(w).repeat(horizon)).collect()
        })
    }
}

/// Scores a model's rollouts of `horizon` steps, or to the end of a run that is shorter.
///
/// # Panics
/// If the horizon is zero.
pub fn evaluate<M: Dynamics + 'static>(
    predictor: &Predictor<M>,
    windows: &[Window],
    horizon: usize,
) -> Score {
    let system = &predictor.model().plant().system;
    score(system, windows, horizon, |windows| predictor.rollouts(windows, horizon))
}

fn score(
    system: &System,
    windows: &[Window],
    horizon: usize,
    predict: impl Fn(&[Window]) -> Vec<f64>,
) -> Score {
    let (groups, width) = (system.groups(), system.state_width());
    let limits: Vec<_> = groups.iter().map(|group| divergence_limit(group, windows)).collect();
    let mut sums = vec![Sums::new(horizon); groups.len()];
    let (mut diverged, mut left_out, mut by_column) = (0, 0, vec![(0.0, 0.0); width]);
    for windows in windows.chunks((VALUES_AT_ONCE / (horizon * width)).max(16)) {
        for (window, rollout) in windows.iter().zip(predict(windows).chunks(horizon * width)) {
            let truth = window.logged_truth(horizon.min(window.steps_left()));
            left_out +=
                truth.chunks(width).filter(|state| state.iter().any(|x| x.is_nan())).count();
            for (state, truth) in rollout.chunks(width).zip(truth.chunks(width)) {
                let logged =
                    by_column.iter_mut().zip(state).zip(truth).filter(|(_, truth)| !truth.is_nan());
                for (((count, squares), value), truth) in logged {
                    (*count, *squares) =
                        (*count + 1.0, *squares + (value - truth).powi(2).min(f64::INFINITY));
                }
            }
            let mut lost = false;
            for ((group, sums), limit) in groups.iter().zip(&mut sums).zip(&limits) {
                let error = |(state, truth): (&[f64], &[f64])| {
                    let is_logged = !truth[group.entries.clone()].iter().any(|x| x.is_nan());
                    // `min` turns a NaN into infinity.
                    is_logged.then(|| group.distance(state, truth).min(f64::INFINITY))
                };
                lost |=
                    sums.add(rollout.chunks(width).zip(truth.chunks(width)).map(error)) > *limit;
            }
            diverged += usize::from(lost);
        }
    }
    let groups = groups.iter().zip(sums).map(|(group, sums)| sums.curve(group)).collect();
    let column = |(name, (count, squares)): (&str, (f64, f64))| ColumnError {
        column: name.into(),
        overall_rmse: (squares / count).sqrt(),
    };
    Score {
        diverged,
        left_out,
        groups,
        columns: system.state_names().zip(by_column).map(column).collect(),
    }
}

/// One group's errors so far.
#[derive(Clone)]
struct Sums {
    /// By step, their number, their sum and the sum of their squares.
    by_step: Vec<[f64; 3]>,
    /// The number of windows, and the sum of their mean errors.
    by_window: [f64; 2],
}

impl Sums {
    fn new(horizon: usize) -> Self {
        Self { by_step: vec![[0.0; 3]; horizon], by_window: [0.0; 2] }
    }

    /// Adds one window's errors, and returns the largest.
    fn add(&mut self, errors: impl Iterator<Item = Option<f64>>) -> f64 {
        let (mut count, mut total, mut largest) = (0.0, 0.0, 0.0_f64);
        for (sums, error) in self.by_step.iter_mut().zip(errors) {
            let Some(error) = error else { continue };
            *sums = [sums[0] + 1.0, sums[1] + error, sums[2] + error * error];
            (count, total, largest) = (count + 1.0, total + error, largest.max(error));
        }
        if count > 0.0 {
            self.by_window = [self.by_window[0] + 1.0, self.by_window[1] + total / count];
        }
        largest
    }

    fn curve(self, group: &Group) -> Curve {
        let root = |squares: f64, count: f64| (squares / count / group.components() as f64).sqrt();
        let at_step = |last: &mut (f64, f64), &[count, sum, squares]: &[f64; 3]| {
            *last = if count > 0.0 { (sum / count, root(squares, count)) } else { *last };
            Some(*last)
        };
        let (mean, rmse): (Vec<_>, _) = self.by_step.iter().scan((0.0, 0.0), at_step).unzip();
        let total = |part: usize| self.by_step.iter().map(|sums| sums[part]).sum();
        Curve {
            group: group.name.clone(),
            unit: group.unit(),
            cumulative: mean.iter().sum(),
            overall_mean: self.by_window[1] / self.by_window[0],
            overall_rmse: root(total(2), total(0)),
            mean,
            rmse,
        }
    }
}

/// The error past which a rollout counts as diverged, from the extent of the logged values.
fn divergence_limit(group: &Group, windows: &[Window]) -> f64 {
    let Some(first) = windows.first() else { return f64::INFINITY };
    let away = |w: &Window| {
        let ends = [w.start, w.start + w.steps_left()];
        ends.map(|sample| group.distance(w.run.state(sample), first.run.state(first.start)))
    };
    DIVERGENCE * windows.iter().flat_map(away).fold(1.0, f64::max)
}
