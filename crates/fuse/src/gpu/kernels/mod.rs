//! The CubeCL kernels. None depends on the model, so each is compiled once in a process.
//!
//! They keep to WebGPU's default limits. Every barrier lies under conditions on launch arguments
//! alone, which the strictest shader compilers ask for.

#![allow(clippy::too_many_arguments, reason = "a kernel's bindings are its arguments")]

pub(super) mod adam;
pub(super) mod batch;
mod functions;
pub(super) mod interpret;

use cubecl::prelude::*;

/// The threads in a workgroup.
pub(super) const THREADS: usize = 128;
/// The samples in a tile, which one workgroup takes through a rollout.
pub(super) const LANES: usize = 4;

/// Four words of code, on the host and on the device.
pub(super) type Quad = [u32; 4];
type Words = Vector<u32, Const<4>>;
/// One value for each sample of a tile.
type Lanes = Vector<f32, Const<4>>;

/// Where the frames of a dispatch lie: each tile's in step order, and the tiles `pitch` apart.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Layout {
    pub frame: usize,
    pub pitch: usize,
    pub steps: usize,
}

#[cube]
fn word(words: Words, #[comptime] index: usize) -> usize {
    words.extract(index) as usize
}
