//! What every dynamics model shares: the [`Dynamics`] trait, state arithmetic on tensors,
//! normalisation, seeded initialisation, actuators and sensors, and the baselines.

mod architecture;
mod baseline;
mod builders;
mod chart;
mod correction;
mod dynamics;
mod error;
mod gru;
mod init;
pub mod integrate;
pub mod linalg;
pub mod machine;
mod mlp;
mod normalisation;
pub mod ops;
mod origin;
mod plant;
mod ranges;
mod rigid;
pub mod rotation;

pub use architecture::{Architecture, Recipe};
pub use baseline::{LinearConfig, LinearModel, MlpConfig, MlpModel};
pub use chart::{Chart, ScaledChart, Symmetry};
pub use correction::Correction;
pub use cotangent_state as state;
pub use dynamics::{
    Drive, Dynamics, Lateness, Step, SymplecticMap, check_hidden, idle_ports, with_hidden,
};
pub use error::ModelError;
pub use gru::{GruConfig, GruModel};
pub use init::Init;
pub use mlp::*;
pub use normalisation::{Normalisation, Scaling};
pub use origin::{Centred, Origin, Shift};
pub use plant::{Plant, Transitions};
pub use ranges::{Excursion, Ranges};
