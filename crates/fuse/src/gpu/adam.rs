//! An optimiser whose weights and moments stay on the device.

use std::cell::RefMut;

use super::kernels::{Binding, Kernel, Parameters, THREADS};
use super::program::{SQUARES, STATUS};
use super::sweep::Loaded;
use super::{Draw, GpuError, GpuScan};

/// As in `adam.wgsl`.
const BETAS: [f32; 2] = [0.9, 0.999];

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

/// A run of AdamW steps for some members, with β = (0.9, 0.999). It reads from the device only at
/// its end, and nothing else may use the recurrence until then.
pub struct GpuAdam<'a> {
    loaded: RefMut<'a, Loaded>,
    /// Each member's time at the start, and the steps since.
    times: Vec<usize>,
    steps: usize,
}

impl<'a> GpuAdam<'a> {
    /// Uploads the members' states.
    ///
    /// # Panics
    /// If one does not have the recurrence's number of weights.
    pub fn new(scan: &'a GpuScan, members: &[AdamState]) -> Result<Self, GpuError> {
        let mut loaded = scan.loaded();
        let count = loaded.differentiated().weights;
        let joined = |AdamState { weights, moments: [first, second], .. }: &AdamState| {
            let parts = [&weights[..], first, second, &[0.0; STATUS]];
            assert!(parts[..3].iter().all(|part| part.len() == count), "the number of weights");
            parts.concat()
        };
        let starts: Vec<_> = members.iter().map(joined).collect();
        loaded.store(&starts.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        Ok(Self { loaded, times: members.iter().map(|member| member.time).collect(), steps: 0 })
    }

    /// Queues a step of each member. If a member's loss or gradient is not finite, neither this nor
    /// any later step of the run changes that member.
    ///
    /// # Panics
    /// Unless there is one draw for each member, and all have the same size and step weights.
    pub fn step(&mut self, draws: &[Draw], settings: &[AdamStep]) -> Result<(), GpuError> {
        let members = self.times.len();
        assert!(draws.len() == members && settings.len() == members, "the number of members");
        self.loaded.gradient(draws)?;
        self.steps += 1;
        let Loaded { program, queue, .. } = &mut *self.loaded;
        let groups = program.weights.div_ceil(4 * THREADS).max(1);
        let count = groups.min(SQUARES);
        let parameters = Parameters { count, ..program.parameters() };
        queue.dispatch(Kernel::Squares, parameters, [count, 1, members], 0.0)?;
        let quads = |(step, time): (&AdamStep, &usize)| {
            let [first, second] =
                BETAS.map(|beta| (1.0 - beta.powf((time + self.steps) as f32)).recip());
            let retained = 1.0 - step.rate * step.weight_decay;
            let settings = [step.rate, retained, step.clip, step.epsilon].map(|value| value as f32);
            [settings, [first, second, 0.0, 0.0]].map(|quad| quad.map(f32::to_bits))
        };
        let picks = queue.pick(settings.iter().zip(&self.times).flat_map(quads));
        queue.dispatch(
            Kernel::Update,
            Parameters { picks, ..parameters },
            [groups, 1, members],
            0.0,
        )
    }

    /// Waits for the steps. Gives each member's state, whose time counts only the steps that were
    /// finite, and the sum of their losses.
    pub fn finish(mut self) -> Result<Vec<(AdamState, f64)>, GpuError> {
        let Loaded { program, queue, .. } = &mut *self.loaded;
        let (count, pitch) = (program.weights, program.store.len());
        let length = 3 * count + STATUS;
        let starts = (0..self.times.len()).map(|member| member * pitch..member * pitch + length);
        let all = queue.read(Binding::Store, &starts.collect::<Vec<_>>())?;
        let member = |(own, time): (&[f32], &usize)| {
            let [weights, first, second] =
                [0, 1, 2].map(|part| own[part * count..][..count].to_vec());
            let time = time + own[3 * count] as usize;
            (AdamState { weights, moments: [first, second], time }, own[3 * count + 1].into())
        };
        Ok(all.chunks(length).zip(&self.times).map(member).collect())
    }
}
