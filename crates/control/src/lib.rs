//! Trajectory optimisation, LQR and MPC on any model with actuation.
//!
//! A [`ControlModel`] holds a model's step and its Jacobians. [`plan`] finds a motion between two
//! states and the feedback that follows it, [`Regulator`] holds one state, and [`Mpc`] plans
//! afresh at every step. [`tune`] makes a plan into a [`Controller`] for a real machine.
//!
//! ```no_run
//! use burn::prelude::*;
//! use cotangent_control::{ControlModel, Cost, PlanConfig, plan};
//!
//! let learned = cotangent::load("runs/pendulum", &Device::flex())?;
//! let mut model = ControlModel::new(&learned)?;
//! let cost = Cost { state: vec![1.0, 0.1], input: vec![0.05] };
//! let config = PlanConfig::new(cost, vec![[-5.0, 5.0]]);
//! let swing_up = plan(&mut model, &[0.0, 0.0], &[std::f64::consts::PI, 0.0], &config)?;
//! let torque = swing_up.actuation(0, &[0.01, 0.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod batched;
mod box_qp;
mod controller;
mod cost;
mod error;
mod goal;
mod ilqr;
mod lqr;
mod model;
mod mpc;
mod novelty;
mod observer;
mod plan;
mod search;
mod slopes;
mod stress;
mod tangent;

pub use batched::BatchedModel;
pub use controller::{Controller, Memory, Tables};
pub use cost::Cost;
pub use cotangent::{Excursion, Ranges};
pub use error::ControlError;
pub use lqr::Regulator;
pub use model::ControlModel;
pub use mpc::{Mpc, MpcConfig};
pub use novelty::Distances;
pub use observer::Sensing;
pub use plan::{Plan, PlanConfig, plan, plan_along, plan_near_data};
pub use stress::{Stress, tune};
pub use tangent::{Piece, Tangent};

type Matrix = nalgebra::DMatrix<f64>;
type Vector = nalgebra::DVector<f64>;
