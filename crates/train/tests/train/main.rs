//! Training and evaluation through the library.

mod backends;
#[cfg(feature = "gpu")]
mod gpu;
mod layers;
mod learning;
mod resume;
mod scoring;
mod store;

use burn::prelude::*;
use cotangent::{Init, Model, ModelConfig, Plant};
use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Refine, Split, TrainConfig};
use serde_json::{Value, json};

/// Runs of `steps` steps of a simulated system, with every sixth part held out.
fn simulated(system: &str, runs: usize, steps: usize) -> (Plant, Split) {
    let simulator = Simulator::named(system).unwrap();
    let period = simulator.default_step();
    let mut options = Options::default();
    (options.runs, options.seconds) = (runs, steps as f64 * period);
    let split = Split::hold_out(simulator.run(&options).unwrap());
    (Plant { system: simulator.system(), period }, split)
}

fn model_config(settings: Value) -> ModelConfig {
    serde_json::from_value(settings).unwrap()
}

fn untrained(settings: Value, plant: &Plant, split: &Split) -> Model {
    let data = split.transitions(&plant.system).unwrap();
    model_config(settings).init(plant, &data, &mut Init::new(1, &Device::flex())).unwrap()
}

/// The model with no weight left at zero, so that every part of it shows in its results.
fn shaken(model: Model, by: f32) -> Model {
    let moved = |(i, w): (usize, f32)| w + by * (i as f32 * 12.9898).sin();
    let weights: Vec<_> = flatten(&model).into_iter().enumerate().map(moved).collect();
    unflatten(model, &weights)
}

/// Adam alone, for a number of steps.
fn adam(steps: usize) -> TrainConfig {
    let mut config = TrainConfig::default();
    (config.steps, config.refine) = (Some(steps), Refine::None);
    config
}

/// A small model of every kind and variant, each with a system that suits it.
fn every_model() -> Vec<(&'static str, Value)> {
    vec![
        ("quadrotor", json!({"calisym": {"layers": 2, "width": 5}})),
        ("quadrotor", json!({"calisym": {"layers": 2, "width": 5, "lift": "plain"}})),
        ("double-pendulum", json!({"calisym": {"layers": 3, "width": 4, "layer": "grb"}})),
        ("cartpole", json!({"calisym": {"layers": 2, "layer": "grb", "lift": "plain"}})),
        ("free-body", json!({"mlp": {"width": 7, "symmetry": "none"}})),
        ("spherical-chain-2", json!({"mlp": {"width": 7}})),
        ("pendulum", json!({"linear": {}})),
        ("quadrotor", json!({"linear": {"position_correction": "linear"}})),
        ("rigid-body", json!({"gru": {"width": 5}})),
        ("spherical-chain-2", json!({"hnn": {"layers": 1, "width": 5, "substeps": 1}})),
        ("double-pendulum", json!({"hnn": {"layers": 1, "width": 5, "substeps": 1}})),
        ("quartic", json!({"sympnet": {"layers": 2}})),
        ("cartpole", json!({"smm": {"mass": "net", "potential": "net", "layers": 1, "width": 5}})),
        ("acrobot", json!({"smm": {"chain": {"lengths": [1.0, 2.0]}, "actuated": ["theta2"]}})),
    ]
}

/// The norm of the difference over the norm of `exact`.
fn relative<T: Copy + Into<f64>>(found: &[T], exact: &[T]) -> f64 {
    assert_eq!(found.len(), exact.len());
    let (mut difference, mut size) = (0.0, 0.0);
    for (&found, &exact) in found.iter().zip(exact) {
        difference += (found.into() - exact.into()).powi(2);
        size += exact.into().powi(2);
    }
    (difference / size).sqrt()
}
