//! The forces that do not come from the Hamiltonian.

use burn::module::Param;
use burn::prelude::*;
use cotangent_core::ops::{row, tanh};
use cotangent_core::{Init, Mlp};

use crate::mass::{diagonal, gram};
use crate::scales::Scales;
use crate::{Dissipation, HnnConfig, Input};

/// The square root of friction's first share of the force. At zero it would have no gradient.
const FIRST_FRICTION: f64 = 0.1;

/// The share of a joint's typical speed over which Coulomb friction changes sign.
const COULOMB_WIDTH: f64 = 0.05;

/// `F = B(q) u − D v − c ⊙ tanh(v / ε)`, with `D` positive semi-definite and `c ≥ 0` for all
/// weights, so that friction can only take energy out.
#[derive(Module, Debug)]
pub(crate) struct Forces {
    /// `A` in `D = AᵀA`.
    viscous: Option<Param<Tensor<2>>>,
    /// `√c`.
    coulomb: Option<Param<Tensor<2>>>,
    /// The constant part of `B`, `[ports, coordinates]`.
    input: Option<Param<Tensor<2>>>,
    /// From the features to the rest of `B`.
    varying_input: Option<Mlp>,
}

impl Forces {
    /// `None` for a conservative system.
    pub fn new(
        dissipation: Dissipation,
        input: Input,
        scales: &Scales,
        config: &HnnConfig,
        init: &mut Init,
    ) -> Option<Self> {
        let (size, ports) = (scales.force.len(), scales.port_gain.len());
        let forces = Self {
            viscous: (dissipation != Dissipation::None)
                .then(|| diagonal(size, FIRST_FRICTION, init)),
            coulomb: (dissipation == Dissipation::Coulomb)
                .then(|| init.values([1, size], vec![FIRST_FRICTION; size])),
            input: (ports > 0).then(|| init.zeros([ports, size])),
            varying_input: (ports > 0 && input == Input::Varying)
                .then(|| config.network(scales.features.width(), ports * size, init)),
        };
        (forces.viscous.is_some() || ports > 0).then_some(forces)
    }

    /// The generalised force, `[batch, coordinates]`.
    pub fn at(
        &self,
        q: &Tensor<2>,
        velocity: &Tensor<2>,
        ports: Option<&Tensor<2>>,
        scales: &Scales,
    ) -> Tensor<2> {
        let size = row(&scales.force, q);
        let mut force = q.zeros_like();
        if let Some(factor) = &self.viscous {
            let roots = scales.force.iter().zip(&scales.velocity).map(|(f, v)| (f / v).sqrt());
            force = force - velocity.clone().matmul(gram(factor.val(), roots));
        }
        if let Some(root) = &self.coulomb {
            let sign = tanh(velocity.clone() / (row(&scales.velocity, q) * COULOMB_WIDTH));
            force = force - sign * (root.val().square() * size.clone());
        }
        if let (Some(input), Some(ports)) = (&self.input, ports) {
            let ports = ports.clone() * row(&scales.port_gain, q);
            let mut push = ports.clone().matmul(input.val());
            if let Some(net) = &self.varying_input {
                let ([batch, count], width) = (ports.dims(), q.dims()[1]);
                let gains = net.forward(scales.features.of(q)).reshape([batch, count, width]);
                let each = gains * ports.reshape([batch, count, 1]);
                push = push + each.sum_dim(1).reshape([batch, width]);
            }
            force = force + push * size;
        }
        force
    }
}
