//! Actuators, sensors and hidden state, from a log to a controller.

mod causality;
mod control;
pub mod rod;
mod search;
mod settings;
