//! Unit quaternions `[batch, 4]`, in the order w, x, y, z, acting on vectors `[batch, 3]`.

use burn::prelude::*;

use crate::ops::{columns, cross, dot};

/// Added under a square root so that the gradient of a length exists at zero. It changes the
/// results below by less than `f64` round-off.
const AT_REST: f64 = 1e-16;

fn split(q: &Tensor<2>) -> (Tensor<2>, Tensor<2>) {
    (columns(q, 0..1), columns(q, 1..4))
}

fn turn(w: Tensor<2>, axis: &Tensor<2>, v: Tensor<2>) -> Tensor<2> {
    let twice = cross(axis, &v) * 2.0;
    v + cross(axis, &twice) + w * twice
}

/// `R v`: from body axes to world axes.
pub fn to_world(q: &Tensor<2>, v: Tensor<2>) -> Tensor<2> {
    let (w, axis) = split(q);
    turn(w, &axis, v)
}

/// `Rᵀ v`: from world axes to body axes.
pub fn to_body(q: &Tensor<2>, v: Tensor<2>) -> Tensor<2> {
    let (w, axis) = split(q);
    turn(-w, &axis, v)
}

/// The inverse rotation.
pub fn conjugate(q: &Tensor<2>) -> Tensor<2> {
    let (w, axis) = split(q);
    Tensor::cat(vec![w, -axis], 1)
}

/// The Hamilton product `a ⊗ b`.
pub fn compose(a: &Tensor<2>, b: &Tensor<2>) -> Tensor<2> {
    let ((wa, va), (wb, vb)) = (split(a), split(b));
    let w = wa.clone() * wb.clone() - dot(&va, &vb);
    Tensor::cat(vec![w, cross(&va, &vb) + wa * vb + wb * va], 1)
}

/// The rotation by the rotation vector `v`: `(cos |v|/2, sin(|v|/2) v/|v|)`.
pub fn exp(v: Tensor<2>) -> Tensor<2> {
    let angle = (dot(&v, &v) + AT_REST).sqrt();
    let half = angle.clone() * 0.5;
    Tensor::cat(vec![half.clone().cos(), v * (half.sin() / angle)], 1)
}

/// The rotation vector of `q`, the inverse of [`exp`] for angles under 2π.
pub fn log(q: &Tensor<2>) -> Tensor<2> {
    let (w, axis) = split(q);
    let sine = (dot(&axis, &axis) + AT_REST).sqrt();
    axis * (sine.clone().atan2(w) * 2.0 / sine)
}
