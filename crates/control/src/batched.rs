//! Rollouts and Jacobians of many samples, in a model's own coordinates.

use cotangent::{Centred, Dynamics, Shift};
use cotangent_fuse::Stepper;

use crate::ControlError;
use crate::backend::{Backend, fastest, widths};
use crate::error::check_model;
use crate::tangent::turns;

/// Any model's step on plain `f64` slices, compiled for the CPU. It runs on the calling thread, with
/// the samples across the SIMD lanes.
///
/// States are whole: they end in the model's hidden entries. Each sample is measured from an origin
/// of its own at every step, so its result does not depend on the rest of the batch.
pub struct BatchedModel {
    /// It runs the [`Centred`] model.
    backend: Box<dyn Backend>,
    /// One for each entry of the state.
    shifts: Vec<Shift>,
    port_width: usize,
    /// The samples that are loaded: their origins, and their states from there with their ports.
    origins: Vec<f64>,
    arguments: Vec<f64>,
}

impl BatchedModel {
    /// Compiles the model. A step that cannot be fused runs eagerly, with a warning.
    ///
    /// # Errors
    /// If the step does not return the entries that the model declares.
    pub fn new<M: Dynamics + 'static>(model: &M) -> Result<Self, ControlError> {
        check_model(model)?;
        let ([state_width, port_width], Centred { model, origin }) =
            (widths(model), Centred::of(model));
        let shifts = (0..state_width).map(|entry| origin.shift(entry)).collect();
        let (origins, arguments) = Default::default();
        Ok(Self { backend: fastest(&model), shifts, port_width, origins, arguments })
    }

    /// Writes the state after each of `steps` steps, open loop.
    ///
    /// # Shapes
    /// - `starts`: `[samples, state]`
    /// - `ports`: `[samples, steps, ports]`
    /// - `states`: `[samples, steps, state]`
    ///
    /// # Panics
    /// If the slices do not have those shapes.
    pub fn rollouts(&mut self, starts: &[f64], ports: &[f64], steps: usize, states: &mut [f64]) {
        let (width, port_width) = (self.shifts.len(), self.port_width);
        self.check(starts, ports, steps, states, steps * width);
        for (tile, starts) in starts.chunks(Stepper::LANES * width).enumerate() {
            let mut current = starts.to_vec();
            for step in 0..steps {
                let row = |lane: usize| (tile * Stepper::LANES + lane) * steps + step;
                self.load(&current, |lane| &ports[row(lane) * port_width..][..port_width]);
                self.backend.step(&self.arguments, &mut current);
                current.iter_mut().zip(&self.origins).for_each(|(value, origin)| *value += origin);
                for (lane, state) in current.chunks(width).enumerate() {
                    states[row(lane) * width..][..width].copy_from_slice(state);
                }
            }
        }
    }

    /// Writes the derivatives of the next state's entries by the state's and then by the ports.
    ///
    /// # Shapes
    /// - `states`: `[samples, state]`
    /// - `ports`: `[samples, ports]`
    /// - `jacobians`: `[samples, state, state + ports]`
    ///
    /// # Panics
    /// If the slices do not have those shapes.
    pub fn jacobians(&mut self, states: &[f64], ports: &[f64], jacobians: &mut [f64]) {
        let (width, port_width) = (self.shifts.len(), self.port_width);
        let size = width * (width + port_width);
        self.check(states, ports, 1, jacobians, size);
        let tiles =
            states.chunks(Stepper::LANES * width).zip(jacobians.chunks_mut(Stepper::LANES * size));
        for (tile, (states, jacobians)) in tiles.enumerate() {
            self.load(states, |lane| {
                &ports[(tile * Stepper::LANES + lane) * port_width..][..port_width]
            });
            self.backend.linearise(&self.arguments, jacobians);
        }
    }

    fn check(&self, states: &[f64], ports: &[f64], steps: usize, results: &[f64], size: usize) {
        let samples = states.len() / self.shifts.len();
        let needed = [self.shifts.len(), steps * self.port_width, size].map(|each| samples * each);
        assert_eq!([states.len(), ports.len(), results.len()], needed, "the slices' lengths");
    }

    fn load<'a>(&mut self, states: &[f64], ports: impl Fn(usize) -> &'a [f64]) {
        self.origins.clear();
        self.arguments.clear();
        for (lane, state) in states.chunks(self.shifts.len()).enumerate() {
            for (&value, shift) in state.iter().zip(&self.shifts) {
                let origin = match *shift {
                    Shift::Datum(datum) => datum,
                    Shift::Turns => turns(value),
                    Shift::Follows(anchor) => state[anchor],
                };
                self.origins.push(origin);
                self.arguments.push(value - origin);
            }
            self.arguments.extend(ports(lane));
        }
    }
}
