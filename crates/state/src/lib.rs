//! Descriptions of the state and ports of a mechanical system.
//!
//! A state vector runs block by block, each block's positions and then its velocities, in SI
//! units and the log's frames. Quaternions are `w, x, y, z` and turn body axes into world axes.
//! Ports are actuation, then contact, then conditions.

mod block;
mod estimator;
mod group;
pub mod names;
mod system;
mod trajectory;

pub use block::{Block, BlockKind, Body, Frame};
pub use estimator::Estimator;
pub use group::{Group, Quantity};
pub use system::{Placed, System, SystemError};
pub use trajectory::{Branch, Branches, Originals, Trajectory};
