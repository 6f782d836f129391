//! Compiles a captured burn graph into a fused, differentiated CPU program.
//!
//! Small, deep models spend their eager time on dispatch. This crate takes one step of a
//! recurrence, `(carried, input) → (carried, output)`, written in ordinary tensor operations, and
//! runs whole rollouts and their gradients with samples across SIMD lanes and tiles of samples
//! across threads. It knows no physics and has no kernel for any one model.
//!
//! ```
//! use burn::nn::LinearConfig;
//! use burn::prelude::*;
//! use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten};
//!
//! let device = Device::flex();
//! let layer = LinearConfig::new(2, 2).init(&device);
//! let eager = Eager::new(&layer, 2, 0, &device, |layer, state, _| {
//!     let next = layer.forward(state).tanh();
//!     (next.clone(), next.square().sum_dim(1))
//! });
//! let batch = Batch { samples: 3, horizon: 5, start: vec![0.5; 6], inputs: vec![] };
//! let fused = Fused::compile(&eager, &batch)?;
//! let (loss, gradient) = fused.gradient(&flatten(&layer), &batch);
//! assert!(loss > 0.0 && gradient.len() == 6);
//! # Ok::<(), cotangent_fuse::FuseError>(())
//! ```

mod adjoint;
mod capture;
mod code;
mod cpu;
mod eager;
mod fused;
#[cfg(feature = "gpu")]
pub mod gpu;
mod graph;
mod lower;
mod mode;
mod op;
pub mod program;
mod scan;
mod schedule;
mod stepper;
mod verify;
mod weights;

pub use eager::Eager;
pub use fused::{Fused, JacobianBlock};
pub use mode::{TrainingLayer, layers_in_training_mode};
pub use scan::{Batch, FuseError, Scan};
pub use stepper::Stepper;
pub use weights::{flatten, unflatten};
