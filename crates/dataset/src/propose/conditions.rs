//! Finding the columns that describe the circumstances of a run.

use cotangent_logs::wording::listed;

use super::motion::Motion;
use super::proposal::Proposed;

/// Words for what only names a run.
const LABEL: &str =
    "run trial episode task seed session experiment test date day time file number no nr";
/// Words for a switch of the drive.
const SWITCH: &str = "enable enabled powered armed";

/// A condition is constant within each run and has each of its values in several, or is a switch.
pub(super) fn find(motion: &mut Motion) -> Proposed<Vec<String>> {
    let is_condition = |&index: &usize| {
        let signal = &motion.signals[index];
        let mut values: Vec<_> = signal.run_ranges.iter().flatten().copied().collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        let is_setting = !signal.varies
            && (2..=signal.run_ranges.len() / 2).contains(&values.len())
            && signal.words.remoteness() < 2
            && !signal.words.has(LABEL)
            && !signal.words.has(super::inputs::EFFORT);
        motion.named && (is_setting || values == [0.0, 1.0] && signal.words.has(SWITCH))
    };
    let config = motion.take(&motion.free().filter(is_condition).collect::<Vec<_>>());
    let doubt = || {
        format!(
            "{} are taken for conditions, which every later log must then have",
            listed(&config)
        )
    };
    Proposed { doubts: (!config.is_empty()).then(doubt).into_iter().collect(), config }
}
