use cotangent_control::{ControlError, ControlModel, Cost, Regulator};

use crate::systems::{Truth, hover, slider, slider_plant};

const WIDE: &[[f64; 2]] = &[[-10.0, 10.0]];

#[test]
fn the_gain_is_the_riccati_solution_and_contact_is_cancelled() {
    let cost = Cost { state: vec![4.0, 1.0], input: vec![0.5] };
    let regulator = Regulator::new(&mut slider(), &[1.0, 0.0], &[2.0], &cost, WIDE).unwrap();
    let input = |state: [f64; 2]| regulator.actuation(&state)[0];
    // From scipy.linalg.solve_discrete_are.
    let gain = [2.46329099, 2.53841143];
    assert!((input([1.0, 0.0]) + 2.0).abs() < 1e-9);
    assert!((input([2.0, 0.0]) + 2.0 + gain[0]).abs() < 1e-6);
    assert!((input([1.0, 1.0]) + 2.0 + gain[1]).abs() < 1e-6);
    assert_eq!(input([-100.0, 0.0]), 10.0);
    let unbounded = Regulator::new(&mut slider(), &[1.0, 0.0], &[2.0], &cost, &[[-1e9, 1e12]]);
    assert!((unbounded.unwrap().actuation(&[1.0, 0.0])[0] + 2.0).abs() < 1e-9);
}

#[test]
fn an_unstable_mode_beyond_the_inputs_is_refused() {
    let step = |state: &[f64], ports: &[f64]| vec![1.1 * state[0], state[1] + ports[0]];
    let mut model = ControlModel::from_fn(&slider_plant(), step).unwrap();
    let cost = Cost { state: vec![1.0; 2], input: vec![1.0] };
    let regulator = Regulator::new(&mut model, &[0.0; 2], &[0.0], &cost, WIDE);
    assert!(matches!(regulator, Err(ControlError::NotStabilisable)));
}

#[test]
fn a_tumbling_body_is_stopped_although_its_position_cannot_be_steered() {
    let truth = Truth::of("rigid-body");
    let (mut model, goal) = (truth.model(), hover([0.0; 3], 1.0));
    let regulator =
        Regulator::new(&mut model, &goal, &[], &truth.cost, &truth.ranges.ports).unwrap();
    let start = [0.0, 0.0, 0.0, -0.5, 0.5, -0.5, 0.5, 0.0, 0.0, 0.0, 1.0, -2.0, 0.5];
    let end = truth.run(&start, 20.0, |_, state| regulator.actuation(state));
    assert!(model.tangent().distance(&end, &goal) < 1e-3);
}

#[test]
fn the_slope_of_dry_friction_does_not_enter_the_gain() {
    let cost = cotangent_control::Cost { state: vec![10.0, 1.0], input: vec![0.1] };
    let [smooth, worn] = [0.0, 0.5].map(|friction| {
        let step = move |state: &[f64], ports: &[f64]| {
            crate::systems::slide(
                state,
                &[ports[0], ports[1] - friction * (state[1] / 0.01).tanh()],
            )
        };
        let plant = crate::systems::slider_plant();
        let mut model = cotangent_control::ControlModel::from_fn(&plant, step).unwrap();
        let regulator = Regulator::new(&mut model, &[0.0, 0.0], &[0.0], &cost, &[[-9.0, 9.0]]);
        regulator.unwrap().actuation(&[0.1, 0.2])[0]
    });
    assert!(smooth < -1.0 && (worn / smooth - 1.0).abs() < 1e-3, "{smooth}, {worn}");
}
