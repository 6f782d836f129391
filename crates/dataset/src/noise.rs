//! The noise that resampling takes out of the training data, and that the start of a prediction keeps.

use cotangent_state::BlockKind;

use crate::Trajectory;
use crate::layout::Layout;
use crate::stats::median;

/// A model is taken to know a velocity's change over a step to within this share.
const MODEL_ERROR: f64 = 0.3;
const MOST_ROWS: f64 = 6.0;
/// The samples that are looked at.
const SAMPLES: usize = 5000;

/// The rows over which to average the joints' logged velocities. It is 1 for logs that are used as they are.
pub(crate) fn rows_to_average(runs: &[Trajectory], layout: &Layout) -> usize {
    let all = || runs.iter().flat_map(|run| (1..run.len()).map(move |k| (run, k)));
    let samples = || all().step_by(all().count().div_ceil(SAMPLES).max(1));
    let rows = |entry: usize| {
        let noise = median(
            samples().map(|(run, k)| (run.known(k as isize)[entry] - run.state(k)[entry]).abs()),
        )?;
        Some(
            noise
                / MODEL_ERROR
                / median(
                    samples().map(|(run, k)| (run.state(k)[entry] - run.state(k - 1)[entry]).abs()),
                )?,
        )
    };
    let joints = layout
        .system
        .blocks()
        .filter(|placed| matches!(placed.block.kind, BlockKind::Revolute | BlockKind::Prismatic));
    let logged = joints.flat_map(|placed| placed.velocity).filter(|&entry| layout.is_logged(entry));
    median(logged.filter_map(rows)).map_or(1, |rows| rows.round().clamp(1.0, MOST_ROWS) as usize)
}
