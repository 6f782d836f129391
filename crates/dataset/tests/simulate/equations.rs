use cotangent_dataset::simulate::{PENDULUM_CONTRACTION_RATE, Simulator};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use crate::{gap, named};

/// A run made by scripts/mujoco_fixtures.py.
#[derive(Deserialize)]
struct Case {
    system: String,
    seconds: f64,
    start: Vec<f64>,
    energy: f64,
    ports: Vec<f64>,
    end: Vec<f64>,
}

#[test]
fn flows_and_energies_match_mujoco() {
    let cases: Vec<Case> = serde_json::from_str(include_str!("mujoco.json")).unwrap();
    assert_eq!(cases.len(), 33);
    for case in cases {
        let simulator = named(&case.system);
        let end = simulator.flow(&case.start, &case.ports, case.seconds).unwrap();
        let error = gap(&end, &case.end);
        assert!(error < 1e-8, "{}: the states differ by {error:e}", case.system);
        let error = (simulator.energy(&case.start) - case.energy).abs();
        assert!(error < 1e-9, "{}: the energies differ by {error:e}", case.system);
    }
}

#[test]
fn the_two_link_chain_matches_its_check_vector() {
    #[rustfmt::skip]
    let (state, rate) = (
        [0.6639146003, 0.7470264647, 0.0341886612, 0.4713896971, -0.4156638257, -0.0716794410,
         -0.8647616022, 0.1209820956, -0.4873917356, 0.4597020713, 0.3604240172, -0.7261671074],
        [0.1641273179, -0.1680934387, 0.4856500369, -0.1522213973, 0.0930413697, -2.3653901562,
         0.6405879230, 0.4802493366, -1.0173628958, 1.7202562821, -0.0133075865, -0.5803813982],
    );
    let chain = named("spherical_chain_2");
    assert!(gap(&chain.field(&state, &[]), &rate) < 1e-8);
    assert!((chain.energy(&state) - 0.2403734003).abs() < 1e-8);
}

#[test]
fn the_flat_systems_have_their_hamiltonians() {
    let state = [1.0, 2.0, 3.0, 4.0];
    assert_eq!(named("quartic").energy(&state), 50.5 + 4.25 + 2.0);
    assert_eq!(named("quartic").field(&state, &[]), [11.0, 17.0, -3.0, -9.0]);
    assert_eq!(named("separable-integral").energy(&state), 12.5 + 2.5 + 4.0);
    assert_eq!(named("separable-integral").field(&state, &[]), [3.0, 4.0, -1.0, -10.0]);
}

#[test]
fn energy_is_kept_unless_the_system_is_damped() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for &name in Simulator::names().iter().chain(&["spherical-chain-5"]) {
        let simulator = named(name);
        let start = simulator.sample_start(&mut random);
        let idle = vec![0.0; simulator.system().port_width()];
        let end = simulator.flow(&start, &idle, if name == "hopper" { 0.6 } else { 20.0 }).unwrap();
        let change = simulator.energy(&end) - simulator.energy(&start);
        match name {
            "pendulum" | "double-pendulum" | "quadrotor" => assert!(change < -1.0, "{name}"),
            "hopper" => assert!(change < -10.0, "it falls, and its leg is damped"),
            "servo" => assert!(simulator.energy(&end) < -0.78, "it is pulled to hang still"),
            _ => assert!(change.abs() < 1e-6, "{name}: {change:e}"),
        }
    }
}

#[test]
fn the_pendulum_contracts_at_its_stated_rate() {
    let (pendulum, nudge) = (named("pendulum"), 1e-5);
    let column = |a: f64, b: f64| {
        let [ahead, behind] = [nudge, -nudge]
            .map(|by| pendulum.flow(&[2.0 + a * by, -1.0 + b * by], &[1.5], 1.0).unwrap());
        [0, 1].map(|row| (ahead[row] - behind[row]) / (2.0 * nudge))
    };
    let ([a, c], [b, d]) = (column(1.0, 0.0), column(0.0, 1.0));
    assert!(((a * d - b * c).ln() + PENDULUM_CONTRACTION_RATE).abs() < 1e-6);
}

#[test]
fn a_flow_runs_backwards_and_refuses_bad_states() {
    let (acrobot, start) = (named("acrobot"), [1.0, 2.0, -1.0, 0.5]);
    let end = acrobot.flow(&start, &[2.0], 0.7).unwrap();
    assert!(gap(&acrobot.flow(&end, &[2.0], -0.7).unwrap(), &start) < 1e-9);
    assert_eq!(acrobot.flow(&start, &[2.0], 0.0).unwrap(), start);
    let error = |state: &[f64]| acrobot.flow(state, &[0.0], 1.0).unwrap_err().to_string();
    assert_eq!(error(&start[..3]), "acrobot takes 4 state values, not 3");
    assert!(error(&[f64::NAN; 4]).contains("not finite"));
    assert!(error(&[1e200; 4]).contains("not finite"));
}
