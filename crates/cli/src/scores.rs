//! A model's errors beside the baselines', as data and as a table.

use std::fmt;

use cotangent::{Dynamics, Model};
use cotangent_dataset::Trajectory;
use cotangent_train::{Backend, Curve, Predictor, Score, Window, evaluate, symplectic_residual};
use serde::Serialize;

use crate::console::{number, table};
use crate::failure::Failure;

/// The default horizon, in s, and its most steps.
const DEFAULT_HORIZON: (f64, usize) = (0.5, 500);
/// The default stride is the least that keeps the steps of all windows under this.
const DEFAULT_STEPS: usize = 2_000_000;
/// The states at which the symplectic residual is measured.
const RESIDUAL_POINTS: usize = 4;

/// Which windows are scored. What is `None` is chosen from the logs.
#[derive(Clone, Copy, Default)]
pub struct Measure {
    pub horizon: Option<usize>,
    pub stride: Option<usize>,
}

#[derive(Serialize)]
pub struct Scores {
    /// The name of the set of logs.
    name: String,
    windows: usize,
    horizon: usize,
    stride: usize,
    period_s: f64,
    model: Score,
    linear: Score,
    hold: Score,
    symplectic_residual: Option<f64>,
    #[serde(skip)]
    kind: &'static str,
}

impl Scores {
    pub fn new(
        name: &str,
        runs: &[Trajectory],
        [model, linear]: [&Model; 2],
        measure: Measure,
        backend: &Backend,
    ) -> Result<Self, Failure> {
        let plant = model.plant();
        let longest = runs.iter().map(|run| run.len() - 1).max().unwrap_or(0);
        let usual = ((DEFAULT_HORIZON.0 / plant.period).round() as usize).min(DEFAULT_HORIZON.1);
        let horizon = measure.horizon.unwrap_or(usual.min(longest).max(1));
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

/// The error for logs in which no window of `horizon` steps fits.
pub fn no_window(name: &str, horizon: usize, runs: &[Trajectory]) -> Failure {
    let longest = runs.iter().map(|run| run.len() - 1).max().unwrap_or(0);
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
        match self.symplectic_residual {
            Some(residual) => write!(f, "\nsymplectic residual: {residual:.1e}"),
            None => Ok(()),
        }
    }
}
