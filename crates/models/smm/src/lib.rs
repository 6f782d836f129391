//! Structured mechanical models: a Lagrangian system whose parts are learned, known, or both.
//!
//! ```text
//! M(q) q̈ + Ṁ v − ½ ∇(vᵀ M v) + ∇V(q) = B(q) u − friction(q, v) + F(q, v)
//! ```
//!
//! For every value of the weights `M` is positive definite and friction only dissipates, so
//! without `F` the energy can rise only by the work of the ports. A step is classical Runge–Kutta,
//! which keeps that balance to its order and no better.
//!
//! The model is that of Gupta, Menda, Manchester and Kochenderfer, *Structured Mechanical Models
//! for Robot Learning and Control*, L4DC 2020.

mod analytic;
mod config;
mod field;
mod friction;
mod joints;
mod learned;
mod mass;
mod mechanism;
mod model;
mod origin;
mod scales;
mod tensors;

pub use analytic::{Parameter, Regression};
pub use config::{Angles, ChainConfig, FrictionConfig, Kind, Part, SmmConfig, Zero};
pub use learned::Term;
pub use mechanism::Mechanism;
pub use model::Smm;
