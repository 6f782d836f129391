//! An optimiser whose weights and moments stay on the device.

use super::device::Buffer;
use super::kernels::THREADS;
use super::kernels::adam::{BETAS, STATUS, update};
use super::{Draw, GpuError, GpuScan};

/// Each workgroup of the update reads the whole gradient, so there are few.
const MAX_GROUPS: usize = 32;

/// What AdamW keeps between steps.
#[derive(Clone, Debug, PartialEq)]
pub struct AdamState {
    /// The flat weights.
    pub weights: Vec<f32>,
    /// The running means of the gradient and of its square.
    pub moments: [Vec<f32>; 2],
    /// The steps that went into those.
    pub time: usize,
}

/// The settings of one step.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate.
    pub rate: f64,
    /// The largest norm of the gradient, or 0 for no limit.
    pub clip: f64,
    /// The decay of the weights, per unit of learning rate.
    pub weight_decay: f64,
    /// What is added to the root of the second moment.
    pub epsilon: f64,
}

/// A run of AdamW steps, with β = (0.9, 0.999), that waits for the device only at its end.
pub struct GpuAdam<'a> {
    scan: &'a GpuScan,
    uniforms: Buffer,
    state: Buffer,
    first_time: usize,
    time: usize,
}

impl<'a> GpuAdam<'a> {
    /// Uploads the state.
    ///
    /// # Panics
    /// If it does not have the recurrence's number of weights.
    pub fn new(scan: &'a GpuScan, AdamState { weights, moments, time }: &AdamState) -> Self {
        assert!(moments.iter().all(|part| part.len() == weights.len()), "the number of moments");
        let loaded = &scan.differentiated;
        let state = loaded.gpu.upload(&[&moments[0][..], &moments[1], &[0.0; STATUS]].concat());
        Self { scan, uniforms: loaded.uniforms(weights), state, first_time: *time, time: *time }
    }

    /// Queues a step. If its loss or gradient is not finite, neither it nor any later step of
    /// this run changes anything.
    pub fn step(&mut self, draw: Draw, settings: AdamStep) -> Result<(), GpuError> {
        let loaded = &self.scan.differentiated;
        loaded.gradient(&self.uniforms, &draw)?;
        self.time += 1;
        let corrections = BETAS.map(|beta| (1.0 - beta.powf(self.time as f32)).recip());
        let weights = loaded.program.weights;
        let (count, shape) = loaded.gpu.grid(weights.div_ceil(THREADS).clamp(1, MAX_GROUPS));
        // SAFETY: both buffers were made for this number of weights.
        unsafe {
            update::launch_unchecked(
                &loaded.gpu.client,
                count,
                shape,
                self.uniforms.arg(1),
                self.state.arg(1),
                weights,
                settings.rate as f32,
                (1.0 - settings.rate * settings.weight_decay) as f32,
                settings.clip as f32,
                settings.epsilon as f32,
                corrections[0],
                corrections[1],
            );
        }
        Ok(())
    }

    /// Waits for the steps. Gives the state, whose time counts only the steps that were finite,
    /// and the sum of their losses.
    pub fn finish(self) -> Result<(AdamState, f64), GpuError> {
        let (gpu, count) =
            (&self.scan.differentiated.gpu, self.scan.differentiated.program.weights);
        let mut weights = gpu.read(self.uniforms.part(0..count + 1))?;
        weights.truncate(count);
        let state = gpu.read(self.state)?;
        let moments = [0, count].map(|first| state[first..first + count].to_vec());
        let time = self.first_time + state[2 * count] as usize;
        Ok((AdamState { weights, moments, time }, state[2 * count + 1].into()))
    }
}
