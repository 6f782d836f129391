//! Runs a recurrence on burn's wgpu device.
//!
//! The graph is folded into wide instructions (`fold`) and laid out in rows (`rows`). One
//! interpreter kernel runs those rows, for the steps and for the work on the weights alone, and
//! one more kernel takes all sums over samples (`sums`).

#![allow(unsafe_code, reason = "CubeCL has no safe way to bind a buffer to a kernel")]

mod adam;
mod address;
mod device;
mod fold;
mod kernels;
mod program;
mod rows;
mod scan;
mod sums;
mod sweep;
#[cfg(target_os = "linux")]
mod wayland;

pub use self::adam::{AdamState, AdamStep, GpuAdam};
pub use self::device::{Gpu, GpuError};
pub use self::scan::{Draw, GpuScan, GpuSeries, Pick};
