//! What holds for every value of the weights.

use burn::prelude::*;
use cotangent_core::Dynamics;
use cotangent_core::ops::values;
use cotangent_core::state::{Block, BlockKind, System};
use cotangent_smm::Smm;
use nalgebra::DMatrix;
use serde_json::{Value, json};

use crate::{assert_close, build, scattered, shaken, system, table};

const SAMPLES: usize = 24;

/// A cart and two links with each kind of mass matrix and potential, and these further settings.
fn variants(further: Value) -> impl Iterator<Item = (Value, Smm)> {
    let chain = json!({ "lengths": [0.7, 0.4] });
    [
        json!({}),
        json!({ "periodic": false }),
        json!({ "mass": "net", "potential": "net" }),
        json!({ "mass": "net", "potential": "net", "periodic": false, "normalise": false }),
        json!({ "chain": chain }),
        json!({ "chain": chain, "mass": { "residual": "net" }, "potential": { "residual": "net" } }),
        json!({ "chain": chain, "mass": { "kind": "fixed", "residual": "fourier" } }),
    ]
    .into_iter()
    .map(move |mut settings| {
        settings["width"] = 6.into();
        settings.as_object_mut().unwrap().extend(further.as_object().unwrap().clone());
        (settings.clone(), shaken(build(system("prr", 0), settings), 1.0))
    })
}

fn frictionless() -> Value {
    json!({ "friction": { "viscous": "absent", "coulomb": "absent" } })
}

fn states() -> Tensor<2> {
    table(SAMPLES, scattered(6 * SAMPLES, 7.0))
}

/// The rate of change of the energy along the motion, as a share of the size of its terms.
fn power(model: &Smm) -> Vec<f64> {
    let (state, accelerations) = (values(states()), values(model.acceleration(&states(), None)));
    let along = |speeds: f64, forces: f64| {
        let rate = |(at, a): (usize, &f64)| [speeds * state[2 * at + 1], forces * a];
        let nudge =
            table(SAMPLES, accelerations.iter().enumerate().flat_map(rate).collect()) * 1e-7;
        let energy = |state| model.energy(state).unwrap();
        values((energy(states() + nudge.clone()) - energy(states() - nudge)) / 2e-7)
    };
    let share = |(a, b): (f64, f64)| (a + b) / (a.abs() + b.abs());
    along(1.0, 0.0).into_iter().zip(along(0.0, 1.0)).map(share).collect()
}

#[test]
fn the_mass_matrix_is_positive_definite_for_large_random_weights() {
    for (settings, model) in variants(json!({})) {
        for entries in values(shaken(model, 2.0).mass_matrix(&states())).chunks(9) {
            let matrix = DMatrix::from_row_slice(3, 3, entries);
            assert_close(matrix.transpose().as_slice(), matrix.as_slice(), 1e-9);
            assert!(matrix.cholesky().is_some(), "{settings}: {entries:?}");
        }
    }
    // The test has force only if the series itself is indefinite at these weights.
    let (_, series) = variants(json!({})).next().unwrap();
    assert!(values(series.pivots(&states()).unwrap()).iter().any(|&pivot| pivot < 0.0));
}

/// Lagrange's equations by differences of the energy alone. An energy balance would not do, since
/// it cannot see a wrong force that does no work.
#[test]
fn the_accelerations_are_those_of_the_models_own_lagrangian() {
    const NUDGE: f64 = 1e-6;
    for (settings, model) in variants(frictionless()) {
        let (state, accelerations) =
            (values(states()), values(model.acceleration(&states(), None)));
        let moved = |by: &dyn Fn(usize) -> f64| {
            let shift = (0..state.len()).map(|at| if at % 2 == 0 { NUDGE * by(at) } else { 0.0 });
            let shift = table(SAMPLES, shift.collect());
            [states() + shift.clone(), states() - shift]
        };
        let [ahead, behind] = moved(&|at| state[at + 1]).map(|state| model.mass_matrix(&state));
        let (mass, rate) =
            (values(model.mass_matrix(&states())), values((ahead - behind) / (2.0 * NUDGE)));
        for joint in 0..3 {
            let [ahead, behind] = moved(&|at| f64::from(at % 6 == 2 * joint)).map(|state| {
                let resting = state.clone() * table(1, [1.0, 0.0].repeat(3));
                model.energy(state).unwrap() - model.energy(resting).unwrap() * 2.0
            });
            for (sample, slope) in values((ahead - behind) / (2.0 * NUDGE)).into_iter().enumerate()
            {
                let terms = (0..3).flat_map(|k| {
                    let (entry, at) = (9 * sample + 3 * joint + k, 3 * sample + k);
                    [mass[entry] * accelerations[at], rate[entry] * state[2 * at + 1]]
                });
                let (sum, size) =
                    terms.fold((0.0, 1e-3), |(sum, size), x| (sum + x, size + x.abs()));
                assert!((sum - slope).abs() < 1e-4 * size, "{settings}: {sum} against {slope}");
            }
        }
    }
}

#[test]
fn friction_only_dissipates_and_a_learned_force_need_not() {
    for learned in ["absent", "net", "fourier"] {
        for (settings, model) in
            variants(json!({ "friction": { "learned": learned } })).skip(2).take(3)
        {
            let power = power(&model);
            assert!(power.iter().all(|&share| share < 1e-6), "{settings}: {power:?}");
            assert!(power.iter().any(|&share| share < -1e-2), "{settings}: {power:?}");
        }
    }
    for force in ["net", "fourier", "analytic"] {
        let mut settings = frictionless();
        settings["force"] = force.into();
        let (_, model) = variants(settings).nth(4).unwrap();
        assert!(power(&model).iter().any(|&share| share > 1e-2), "{force}");
    }
}

#[test]
fn residuals_start_at_zero() {
    let ports = Some(table(SAMPLES, scattered(3 * SAMPLES, 9.0)));
    let step = |settings| values(build(system("prr", 3), settings).step(states(), ports.clone()));
    let chain = json!({ "lengths": [0.7, 0.4] });
    for kind in ["net", "fourier"] {
        let part = json!({ "residual": kind });
        let with = json!({
            "chain": chain, "mass": part, "potential": part, "input": part, "force": part,
            "friction": { "learned": kind },
        });
        assert_close(&step(with), &step(json!({ "chain": chain })), 1e-12);
    }
}

#[test]
fn a_step_is_of_fourth_order() {
    let end = |substeps: usize| {
        let mut settings = frictionless();
        (settings["chain"], settings["substeps"]) =
            (json!({ "lengths": [0.3, 0.2] }), substeps.into());
        build(system("rr", 0), settings).step(table(1, vec![1.0, 4.0, -2.0, 5.0]), None)
    };
    let exact = end(16);
    let error = |substeps| values((end(substeps) - exact.clone()).abs().sum())[0];
    let order = (error(1) / error(2)).log2();
    assert!((3.7..4.3).contains(&order), "{order}");
}

#[test]
fn a_state_of_momenta_moves_as_one_of_velocities() {
    let block = Block::new(BlockKind::Revolute, &["a", "b"], &["c", "d"]);
    let settings = json!({
        "chain": { "lengths": [0.7, 0.4] }, "mass": "fixed", "potential": "fixed",
        "friction": frictionless()["friction"],
    });
    let [of_velocities, of_momenta] = [block.clone(), block.with_momentum()]
        .map(|block| build(System::new::<&str>(vec![block], &[], &[]).unwrap(), settings.clone()));
    let with_momenta = |state: Tensor<2>| {
        let (m, x) = (values(of_velocities.mass_matrix(&state)), values(state));
        vec![x[0], x[1], m[0] * x[2] + m[1] * x[3], m[2] * x[2] + m[3] * x[3]]
    };
    let start = table(1, vec![0.5, -1.0, 2.0, 3.0]);
    let found = of_momenta.step(table(1, with_momenta(start.clone())), None);
    assert_close(&values(found), &with_momenta(of_velocities.step(start, None)), 1e-10);
}

#[test]
fn kept_terms_survive_as_settings() {
    let whole = build(system("pr", 1), json!({}));
    let kept: Vec<_> = (0..whole.num_params()).map(|index| index % 3 == 0).collect();
    let count = whole
        .open_terms()
        .iter()
        .zip(&kept)
        .filter(|(term, kept)| term.is_none() || **kept)
        .count();
    let pruned = build(system("pr", 1), serde_json::to_value(whole.keeping(&kept)).unwrap());
    assert_eq!(pruned.num_params(), count);
    assert!(pruned.open_terms().iter().all(Option::is_none));
}

#[test]
fn every_law_of_dry_friction_only_dissipates() {
    for sticks in [false, true] {
        let friction = json!({ "viscous": "absent", "sticks": sticks, "stribeck": "fit", "load": "fit", "asymmetry": "fit" });
        for (settings, model) in variants(json!({ "friction": friction })) {
            let powers = power(&model);
            assert!(powers.iter().all(|&power| power < 1e-5), "{settings}: {powers:?}");
            assert!(powers.iter().any(|&power| power < -1e-3), "{settings}: {powers:?}");
        }
    }
}

#[test]
fn a_hysteresis_never_gives_back_more_than_it_took() {
    for shape in [-3.0, -1.0, 0.0, 1.0] {
        let friction = json!({ "viscous": "absent", "coulomb": "absent", "hysteresis": 40.0, "hysteresis_travel": 0.1, "hysteresis_shape": shape });
        let model = build(system("p", 0), json!({ "friction": friction }));
        let start = table(3, vec![0.0, 0.1, 0.0, 1.0, 0.0, -4.0]);
        let energies = |state: &Tensor<2>| values(model.energy(state.clone()).unwrap());
        let (first, states) = (energies(&start), model.rollout(start, vec![None; 300]));
        for state in &states {
            assert!(energies(state).iter().zip(&first).all(|(now, first)| now <= first), "{shape}");
        }
        assert!(energies(&states[299])[2] < 0.9 * first[2], "{shape}");
    }
}
