//! Which windows of some runs are scored.

use cotangent::state::Trajectory;
use cotangent_train::Window;

use crate::error::Error;

/// The default horizon, in s, and its most steps.
const DEFAULT_HORIZON: (f64, usize) = (0.5, 500);
/// The most windows of [`spread_windows`].
const SPREAD_WINDOWS: usize = 2048;
/// The horizon of [`long_windows`], in s, its most steps, and the most of them.
const LONG_HORIZON: (f64, usize) = (5.0, 1000);
const LONG_WINDOWS: usize = 100;
/// Intervals are fitted and checked on windows with at most this many values in all.
const INTERVAL_VALUES: usize = 1 << 21;

/// Which windows are scored.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measure {
    /// Model steps in each rollout. Default: half a second.
    pub horizon: Option<usize>,
    /// Model steps between the rollouts' starts. Default: 1, or more for long logs.
    pub stride: Option<usize>,
    /// The first rows of each run, which only set the state. With these and no horizon, each run is
    /// rolled out once, to its end. Default: none, and each window uses the rows up to its start.
    pub warm_up: Option<usize>,
}

impl Measure {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if [self.horizon, self.stride, self.warm_up].contains(&Some(0)) {
            return Err(Error::input("a horizon, a stride or a warm-up must be at least 1"));
        }
        Ok(())
    }

    /// A run's windows of `horizon` steps, or without one its only window.
    pub(crate) fn windows<'a>(
        &self,
        run: &'a Trajectory,
        horizon: Option<usize>,
        stride: usize,
    ) -> Vec<Window<'a>> {
        let first = self.warm_up.map_or(0, |rows| (rows - 1).saturating_sub(run.first_sample()));
        let at = |start| Window { run, start };
        match (horizon, self.warm_up) {
            (Some(horizon), None) => Window::along(run, horizon, stride).collect(),
            (Some(horizon), Some(_)) => {
                (first..run.len().saturating_sub(horizon)).step_by(stride).map(at).collect()
            }
            (None, _) => (first..run.len() - 1).take(1).map(at).collect(),
        }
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

/// A few windows that run far past the `scored` steps, which must fit into some run, and their steps.
pub fn long_windows(runs: &[Trajectory], period: f64, scored: usize) -> (Vec<Window<'_>>, usize) {
    let timely = ((LONG_HORIZON.0 / period).round() as usize).min(LONG_HORIZON.1);
    // A quarter of the longest run is left for the starts to differ.
    let steps = timely.min(longest(runs) * 3 / 4).max(scored);
    let all = || runs.iter().flat_map(move |run| Window::along(run, steps, 1));
    (all().step_by(all().count().div_ceil(LONG_WINDOWS)).collect(), steps)
}

/// The error for logs in which no window of `horizon` steps fits.
pub fn no_window(name: &str, horizon: usize, runs: &[Trajectory]) -> Error {
    let longest = longest(runs);
    Error::input(format!("no window of {horizon} steps fits into {name}"))
        .help(format!("its longest unbroken run has {longest} steps"))
}

/// Fewer of the [`spread_windows`] where they are long, for a state of `width` entries.
pub fn interval_windows(runs: &[Trajectory], horizon: usize, width: usize) -> Vec<Window<'_>> {
    let all = spread_windows(runs, horizon);
    let stride = (all.len() * horizon * width).div_ceil(INTERVAL_VALUES).max(1);
    all.into_iter().step_by(stride).collect()
}
