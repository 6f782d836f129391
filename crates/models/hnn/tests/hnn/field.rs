//! The vector fields, against outside numbers and against each other.

use burn::prelude::*;
use cotangent_core::integrate::Tableau;
use cotangent_core::ops::{dot, in_f64, row, unit, values};
use cotangent_core::state::BlockKind;
use cotangent_core::{Dynamics, Init, Mlp};
use cotangent_hnn::integrators::{in_substeps, runge_kutta};
use cotangent_hnn::{Constraint, Integrator, PhasePoint, Spheres};

use crate::support::*;

#[test]
fn the_two_link_chain_matches_the_check_vector() {
    let point = |entries: [[f64; 6]; 2]| {
        PhasePoint::of_state(&spheres(true, 0), &rows(entries.as_flattened(), 1))
    };
    let z = point([
        [0.6639146003, 0.7470264647, 0.0341886612, 0.4713896971, -0.4156638257, -0.0716794410],
        [-0.8647616022, 0.1209820956, -0.4873917356, 0.4597020713, 0.3604240172, -0.7261671074],
    ]);
    let expected = point([
        [0.1641273179, -0.1680934387, 0.4856500369, -0.1522213973, 0.0930413697, -2.3653901562],
        [0.6405879230, 0.4802493366, -1.0173628958, 1.7202562821, -0.0133075865, -0.5803813982],
    ]);
    let chain = Chain::new(2);
    let errors = [
        largest(chain.energy(&z) - 0.2403734003),
        distance(Spheres.field(&z, chain.gradient(&z)), expected),
    ];
    println!("errors of H and of the field: {errors:?}");
    assert!(errors.iter().all(|error| *error < 1e-8), "{errors:?}");
}

/// A constraint that gives nothing but its projector.
#[derive(Debug)]
struct ByProjector;

impl Constraint for ByProjector {
    fn project(&self, q: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2> {
        Spheres.project(q, vector)
    }
}

#[test]
fn the_projector_alone_gives_the_field_on_spheres() {
    let (z, gradient) = (on_spheres(4, 2, 0), PhasePoint::split(&random([4, 12], 1)));
    let error = distance(ByProjector.field(&z, gradient.clone()), Spheres.field(&z, gradient));
    assert!(error < 1e-9, "{error:e}");
    let (along, vector) = (random([4, 6], 2), random([4, 6], 3));
    let exact = Spheres.derivative(&z.q, &along, &vector);
    assert!(largest(exact - ByProjector.derivative(&z.q, &along, &vector)) < 1e-9);
}

/// `x² + 2 y² + 3 z² = 6`.
#[derive(Debug)]
struct Ellipsoid;

impl Ellipsoid {
    fn normal(q: &Tensor<2>) -> Tensor<2> {
        q.clone() * row(&[1.0, 2.0, 3.0], q)
    }

    fn start() -> PhasePoint {
        let q = rows(&[1.0; 3], 1);
        PhasePoint { p: Self.project(&q, &rows(&[0.9, -0.4, 0.3], 1)), q }
    }

    fn error(z: &PhasePoint) -> f64 {
        let normal = Self::normal(&z.q);
        largest(Tensor::cat(vec![dot(&normal, &z.q) - 6.0, dot(&normal, &z.p)], 1))
    }
}

impl Constraint for Ellipsoid {
    fn project(&self, q: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2> {
        let normal = unit(Self::normal(q));
        vector.clone() - normal.clone() * dot(&normal, vector)
    }
}

#[test]
fn on_an_ellipsoid_the_field_does_not_depend_on_how_h_is_extended() {
    let z = Ellipsoid::start();
    let gradient = PhasePoint { q: rows(&[0.3, -0.2, 1.0], 1), p: z.p.clone() };
    // The gradient of 0.7 n(q)·p, which is zero on the manifold.
    let extension = PhasePoint { q: Ellipsoid::normal(&z.p), p: Ellipsoid::normal(&z.q) } * 0.7;
    let fields = [gradient.clone(), gradient + extension].map(|it| Ellipsoid.field(&z, it));
    assert!(distance(fields[0].clone(), fields[1].clone()) < 1e-9);
}

#[test]
fn a_model_on_an_ellipsoid_stays_on_it_and_keeps_its_energy() {
    let free = in_f64(&build(&system(&[(BlockKind::Prismatic, 3)], true, 0), |_| {}).unwrap());
    let free = free.with_stepping(0.4, Integrator::Rk4, 10).unwrap();
    let held = free.clone().with_constraint(Ellipsoid).unwrap();
    let start = Ellipsoid::start().join();
    let end = held.step(start.clone(), None);
    assert!(largest(end.clone() - start.clone()) > 0.1);
    assert!(Ellipsoid::error(&PhasePoint::split(&end)) < 1e-6);
    assert!(largest(held.hamiltonian(end) - held.hamiltonian(start.clone())) < 1e-6);
    assert!(Ellipsoid::error(&PhasePoint::split(&free.step(start, None))) > 1e-2);
    let refusal = held.with_stepping(0.4, Integrator::Midpoint, 1).unwrap_err().to_string();
    assert!(refusal.contains("given by its projector"), "{refusal}");
}

#[test]
fn five_links_keep_their_energy_and_their_vertical_angular_momentum() {
    let (chain, start) = (Chain::new(5), on_spheres(2, 5, 0));
    let field = |z: &_| Spheres.field(z, chain.gradient(z));
    let end = in_substeps(&start, 0.05, 10, |z, h| runge_kutta(&Tableau::RK4, z, h, field));
    assert!(largest(chain.energy(&end) - chain.energy(&start)) < 1e-6);
    let spin = |z: &PhasePoint| {
        let [q, p] = [&z.q, &z.p].map(|part| part.clone().reshape([2, 5, 3]));
        q.cross(p, 2).narrow(2, 2, 1).sum_dim(1).reshape([2, 1])
    };
    assert!(largest(spin(&end) - spin(&start)) < 1e-6);
}

#[test]
fn a_networks_input_derivatives_match_finite_differences() {
    let mut init = Init::new(0, &Device::flex());
    let net = in_f64(&Mlp::new(3, &[6, 5], 2, 1.0, &mut init));
    let (x, tangent, cotangent) = (random([4, 3], 1), random([4, 3], 2), random([4, 2], 3));
    let at = |step: f64| net.forward(x.clone() + tangent.clone() * step);
    let linearised = net.with_input_gradient(x.clone());
    let pushed = linearised.push_forward(tangent.clone());
    assert!(largest(pushed.clone() - (at(1e-5) - at(-1e-5)) / 2e-5) < 1e-8);
    let pulled = linearised.pull_back(cotangent.clone());
    assert!(largest(dot(&pulled, &tangent) - dot(&pushed, &cotangent)) < 1e-13);
    assert_eq!(values(linearised.output()), values(at(0.0)));
}
