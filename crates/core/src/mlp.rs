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

    /// Draws the first layer's biases afresh with this spread. With small biases a network starts
    /// as a nearly odd function, and is slow to learn an even one such as a potential well.
    pub fn with_offsets(mut self, std: f64, init: &mut Init) -> Self {
        if let Some(first) = self.hidden.first_mut() {
            first.bias = init.normal(first.bias.dims(), std);
        }
        self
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
        self.with_input_gradient(x).output()
    }

    /// Runs the hidden layers at `x`, `[batch, inputs]`, and keeps their activations.
    ///
    /// burn's autodiff is of first order. The result gives derivatives by the input as forward
    /// operations, so a training gradient can flow through them.
    pub fn with_input_gradient(&self, x: Tensor<2>) -> Linearised<'_> {
        let mut activations = vec![x];
        for (index, layer) in self.hidden.iter().enumerate() {
            activations.push(tanh(layer.forward(activations[index].clone())));
        }
        Linearised { net: self, activations }
    }
}

/// An [`Mlp`] at a batch of inputs: its value, and products with its Jacobian `J` by the input.
#[derive(Clone, Debug)]
pub struct Linearised<'a> {
    net: &'a Mlp,
    /// The input, then each hidden layer's output.
    activations: Vec<Tensor<2>>,
}

impl Linearised<'_> {
    /// The network's value, `[batch, outputs]`.
    pub fn output(&self) -> Tensor<2> {
        let output = self.net.output.forward(self.activations[self.net.hidden.len()].clone());
        match &self.net.skip {
            Some(skip) => output + self.activations[0].clone().matmul(skip.val()),
            None => output,
        }
    }

    /// `Jᵀ cotangent`.
    ///
    /// # Shapes
    /// - `cotangent`: `[batch, outputs]`
    /// - result: `[batch, inputs]`
    pub fn pull_back(&self, cotangent: Tensor<2>) -> Tensor<2> {
        let last = cotangent.clone().matmul(self.net.output.weight.val().transpose());
        let pulled = self.slopes().rev().fold(last, |cotangent, (layer, slope)| {
            (cotangent * slope).matmul(layer.weight.val().transpose())
        });
        match &self.net.skip {
            Some(skip) => pulled + cotangent.matmul(skip.val().transpose()),
            None => pulled,
        }
    }

    /// The gradient of the sum of the outputs, `[batch, inputs]`: for one output, its gradient.
    pub fn gradient(&self) -> Tensor<2> {
        let x = &self.activations[0];
        let shape = [x.dims()[0], self.net.output.weight.dims()[1]];
        self.pull_back(Tensor::ones(shape, (&x.device(), x.dtype())))
    }

    /// `J tangent`.
    ///
    /// # Shapes
    /// - `tangent`: `[batch, inputs]`
    /// - result: `[batch, outputs]`
    pub fn push_forward(&self, tangent: Tensor<2>) -> Tensor<2> {
        let hidden = self.slopes().fold(tangent.clone(), |tangent, (layer, slope)| {
            tangent.matmul(layer.weight.val()) * slope
        });
        let pushed = hidden.matmul(self.net.output.weight.val());
        match &self.net.skip {
            Some(skip) => pushed + tangent.matmul(skip.val()),
            None => pushed,
        }
    }

    /// Each hidden layer with the derivative of its `tanh`.
    fn slopes(&self) -> impl DoubleEndedIterator<Item = (&Affine, Tensor<2>)> {
        let slope = |value: &Tensor<2>| 1.0 - value.clone() * value.clone();
        self.net.hidden.iter().zip(self.activations[1..].iter().map(slope))
    }
}
