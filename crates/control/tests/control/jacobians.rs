use std::f64::consts::TAU;

use burn::prelude::*;
use cotangent::calisym::CaLiSymConfig;
use cotangent::ops::{in_f64, values};
use cotangent::{Dynamics, Init, LinearConfig, MlpConfig, ModelConfig, Plant, Transitions};
use cotangent_control::{ControlError, ControlModel};
use cotangent_dataset::simulate::Options;
use cotangent_fuse::{flatten, unflatten};

use crate::systems::{Cartpole, Truth};

/// The largest difference, relative to the largest entry.
fn gap(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    let largest =
        |values: Vec<f64>| values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap();
    largest(a.iter().zip(b).map(|(a, b)| a - b).collect()) / largest(b.to_vec())
}

#[test]
fn a_fused_module_matches_the_simulator() {
    let truth = Truth::of("cartpole");
    let (mut fused, mut exact) =
        (ControlModel::new(&Cartpole::new(&truth.plant)).unwrap(), truth.model());
    let (state, forces) = ([0.5, -1.0, 2.0, 3.0], [20.0, -35.0, 5.0]);
    let [a, b] =
        [&mut fused, &mut exact].map(|model| model.jacobian(&state, &[20.0]).unwrap().concat());
    assert!(gap(&a, &b) < 1e-5);
    let near = fused.rollout(&state, &forces).unwrap();
    assert!(gap(&near, &exact.rollout(&state, &forces).unwrap()) < 1e-5);
    // Single precision alone would round the cart's position to a sixteenth of a metre here.
    let far = fused.rollout(&[1e6 + 0.5, -1.0, 2.0, 3.0], &forces).unwrap();
    assert!((far[8] - 1e6 - near[8]).abs() < 1e-6);
}

#[test]
fn a_function_has_the_same_jacobian_far_from_zero() {
    let mut model = Truth::of("cartpole").model();
    let [near, far] = [[0.5, -1.0, 2.0, 3.0], [5e6, -1.0, 2.0 + 1e6 * TAU, 3.0]]
        .map(|state| model.jacobian(&state, &[20.0]).unwrap().concat());
    assert!(gap(&far, &near) < 1e-5, "{far:?} against {near:?}");
}

#[test]
fn fused_and_eager_jacobians_match_differences_for_the_built_in_kinds() {
    let Truth { simulator, plant, .. } = Truth::of("quadrotor");
    let options = Options { runs: 1, step: Some(plant.period), ..Options::default() };
    let run = simulator.run(&options).unwrap().remove(0);
    let states = |first| (first..first + 300).flat_map(|k| run.state(k)).copied().collect();
    let ports = (0..300).flat_map(|k| run.ports(k)).copied().collect();
    let data = Transitions::new(&plant.system, states(0), ports, states(1));
    for config in [
        ModelConfig::CaLiSym(CaLiSymConfig::default()),
        ModelConfig::Mlp(MlpConfig::default()),
        ModelConfig::Linear(LinearConfig::default()),
    ] {
        let model = config.init(&plant, &data, &mut Init::new(0, &Device::flex())).unwrap();
        let mut weights = flatten(&model);
        (0..).zip(&mut weights).for_each(|(i, weight)| *weight += 0.1 * (1.7 * i as f32).sin());
        let model = unflatten(model, &weights);
        let (wide, system) = (in_f64(&model), plant.system.clone());
        let differences = ControlModel::from_fn(&plant, move |state, ports| {
            let row = Transitions::new(&system, state.into(), ports.into(), state.into());
            values(wide.step(row.state, row.ports))
        });
        let [fused, eager, differences] =
            [ControlModel::new(&model), ControlModel::eager(&model, &Device::flex()), differences]
                .map(|model| model.unwrap().jacobian(run.state(40), run.ports(40)).unwrap());
        assert_eq!((fused.len(), fused[0].len()), (12, 16));
        for (path, jacobian) in [("fused", fused), ("eager", eager)] {
            let gap = gap(&jacobian.concat(), &differences.concat());
            assert!(gap < 1e-4, "{}, {path}: {gap:e}", config.kind());
        }
    }
}

#[test]
fn attitude_errors_are_rotation_vectors_in_the_body_frame() {
    let truth = Truth::of("rigid-body");
    let mut model = truth.model();
    let start = [0.0, 0.0, 0.0, 0.5, 0.5, -0.5, 0.5, 0.0, 0.0, 0.0, 0.0, 2.0, 0.0];
    let mut turned = truth.simulator.flow(&start, &[0.0; 3], 0.6).unwrap();
    for _ in 0..2 {
        assert!(gap(&model.tangent().error(&turned, &start)[3..6], &[0.0, 1.2, 0.0]) < 1e-9);
        turned[3..7].iter_mut().for_each(|part| *part = -*part);
    }
    // A small turn of the start is carried to the next state as the Jacobian says.
    let nudged = [&start[..10], &[3e-6, -1e-6, 2e-6]].concat();
    let nudged =
        [&truth.simulator.flow(&nudged, &[0.0; 3], 1.0).unwrap()[..10], &start[10..]].concat();
    let [next, other] = [&start[..], &nudged].map(|state| model.rollout(state, &[0.0; 3]).unwrap());
    let before = model.tangent().error(&nudged, &start);
    let jacobian = model.jacobian(&start, &[0.0; 3]).unwrap();
    let carried: Vec<f64> =
        jacobian.iter().map(|row| row.iter().zip(&before).map(|(a, e)| a * e).sum()).collect();
    assert!(gap(&carried, &model.tangent().error(&other, &next)) < 1e-4);
}

/// Reads tensor data, which no capture can follow.
#[derive(Module, Debug)]
struct Unfusable {
    inner: Cartpole,
}

impl Dynamics for Unfusable {
    fn plant(&self) -> &Plant {
        self.inner.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        assert!(!values(state.clone()).is_empty());
        self.inner.step(state, ports)
    }
}

#[test]
fn a_step_that_cannot_be_fused_runs_eagerly() {
    let truth = Truth::of("cartpole");
    let model = ControlModel::new(&Unfusable { inner: Cartpole::new(&truth.plant) }).unwrap();
    let [a, b] = [model, truth.model()]
        .map(|mut model| model.jacobian(&[0.0, 1.0, 2.0, 3.0], &[4.0]).unwrap().concat());
    assert!(gap(&a, &b) < 1e-5);
}

#[test]
fn a_model_without_actuation_is_refused() {
    let model = ControlModel::from_fn(&Truth::of("quartic").plant, |state, _| state.into());
    assert!(matches!(model, Err(ControlError::NoActuation)));
}
