//! The recurrence in plain burn operations: the oracle for the fused path, and its fallback.

use std::rc::Rc;

use burn::prelude::*;
use burn::tensor::DType;

use crate::weights::Template;
use crate::{Batch, Scan, flatten};

type Step = Box<dyn Fn(Tensor<2>, Option<Tensor<2>>) -> (Tensor<2>, Tensor<2>)>;

/// A recurrence over a module, run by burn one operation at a time.
pub struct Eager {
    /// Gives the step for the weights in a flat tensor, on that tensor's device.
    pub(crate) bind: Box<dyn Fn(Tensor<1>) -> Step>,
    pub(crate) weights: Vec<f32>,
    pub(crate) carried: usize,
    pub(crate) inputs: usize,
    device: Device,
}

impl Eager {
    /// `step` maps the module, the carried values `[batch, carried]` and one step's inputs
    /// `[batch, inputs]` (`None` if there are none) to the next carried values and the step's
    /// outputs `[batch, outputs]`. Layers such as `Dropout` and `BatchNorm` run as in inference.
    pub fn new<M: Module + 'static>(
        module: &M,
        carried: usize,
        inputs: usize,
        device: &Device,
        step: impl Fn(&M, Tensor<2>, Option<Tensor<2>>) -> (Tensor<2>, Tensor<2>) + 'static,
    ) -> Self {
        let (template, step) = (Template::new(module), Rc::new(step));
        let bind = move |weights| -> Step {
            let (module, step) = (template.with(weights), step.clone());
            Box::new(move |carried, inputs| step(&module, carried, inputs))
        };
        let device = device.clone().without_autodiff();
        Self { bind: Box::new(bind), weights: flatten(module), carried, inputs, device }
    }

    /// Each step's outputs.
    fn run(&self, weights: Tensor<1>, batch: &Batch) -> Vec<Tensor<2>> {
        batch.check(self.carried, self.inputs);
        let device = weights.device();
        let rows = |values: &[f32]| {
            let data =
                TensorData::new(values.to_vec(), [batch.samples, values.len() / batch.samples]);
            Tensor::<2>::from_data(data, (&device, DType::F32))
        };
        let step = (self.bind)(weights);
        let inputs = (self.inputs > 0).then(|| rows(&batch.inputs));
        let advance = |carried: &mut Tensor<2>, index: usize| {
            let input = inputs.clone().map(|all| all.narrow(1, index * self.inputs, self.inputs));
            let (next, output) = step(carried.clone(), input);
            *carried = next;
            Some(output)
        };
        (0..batch.horizon).scan(rows(&batch.start), advance).collect()
    }

    /// The weights and one spare entry, since a tensor cannot be empty on every backend.
    fn upload(&self, weights: &[f32], device: &Device) -> Tensor<1> {
        assert_eq!(weights.len(), self.weights.len(), "the number of weights");
        Tensor::from_data([weights, &[0.0]].concat().as_slice(), (device, DType::F32))
    }
}

impl Scan for Eager {
    fn outputs(&self, weights: &[f32], batch: &Batch) -> Vec<f32> {
        let steps = self.run(self.upload(weights, &self.device), batch);
        Tensor::cat(steps, 1).into_data().iter().collect()
    }

    fn gradient(&self, weights: &[f32], batch: &Batch) -> (f64, Vec<f32>) {
        let flat = self.upload(weights, &self.device.clone().autodiff()).require_grad();
        let total = Tensor::cat(self.run(flat.clone(), batch), 1).sum() / batch.samples as f64;
        // The spare entry keeps the loss on the tape even if no weight reaches it.
        let loss = total + flat.clone().narrow(0, weights.len(), 1);
        let gradient = flat.grad(&loss.backward()).expect("the loss depends on the spare weight");
        (loss.into_scalar(), gradient.into_data().iter().take(weights.len()).collect())
    }
}
