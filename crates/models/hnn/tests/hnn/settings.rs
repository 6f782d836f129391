//! Settings that are refused, and the formula of a first integral.

use cotangent_core::Dynamics;
use cotangent_core::ops::{in_f64, values};
use cotangent_core::state::{BlockKind, System};
use cotangent_hnn::{Dissipation, Form, HnnConfig, Integrator};

use crate::support::*;

fn assert_refused(system: &System, adjust: impl Fn(&mut HnnConfig), words: &str) {
    let error = build(system, adjust).map(|_| ()).expect_err(words).to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn pairings_that_make_no_sense_are_refused_with_the_reason() {
    let (flat, curved) = (joints(true, 0), spheres(true, 0));
    for (system, form, integrator, words) in [
        (&flat, None, Integrator::Cf4, "model.integrator: Lie group methods turn the links"),
        (&flat, None, Integrator::LieEuler, "this state has none"),
        (&flat, None, Integrator::Rattle, "without constraints it is \"verlet\""),
        (&flat, None, Integrator::Verlet, "needs H = T(p) + V(q)"),
        (&flat, Some(Form::General), Integrator::Verlet, "needs H = T(p) + V(q)"),
        (&flat, Some(Form::Chain), Integrator::Rk4, "model.form: \"chain\" needs sphere blocks"),
        (&curved, None, Integrator::Verlet, "would leave the spheres"),
        (&curved, None, Integrator::Midpoint, "would leave the spheres"),
        (&curved, Some(Form::General), Integrator::Rattle, "constant mass matrix"),
        (&curved, Some(Form::Separable), Integrator::Cf4, "this form is for joints"),
        (&joints(false, 0), Some(Form::General), Integrator::Rk4, "velocities into momenta"),
    ] {
        assert_refused(system, |c| (c.form, c.integrator) = (form, Some(integrator)), words);
    }
    assert_refused(&curved, |c| c.dissipation = Some(Dissipation::Coulomb), "model.dissipation");
    assert_refused(&flat, |c| c.substeps = Some(0), "model.substeps: 0 is not 1 to 64");
    assert_refused(&flat, |c| c.width = usize::MAX, "model.width");
    assert_refused(&flat, |c| c.first_integral_weight = f64::NAN, "model.first_integral_weight");
}

#[test]
fn a_formula_that_cannot_be_read_is_refused_at_its_place() {
    for (formula, words) in [
        ("q1 + r", "no column \"r\"; it has q1, q2, p1"),
        ("q1 +", "expected a number, a column or a bracket at the end"),
        ("q1 p1", "expected an operator at \"p1\""),
        ("q1^p1", "expected a number as the exponent at \"p1\""),
        ("(q1", "expected a \")\""),
        ("`q1", "expected a \"`\""),
        ("erf(q1)", "no function \"erf\""),
        ("1 + 2", "names no column"),
        ("log(q1)", "not finite on the training data"),
        (&"(".repeat(499), "at the end"),
        (&"(".repeat(501), "longer than 500"),
    ] {
        assert_refused(&joints(true, 0), |c| c.first_integral = Some(formula.into()), words);
    }
}

#[test]
fn the_penalty_is_in_proportion_to_the_formulas_change() {
    let system = system(&[(BlockKind::Prismatic, 1)], true, 0);
    let formula = "-q1^2 - 2.5e-1 * `p1` / 2 + (3 - cos(q1)) ^ -0.5 + p1^3";
    let value =
        |x: &[f64]| -x[0] * x[0] - x[1] / 8.0 + (3.0 - x[0].cos()).powf(-0.5) + x[1].powi(3);
    let model = in_f64(&build(&system, |c| c.first_integral = Some(formula.into())).unwrap());
    let state = states(&system, 4, 4);
    let step = model.training_step(state.clone(), None);
    let (state, next, residuals) =
        (values(state), values(step.next), values(step.residuals.unwrap()));
    let gain = |i: usize| residuals[i] / (value(&next[2 * i..]) - value(&state[2 * i..]));
    assert!(gain(0) > 0.0 && (1..4).all(|i| (gain(i) / gain(0) - 1.0).abs() < 1e-9));
}
