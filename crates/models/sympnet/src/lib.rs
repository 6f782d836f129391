//! Symplectic networks as burn modules.
//!
//! Every layer is the exact flow of a simple Hamiltonian, so a network is symplectic for all
//! values of its weights and has an explicit inverse. The generalised-ridge layers follow Tapley,
//! arXiv 2408.09821, and their spline form follows CaLiSym, arXiv 2607.06824. G- and LA-SympNets
//! follow Jin, Zhang, Zhu, Tang and Karniadakis, arXiv 2001.03750, and P-SympNets follow Tapley.

mod canonical;
mod config;
mod family;
mod layers;
mod model;
mod net;
mod point;
mod ridge;
mod spline;

pub use config::SympNetConfig;
pub use family::{Family, SympNet};
pub use model::SympNetModel;
pub use net::{RidgeNet, RidgeNetConfig};
pub use point::PhasePoint;
pub use spline::SplineConfig;
