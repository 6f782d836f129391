//! The authors' two measures of a learned Hamiltonian.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::Dynamics;
use cotangent::hnn::{Hnn, Integrator};
use cotangent::ops::{in_f64, values};
use cotangent_dataset::simulate::Simulator;
use cotangent_workflow::Error;

use super::sampling::Sampling;

const TEST: Sampling =
    Sampling { system: "", trajectories: 100, points: 21, span: 1.0, noise: 0.0 };
/// RK4 steps between two test points. Their error adds less than 1e-12 to E1.
const SUBSTEPS: usize = 10;
/// Added to a fit's seed to draw its test starts, which no training set then shares.
const TEST_SEEDS: u64 = 1 << 32;

/// E1, the mean square error of a component along trajectories of the learned field over 1 s from
/// fresh starts, and E2, the mean absolute deviation of `H − H_learned` at those starts.
pub fn errors(model: &Hnn, simulator: &Simulator, seed: u64) -> Result<[f64; 2], Error> {
    let model = in_f64(model).with_stepping(TEST.period(), Integrator::Rk4, SUBSTEPS)?;
    let runs = TEST.draw(simulator, TEST_SEEDS + seed)?;
    let truth = |sample: usize| {
        let states: Vec<_> = runs.iter().flat_map(|run| run.state(sample)).copied().collect();
        let data = TensorData::new(states, [runs.len(), runs[0].state(0).len()]);
        Tensor::<2>::from_data(data, (&Device::flex(), DType::F64))
    };
    let predicted = model.rollout(truth(0), vec![None; TEST.points - 1]);
    let misses = predicted.into_iter().zip(1..).map(|(state, sample)| state - truth(sample));
    let e1 = values(Tensor::cat(misses.collect(), 0).square().mean())[0];

    let learned = values(model.hamiltonian(truth(0)));
    let gaps: Vec<_> =
        runs.iter().zip(learned).map(|(run, h)| simulator.energy(run.state(0)) - h).collect();
    let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
    Ok([e1, gaps.iter().map(|gap| (gap - mean).abs()).sum::<f64>() / gaps.len() as f64])
}
