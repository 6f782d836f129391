//! AdamW on a flat vector. The GPU's kernel does the same arithmetic.

use crate::checkpoint::Moments;

const BETAS: [f32; 2] = [0.9, 0.999];
/// The usual 1e-8 is larger than the gradients of a good fit.
pub(crate) const EPSILON: f64 = 1e-12;

/// The weights, and what AdamW keeps between steps.
#[derive(Clone)]
pub(crate) struct Adam {
    pub weights: Vec<f32>,
    pub moments: Moments,
}

/// The settings of one step; see [`TrainConfig`](crate::TrainConfig).
#[derive(Clone, Copy)]
pub(crate) struct Update {
    pub rate: f64,
    pub clip: f64,
    pub weight_decay: f64,
}

impl Adam {
    pub fn new(weights: Vec<f32>, moments: Option<Moments>) -> Self {
        let zeros = || vec![0.0; weights.len()];
        let moments =
            moments.unwrap_or_else(|| Moments { time: 0, first: zeros(), second: zeros() });
        Self { weights, moments }
    }

    pub fn is_finite(&self) -> bool {
        let parts = [&self.weights, &self.moments.first, &self.moments.second];
        parts.iter().all(|part| norm(part).is_finite())
    }

    /// Clips the gradient and takes a step, or changes nothing if the gradient is not finite.
    pub fn step(&mut self, gradient: &[f32], update: Update) -> Option<()> {
        pulp::Arch::new().dispatch(Step { adam: self, gradient, update })
    }

    #[inline(always)]
    fn vectorised_step(&mut self, gradient: &[f32], update: Update) -> Option<()> {
        let norm = Some(norm(gradient)).filter(|norm| norm.is_finite())?;
        let Update { rate, clip, weight_decay } = update;
        let shrink = if clip > 0.0 && norm > clip { (clip / norm) as f32 } else { 1.0 };
        let Moments { time, first, second } = &mut self.moments;
        *time += 1;
        let corrections = BETAS.map(|beta| (1.0 - beta.powf(*time as f32)).recip());
        let (retained, rate) = ((1.0 - rate * weight_decay) as f32, rate as f32);
        // A moment that decays into the denormals would slow every later step.
        let flushed = |x: f32| if x.abs() < 1e-35 { 0.0 } else { x };
        for ((weight, gradient), (first, second)) in
            self.weights.iter_mut().zip(gradient).zip(first.iter_mut().zip(second))
        {
            let gradient = gradient * shrink;
            *first = flushed(BETAS[0] * *first + (1.0 - BETAS[0]) * gradient);
            *second = flushed(BETAS[1] * *second + (1.0 - BETAS[1]) * gradient * gradient);
            let size = (*second * corrections[1]).sqrt() + EPSILON as f32;
            *weight = *weight * retained - rate * (*first * corrections[0] / size);
        }
        Some(())
    }
}

/// A closure in its place is not inlined, and so would miss the wider instructions.
struct Step<'a> {
    adam: &'a mut Adam,
    gradient: &'a [f32],
    update: Update,
}

impl pulp::WithSimd for Step<'_> {
    type Output = Option<()>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Option<()> {
        self.adam.vectorised_step(self.gradient, self.update)
    }
}

#[inline(always)]
fn norm(values: &[f32]) -> f64 {
    // Sums side by side let the compiler use vector instructions.
    let (chunks, rest) = values.as_chunks::<32>();
    let mut sums = [0.0; 32];
    for chunk in chunks {
        for (sum, &x) in sums.iter_mut().zip(chunk) {
            *sum += f64::from(x) * f64::from(x);
        }
    }
    sums[0] += rest.iter().map(|&x| f64::from(x) * f64::from(x)).sum::<f64>();
    sums.iter().sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use burn::optim::{AdamWConfig, Optimizer};
    use burn::prelude::*;

    use super::*;

    #[test]
    fn steps_match_burns_adamw() {
        let tensor = |values: &[f32]| Tensor::<1>::from_data(values, &Device::flex());
        let burns = AdamWConfig::new().with_epsilon(1e-12).with_weight_decay(0.3).build();
        let mut ours = Adam::new(vec![0.5, -2.0, 0.0], None);
        let (mut weights, mut state) = (tensor(&ours.weights), None);
        for gradient in [[0.3, -1e-6, 0.0], [6.0, 0.0, -8.0], [-0.1, 0.2, 0.4]] {
            ours.step(&gradient, Update { rate: 0.1, clip: 1.0, weight_decay: 0.3 }).unwrap();
            let clipped = tensor(&gradient) / norm(&gradient).max(1.0);
            (weights, state) = burns.step(0.1, weights, clipped, state);
        }
        assert!((weights - tensor(&ours.weights)).abs().max().into_scalar::<f32>() < 1e-6);
    }
}
