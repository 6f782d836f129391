//! RATTLE (Hairer, Lubich and Wanner, *Geometric Numerical Integration*, chapter VII.1).

use burn::prelude::*;

use crate::chain::{link_dots, scale_links};
use crate::{ChainMass, Constraint, PhasePoint, Spheres};

/// RATTLE for a chain with `slope = ∇V`. Symplectic, of order 2, and it keeps `|qᵢ| = 1` and
/// `qᵢ·pᵢ = 0`.
///
/// It is Störmer–Verlet with the constant mass `m ⊗ I₃` and impulses along the links. The first
/// ones, which bring the links back to unit length, take `iterations` of a simplified Newton
/// method; each multiplies the error by about the angle that a link turns in the step. The second
/// ones are radial, so they drop out of the tangent momenta.
pub fn rattle(
    point: &PhasePoint,
    h: f64,
    iterations: usize,
    mass: &ChainMass,
    slope: impl Fn(&Tensor<2>) -> Tensor<2>,
) -> PhasePoint {
    let PhasePoint { q, p } = point;
    let rods = mass.at(q);
    // The excess length is formed from the drift, which keeps its precision when h is small.
    // Round-off in |q| is left alone: correcting it within h would take an impulse of size 1/h.
    let stretch =
        |velocity: &Tensor<2>| link_dots(&(q.clone() + velocity.clone() * (h / 2.0)), velocity);
    let mut kick = slope(q) * (-h / 2.0);
    let mut velocity = mass.accelerate(p.clone() + kick.clone());
    for _ in 0..=iterations {
        let impulse = scale_links(q, &rods.response.solve(stretch(&velocity)));
        velocity = velocity - mass.accelerate(impulse.clone());
        kick = kick - impulse;
    }
    let drift = velocity * h;
    let end = q.clone() + drift.clone();
    let kick = kick + slope(&end) * (-h / 2.0);
    let radial = scale_links(&end, &link_dots(&end, p));
    PhasePoint { q: drift, p: Spheres.project(&end, &kick) - radial }
}
