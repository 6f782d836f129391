//! Lie group methods on a product of spheres (Celledoni et al., arXiv 2201.13254).
//!
//! SE(3) acts on each link by `(R, r)·(q, p) = (R q, R p + r × R q)`, which keeps `|q|` and `q·p`.
//! A method that moves only by that action keeps both to round-off. Neither method is symplectic.

use burn::prelude::*;
use cotangent_core::ops::{cross, dot};

use crate::PhasePoint;
use crate::constraint::{by_link, by_sample};

/// Below this squared angle, four terms of the exponential's series are exact in `f64`.
const SERIES_LIMIT: f64 = 0.01;

/// `z⁺ = exp(h f(z))·z`, of order 1.
pub fn lie_euler(
    point: &PhasePoint,
    h: f64,
    gradient: impl Fn(&PhasePoint) -> PhasePoint,
) -> PhasePoint {
    let start = links(point);
    let twist = generator(&start, &gradient(point));
    samples(displacement(&(twist * h), &start), point)
}

/// The commutator-free method of order 4 of Celledoni, Marthinsen and Owren (2003):
///
/// ```text
/// k₁ = f(z)    Z₂ = exp(h k₁/2)·z    k₂ = f(Z₂)    k₃ = f(exp(h k₂/2)·z)
/// k₄ = f(exp(h k₃ − h k₁/2)·Z₂)
/// z⁺ = exp(h (−k₁ + 2k₂ + 2k₃ + 3k₄)/12)·exp(h (3k₁ + 2k₂ + 2k₃ − k₄)/12)·z
/// ```
pub fn cf4(point: &PhasePoint, h: f64, gradient: impl Fn(&PhasePoint) -> PhasePoint) -> PhasePoint {
    let twist = |z: &PhasePoint| generator(z, &gradient(&samples(z.clone(), point))) * h;
    let moved = |twist: Twist, z: &PhasePoint| z.clone() + displacement(&twist, z);
    let start = links(point);
    let k1 = twist(&start);
    let second = moved(k1.clone() * 0.5, &start);
    let k2 = twist(&second);
    let k3 = twist(&moved(k2.clone() * 0.5, &start));
    let k4 = twist(&moved(k3.clone() - k1.clone() * 0.5, &second));
    // The two exponents are `mean ± tilt`.
    let mean = (k2 + k3) * (1.0 / 6.0) + (k1.clone() + k4.clone()) * (1.0 / 12.0);
    let tilt = (k1 - k4) * (1.0 / 6.0);
    let first = displacement(&(mean.clone() + tilt.clone()), &start);
    let last = displacement(&(mean - tilt), &(start + first.clone()));
    samples(first + last, point)
}

/// An element `(ξ, η)` of se(3) for each link: `q` holds the rotation `ξ` and `p` the translation.
type Twist = PhasePoint;

fn links(point: &PhasePoint) -> PhasePoint {
    PhasePoint { q: by_link(&point.q), p: by_link(&point.p) }
}

fn samples(links: PhasePoint, like: &PhasePoint) -> PhasePoint {
    PhasePoint { q: by_sample(links.q, &like.q), p: by_sample(links.p, &like.q) }
}

/// `f = (q × H_p, H_q × q + H_p × p)`, whose action is the Hamiltonian field.
fn generator(z: &PhasePoint, gradient: &PhasePoint) -> Twist {
    let by = links(gradient);
    Twist { q: cross(&z.q, &by.p), p: cross(&by.q, &z.q) + cross(&by.p, &z.p) }
}

/// `exp(twist)·z − z`.
fn displacement(twist: &Twist, z: &PhasePoint) -> PhasePoint {
    let [a, b, c] = coefficients(dot(&twist.q, &twist.q));
    let turn = |vector: &Tensor<2>, once: &Tensor<2>, twice: &Tensor<2>| {
        let swept = cross(&twist.q, vector);
        cross(&twist.q, &swept) * twice.clone() + swept * once.clone()
    };
    let q = turn(&z.q, &a, &b);
    let shift = twist.p.clone() + turn(&twist.p, &b, &c);
    PhasePoint { p: turn(&z.p, &a, &b) + cross(&shift, &(z.q.clone() + q.clone())), q }
}

/// `sin θ / θ`, `(1 − cos θ) / θ²` and `(θ − sin θ) / θ³` from `θ²`, with finite gradients at zero.
fn coefficients(square: Tensor<2>) -> [Tensor<2>; 3] {
    let near = square.clone().lower_elem(SERIES_LIMIT);
    // Each branch sees only arguments in its own range, so that neither feeds a NaN to autodiff.
    let small = square.clone().mask_fill(near.clone().bool_not(), 0.0);
    let large = square.clone().mask_fill(near.clone(), 1.0);
    let series = |[c0, c1, c2, c3]: [f64; 4]| {
        ((small.clone() * c3 + c2) * small.clone() + c1) * small.clone() + c0
    };
    let angle = large.clone().sqrt();
    let b = (angle.clone() * 0.5).sin().square() * 2.0 / large.clone();
    let c = (angle.clone() - angle.clone().sin()) / (large * angle);
    let b = b.mask_where(near.clone(), series([0.5, -1.0 / 24.0, 1.0 / 720.0, -1.0 / 40_320.0]));
    let c = c.mask_where(near, series([1.0 / 6.0, -1.0 / 120.0, 1.0 / 5040.0, -1.0 / 362_880.0]));
    [1.0 - square * c.clone(), b, c]
}
