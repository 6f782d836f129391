//! One step of each geometric integrator, in ordinary tensor operations.
//!
//! Every method returns the **increment** `z⁺ − z`. An increment keeps its relative precision in
//! `f32` however short the step, and [`in_substeps`] sums increments before it adds them to the
//! state. A `gradient` closure gives `(∂H/∂q, ∂H/∂p)`; subtract any outside force from the first.

mod flat;
mod lie;
mod rattle;

use cotangent_core::integrate;
pub use cotangent_core::integrate::Tableau;

pub use self::flat::{implicit_midpoint, stormer_verlet};
pub use self::lie::{cf4, lie_euler};
pub use self::rattle::rattle;
use crate::PhasePoint;

/// An explicit Runge–Kutta step on `field(z) = z'`. It keeps neither a constraint nor the
/// symplectic form.
pub fn runge_kutta(
    tableau: &Tableau,
    point: &PhasePoint,
    h: f64,
    field: impl Fn(&PhasePoint) -> PhasePoint,
) -> PhasePoint {
    let on_rows = |rows| field(&PhasePoint::split(&rows)).join();
    PhasePoint::split(&tableau.increment(&point.clone().join(), h, on_rows))
}

/// The point after `duration`, in `substeps` equal steps of `increment(z, h)`.
pub fn in_substeps(
    point: &PhasePoint,
    duration: f64,
    substeps: usize,
    increment: impl Fn(&PhasePoint, f64) -> PhasePoint,
) -> PhasePoint {
    let on_rows = |rows: &_, h| increment(&PhasePoint::split(rows), h).join();
    PhasePoint::split(&integrate::in_substeps(point.clone().join(), duration, substeps, on_rows))
}
