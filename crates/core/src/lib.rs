//! What every dynamics model shares: the [`Dynamics`] trait, state arithmetic on tensors,
//! normalisation, seeded initialisation, and the baselines.

mod architecture;
mod baseline;
mod chart;
mod correction;
mod dynamics;
mod gru;
mod init;
pub mod integrate;
pub mod linalg;
mod mlp;
mod normalisation;
pub mod ops;
mod origin;
mod rigid;
pub mod rotation;

pub use architecture::{Architecture, ModelError, Plant, Transitions};
pub use baseline::{LinearConfig, LinearModel, MlpConfig, MlpModel};
pub use chart::{Chart, ScaledChart, Symmetry};
pub use correction::Correction;
pub use cotangent_state as state;
pub use dynamics::{Dynamics, Step, SymplecticMap};
pub use gru::{GruConfig, GruModel};
pub use init::Init;
pub use mlp::*;
pub use normalisation::{Normalisation, Scaling};
pub use origin::{Centred, Origin, Shift};
