//! Checks of the fields, the integrators and the model, in `f64` unless they concern fusing.

mod field;
mod integrators;
mod model;
mod settings;
mod support;
