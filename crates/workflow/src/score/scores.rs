//! A model's errors beside the baselines', on one set.

use cotangent::Model;
use cotangent_train::{
    Backend, Calibration, Ensemble, Predictor, Score, Window, evaluate, symplectic_residual,
};
use serde::Serialize;

use super::windows::{Measure, interval_windows, no_window, usual_horizon};
use crate::data::Set;
use crate::error::Error;
use crate::learner::Trainable;

/// The default stride is the least that keeps the steps of all windows under this.
const DEFAULT_STEPS: usize = 2_000_000;
/// The states at which the symplectic residual is measured.
const RESIDUAL_POINTS: usize = 4;

/// The errors of a model and of the baselines on one set of runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The name of the set.
    pub name: String,
    /// The share of the set that the model was trained on. Above zero, the errors flatter it.
    pub training_share: f64,
    /// The number of rollouts.
    pub windows: usize,
    /// The windows that are left out, as a blank or a suspected spike would give their start.
    pub doubtful_starts: usize,
    /// The steps in each rollout, or in the longest.
    pub horizon: usize,
    /// The steps between their starts.
    pub stride: usize,
    /// The length of a step.
    pub period_s: f64,
    /// The model's errors.
    pub model: Score,
    /// Those of the least-squares model of the same training data.
    pub linear: Score,
    /// Those of predicting that nothing changes.
    pub hold: Score,
    /// How far the model's symplectic map is from being one, if it has such a map.
    pub symplectic_residual: Option<f64>,
    /// The share of the logged values that lie within the model's 90 % intervals.
    pub coverage: Option<f64>,
    #[serde(skip)]
    pub(crate) kind: &'static str,
    /// Whether the model is the linear baseline itself.
    #[serde(skip)]
    pub(crate) is_baseline: bool,
}

/// A set's name, with a label if the model was trained on some of it.
pub fn labelled(name: &str, training_share: f64) -> String {
    match 100.0 * training_share {
        0.0 => name.into(),
        percent => format!("{name} ({percent:.0} % training data)"),
    }
}

impl Scores {
    pub(crate) fn title(&self) -> String {
        labelled(&self.name, self.training_share)
    }

    /// The entries that move, each with its error as a share of holding's, the worst first.
    pub(crate) fn worst_columns(&self) -> Vec<(usize, f64)> {
        let pairs = self.model.columns.iter().zip(&self.hold.columns).enumerate();
        let moving = pairs.filter(|(_, (_, held))| held.overall_rmse > 0.0);
        let mut shares: Vec<_> =
            moving.map(|(k, (own, held))| (k, own.overall_rmse / held.overall_rmse)).collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        shares
    }

    pub(crate) fn new(
        Set { name, runs, .. }: &Set,
        model: &impl Trainable,
        linear: &Model,
        interval: Option<&Calibration>,
        measure: Measure,
        backend: &Backend,
    ) -> Result<Self, Error> {
        measure.check()?;
        let plant = model.plant();
        let usual = measure.warm_up.is_none().then(|| usual_horizon(plant.period, runs));
        let steps = measure.horizon.or(usual);
        let work =
            |steps: usize| runs.iter().map(|run| run.len().saturating_sub(steps) * steps).sum();
        let stride = measure.stride.unwrap_or(steps.map_or(1, work).div_ceil(DEFAULT_STEPS).max(1));
        let mut windows: Vec<_> =
            runs.iter().flat_map(|run| measure.windows(run, steps, stride)).collect();
        let all = windows.len();
        // A single rollout of each run is scored however it starts.
        if steps.is_some() && !windows.iter().all(Window::has_doubtful_start) {
            windows.retain(|window| !window.has_doubtful_start());
        }
        let horizon = steps.or(windows.iter().map(Window::steps_left).max()).unwrap_or(1);
        let Some(&probe) = windows.first() else {
            return Err(no_window(
                name,
                horizon + measure.warm_up.map_or(0, |rows| rows - 1),
                runs,
            ));
        };
        let points: Vec<_> =
            windows.iter().copied().step_by(windows.len().div_ceil(RESIDUAL_POINTS)).collect();
        let hold = Score::of_holding(&plant.system, &windows, horizon);
        if hold.groups.iter().all(|curve| curve.overall_mean.is_nan()) {
            return Err(Error::input(format!("{name} has no logged state to score against"))
                .help("`predict` rolls a model out over a log that has only inputs"));
        }
        let members = model.members();
        let ensemble = Ensemble::new(model, &members, probe, backend);
        Ok(Self {
            name: name.into(),
            training_share: 0.0,
            windows: windows.len(),
            doubtful_starts: all - windows.len(),
            horizon,
            stride,
            period_s: plant.period,
            model: evaluate(ensemble.mean(), &windows, horizon),
            linear: evaluate(
                &Predictor::new(linear, probe, &Backend::default()),
                &windows,
                horizon,
            ),
            hold,
            symplectic_residual: symplectic_residual(model, &points),
            coverage: interval.map(|calibration| {
                // Whole runs differ in length, and are their own windows.
                let spread =
                    steps.map(|steps| interval_windows(runs, steps, plant.system.state_width()));
                ensemble.coverage(calibration, spread.as_ref().unwrap_or(&windows), horizon)
            }),
            kind: model.kind(),
            is_baseline: model.kind() == linear.config().kind(),
        })
    }
}
