//! The inverse dynamics `Y π = 0`, averaged over windows of the log.
//!
//! A window is a zero-phase low-pass filter. It is applied to the regressors and not to the
//! signals, so it takes the noise out of the differenced velocities and leaves the equation true.

use std::f64::consts::PI;

use cotangent::smm::Regression;
use cotangent::state::Trajectory;
use cotangent::{Transitions, ops};
use faer::Mat;

use super::task::Task;

/// The length of the Hann window, in s. It halves a signal at 10 Hz.
const WINDOW: f64 = 0.1;
/// A faster log is thinned to about this many intervals in a window.
const INTERVALS_PER_WINDOW: f64 = 20.0;
/// Windows are thinned to this many intervals in all.
const MOST_INTERVALS: usize = 20_000;
/// Regressors are computed for about this many intervals at once.
const INTERVALS_PER_BLOCK: usize = 1000;

/// Consecutive intervals of `stride` steps each.
struct Stretch<'a> {
    run: &'a Trajectory,
    start: usize,
    intervals: usize,
}

/// For each joint, one row of `Y` a window: `[windows, parameters]`.
pub(super) fn filtered(regression: &Regression, task: &Task) -> Vec<Mat<f64>> {
    let steps = (WINDOW / task.rig.inner.period).round().max(1.0);
    let longest = task.rig.seen.train.iter().map(Trajectory::len).max().unwrap_or(2) - 1;
    let stride = ((steps / INTERVALS_PER_WINDOW) as usize).clamp(1, longest);
    let length = (steps as usize / stride).max(1);
    let mut stretches = Vec::new();
    for run in &task.rig.seen.train {
        let intervals = length.min((run.len() - 1) / stride);
        let starts = (0..run.len() - intervals * stride).step_by(length.div_ceil(2) * stride);
        stretches.extend(starts.filter(|_| intervals > 0).map(|start| Stretch {
            run,
            start,
            intervals,
        }));
    }
    let total: usize = stretches.iter().map(|stretch| stretch.intervals).sum();
    let stretches: Vec<_> = stretches.iter().step_by(total.div_ceil(MOST_INTERVALS)).collect();

    let mut equations = Vec::new();
    let mut row = 0;
    for block in stretches.chunks(INTERVALS_PER_BLOCK.div_ceil(length)) {
        let Transitions { state, ports, next } = intervals(block, stride, task);
        let duration = stride as f64 * task.rig.inner.period;
        let regressors = regression.regressors(&state, ports.as_ref(), &next, duration);
        let [_, parameters, joints] = regressors.dims();
        equations.resize(joints, Mat::zeros(stretches.len(), parameters));
        let regressors = ops::values(regressors);
        let mut regressors = regressors.chunks(parameters * joints);
        for stretch in block {
            // A window that a short run cuts down is noisier, and counts for less.
            for (index, values) in regressors.by_ref().take(stretch.intervals).enumerate() {
                let phase = PI * (index + 1) as f64 / (stretch.intervals + 1) as f64;
                let weight = phase.sin().powi(2) * 2.0 / (length + 1) as f64;
                for (at, value) in values.iter().enumerate() {
                    equations[at % joints][(row, at / joints)] += weight * value;
                }
            }
            row += 1;
        }
    }
    equations
}

/// The ends of every interval, and the mean of its ports.
fn intervals(stretches: &[&Stretch], stride: usize, task: &Task) -> Transitions {
    let (mut state, mut ports, mut next) = (Vec::new(), Vec::new(), Vec::new());
    for &&Stretch { run, start, intervals } in stretches {
        for first in (start..).step_by(stride).take(intervals) {
            state.extend(run.state(first));
            next.extend(run.state(first + stride));
            let total = |port| (first..first + stride).map(|k| run.ports(k)[port]).sum::<f64>();
            ports.extend((0..run.ports(first).len()).map(|port| total(port) / stride as f64));
        }
    }
    Transitions::new(&task.rig.inner.system, state, ports, next)
}
