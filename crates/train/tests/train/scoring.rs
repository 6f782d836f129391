use std::f64::consts::TAU;

use burn::prelude::*;
use cotangent::state::{Block, BlockKind, System};
use cotangent::{Dynamics, Plant};
use cotangent_dataset::Trajectory;
use cotangent_train::{Backend, Predictor, Score, Window, evaluate};
use serde_json::json;

use crate::{relative, shaken, simulated, untrained};

/// `x⁺ = x²`, which diverges from some starts and not from others.
#[derive(Module, Debug)]
struct Squaring {
    #[module(skip)]
    plant: Plant,
}

impl Dynamics for Squaring {
    fn plant(&self) -> &Plant {
        &self.plant
    }

    fn step(&self, state: Tensor<2>, _: Option<Tensor<2>>) -> Tensor<2> {
        state.square()
    }
}

fn slider() -> System {
    let block = Block::new(BlockKind::Prismatic, &["x", "y"], &["vx", "vy"]);
    System::new::<&str>(vec![block], &[], &[]).unwrap()
}

#[test]
fn holding_a_steady_motion_has_the_errors_that_its_speed_gives() {
    let states = (0..20).flat_map(|k| [3.0 * f64::from(k), 4.0 * f64::from(k), 3.0, 4.0]).collect();
    let run = Trajectory::new("steady", 1.0, 4, states, Vec::new());
    let windows: Vec<_> = Window::along(&run, 3, 2).collect();
    assert_eq!(windows.len(), 9);
    let position = &Score::of_holding(&slider(), &windows, 3).groups[0];
    assert_eq!((&position.mean[..], position.cumulative), (&[5.0, 10.0, 15.0][..], 30.0));
    assert!((position.rmse[2] - 15.0 / 2.0_f64.sqrt()).abs() < 1e-12);
}

#[test]
fn a_rollout_that_diverges_is_counted_and_stays_in_the_mean() {
    let model = Squaring { plant: Plant { system: slider(), period: 1.0 } };
    let runs = [1.0, 3.0].map(|x| Trajectory::new("still", 1.0, 4, vec![x; 44], Vec::new()));
    let windows: Vec<_> = runs.iter().flat_map(|run| Window::along(run, 10, 1)).collect();
    let score = evaluate(&Predictor::new(&model, windows[0], &Backend::default()), &windows, 10);
    assert_eq!(score.diverged, 1);
    assert!((score.groups[0].rmse[0] - 18.0_f64.sqrt()).abs() < 1e-12);
    assert_eq!(score.groups[0].mean[9], f64::INFINITY);
}

#[test]
fn predictions_keep_their_precision_far_from_the_origin() {
    for (system, shift) in [("pendulum", 1e6 * TAU), ("quadrotor", 5e6)] {
        let (plant, split) = simulated(system, 2, 40);
        let model = shaken(untrained(json!({"mlp": {"width": 4}}), &plant, &split), 0.01);
        let (near, width) = (&split.train[0], plant.system.state_width());
        let mut state = near.state(0).to_vec();
        state[0] += shift;
        let far = Trajectory::new("far", plant.period, width, state, near.ports(0).to_vec());
        let near = near.slice(0..1);
        let windows = [&near, &far].map(|run| Window { run, start: 0 });
        let predictor = Predictor::new(&model, windows[0], &Backend::default());
        let mut states = predictor.rollouts(&windows, 300);
        let (near, far) = states.split_at_mut(300 * width);
        far.iter_mut().step_by(width).for_each(|x| *x -= shift);
        assert!(relative(far, near) < 1e-4, "{system}");
    }
}
