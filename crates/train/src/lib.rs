//! Training and evaluation of dynamics models.
//!
//! Everything is generic over [`Dynamics`](cotangent_core::Dynamics), so a module of your own is
//! trained, resumed and scored like a built-in one. `examples/custom_layer.rs` shows how.

mod adam;
mod backend;
mod checkpoint;
mod choice;
mod config;
mod crew;
mod damping;
mod descent;
mod error;
mod evaluate;
mod fit;
#[cfg(feature = "gpu")]
mod gpu;
mod interval;
mod novelty;
mod objective;
mod placement;
mod predict;
mod problem;
mod refine;
mod remote;
mod session;
mod split;
mod symmetric;
mod symplectic;
mod track_record;
mod trainer;
mod windows;

pub use backend::Backend;
pub use config::{Loss, Refine, Schedule, TrainConfig};
#[cfg(feature = "gpu")]
pub use cotangent_fuse::gpu::{Gpu, GpuError};
pub use crew::Crew;
pub use damping::{DampedStep, Damping};
pub use error::TrainError;
pub use evaluate::{ColumnError, Curve, Score, evaluate};
pub use fit::{Fitted, fit, fit_to_optimum, fit_together, validation_loss};
pub use interval::{Calibration, Ensemble};
pub use novelty::Novelty;
pub use objective::Objective;
pub use predict::Predictor;
pub use refine::Marquardt;
pub use session::{Progress, Session};
pub use split::{Split, steps_in};
pub use symmetric::Cholesky;
pub use symplectic::{jacobian, symplectic_residual};
pub use trainer::Trainer;
pub use windows::{Window, Windows, training_horizon};
