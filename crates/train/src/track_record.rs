//! How well a model has predicted the rows just before a rollout's start.

use cotangent_core::Dynamics;
use serde::{Deserialize, Serialize};

use crate::interval::quantile;
use crate::{Predictor, Window};

/// The steps of each rollout before the start, and their number. Single steps would show only noise.
const STEPS: usize = 12;
const ROLLOUTS: usize = 3;

/// The usual errors of short rollouts, against which those before a start are measured.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TrackRecord {
    /// The median error in each entry of the state.
    errors: Vec<f64>,
    /// The median of a window's score.
    usual: f64,
}

/// For each window, the errors at the ends of the rollouts that end by its start, row-major. They are
/// NaN where the log lacks a column.
fn past_errors<M: Dynamics + 'static>(
    predictor: &Predictor<M>,
    windows: &[Window],
) -> Vec<Vec<f64>> {
    let width = predictor.model().plant().system.state_width();
    let count = |window: &Window| (window.start / STEPS).min(ROLLOUTS);
    let past: Vec<_> = windows
        .iter()
        .flat_map(|&window| {
            (1..=count(&window)).map(move |k| Window { start: window.start - k * STEPS, ..window })
        })
        .collect();
    let predicted = predictor.rollouts(&past, STEPS);
    let mut errors =
        past.iter().zip(predicted.chunks(STEPS * width)).map(|(&Window { run, start }, states)| {
            let mut known = run.on_branch_of(start, run.known((start + STEPS) as isize));
            run.estimator().entries.iter().for_each(|&entry| known[entry] = f64::NAN);
            states[(STEPS - 1) * width..]
                .iter()
                .zip(known)
                .map(|(a, b)| (a - b).abs())
                .collect::<Vec<_>>()
        });
    windows.iter().map(|window| errors.by_ref().take(count(window)).flatten().collect()).collect()
}

impl TrackRecord {
    /// From validation windows.
    pub fn of<M: Dynamics + 'static>(predictor: &Predictor<M>, windows: &[Window]) -> Self {
        let (all, width) =
            (past_errors(predictor, windows), predictor.model().plant().system.state_width());
        let of_entry = |entry| {
            let errors = all.iter().flat_map(|errors| errors.iter().skip(entry).step_by(width));
            quantile(errors.copied().filter(|error| !error.is_nan()), 0.5).clamp(1e-30, 1e30)
        };
        let record = Self { errors: (0..width).map(of_entry).collect(), usual: 1.0 };
        let usual =
            quantile(all.iter().filter_map(|errors| record.score(errors)), 0.5).clamp(1e-30, 1e30);
        Self { usual, ..record }
    }

    /// The mean of some errors as multiples of the usual ones.
    fn score(&self, errors: &[f64]) -> Option<f64> {
        let multiples =
            errors.iter().zip(self.errors.iter().cycle()).map(|(error, usual)| error / usual);
        let multiples: Vec<_> = multiples.filter(|multiple| !multiple.is_nan()).collect();
        (!multiples.is_empty()).then(|| multiples.iter().sum::<f64>() / multiples.len() as f64)
    }

    /// For each window, how many times worse than usual the model did before it, or 1 at a run's start.
    pub fn factors<M: Dynamics + 'static>(
        &self,
        predictor: &Predictor<M>,
        windows: &[Window],
    ) -> Vec<f64> {
        let factor = |errors: &Vec<f64>| self.score(errors).map_or(1.0, |score| score / self.usual);
        past_errors(predictor, windows).iter().map(factor).collect()
    }
}
