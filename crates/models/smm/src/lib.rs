//! Structured mechanical models: a Lagrangian system whose parts are learned, known, or both.
//!
//! ```text
//! M(q) q̈ + Ṁ v − ½ ∇(vᵀ M v) + ∇V(q) = B(q) u − friction(q, v) + F(q, v)
//! ```
//!
//! For every value of the weights `M` is positive definite and friction only dissipates, so
//! without `F` the energy can rise only by the work of the ports. A step keeps that
//! balance to the order of its [`Integrator`] and no better. With a URDF the base may float, and
//! [contact](ContactConfig) adds its forces through the Jacobians of the links that it touches.
//!
//! The model is that of Gupta, Menda, Manchester and Kochenderfer, *Structured Mechanical Models
//! for Robot Learning and Control*, L4DC 2020.

mod analytic;
mod base;
mod config;
mod contact;
mod field;
mod file;
mod friction;
mod inverse;
mod joints;
mod learned;
mod mass;
mod mechanism;
mod model;
mod origin;
mod scales;
mod setup;
mod split;
mod tensors;
mod terms;
mod written;

pub use analytic::{Parameter, Quantity, Regression};
pub use config::{
    Angles, ChainConfig, ContactConfig, ForceFrame, FrictionConfig, Integrator, Kind, Part,
    SmmConfig, Subspace, Zero,
};
pub use file::read_description;
pub use learned::Term;
pub use mechanism::{Limit, Mechanism, Survey, survey};
pub use model::Smm;

pub use written::{Identified, Written};
