//! Hamiltonian networks, constrained and not, and their integrators.
//!
//! An [`Hnn`] learns an energy `H(q, p)` and steps Hamilton's equations with a differentiable
//! integrator: on flat space, on a product of spheres, or on any manifold that a [`Constraint`]
//! describes. Friction and ports add a force. It follows Celledoni, Leone, Murari and Owren,
//! *Learning Hamiltonians of constrained mechanical systems*, arXiv 2201.13254.
//!
//! The [`integrators`] take closures, so they also serve a Hamiltonian of your own.

mod chain;
mod config;
mod constraint;
mod energy;
mod expression;
mod flow;
mod force;
pub mod integrators;
mod mass;
mod method;
mod model;
mod scales;
mod surface;

pub use chain::ChainMass;
pub use config::{Dissipation, Form, HnnConfig, Input, Integrator};
pub use constraint::{Constraint, Spheres};
pub use cotangent_sympnet::PhasePoint;
pub use model::Hnn;
