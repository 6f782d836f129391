//! Orders of convergence, and what each method keeps over a long run.

use burn::prelude::*;
use cotangent_core::integrate::Tableau;
use cotangent_core::ops::{dot, values};
use cotangent_hnn::integrators::*;
use cotangent_hnn::{Constraint, Integrator, PhasePoint, Spheres};

use crate::support::*;

type Method<'a> = Box<dyn Fn(&PhasePoint, f64) -> PhasePoint + 'a>;

fn on_chain<'a>(
    integrator: Integrator,
    chain: &'a Chain,
    gradient: impl Fn(&PhasePoint) -> PhasePoint + Copy + 'a,
) -> Method<'a> {
    let field = move |z: &_| Spheres.field(z, gradient(z));
    Box::new(move |z, h| match integrator {
        Integrator::Euler => runge_kutta(&Tableau::EULER, z, h, field),
        Integrator::Rk4 => runge_kutta(&Tableau::RK4, z, h, field),
        Integrator::LieEuler => lie_euler(z, h, gradient),
        Integrator::Cf4 => cf4(z, h, gradient),
        Integrator::Rattle => rattle(z, h, 8, &chain.mass, |_| chain.weight.clone()),
        _ => unreachable!(),
    })
}

/// On `H = |p|² / 2 + |q|⁴ / 4`.
fn on_flat(integrator: Integrator) -> Method<'static> {
    let slope = |q: &Tensor<2>| q.clone() * dot(q, q);
    let field = move |z: &PhasePoint| PhasePoint { q: z.p.clone(), p: -slope(&z.q) };
    Box::new(move |z, h| match integrator {
        Integrator::Rk4 => runge_kutta(&Tableau::RK4, z, h, field),
        Integrator::Verlet => stormer_verlet(z, h, Tensor::clone, slope),
        Integrator::Midpoint => implicit_midpoint(z, h, 8, field),
        _ => unreachable!(),
    })
}

fn flat_start() -> PhasePoint {
    PhasePoint::split(&rows(&[1.0, 0.3, -0.2, 0.5], 1))
}

fn assert_order(
    name: Integrator,
    method: Method,
    start: &PhasePoint,
    exact: &PhasePoint,
    claim: f64,
) {
    let error = |steps| distance(in_substeps(start, 0.2, steps, &method), exact.clone());
    let order = (error(4) / error(8)).log2();
    println!("{name:?}: order {order:.2}");
    assert!((order - claim).abs() < 0.3, "{name:?} has order {order}");
}

#[test]
fn each_method_has_its_order() {
    use Integrator::*;
    let (chain, start) = (Chain::new(2), on_spheres(3, 2, 0));
    let method = |integrator| on_chain(integrator, &chain, |z| chain.gradient(z));
    let exact = in_substeps(&start, 0.2, 32, method(Rk4));
    for (name, claim) in [(Euler, 1.0), (LieEuler, 1.0), (Rattle, 2.0), (Rk4, 4.0), (Cf4, 4.0)] {
        assert_order(name, method(name), &start, &exact, claim);
    }
    let exact = in_substeps(&flat_start(), 0.2, 32, on_flat(Rk4));
    for name in [Verlet, Midpoint] {
        assert_order(name, on_flat(name), &flat_start(), &exact, 2.0);
    }
}

#[test]
fn the_exponential_is_exact_on_both_sides_of_its_series() {
    // With H = |p|² / 2 a link turns at a constant rate, which Lie–Euler follows exactly.
    for angle in [0.0, 1e-9, 0.0999, 0.1001, 2.5_f64] {
        let z = PhasePoint::split(&rows(&[1.0, 0.0, 0.0, 0.0, angle, 0.0], 1));
        let moved = lie_euler(&z, 1.0, |z| PhasePoint { q: z.q.zeros_like(), p: z.p.clone() });
        let (sin, cos) = angle.sin_cos();
        let exact = rows(&[cos, sin, 0.0, -angle * sin, angle * cos, 0.0], 1);
        assert!(largest((z + moved).join() - exact) < 2e-15, "at {angle}");
    }
}

/// A measure of every point of a run.
fn along(
    method: Method,
    start: PhasePoint,
    h: f64,
    steps: usize,
    measure: impl Fn(&PhasePoint) -> f64,
) -> Vec<f64> {
    let advance = |z: &mut PhasePoint, _| {
        *z = z.clone() + method(z, h);
        Some(measure(z))
    };
    (0..steps).scan(start, advance).collect()
}

fn worst(errors: &[f64]) -> f64 {
    errors.iter().map(|error| error.abs()).max_by(f64::total_cmp).unwrap()
}

/// The largest energy error in the last quarter of a run over that in the first.
fn growth(errors: &[f64]) -> f64 {
    worst(&errors[errors.len() * 3 / 4..]) / worst(&errors[..errors.len() / 4])
}

/// The spherical pendulum's gradient, written out because the long runs call it so often.
fn pendulum(chain: &Chain) -> impl Fn(&PhasePoint) -> PhasePoint + Copy {
    |z| PhasePoint { q: chain.weight.clone(), p: z.p.clone() }
}

#[test]
fn manifold_methods_keep_the_constraints_and_rk4_does_not() {
    use Integrator::*;
    let (single, double) = (Chain::new(1), Chain::new(2));
    // Only RATTLE couples the links in keeping their constraints, so only it needs two.
    for (name, links) in [(LieEuler, 1), (Cf4, 1), (Rk4, 1), (Rattle, 2)] {
        let method = on_chain(name, [&single, &double][links - 1], pendulum(&single));
        let error = worst(&along(method, on_spheres(1, links, 3), 0.01, 10_000, constraint_error));
        println!("{name:?}: constraint error {error:.1e}");
        assert!(if name == Rk4 { error > 1e-8 } else { error < 1e-12 }, "{name:?}: {error:e}");
    }
}

#[test]
fn symplectic_methods_have_no_energy_drift_and_the_others_do() {
    use Integrator::*;
    let chain = Chain::new(1);
    let quartic = |z: &PhasePoint| dot(&z.p, &z.p) * 0.5 + dot(&z.q, &z.q).square() * 0.25;
    for (name, drifts) in
        [(Verlet, false), (Midpoint, false), (Rk4, true), (Rattle, false), (Cf4, true)]
    {
        let curved = matches!(name, Rattle | Cf4);
        let energy = |z: &_| values(if curved { chain.energy(z) } else { quartic(z) })[0];
        let (method, start) = match curved {
            true => (on_chain(name, &chain, pendulum(&chain)), on_spheres(1, 1, 3)),
            false => (on_flat(name), flat_start()),
        };
        let first = energy(&start);
        let growth = growth(&along(method, start, 0.15, 1000, |z| energy(z) - first));
        println!("{name:?}: the energy error grows {growth:.2} times");
        assert!(if drifts { growth > 2.5 } else { growth < 1.2 }, "{name:?}: {growth}");
    }
}
