//! Structured models against MuJoCo, closed forms, and their own guarantees.

mod legged;
mod priors;
mod refusals;
mod structure;
mod urdf;
mod written;

use std::path::{Path, PathBuf};

use burn::module::{ModuleMapper, Param};
use burn::prelude::*;
use burn::tensor::DType;
use cotangent_core::ops::in_f64;
use cotangent_core::state::{Block, BlockKind, System};
use cotangent_core::{Architecture, Init, ModelError, Plant, Transitions};
use cotangent_smm::{Smm, SmmConfig};
use serde_json::Value;

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// One block a joint, `r` for revolute and `p` for prismatic, so the state is `q0, v0, q1, v1, …`.
fn system(joints: &str, ports: usize) -> System {
    let block = |(index, letter)| {
        let kind = if letter == 'r' { BlockKind::Revolute } else { BlockKind::Prismatic };
        Block::new(kind, &[format!("q{index}")], &[format!("v{index}")])
    };
    let ports: Vec<_> = (0..ports).map(|index| format!("u{index}")).collect();
    System::new(joints.chars().enumerate().map(block).collect(), &ports, &[]).unwrap()
}

fn table(rows: usize, values: Vec<f64>) -> Tensor<2> {
    let shape = [rows, values.len() / rows];
    Tensor::from_data(TensorData::new(values, shape), (&Device::flex(), DType::F64))
}

/// Values of order 1 without a pattern.
fn scattered(count: usize, seed: f64) -> Vec<f64> {
    (0..count).map(|index| 1.5 * ((index as f64 + seed).powi(2) * 0.73 + seed).sin()).collect()
}

/// A model in `f64`, normalised for states and forces of order 1.
fn try_build(system: System, settings: Value) -> Result<Smm, ModelError> {
    let mut config: SmmConfig = serde_json::from_value(settings).unwrap();
    config.resolve(&fixtures(), &system)?;
    let state = scattered(16 * system.state_width(), 1.0);
    let next = state.iter().zip(scattered(state.len(), 2.0)).map(|(x, by)| x + 0.01 * by).collect();
    let data = Transitions::new(&system, state, scattered(16 * system.port_width(), 3.0), next);
    let plant = Plant { system, period: 0.01 };
    let normalisation = config.normalisation(&plant, &data);
    Ok(in_f64(&config.init(&plant, &normalisation, &mut Init::new(0, &Device::flex()))?))
}

#[track_caller]
fn build(system: System, settings: Value) -> Smm {
    try_build(system, settings).unwrap()
}

/// The model with random numbers of the given size added to all its weights.
fn shaken(model: Smm, size: f64) -> Smm {
    struct Shake(Init, f64);
    impl ModuleMapper for Shake {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            let noise = self.0.normal(param.dims(), self.1).val().cast(DType::F64);
            param.map(|weights| weights + noise)
        }
    }
    model.map(&mut Shake(Init::new(1, &Device::flex()), size))
}

#[track_caller]
fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64) {
    assert_eq!(found.len(), wanted.len());
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * (1.0 + b.abs());
    assert!(found.iter().zip(wanted).all(close), "{found:?}\nis not\n{wanted:?}");
}
