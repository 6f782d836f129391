//! Symplectic methods on flat space (Hairer, Lubich and Wanner, *Geometric Numerical
//! Integration*, chapter VI.3).

use burn::prelude::*;

use crate::PhasePoint;

/// Störmer–Verlet for `H = T(p) + V(q)`, given `velocity = ∇T` and `slope = ∇V`: half a kick, a
/// drift, half a kick. Explicit, symplectic, of order 2.
pub fn stormer_verlet(
    point: &PhasePoint,
    h: f64,
    velocity: impl Fn(&Tensor<2>) -> Tensor<2>,
    slope: impl Fn(&Tensor<2>) -> Tensor<2>,
) -> PhasePoint {
    let first = slope(&point.q) * (-h / 2.0);
    let drift = velocity(&(point.p.clone() + first.clone())) * h;
    let second = slope(&(point.q.clone() + drift.clone())) * (-h / 2.0);
    PhasePoint { q: drift, p: first + second }
}

/// The implicit midpoint rule `z⁺ = z + h field((z + z⁺) / 2)`, of order 2.
///
/// The equation is solved by a fixed number of `iterations` from an Euler step. Each multiplies
/// the residual by about `h ω / 2` for the fastest frequency `ω`, and the step is symplectic for
/// any Hamiltonian up to that residual.
pub fn implicit_midpoint(
    point: &PhasePoint,
    h: f64,
    iterations: usize,
    field: impl Fn(&PhasePoint) -> PhasePoint,
) -> PhasePoint {
    let iterate = |slope, _| field(&(point.clone() + slope * (h / 2.0)));
    (0..iterations).fold(field(point), iterate) * h
}
