//! Learned dynamics models for burn: the built-in kinds, and saving and loading.
//!
//! ```no_run
//! use burn::prelude::*;
//! use cotangent::Dynamics;
//!
//! let device = Device::flex();
//! let model = cotangent::load("runs/double_pendulum", &device)?;
//! let state = Tensor::from_floats([[0.3, 0.0, 0.0, 0.0]], &device);
//! let torques = Tensor::from_floats([[0.5, 0.0]], &device);
//! let next = model.step(state, Some(torques));
//! # Ok::<(), cotangent::StoreError>(())
//! ```

mod blueprint;
mod model;
mod registry;
mod store;

pub use blueprint::Blueprint;
pub use cotangent_calisym as calisym;
pub use cotangent_core::{
    Architecture, Centred, Chart, Correction, Drive, Dynamics, Excursion, GruConfig, Init,
    Lateness, LinearConfig, MlpConfig, ModelError, Normalisation, Origin, Plant, Ranges, Recipe,
    ScaledChart, Scaling, Shift, Step, Symmetry, SymplecticMap, Transitions, builders,
    check_hidden, machine, ops, state, with_hidden,
};
pub use cotangent_hnn as hnn;
pub use cotangent_smm as smm;
pub use cotangent_sympnet as sympnet;
pub use model::Model;
pub use registry::ModelConfig;
pub use store::{
    MANIFEST, Notes, Persist, StoreError, load, load_as, load_bytes, load_bytes_as, save, to_bytes,
};
