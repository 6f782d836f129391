//! The HTML pages of a fit, an evaluation, a comparison and a plan.

mod axes;
mod drift;
mod model;
mod motion;
pub mod plan;
pub mod ranking;
mod residuals;
mod rollouts;
mod training;
mod verdict;

pub use self::model::page;
