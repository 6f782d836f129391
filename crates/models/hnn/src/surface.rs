use burn::module::Param;
use burn::prelude::*;
use cotangent_core::ops::dot;
use cotangent_core::{Init, Mlp};

use crate::HnnConfig;

/// A learned scalar function: a `tanh` network and, with `skip`, a quadratic polynomial beside it.
///
/// The polynomial is exact for springs, and for gravity on two links, and it keeps growing where
/// the network has saturated.
#[derive(Module, Debug)]
pub(crate) struct Surface {
    net: Mlp,
    /// `K` in `x K xᵀ`.
    quadratic: Option<Param<Tensor<2>>>,
}

impl Surface {
    pub fn new(inputs: usize, config: &HnnConfig, init: &mut Init) -> Self {
        let quadratic = config.skip.then(|| init.zeros([inputs, inputs]));
        Self { net: config.network(inputs, 1, init), quadratic }
    }

    /// The value at `[batch, inputs]`, `[batch, 1]`.
    pub fn value(&self, x: Tensor<2>) -> Tensor<2> {
        let quadratic = self.quadratic.iter().map(|k| dot(&x, &x.clone().matmul(k.val())));
        quadratic.fold(self.net.forward(x.clone()), Tensor::add)
    }

    /// The gradient, `[batch, inputs]`.
    pub fn gradient(&self, x: Tensor<2>) -> Tensor<2> {
        let linear = self.quadratic.iter().map(|k| x.clone().matmul(k.val() + k.val().transpose()));
        linear.fold(self.net.with_input_gradient(x.clone()).gradient(), Tensor::add)
    }
}
