use std::ops::{Add, Mul, Sub};

use burn::prelude::*;
use cotangent_core::ModelError;
use cotangent_core::ops::columns;
use cotangent_core::state::System;

/// A batch of points of a phase space.
#[derive(Clone, Debug)]
pub struct PhasePoint {
    /// Coordinates, `[batch, half_dim]`.
    pub q: Tensor<2>,
    /// Their conjugate momenta, `[batch, half_dim]`.
    pub p: Tensor<2>,
}

impl PhasePoint {
    /// Refuses a system with a block that has no positions to pair with momenta.
    ///
    /// # Errors
    /// If it has outputs.
    pub fn check_system(system: &System) -> Result<(), ModelError> {
        let is_paired = system.blocks().all(|placed| !placed.position.is_empty());
        let cause = "a Hamiltonian model takes no output block: use \"calisym\" or \"mlp\"";
        ModelError::check(is_paired, "kind", cause)
    }

    /// Splits rows `[q, p]`.
    pub fn split(rows: &Tensor<2>) -> Self {
        let half = rows.dims()[1] / 2;
        Self { q: columns(rows, 0..half), p: columns(rows, half..2 * half) }
    }

    /// The rows `[q, p]`.
    pub fn join(self) -> Tensor<2> {
        Tensor::cat(vec![self.q, self.p], 1)
    }

    /// Gathers the positions of all blocks of a state into `q`, and their second halves into `p`.
    pub fn of_state(system: &System, state: &Tensor<2>) -> Self {
        let halves = system
            .blocks()
            .map(|placed| (columns(state, placed.position), columns(state, placed.velocity)));
        let (q, p) = halves.unzip();
        Self { q: Tensor::cat(q, 1), p: Tensor::cat(p, 1) }
    }

    /// The inverse of [`of_state`](Self::of_state).
    pub fn into_state(self, system: &System) -> Tensor<2> {
        let (mut parts, mut q, mut p) = (Vec::new(), 0..0, 0..0);
        for placed in system.blocks() {
            q = q.end..q.end + placed.position.len();
            p = p.end..p.end + placed.velocity.len();
            parts.extend([columns(&self.q, q.clone()), columns(&self.p, p.clone())]);
        }
        Tensor::cat(parts, 1)
    }
}

impl Add for PhasePoint {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { q: self.q + other.q, p: self.p + other.p }
    }
}

impl Sub for PhasePoint {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { q: self.q - other.q, p: self.p - other.p }
    }
}

impl Mul<f64> for PhasePoint {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { q: self.q * factor, p: self.p * factor }
    }
}
