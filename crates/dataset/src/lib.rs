//! Trajectories of mechanical systems: log readers, resampling and simulators.

pub mod simulate;
mod trajectory;

pub use cotangent_state as state;
pub use trajectory::Trajectory;
