//! The model with random weights: its field, its step and its fused form.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent_core::Dynamics;
use cotangent_core::ops::{dot, in_f64, values};
use cotangent_core::state::System;
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten};
use cotangent_hnn::{Constraint, Dissipation, Form, Hnn, Input, Integrator, PhasePoint, Spheres};

use crate::support::*;

fn model(system: &System, form: Form, integrator: Integrator) -> Hnn {
    build(system, |config| (config.form, config.integrator) = (Some(form), Some(integrator)))
        .unwrap()
}

#[test]
fn the_field_of_each_form_comes_from_its_hamiltonian() {
    let (flat, curved) = (joints(true, 0), spheres(true, 0));
    for (system, form) in [
        (&flat, Form::Separable),
        (&flat, Form::Mechanical),
        (&flat, Form::General),
        (&curved, Form::Chain),
        (&curved, Form::General),
    ] {
        let model = in_f64(&model(system, form, Integrator::Rk4));
        let z = PhasePoint::of_state(system, &states(system, 3, 4));
        let width = system.state_width();
        let partial = |i: usize| {
            let step: Vec<_> = (0..width).map(|j| f64::from(i == j) * 1e-5).collect();
            let step = PhasePoint::split(&rows(&step, 1));
            let at = |z: PhasePoint| model.hamiltonian(z.into_state(system));
            (at(z.clone() + step.clone()) - at(z.clone() - step)) / 2e-5
        };
        let by = PhasePoint::split(&Tensor::cat((0..width).map(partial).collect(), 1));
        let expected =
            if system == &flat { PhasePoint { q: by.p, p: -by.q } } else { Spheres.field(&z, by) };
        let error = distance(model.field(&z, None), expected);
        assert!(error < 1e-7, "{form:?}: {error:e}");
    }
}

#[test]
fn on_velocities_the_positions_move_at_the_logged_rate() {
    let (flat, curved) = (joints(false, 1), spheres(false, 1));
    for (system, form) in
        [(&flat, Form::Separable), (&flat, Form::Mechanical), (&curved, Form::Chain)]
    {
        let model = in_f64(&model(system, form, Integrator::Rk4));
        let model = model.with_stepping(1e-6, Integrator::Rk4, 1).unwrap();
        let state = states(system, 3, 4);
        let next = model.step(state.clone(), ports(system, 3));
        let change = PhasePoint::of_state(system, &(next - state.clone()));
        assert!(
            largest(change.q * 1e6 - PhasePoint::of_state(system, &state).p) < 1e-4,
            "{form:?}"
        );
        assert!(largest(change.p) < 1e-4, "{form:?}");
    }
}

#[test]
fn friction_takes_energy_out_and_nothing_else_changes_it() {
    for (system, dissipation) in [
        (joints(false, 0), Dissipation::None),
        (joints(false, 0), Dissipation::Viscous),
        (joints(true, 0), Dissipation::Coulomb),
        (spheres(false, 0), Dissipation::None),
        (spheres(false, 0), Dissipation::Viscous),
    ] {
        let adjust = |config: &mut cotangent_hnn::HnnConfig| {
            (config.dissipation, config.substeps) = (Some(dissipation), Some(5));
        };
        let (model, state) = (in_f64(&build(&system, adjust).unwrap()), states(&system, 20, 4));
        let gain = model.hamiltonian(model.step(state.clone(), None)) - model.hamiltonian(state);
        if dissipation == Dissipation::None {
            assert!(largest(gain) < 1e-6);
        } else {
            assert!(values(gain).iter().all(|gain| *gain < -1e-5), "{dissipation:?}");
        }
    }
}

#[test]
fn forces_leave_verlet_and_rattle_their_second_order() {
    for (system, form, integrator) in [
        (joints(true, 2), Form::Separable, Integrator::Verlet),
        (spheres(true, 2), Form::Chain, Integrator::Rattle),
    ] {
        let model = in_f64(&model(&system, form, integrator));
        let after = |integrator, substeps| {
            let model = model.clone().with_stepping(0.02, integrator, substeps).unwrap();
            model.step(states(&system, 3, 4), ports(&system, 3))
        };
        let exact = after(Integrator::Rk4, 8);
        let [coarse, fine] = [2, 4].map(|count| largest(after(integrator, count) - exact.clone()));
        let order = (coarse / fine).log2();
        assert!((order - 2.0).abs() < 0.3, "{integrator:?}: {order}");
    }
}

/// The largest change that a step makes to the symplectic area of two tangent vectors.
fn area_defect(model: &Hnn, system: &System) -> f64 {
    let curved = system == &spheres(true, 0);
    let z = PhasePoint::of_state(system, &states(system, 3, 4));
    let step =
        |z: PhasePoint| PhasePoint::of_state(system, &model.step(z.into_state(system), None));
    let [(a, moved_a), (b, moved_b)] = [5, 6].map(|seed| {
        let [ahead, behind] = [1e-5, -1e-5].map(|by| {
            let near = z.clone() + PhasePoint::split(&random([3, system.state_width()], seed)) * by;
            if curved { Spheres.nearest(&near) } else { near }
        });
        ((ahead.clone() - behind.clone()) * 5e4, (step(ahead) - step(behind)) * 5e4)
    });
    let area = |a: PhasePoint, b: PhasePoint| dot(&a.q, &b.p) - dot(&a.p, &b.q);
    largest(area(moved_a, moved_b) - area(a, b))
}

#[test]
fn verlet_midpoint_and_rattle_are_symplectic_and_euler_is_not() {
    let (flat, curved) = (joints(true, 0), spheres(true, 0));
    for (system, form, integrator) in [
        (&flat, Form::Separable, Integrator::Verlet),
        (&flat, Form::Mechanical, Integrator::Midpoint),
        (&flat, Form::General, Integrator::Midpoint),
        (&curved, Form::Chain, Integrator::Rattle),
        (&flat, Form::Separable, Integrator::Euler),
        (&curved, Form::Chain, Integrator::LieEuler),
    ] {
        let defect = area_defect(&in_f64(&model(system, form, integrator)), system);
        let euler = matches!(integrator, Integrator::Euler | Integrator::LieEuler);
        assert!(if euler { defect > 1e-4 } else { defect < 1e-7 }, "{integrator:?}: {defect:e}");
    }
}

#[test]
fn every_pairing_fuses_and_has_finite_gradients_at_rest() {
    use Form::*;
    use Integrator::*;
    for (system, form, integrator) in [
        (joints(true, 0), General, Midpoint),
        (joints(false, 2), Mechanical, Rk4),
        (joints(false, 2), Separable, Verlet),
        (spheres(true, 0), Chain, Cf4),
        (spheres(true, 0), General, Euler),
        (spheres(false, 1), Chain, LieEuler),
        (spheres(false, 1), Chain, Rattle),
    ] {
        let model = build(&system, |config| {
            (config.form, config.integrator) = (Some(form), Some(integrator));
            (config.input, config.iterations) = (Some(Input::Varying), 2);
            config.first_integral = Some("q1^2 + sin(p1)".into());
        });
        let (model, width, ports) = (model.unwrap(), system.state_width(), system.port_width());
        let eager = Eager::new(&model, width, ports, &Device::flex(), |model, state, ports| {
            let step = model.training_step(state, ports);
            (step.next.clone(), Tensor::cat(vec![step.next, step.residuals.unwrap()], 1))
        });
        let batch = |state: Tensor<2>| Batch {
            samples: 3,
            horizon: 1,
            start: state.cast(DType::F32).into_data().iter().collect(),
            inputs: vec![0.4; 3 * ports],
        };
        let moving = states(&system, 3, 4);
        let fused = Fused::compile(&eager, &batch(moving.clone())).unwrap();
        let PhasePoint { q, p } = PhasePoint::of_state(&system, &moving);
        let rest = batch(PhasePoint { q, p: p * 0.0 }.into_state(&system));
        for scan in [&fused as &dyn Scan, &eager] {
            let gradient = scan.gradient(&flatten(&model), &rest).1;
            assert!(gradient.iter().all(|entry| entry.is_finite()), "{integrator:?}");
            assert!(gradient.iter().any(|entry| *entry != 0.0), "{integrator:?}");
        }
    }
}
