//! The ways to run a step. A sample's arguments are its state and then its ports.

use burn::prelude::*;
use burn::tensor::DType;
use cotangent::ops::{columns, values};
use cotangent::state::System;
use cotangent::{Dynamics, Origin};
use cotangent_fuse::{Batch, Eager, FuseError, Stepper};

use crate::Tangent;

/// The entries of a model's state, with the hidden ones, and of its ports.
pub(crate) fn widths(model: &impl Dynamics) -> [usize; 2] {
    let system = &model.plant().system;
    [system.state_width() + model.hidden().len(), system.port_width()]
}

pub(crate) trait Backend: Send {
    /// Writes `[samples, state]`.
    fn step(&mut self, arguments: &[f64], next: &mut [f64]);

    /// Writes `[samples, state, arguments]`.
    fn linearise(&mut self, arguments: &[f64], jacobians: &mut [f64]);

    /// Says that the coming samples lie near `state`.
    fn centre(&mut self, _state: &[f64]) {}
}

/// Subtracts a model's origin in `f64` before a backend rounds the state to `f32`.
pub(crate) struct Shifted {
    /// It runs the [`Centred`](cotangent::Centred) model.
    inner: Box<dyn Backend>,
    origin: Origin,
    state_width: usize,
    /// The origin near the coming samples, padded with zeros for the ports.
    offset: Vec<f64>,
    arguments: Vec<f64>,
}

impl Shifted {
    pub fn new(inner: Box<dyn Backend>, origin: Origin, [state_width, ports]: [usize; 2]) -> Self {
        let offset = origin.datum(state_width + ports);
        Self { inner, origin, state_width, offset, arguments: Vec::new() }
    }

    fn load(&mut self, arguments: &[f64]) {
        let pairs = arguments.iter().zip(self.offset.iter().cycle());
        self.arguments.clear();
        self.arguments.extend(pairs.map(|(value, offset)| value - offset));
    }
}

impl Backend for Shifted {
    fn step(&mut self, arguments: &[f64], next: &mut [f64]) {
        self.load(arguments);
        self.inner.step(&self.arguments, next);
        let offsets = self.offset[..self.state_width].iter().cycle();
        next.iter_mut().zip(offsets).for_each(|(value, offset)| *value += offset);
    }

    fn linearise(&mut self, arguments: &[f64], jacobians: &mut [f64]) {
        self.load(arguments);
        self.inner.linearise(&self.arguments, jacobians);
    }

    fn centre(&mut self, state: &[f64]) {
        self.offset[..self.state_width].copy_from_slice(&self.origin.at(state));
    }
}

/// Compiles a model for the CPU. A step that cannot be fused runs eagerly, with a warning.
pub(crate) fn fastest<M: Dynamics + 'static>(model: &M) -> Box<dyn Backend> {
    match Compiled::new(model) {
        Ok(compiled) => Box::new(compiled),
        Err(error) => {
            tracing::warn!("{error}; the controller runs eagerly, which is much slower");
            Box::new(Interpreted::new(model, &Device::flex()))
        }
    }
}

/// A model compiled by `fuse`.
pub(crate) struct Compiled {
    stepper: Stepper,
    arguments: Vec<f32>,
    results: Vec<f32>,
}

impl Compiled {
    pub fn new<M: Dynamics + 'static>(model: &M) -> Result<Self, FuseError> {
        let ([state, ports], device) = (widths(model), Device::flex());
        let model = model.valid().to_device(&device);
        let eager = Eager::new(&model, state, ports, &device, |model, state, ports| {
            let next = model.step(state, ports);
            (next.clone(), next)
        });
        let spread = |index: usize| 0.5 * (1.0 + (index * index) as f64).sin();
        let tangent = Tangent::new(&model.plant().system);
        let mut start: Vec<_> = (0..3 * state).map(spread).collect();
        for state in start.chunks_mut(state) {
            tangent.normalise(state);
        }
        let probe = Batch {
            samples: 3,
            horizon: 1,
            start: start.iter().map(|&value| value as f32).collect(),
            inputs: (0..3 * ports).map(|index| spread(index) as f32).collect(),
        };
        let stepper = Stepper::compile(&eager, &probe)?;
        Ok(Self { stepper, arguments: Vec::new(), results: Vec::new() })
    }

    fn load(&mut self, arguments: &[f64], results: usize) {
        self.arguments.clear();
        self.arguments.extend(arguments.iter().map(|&value| value as f32));
        self.results.resize(results, 0.0);
    }
}

impl Backend for Compiled {
    fn step(&mut self, arguments: &[f64], next: &mut [f64]) {
        self.load(arguments, next.len());
        self.stepper.step(&self.arguments, &mut self.results);
        next.iter_mut().zip(&self.results).for_each(|(place, &x)| *place = x.into());
    }

    fn linearise(&mut self, arguments: &[f64], jacobians: &mut [f64]) {
        self.load(arguments, jacobians.len());
        self.stepper.linearise(&self.arguments, &mut self.results);
        jacobians.iter_mut().zip(&self.results).for_each(|(place, &x)| *place = x.into());
    }
}

/// A model run and differentiated by burn.
pub(crate) struct Interpreted<M> {
    model: M,
    /// The same model on the device's autodiff variant, with its weights frozen.
    tracked: M,
    device: Device,
}

impl<M: Dynamics> Interpreted<M> {
    pub fn new(model: &M, device: &Device) -> Self {
        let device = device.clone().without_autodiff();
        let model = model.valid().to_device(&device);
        Self { tracked: model.clone().train().no_grad(), model, device }
    }

    fn widths(&self) -> (usize, usize) {
        let [state, ports] = widths(&self.model);
        (state, state + ports)
    }

    fn upload(rows: Vec<f64>, width: usize, device: &Device) -> Tensor<2> {
        let shape = [rows.len() / width, width];
        Tensor::from_data(TensorData::new(rows, shape), (device, DType::F32))
    }

    fn apply(&self, model: &M, arguments: &Tensor<2>) -> Tensor<2> {
        let (state, width) = self.widths();
        let ports = (state < width).then(|| columns(arguments, state..width));
        model.step(columns(arguments, 0..state), ports)
    }
}

impl<M: Dynamics> Backend for Interpreted<M> {
    fn step(&mut self, arguments: &[f64], next: &mut [f64]) {
        let arguments = Self::upload(arguments.to_vec(), self.widths().1, &self.device);
        next.copy_from_slice(&values(self.apply(&self.model, &arguments)));
    }

    /// Repeats each sample once for each row, so that one backward pass gives every Jacobian.
    fn linearise(&mut self, arguments: &[f64], jacobians: &mut [f64]) {
        let ((state, width), device) = (self.widths(), self.device.clone().autodiff());
        let copies = arguments.chunks(width).flat_map(|sample| sample.repeat(state)).collect();
        let copies = Self::upload(copies, width, &device).require_grad();
        let picks = (0..jacobians.len() / width * state)
            .map(|index| f64::from(index / state % state == index % state));
        let picked =
            self.apply(&self.tracked, &copies) * Self::upload(picks.collect(), state, &device);
        match copies.grad(&picked.sum().backward()) {
            Some(gradient) => jacobians.copy_from_slice(&values(gradient)),
            None => jacobians.fill(0.0),
        }
    }
}

/// A plain function, differentiated by central differences.
pub(crate) struct Function<F> {
    step: F,
    state: usize,
    width: usize,
    /// The entries of the state that are positions.
    positions: Vec<usize>,
}

impl<F: FnMut(&[f64], &[f64]) -> Vec<f64>> Function<F> {
    pub fn new(step: F, system: &System) -> Self {
        let state = system.state_width();
        let positions = system.blocks().flat_map(|placed| placed.position).collect();
        Self { step, state, width: state + system.port_width(), positions }
    }

    /// The step of each argument's difference. It grows with the argument, except that a distant
    /// position is no smoother than a near one. All steps stay clear of that position's round-off.
    fn nudges(&self, sample: &[f64]) -> Vec<f64> {
        const LARGEST_POSITION: f64 = 100.0;
        let mut sizes: Vec<_> = sample.iter().map(|value| value.abs()).collect();
        let farthest = self.positions.iter().map(|&entry| sizes[entry]).fold(0.0, f64::max);
        self.positions.iter().for_each(|&entry| sizes[entry] = sizes[entry].min(LARGEST_POSITION));
        sizes.iter().map(|size| (1e-6 * (1.0 + size)).max(1e-10 * farthest)).collect()
    }

    fn apply(&mut self, arguments: &[f64]) -> Vec<f64> {
        let next = (self.step)(&arguments[..self.state], &arguments[self.state..]);
        assert_eq!(next.len(), self.state, "the length of the state that the step returns");
        next
    }
}

impl<F: FnMut(&[f64], &[f64]) -> Vec<f64> + Send> Backend for Function<F> {
    fn step(&mut self, arguments: &[f64], next: &mut [f64]) {
        for (sample, next) in arguments.chunks(self.width).zip(next.chunks_mut(self.state)) {
            next.copy_from_slice(&self.apply(sample));
        }
    }

    fn linearise(&mut self, arguments: &[f64], jacobians: &mut [f64]) {
        let width = self.width;
        let samples = arguments.chunks(width).zip(jacobians.chunks_mut(self.state * width));
        for (sample, jacobian) in samples {
            for (column, nudge) in self.nudges(sample).into_iter().enumerate() {
                let [ahead, behind] = [nudge, -nudge].map(|by| {
                    let mut moved = sample.to_vec();
                    moved[column] += by;
                    self.apply(&moved)
                });
                for (row, (ahead, behind)) in ahead.iter().zip(behind).enumerate() {
                    jacobian[row * width + column] = (ahead - behind) / (2.0 * nudge);
                }
            }
        }
    }
}
