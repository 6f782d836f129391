//! Which windows of some runs are scored.

use cotangent::state::Trajectory;
use cotangent_train::Window;

use crate::error::Error;

/// The default horizon, in s, and its most steps.
const DEFAULT_HORIZON: (f64, usize) = (0.5, 500);
/// The most windows of [`spread_windows`].
const SPREAD_WINDOWS: usize = 2048;

/// Which windows are scored.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measure {
    /// Model steps in each rollout. Default: half a second.
    pub horizon: Option<usize>,
    /// Model steps between the rollouts' starts. Default: 1, or more for long logs.
    pub stride: Option<usize>,
}

impl Measure {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if [self.horizon, self.stride].contains(&Some(0)) {
            return Err(Error::input("a horizon or a stride must be at least 1"));
        }
        Ok(())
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

/// The error for logs in which no window of `horizon` steps fits.
pub fn no_window(name: &str, horizon: usize, runs: &[Trajectory]) -> Error {
    let longest = longest(runs);
    Error::input(format!("no window of {horizon} steps fits into {name}"))
        .help(format!("its longest unbroken run has {longest} steps"))
}
