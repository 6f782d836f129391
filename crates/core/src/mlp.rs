use burn::module::Param;
use burn::prelude::*;

use crate::Init;
use crate::ops::tanh;

#[derive(Module, Debug)]
struct Affine {
    weight: Param<Tensor<2>>,
    bias: Param<Tensor<2>>,
}

impl Affine {
    fn new(inputs: usize, outputs: usize, gain: f64, init: &mut Init) -> Self {
        let weight = init.normal([inputs, outputs], gain / (inputs as f64).sqrt());
        Self { weight, bias: init.normal([1, outputs], 0.1 * gain) }
    }

    fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        x.matmul(self.weight.val()) + self.bias.val()
    }
}

/// A network of `tanh` layers, with an optional linear path from its input to its output.
#[derive(Module, Debug)]
pub struct Mlp {
    hidden: Vec<Affine>,
    output: Affine,
    skip: Option<Param<Tensor<2>>>,
}

impl Mlp {
    /// Weights of variance `1 / fan_in`; the last layer's are scaled by `output_gain`.
    pub fn new(
        inputs: usize,
        hidden: &[usize],
        outputs: usize,
        output_gain: f64,
        init: &mut Init,
    ) -> Self {
        let mut fan_in = inputs;
        let layer = |&width| Affine::new(std::mem::replace(&mut fan_in, width), width, 1.0, init);
        let hidden = hidden.iter().map(layer).collect();
        Self { hidden, output: Affine::new(fan_in, outputs, output_gain, init), skip: None }
    }

    /// Adds the linear path, at zero.
    pub fn with_skip(self, init: &Init) -> Self {
        let first = self.hidden.first().unwrap_or(&self.output);
        let shape = [first.weight.dims()[0], self.output.weight.dims()[1]];
        Self { skip: Some(init.zeros(shape)), ..self }
    }

    /// # Shapes
    /// - `x`: `[batch, inputs]`
    /// - result: `[batch, outputs]`
    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        let hidden = self.hidden.iter().fold(x.clone(), |x, layer| tanh(layer.forward(x)));
        let output = self.output.forward(hidden);
        match &self.skip {
            Some(skip) => output + x.matmul(skip.val()),
            None => output,
        }
    }
}
