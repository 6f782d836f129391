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
/// not finite has an infinite error, which JSON writes as `null`.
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
}

/// How well one way of predicting does on some windows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// The rollouts that diverged. They count in every mean.
    pub diverged: usize,
    /// One curve for each of [`System::groups`].
    pub groups: Vec<Curve>,
}

impl Score {
    /// The score of predicting that nothing changes.
    ///
    /// # Panics
    /// As [`evaluate`] does.
    pub fn of_holding(system: &System, windows: &[Window], horizon: usize) -> Self {
        score(system, windows, horizon, |windows| {
            windows.iter().flat_map(|w| w.run.logged_state(w.start).repeat(horizon)).collect()
        })
    }
}

/// Scores a model's rollouts of `horizon` steps.
///
/// # Panics
/// If the horizon is zero or a window has fewer steps left; see [`Window::along`].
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
    let mut sums = vec![vec![[0.0; 2]; horizon]; groups.len()];
    let mut diverged = 0;
    for windows in windows.chunks((VALUES_AT_ONCE / (horizon * width)).max(16)) {
        for (window, rollout) in windows.iter().zip(predict(windows).chunks(horizon * width)) {
            let (truth, mut lost) = (window.logged_truth(system, horizon), false);
            for (step, (state, truth)) in rollout.chunks(width).zip(truth.chunks(width)).enumerate()
            {
                for ((group, sums), limit) in groups.iter().zip(&mut sums).zip(&limits) {
                    // `min` turns a NaN into infinity.
                    let error = group.distance(state, truth).min(f64::INFINITY);
                    lost |= error > *limit;
                    sums[step] = [sums[step][0] + error, sums[step][1] + error * error];
                }
            }
            diverged += usize::from(lost);
        }
    }
    let count = windows.len() as f64;
    let curve = |(group, sums): (&Group, Vec<[f64; 2]>)| {
        let mean: Vec<_> = sums.iter().map(|sum| sum[0] / count).collect();
        let rmse = sums.iter().map(|sum| (sum[1] / count / group.components() as f64).sqrt());
        let (name, cumulative) = (group.name.clone(), mean.iter().sum());
        Curve { group: name, unit: group.unit(), rmse: rmse.collect(), mean, cumulative }
    };
    Score { diverged, groups: groups.iter().zip(sums).map(curve).collect() }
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
