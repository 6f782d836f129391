//! Trajectories of mechanical systems: log readers, resampling and simulators.

pub mod simulate;
