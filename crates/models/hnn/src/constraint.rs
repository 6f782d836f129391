//! Hamilton's equations on a manifold `g(q) = 0` inside a flat space.

use std::fmt::Debug;

use burn::prelude::*;
use burn::tensor::DType;
use cotangent_core::ops::dot;

use crate::PhasePoint;

/// A holonomic constraint, given by the orthogonal projector `P(q)` onto its tangent space.
///
/// `P` must be smooth near the manifold as well as on it. All tensors are `[batch, ambient]`.
pub trait Constraint: Debug + Send + Sync {
    /// `P(q) vector`.
    fn project(&self, q: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2>;

    /// A distance over which `P` changes by order 1, such as the least radius of curvature.
    /// Default 1. It sets the step of the default [`derivative`](Self::derivative).
    fn length(&self) -> f64 {
        1.0
    }

    /// The derivative of `P(q) vector` as `q` moves along `direction`.
    ///
    /// The default is a central difference of order 4, good to about 1e-11 in `f64` and 1e-5 in
    /// `f32`. An exact form is four times cheaper.
    fn derivative(&self, q: &Tensor<2>, direction: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2> {
        let reach = self.length() * if q.dtype() == DType::F64 { 1e-3 } else { 2e-2 };
        let step = (dot(direction, direction) + 1e-12).sqrt().recip() * reach;
        let across = |multiple: f64| {
            let offset = direction.clone() * step.clone() * multiple;
            self.project(&(q.clone() + offset.clone()), vector)
                - self.project(&(q.clone() - offset), vector)
        };
        (across(1.0) * 8.0 - across(2.0)) / (step * 12.0)
    }

    /// `(q', p')` at a point with tangent `p`, given `gradient = (∂H/∂q, ∂H/∂p)`:
    ///
    /// `q' = P H_p`, `p' = DP[q'] p − P (H_q + DP[p] (H_p − q'))`.
    ///
    /// This is the field of Celledoni et al. Their `Λᵀ` term has become a directional derivative,
    /// since the second fundamental form is symmetric.
    fn field(&self, point: &PhasePoint, gradient: PhasePoint) -> PhasePoint {
        let PhasePoint { q, p } = point;
        let velocity = self.project(q, &gradient.p);
        let bend = self.derivative(q, p, &(gradient.p - velocity.clone()));
        let force = self.derivative(q, &velocity, p) - self.project(q, &(gradient.q + bend));
        PhasePoint { q: velocity, p: force }
    }
}

/// A product of unit spheres: every three columns of `q` are one link's direction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spheres;

impl Constraint for Spheres {
    fn project(&self, q: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2> {
        by_sample(tangent(&by_link(q), &by_link(vector)), q)
    }

    fn derivative(&self, q: &Tensor<2>, direction: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2> {
        let [link, direction, vector] = [q, direction, vector].map(by_link);
        let change = direction.clone() * dot(&link, &vector) + link * dot(&direction, &vector);
        by_sample(-change, q)
    }

    /// `qᵢ' = Pᵢ H_pᵢ`, `pᵢ' = H_pᵢ × (pᵢ × qᵢ) − Pᵢ H_qᵢ`.
    fn field(&self, point: &PhasePoint, gradient: PhasePoint) -> PhasePoint {
        let [q, p, by_q, by_p] = [&point.q, &point.p, &gradient.q, &gradient.p].map(by_link);
        let turn = p.clone() * dot(&by_p, &q) - q.clone() * dot(&by_p, &p);
        PhasePoint {
            q: by_sample(tangent(&q, &by_p), &point.q),
            p: by_sample(turn - tangent(&q, &by_q), &point.q),
        }
    }
}

impl Spheres {
    /// The point with every direction at unit length and every second half tangent to it.
    pub fn nearest(&self, point: &PhasePoint) -> PhasePoint {
        let q = by_sample(cotangent_core::ops::unit(by_link(&point.q)), &point.q);
        PhasePoint { p: self.project(&q, &point.p), q }
    }
}

/// `[batch, 3 links]` as `[batch × links, 3]`.
pub(crate) fn by_link(rows: &Tensor<2>) -> Tensor<2> {
    rows.clone().reshape([rows.shape().num_elements() / 3, 3])
}

/// Undoes [`by_link`]: one row for each sample of `like`.
pub(crate) fn by_sample(links: Tensor<2>, like: &Tensor<2>) -> Tensor<2> {
    let (samples, entries) = (like.dims()[0], links.shape().num_elements());
    links.reshape([samples, entries / samples])
}

fn tangent(q: &Tensor<2>, vector: &Tensor<2>) -> Tensor<2> {
    vector.clone() - q.clone() * dot(q, vector)
}
