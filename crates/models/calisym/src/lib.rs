//! The CaLiSym lift: symplectic networks for driven, dissipative systems.
//!
//! The state and the ports are placed on a section of a larger phase space, moved by a SympNet,
//! and projected back; every step lifts afresh. The lifted map is exactly symplectic. That
//! promises nothing about the energy or the stability of the physical map, which can be any smooth
//! invertible one.
//!
//! This is an implementation from the published description of Papatheodorou, Vaidhyanathan, Ares,
//! Havoutis and Milburn, arXiv 2607.06824, without access to the authors' code or settings.

mod config;
mod model;
mod plain;
mod reduced;

pub use config::{CaLiSymConfig, Layer, Lift};
pub use model::CaLiSym;
