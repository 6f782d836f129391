//! Checking a stated delay against the length of the runs.

use cotangent_logs::wording::rounded;
use cotangent_logs::{DataError, Result};

use crate::Dataset;

fn durations(dataset: &Dataset) -> impl Iterator<Item = f64> {
    dataset.runs.iter().map(|run| (run.len() - 1) as f64 * dataset.step)
}

/// The share of the runs' time in which the actuation is known. What acts during a run's first
/// `delay` seconds was commanded before the log began.
fn known_share(dataset: &Dataset, delay: f64) -> f64 {
    if dataset.system.actuation().is_empty() {
        return 1.0;
    }
    let known: f64 = durations(dataset).map(|seconds| (seconds - delay.abs()).max(0.0)).sum();
    known / durations(dataset).sum::<f64>()
}

fn describe(dataset: &Dataset, delay: f64) -> String {
    let unknown = 100.0 * (1.0 - known_share(dataset, delay));
    let longest = rounded(durations(dataset).fold(0.0, f64::max));
    format!(
        "data.delay is {delay} s, which leaves the inputs unknown in {unknown:.0} % of the runs' \
         time; the longest run lasts {longest} s"
    )
}

fn too_long(dataset: &Dataset, delay: f64) -> DataError {
    let help = format!("it is in seconds: for {delay} ms, write {}", rounded(delay / 1000.0));
    DataError::config(describe(dataset, delay)).with_help(help).about("data.delay")
}

/// Refuses a delay that no run outlasts.
pub(crate) fn check(dataset: &Dataset, delay: f64) -> Result<()> {
    if known_share(dataset, delay) > 0.0 { Ok(()) } else { Err(too_long(dataset, delay)) }
}

/// Refuses a delay that takes over half of the training runs, and gives a warning over a tenth.
pub(crate) fn check_for_fitting(dataset: &Dataset, delay: f64) -> Result<Option<String>> {
    match known_share(dataset, delay) {
        ..0.5 => Err(too_long(dataset, delay)),
        ..0.9 => Ok(Some(describe(dataset, delay))),
        _ => Ok(None),
    }
}
