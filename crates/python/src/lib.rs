//! `cotangent._native`, the compiled half of the Python package.
//!
//! It passes plain values to and from `workflow`. The other half, in `python/cotangent`, gives
//! arrays their shapes, makes frames, and is the public interface.

mod control;
mod errors;
mod fitting;
mod job;
mod model;
mod plan;
mod stepper;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `cotangent` command, and returns its exit code.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cotangent_cli::run(std::iter::once("cotangent".into()).chain(arguments)))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(fitting::propose, module)?)?;
    module.add_function(wrap_pyfunction!(fitting::fit, module)?)?;
    module.add_function(wrap_pyfunction!(fitting::load, module)?)?;
    module.add_class::<model::Model>()?;
    module.add_class::<model::Scored>()?;
    module.add_class::<stepper::Stepper>()?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<control::Controller>()?;
    module.add_class::<control::Mpc>()
}
