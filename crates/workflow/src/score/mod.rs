//! Measures of a model's error.

mod display;
mod energy;
mod ranking;
mod relative;
mod residuals;
mod scores;
mod windows;

pub use self::energy::energies;
pub use self::ranking::{Entry, Ranking, Spread, merit};
pub use self::relative::{RELATIVE_ERROR, mean_ratio, relative_error};
pub use self::residuals::Residuals;
pub use self::scores::{Scores, labelled};
pub use self::windows::{
    Measure, interval_windows, long_windows, longest, no_window, spread_windows, usual_horizon,
};
