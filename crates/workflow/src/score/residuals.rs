//! The errors of single steps along a log.

use cotangent::Dynamics;
use cotangent::state::Trajectory;
use cotangent_train::{Predictor, Window, steps_in};

/// The most steps. More are thinned, in stretches of this many in a row.
const STEPS: usize = 6000;
const IN_A_ROW: usize = 25;

pub struct Residuals<'a> {
    pub windows: Vec<Window<'a>>,
    /// The time in the log for each of those, on average, in s.
    pub spacing: f64,
    /// The prediction less the log, row-major, with NaN where the log has no value.
    errors: Vec<f64>,
    width: usize,
}

impl<'a> Residuals<'a> {
    pub fn of<M: Dynamics + 'static>(predictor: &Predictor<M>, runs: &'a [Trajectory]) -> Self {
        let (plant, stride) = (predictor.model().plant(), steps_in(runs).div_ceil(STEPS).max(1));
        let all = runs.iter().flat_map(|run| Window::along(run, 1, 1)).enumerate();
        let kept = all.filter(|(k, window)| {
            (k / IN_A_ROW).is_multiple_of(stride) && !window.has_doubtful_start()
        });
        let windows: Vec<_> = kept.map(|(_, window)| window).collect();
        let truth = windows.iter().flat_map(|window| window.logged_truth(1));
        let errors =
            predictor.rollouts(&windows, 1).into_iter().zip(truth).map(|(a, b)| a - b).collect();
        Self {
            windows,
            spacing: stride as f64 * plant.period,
            errors,
            width: plant.system.state_width(),
        }
    }

    pub fn of_entry(&self, entry: usize) -> impl Iterator<Item = f64> + Clone {
        self.errors.iter().skip(entry).step_by(self.width).copied()
    }
}
