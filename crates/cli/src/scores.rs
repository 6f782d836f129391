//! A model's errors beside the baselines', as data and as a table.

use std::fmt;

use cotangent::{Dynamics, Model};
use cotangent_dataset::Trajectory;
use cotangent_train::{
    Backend, Calibration, Curve, Ensemble, Predictor, Score, Window, evaluate, symplectic_residual,
};
use serde::Serialize;

use crate::console::{number, table};
use crate::failure::Failure;

/// The default horizon, in s, and its most steps.
const DEFAULT_HORIZON: (f64, usize) = (0.5, 500);
/// The default stride is the least that keeps the steps of all windows under this.
const DEFAULT_STEPS: usize = 2_000_000;
/// The states at which the symplectic residual is measured.
const RESIDUAL_POINTS: usize = 4;
/// The most windows of [`spread_windows`].
const SPREAD_WINDOWS: usize = 2048;

/// What [`relative_error`] is, for the user.
pub const RELATIVE_ERROR: &str = "Errors are over half-second rollouts and relative to holding the \
    start state, as a geometric mean over the state groups.";

/// Which windows are scored. What is `None` is chosen from the logs.
#[derive(Clone, Copy, Default)]
pub struct Measure {
    pub horizon: Option<usize>,
    pub stride: Option<usize>,
}

#[derive(Serialize)]
pub struct Scores {
    /// The name of the set of logs.
    pub name: String,
    pub windows: usize,
    pub horizon: usize,
    stride: usize,
    period_s: f64,
    pub model: Score,
    pub linear: Score,
    pub hold: Score,
    pub symplectic_residual: Option<f64>,
    /// The share of the logged values that lie within an ensemble's 90 % intervals.
    pub coverage: Option<f64>,
    #[serde(skip)]
    kind: &'static str,
}

impl Scores {
    pub fn new(
        name: &str,
        runs: &[Trajectory],
        [model, linear]: [&Model; 2],
        interval: Option<&Calibration>,
        measure: Measure,
        backend: &Backend,
    ) -> Result<Self, Failure> {
        let plant = model.plant();
        let horizon = measure.horizon.unwrap_or(usual_horizon(plant.period, runs));
        let starts: usize = runs.iter().map(|run| run.len().saturating_sub(horizon)).sum();
        let stride = measure.stride.unwrap_or((starts * horizon).div_ceil(DEFAULT_STEPS).max(1));
        let windows: Vec<_> =
            runs.iter().flat_map(|run| Window::along(run, horizon, stride)).collect();
        let Some(&probe) = windows.first() else {
            return Err(no_window(name, horizon, runs));
        };
        let score =
            |model, backend| evaluate(&Predictor::new(model, probe, backend), &windows, horizon);
        let points: Vec<_> =
            windows.iter().copied().step_by(windows.len().div_ceil(RESIDUAL_POINTS)).collect();
        Ok(Self {
            name: name.into(),
            windows: windows.len(),
            horizon,
            stride,
            period_s: plant.period,
            model: score(model, backend),
            linear: score(linear, &Backend::default()),
            hold: Score::of_holding(&plant.system, &windows, horizon),
            symplectic_residual: symplectic_residual(model, &points),
            coverage: interval.map(|calibration| {
                let (members, windows) = (model.members(), spread_windows(runs, horizon));
                Ensemble::new(model, &members, probe, backend).coverage(
                    calibration,
                    &windows,
                    horizon,
                )
            }),
            kind: model.config().kind(),
        })
    }

    /// A few steps from the first to the last.
    fn shown_steps(&self) -> Vec<usize> {
        let mut steps = [50, 10, 5, 2, 1].map(|part| (self.horizon / part).max(1)).to_vec();
        steps[0] = 1;
        steps.dedup();
        steps
    }
}

/// The steps in the longest run.
pub fn longest(runs: &[Trajectory]) -> usize {
    runs.iter().map(|run| run.len() - 1).max().unwrap_or(0)
}

/// The default horizon, or the longest run if that is shorter.
pub fn usual_horizon(period: f64, runs: &[Trajectory]) -> usize {
    ((DEFAULT_HORIZON.0 / period).round() as usize).min(DEFAULT_HORIZON.1).min(longest(runs)).max(1)
}

/// A limited number of windows at even distances.
pub fn spread_windows(runs: &[Trajectory], horizon: usize) -> Vec<Window<'_>> {
    let all = || runs.iter().flat_map(move |run| Window::along(run, horizon, 1));
    all().step_by(all().count().div_ceil(SPREAD_WINDOWS).max(1)).collect()
}

/// One figure for a model on runs that hold at least one step; see [`RELATIVE_ERROR`].
pub fn relative_error(model: &Model, runs: &[Trajectory], backend: &Backend) -> f64 {
    let horizon = usual_horizon(model.plant().period, runs);
    let windows = spread_windows(runs, horizon);
    let found = evaluate(&Predictor::new(model, windows[0], backend), &windows, horizon);
    let held = Score::of_holding(&model.plant().system, &windows, horizon);
    mean_ratio(found.groups.iter().zip(&held.groups).map(|(a, b)| [a.cumulative, b.cumulative]))
}

/// The geometric mean of errors over those of holding. A group that never moves has no scale.
pub fn mean_ratio(pairs: impl Iterator<Item = [f64; 2]>) -> f64 {
    let moving = pairs.filter(|[_, held]| *held > 0.0);
    let logs: Vec<_> = moving.map(|[found, held]| (found / held).ln()).collect();
    (logs.iter().sum::<f64>() / logs.len().max(1) as f64).exp()
}

/// The error for logs in which no window of `horizon` steps fits.
pub fn no_window(name: &str, horizon: usize, runs: &[Trajectory]) -> Failure {
    let longest = longest(runs);
    Failure::input(format!("no window of {horizon} steps fits into {name}"))
        .help(format!("its longest unbroken run has {longest} steps"))
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, windows, horizon, .. } = self;
        let seconds = |steps: usize| format!("{} s", (steps as f64 * self.period_s) as f32);
        writeln!(f, "{name}: mean error of {windows} open-loop rollouts of {horizon} steps")?;
        let steps = self.shown_steps();
        let mut rows = vec![vec![String::new(); 2], vec![String::new(); 2]];
        rows[0].extend(steps.iter().map(|step| format!("step {step}")));
        rows[0].extend(["RMSE at".into(), "sum over".into()]);
        rows[1].extend(steps.iter().map(|&step| seconds(step)));
        rows[1].extend([format!("step {horizon}"), "steps".into()]);
        let scores = [(self.kind, &self.model), ("linear", &self.linear), ("hold", &self.hold)];
        let scores = &scores[usize::from(self.kind == "linear")..];
        for group in 0..self.model.groups.len() {
            for (index, (predictor, score)) in scores.iter().enumerate() {
                let Curve { group, unit, mean, rmse, cumulative, .. } = &score.groups[group];
                let label = if index == 0 { format!("{group} ({unit})") } else { String::new() };
                let errors = steps.iter().map(|step| mean[step - 1]);
                let cells = errors.chain([rmse[horizon - 1], *cumulative]).map(number);
                rows.push([label, predictor.to_string()].into_iter().chain(cells).collect());
            }
        }
        writeln!(f, "{}", table(&rows, 2))?;
        let counts = scores.iter().take(scores.len() - 1);
        let counts = counts.map(|(predictor, score)| format!("{predictor} {}", score.diverged));
        write!(f, "diverged rollouts: {}", counts.collect::<Vec<_>>().join(", "))?;
        if let Some(share) = self.coverage {
            write!(f, "\nthe 90 % intervals hold {:.1} % of the logged values", 100.0 * share)?;
        }
        match self.symplectic_residual {
            Some(residual) => write!(f, "\nsymplectic residual: {residual:.1e}"),
            None => Ok(()),
        }
    }
}

/// The learned energy of row-major states, if the model has one.
pub fn energies(model: &Model, states: &[f64]) -> Option<Vec<f64>> {
    let width = model.plant().system.state_width() as i64;
    // Single precision would round a distant position by more than it moves.
    let in_f64 = (&burn::prelude::Device::flex(), burn::tensor::DType::F64);
    let states = burn::Tensor::<1>::from_data(states, in_f64);
    cotangent::ops::in_f64(model).energy(states.reshape([-1, width])).map(cotangent::ops::values)
}
