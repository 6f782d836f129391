//! What the motion in a dataset says about its config.

use crate::Dataset;
use crate::error::{DataError, ErrorKind, Result, listed};
use crate::layout::Layout;

pub(crate) fn require_motion(dataset: &Dataset, layout: &Layout) -> Result<()> {
    let positions = || layout.system.blocks().flat_map(|placed| placed.position);
    let moves = |entry: usize| {
        dataset
            .runs
            .iter()
            .any(|run| (1..run.len()).any(|k| run.state(k)[entry] != run.state(0)[entry]))
    };
    if positions().any(moves) {
        return Ok(());
    }
    let names = listed(positions().filter(|&e| layout.is_logged(e)).map(|e| layout.name(e)));
    Err(DataError::new(
        ErrorKind::TooLittle,
        format!("there is no motion to learn from in {names}"),
    )
    .with_help("check the position columns, or record a log in which the system moves"))
}
