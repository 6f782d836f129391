//! Runs a recurrence on a wgpu device.
//!
//! Each recurrence gets a shader of its own (`shader`), which takes samples forward through all
//! steps and back. The other kernels are the same for every recurrence: they sum over the samples
//! (`sums`), work on the weights alone (`table`), and serve the optimisers (`adam`, `gram`).

mod adam;
mod adapter;
mod device;
mod draw;
mod gram;
mod kernels;
mod program;
mod queue;
mod scan;
mod shader;
mod sums;
mod sweep;
mod table;
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "it calls a C library")]
mod wayland;

pub use self::adam::{AdamState, AdamStep, GpuAdam};
pub use self::device::{Gpu, GpuError};
pub use self::draw::{Draw, GpuSeries, Pick};
pub use self::gram::GramRow;
pub use self::scan::{GpuScan, Purpose};
