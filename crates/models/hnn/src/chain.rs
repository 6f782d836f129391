//! The kinetic energy of a chain of spherical pendulums.

use burn::prelude::*;
use cotangent_core::linalg::Cholesky;
use cotangent_core::ops::{dot, matrix};

use crate::constraint::{by_link, by_sample};
use crate::{Constraint, PhasePoint, Spheres};

/// The kinetic energy `½ Σᵢⱼ mᵢⱼ qᵢ'·qⱼ'` of links whose directions `qᵢ` lie on unit spheres.
///
/// In momenta that is `½ pᵀ R(q)⁻¹ p` with `Rᵢⱼ = mᵢⱼ Pᵢ Pⱼ`. Rather than factorise `R`, of size
/// `3 links`, this finds the radial parts `λᵢ qᵢ` that make `v = m⁻¹ (p + λ q)` tangent, from a
/// system of size `links`. Then `∂T/∂p = v` and `∂T/∂qᵢ = λᵢ vᵢ`.
#[derive(Clone, Debug)]
pub struct ChainMass {
    /// `m`, `[links, links]`.
    mass: Tensor<2>,
    /// `m⁻¹`.
    inverse: Tensor<2>,
    /// `m⁻¹ ⊗ I₃`.
    ambient_inverse: Tensor<2>,
}

impl ChainMass {
    /// Takes the symmetric positive definite `m`, `[links, links]`.
    pub fn new(mass: Tensor<2>) -> Self {
        let links = mass.dims()[0];
        let rows: Vec<_> = (0..links).map(|i| mass.clone().narrow(0, i, 1)).collect();
        let inverse = Cholesky::of_rows(&rows).solve(identity(links, &mass));
        Self { ambient_inverse: on_each_axis(&inverse), inverse, mass }
    }

    /// The kinetic energy, `[batch, 1]`.
    pub fn energy(&self, point: &PhasePoint) -> Tensor<2> {
        dot(&point.p, &self.gradient(point).p) * 0.5
    }

    /// `(∂T/∂q, ∂T/∂p)`; the second is the velocity.
    pub fn gradient(&self, point: &PhasePoint) -> PhasePoint {
        let radial = self.at(&point.q).multipliers(&point.p);
        let velocity = self.accelerate(point.p.clone() + scale_links(&point.q, &radial));
        PhasePoint { q: scale_links(&velocity, &radial), p: velocity }
    }

    /// The momenta `Pᵢ Σⱼ mᵢⱼ vⱼ` of tangent velocities, both `[batch, 3 links]`.
    pub fn momentum(&self, q: &Tensor<2>, velocity: Tensor<2>) -> Tensor<2> {
        Spheres.project(q, &velocity.matmul(on_each_axis(&self.mass)))
    }

    /// `(m⁻¹ ⊗ I₃) impulse`.
    pub(crate) fn accelerate(&self, impulse: Tensor<2>) -> Tensor<2> {
        impulse.matmul(self.ambient_inverse.clone())
    }

    pub(crate) fn at(&self, q: &Tensor<2>) -> Rods<'_> {
        let links = self.mass.dims()[0];
        let row = |i: usize| {
            let repeated = q.clone().narrow(1, 3 * i, 3).repeat_dim(1, links);
            link_dots(q, &repeated) * self.inverse.clone().narrow(0, i, 1)
        };
        let rows: Vec<_> = (0..links).map(row).collect();
        Rods { mass: self, q: q.clone(), response: Cholesky::of_rows(&rows) }
    }
}

/// How a chain in one position responds to impulses along its links.
pub(crate) struct Rods<'a> {
    mass: &'a ChainMass,
    q: Tensor<2>,
    /// The matrix `(m⁻¹)ᵢⱼ qᵢ·qⱼ`, from those impulses to the links' rates of stretching.
    pub response: Cholesky,
}

impl Rods<'_> {
    /// The `λ`, `[batch, links]`, for which `m⁻¹ (p + λ q)` stretches no link.
    fn multipliers(&self, p: &Tensor<2>) -> Tensor<2> {
        -self.response.solve(link_dots(&self.q, &self.mass.accelerate(p.clone())))
    }
}

/// Each link's dot product, `[batch, links]`.
pub(crate) fn link_dots(a: &Tensor<2>, b: &Tensor<2>) -> Tensor<2> {
    by_sample(dot(&by_link(a), &by_link(b)), a)
}

/// Each link's vector times its entry of `factors`, `[batch, links]`.
pub(crate) fn scale_links(vectors: &Tensor<2>, factors: &Tensor<2>) -> Tensor<2> {
    let factors = factors.clone().reshape([factors.shape().num_elements(), 1]);
    by_sample(by_link(vectors) * factors, vectors)
}

pub(crate) fn identity(size: usize, like: &Tensor<2>) -> Tensor<2> {
    let entries: Vec<_> = (0..size * size).map(|at| f64::from(at % (size + 1) == 0)).collect();
    matrix(&entries, size, like)
}

/// `square ⊗ I₃`.
fn on_each_axis(square: &Tensor<2>) -> Tensor<2> {
    let links = square.dims()[0];
    let axes = identity(3, square).reshape([1, 3, 1, 3]);
    (square.clone().reshape([links, 1, links, 1]) * axes).reshape([3 * links, 3 * links])
}
