use burn::module::Param;
use burn::prelude::*;
use burn::tensor::DType;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

/// A seeded source of initial weights.
///
/// burn's own generators are global and differ between backends; this one gives the same
/// weights on every device.
#[derive(Debug)]
pub struct Init {
    random: ChaCha8Rng,
    device: Device,
}

impl Init {
    /// A source that puts `f32` weights on `device`.
    pub fn new(seed: u64, device: &Device) -> Self {
        Self { random: ChaCha8Rng::seed_from_u64(seed), device: device.clone() }
    }

    /// Weights drawn from a normal distribution with mean zero.
    pub fn normal<const D: usize>(&mut self, shape: [usize; D], std: f64) -> Param<Tensor<D>> {
        let draws = (0..shape.iter().product())
            .map(|_| std * self.random.sample::<f64, _>(StandardNormal))
            .collect();
        self.values(shape, draws)
    }

    /// Weights that start at zero.
    pub fn zeros<const D: usize>(&self, shape: [usize; D]) -> Param<Tensor<D>> {
        self.values(shape, vec![0.0; shape.iter().product()])
    }

    /// Weights that start at the given row-major values.
    pub fn values<const D: usize>(&self, shape: [usize; D], values: Vec<f64>) -> Param<Tensor<D>> {
        let data = TensorData::new(values, shape);
        Param::from_tensor(Tensor::from_data(data, (&self.device, DType::F32)))
    }
}
