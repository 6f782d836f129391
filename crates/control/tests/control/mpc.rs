use std::f64::consts::{PI, TAU};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cotangent_control::{ControlModel, Cost, Mpc, MpcConfig, Sensing};

use crate::systems::{Cartpole, Truth, hover, slide, slider, slider_plant};

fn slider_config() -> MpcConfig {
    MpcConfig::new(Cost { state: vec![100.0, 1.0], input: vec![1e-3] }, vec![[-10.0, 10.0]])
}

#[test]
fn one_iteration_a_step_swings_up_a_cartpole_whose_angle_wraps() {
    let truth = Truth::of("cartpole");
    let model = ControlModel::new(&Cartpole::new(&truth.plant)).unwrap();
    let (tangent, [low, high]) = (model.tangent().clone(), truth.ranges.ports[0]);
    let mut mpc = Mpc::new(model, MpcConfig::new(truth.cost.clone(), vec![[low, high]])).unwrap();
    let end = truth.run(&[0.0, 0.0, PI, 0.0], 8.0, |_, state| {
        let measured = [state[0], state[1], state[2].rem_euclid(TAU), state[3]];
        let force = mpc.update(&measured, &[0.0; 4], &[]).unwrap();
        assert!((low..=high).contains(&force[0]));
        force
    });
    assert!(tangent.distance(&end, &[0.0; 4]) < 1e-3, "{end:?}");
    assert_eq!(mpc.prediction().len(), 51 * 4);
}

#[test]
fn a_quadrotor_recovers_whatever_the_sign_of_its_quaternion() {
    let truth = Truth::of("quadrotor");
    let mut config = MpcConfig::new(truth.cost.clone(), vec![[0.0, 6.0]; 4]);
    config.horizon = 40;
    let (mut mpc, goal) = (Mpc::new(truth.model(), config).unwrap(), hover([0.5, 0.0, 1.0], -1.0));
    let start = [0.0, 0.0, 0.0, 0.8, 0.6, 0.0, 0.0, 0.5, 0.0, 0.0, 0.0, 1.0, 0.0];
    let end = truth.run(&start, 6.0, |step, state| {
        let mut measured = state.to_vec();
        measured[3..7].iter_mut().for_each(|part| *part *= [1.0, -1.0][step % 2]);
        mpc.update(&measured, &goal, &[]).unwrap()
    });
    let distance = truth.model().tangent().distance(&end, &goal);
    assert!(distance < 1e-2, "{distance}");
}

#[test]
fn a_moving_reference_is_tracked_better_with_a_forecast_of_the_contact() {
    let times = (0..120).map(|step| 0.1 * f64::from(step));
    let reference: Vec<_> = times.clone().flat_map(|t| [t.sin(), t.cos()]).collect();
    let contact: Vec<_> = times.map(|t| if (2.0..4.0).contains(&t) { 5.0 } else { 0.0 }).collect();
    let [told, untold] = [true, false].map(|forecast| {
        let mut mpc = Mpc::new(slider(), slider_config()).unwrap();
        let (mut state, mut worst) = (vec![0.0, 1.0], 0.0_f64);
        for step in 0..60 {
            let forces = if forecast { &contact[step..] } else { &[0.0] };
            let input = mpc.update(&state, &reference[2 * step..], forces).unwrap();
            state = slide(&state, &[input[0], contact[step]]);
            worst = worst.max((state[0] - reference[2 * step + 2]).abs());
        }
        worst
    });
    assert!(told < 0.01 && untold > 5.0 * told, "{told} against {untold}");
}

#[test]
fn a_warm_update_is_two_passes_and_one_set_of_jacobians() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let model = ControlModel::from_fn(&slider_plant(), move |state, ports| {
        counter.fetch_add(1, Ordering::Relaxed);
        slide(state, ports)
    });
    let mut mpc = Mpc::new(model.unwrap(), slider_config()).unwrap();
    mpc.update(&[1.0, 0.0], &[0.0; 2], &[0.0]).unwrap();
    calls.store(0, Ordering::Relaxed);
    mpc.update(&[0.9, 0.0], &[0.0; 2], &[0.0]).unwrap();
    // One rollout, central differences in four arguments, and a line search of one tile.
    assert_eq!(calls.load(Ordering::Relaxed), 50 * (1 + 8 + 16));
}

#[test]
fn bad_updates_are_named_and_keep_the_solution() {
    let mut mpc = Mpc::new(slider(), slider_config()).unwrap();
    mpc.update(&[1.0, 0.0], &[0.0; 2], &[0.0]).unwrap();
    let mut error = |state: &[f64], reference: &[f64], contact: &[f64]| {
        mpc.update(state, reference, contact).unwrap_err().to_string()
    };
    assert!(error(&[f64::NAN, 0.0], &[0.0; 2], &[0.0]).contains("the state has NaN for x"));
    assert!(
        error(&[0.0; 2], &[0.0; 3], &[0.0]).contains("reference needs a value for each of (x, v)")
    );
    assert!(error(&[0.0; 2], &[0.0; 2], &[]).contains("forecast needs a value for each of (f)"));
    assert_eq!(mpc.prediction()[0], 1.0);
    mpc.reset();
    assert!(mpc.prediction().is_empty());
}

#[test]
fn with_sensing_it_needs_only_the_position_and_makes_up_for_a_steady_force() {
    let sensing = Sensing::exact(&slider()).with_measured(vec![0]).with_noise(vec![1e-3, 0.0]);
    let mut mpc = Mpc::new(slider(), slider_config()).unwrap().with_sensing(&sensing).unwrap();
    let end = (0..300).fold(vec![0.0, 0.0], |state, step| {
        let seen = if step == 30 { f64::NAN } else { state[0] };
        slide(&state, &[mpc.update(&[seen], &[1.0, 0.0], &[0.0]).unwrap()[0], 2.0])
    });
    assert!((end[0] - 1.0).hypot(end[1]) < 1e-4, "{end:?}");
    assert!(mpc.update(&end, &[1.0, 0.0], &[0.0]).is_err());
}
