//! Writing a log of a built-in system.

use std::path::Path;

use cotangent::state::Trajectory;
use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_dataset::write_log;

use crate::context::Context;
use crate::error::Error;
use crate::output::{Form, Guard};

/// Simulates a system, and writes its runs as CSV, or as Parquet if the name ends in `.parquet`.
///
/// # Errors
/// If an option is out of range, or the file cannot be written or may not be replaced.
pub fn simulate(
    simulator: &Simulator,
    options: &Options,
    output: impl AsRef<Path>,
    context: &Context,
) -> Result<Vec<Trajectory>, Error> {
    let claim = Guard::new(context).claim(output.as_ref(), Form::unmarked("simulated log"))?;
    let runs = simulator.run(options)?;
    write_log(claim.path(), &simulator.system(), &runs)?;
    claim.enter();
    Ok(runs)
}
