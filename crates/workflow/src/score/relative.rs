//! One figure for a model's error.

use cotangent::Dynamics;
use cotangent::state::Trajectory;
use cotangent_train::{Backend, Predictor, Score, evaluate};

use super::windows::{spread_windows, usual_horizon};

/// What [`relative_error`] is, for the user.
pub const RELATIVE_ERROR: &str = "Errors are over half-second rollouts and relative to holding the \
    start state, as a geometric mean over the state groups.";

/// One figure for a model on runs that hold at least one step; see [`RELATIVE_ERROR`].
pub fn relative_error<M: Dynamics + 'static>(
    model: &M,
    runs: &[Trajectory],
    backend: &Backend,
) -> f64 {
    let horizon = usual_horizon(model.plant().period, runs);
    let windows = spread_windows(runs, horizon);
    let found = evaluate(&Predictor::new(model, windows[0], backend), &windows, horizon);
    mean_ratio(&found, &Score::of_holding(&model.plant().system, &windows, horizon))
}

/// The geometric mean of summed errors over those of holding. A group that never moves has no scale.
pub fn mean_ratio(found: &Score, held: &Score) -> f64 {
    let moving = found.groups.iter().zip(&held.groups).filter(|(_, held)| held.cumulative > 0.0);
    let logs: Vec<_> =
        moving.map(|(found, held)| (found.cumulative / held.cumulative).ln()).collect();
    (logs.iter().sum::<f64>() / logs.len().max(1) as f64).exp()
}
