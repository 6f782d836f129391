use std::fmt;

use burn::prelude::*;
use cotangent::{Centred, Dynamics, Plant};

use crate::backend::{Backend, Function, Interpreted, Shifted, fastest, widths};
use crate::error::{check_model, check_values};
use crate::{ControlError, Matrix, Tangent};

/// The steps under steady ports in which hidden entries come to rest.
const SETTLING_STEPS: usize = 64;

/// A model's step and its Jacobians, ready for controllers. It runs on the calling thread.
///
/// A state is the system's own entries. For a model with [hidden](Self::hidden) entries it may go on
/// with those, and is then called whole.
pub struct ControlModel {
    plant: Plant,
    hidden: Vec<String>,
    pub(crate) tangent: Tangent,
    pub(crate) backend: Box<dyn Backend>,
}

/// `next error = a · error + b · change of actuation`, near one step of a motion.
#[derive(Clone, Debug)]
pub(crate) struct Linear {
    pub a: Matrix,
    pub b: Matrix,
}

/// States at successive steps and the ports between them, row by row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Path {
    pub state_width: usize,
    pub port_width: usize,
    pub states: Vec<f64>,
    pub ports: Vec<f64>,
}

impl Path {
    pub fn steps(&self) -> usize {
        self.ports.len() / self.port_width
    }

    pub fn state(&self, knot: usize) -> &[f64] {
        &self.states[knot * self.state_width..][..self.state_width]
    }

    pub fn ports(&self, knot: usize) -> &[f64] {
        &self.ports[knot * self.port_width..][..self.port_width]
    }

    pub fn end(&self) -> &[f64] {
        self.state(self.steps())
    }
}

impl ControlModel {
    /// Compiles the model for the CPU. A step that cannot be fused runs eagerly, with a warning.
    pub fn new<M: Dynamics + 'static>(model: &M) -> Result<Self, ControlError> {
        Self::centred(model, fastest)
    }

    /// Runs the model in plain burn operations on `device`, with Jacobians from burn's autodiff.
    pub fn eager<M: Dynamics + 'static>(model: &M, device: &Device) -> Result<Self, ControlError> {
        Self::centred(model, |model| Box::new(Interpreted::new(model, device)))
    }

    /// Wraps a function from a state and ports to the next state, such as a simulator. Its
    /// Jacobians are central differences, so it must be smooth and computed in `f64`.
    ///
    /// # Panics
    /// Later calls panic if the function returns a state of the wrong length.
    pub fn from_fn(
        plant: &Plant,
        step: impl FnMut(&[f64], &[f64]) -> Vec<f64> + Send + 'static,
    ) -> Result<Self, ControlError> {
        Self::with(plant, Vec::new(), || Box::new(Function::new(step, &plant.system)))
    }

    /// Runs the centred model on a backend that computes in `f32`.
    fn centred<M: Dynamics>(
        model: &M,
        backend: impl FnOnce(&M) -> Box<dyn Backend>,
    ) -> Result<Self, ControlError> {
        check_model(model)?;
        let (plant, Centred { model, origin }) = (model.plant(), Centred::of(model));
        Self::with(plant, model.hidden(), || {
            Box::new(Shifted::new(backend(&model), origin, widths(&model)))
        })
    }

    fn with(
        plant: &Plant,
        hidden: Vec<String>,
        backend: impl FnOnce() -> Box<dyn Backend>,
    ) -> Result<Self, ControlError> {
        if plant.system.actuation().is_empty() {
            return Err(ControlError::NoActuation);
        }
        let tangent = Tangent::new(&plant.system).with_hidden(hidden.len());
        Ok(Self { plant: plant.clone(), hidden, tangent, backend: backend() })
    }

    /// The system and the length of one step.
    pub fn plant(&self) -> &Plant {
        &self.plant
    }

    /// The names of the model's [hidden entries](Dynamics::hidden), such as the commands that have
    /// not acted yet.
    pub fn hidden(&self) -> &[String] {
        &self.hidden
    }

    /// The whole state one step after `state` under `ports`, given that `measured` was then seen.
    /// A controller beside a machine keeps its hidden entries up to date with this.
    ///
    /// # Errors
    /// If a state or the ports have the wrong length or are not finite.
    pub fn observe(
        &mut self,
        state: &[f64],
        ports: &[f64],
        measured: &[f64],
    ) -> Result<Vec<f64>, ControlError> {
        let (state, measured) =
            (self.admit("the state", state)?, self.admit("the measured state", measured)?);
        check_values("the ports", ports, self.plant.system.port_names())?;
        let mut next = if self.hidden.is_empty() { state } else { self.step(&state, ports) };
        let own = self.tangent.own(&measured);
        next[..own.len()].copy_from_slice(own);
        Ok(next)
    }

    /// A caller's state as a whole one, with zeros for the hidden entries that it lacks.
    pub(crate) fn admit(
        &self,
        what: &'static str,
        state: &[f64],
    ) -> Result<Vec<f64>, ControlError> {
        let mut state = self.tangent.admit(what, state)?;
        state.resize(self.plant.system.state_width() + self.hidden.len(), 0.0);
        Ok(state)
    }

    /// A whole state with the hidden entries that it has after resting under `ports`.
    pub(crate) fn settled(&mut self, mut state: Vec<f64>, ports: &[f64]) -> Vec<f64> {
        let own = self.plant.system.state_width();
        for _ in 0..if self.hidden.is_empty() { 0 } else { SETTLING_STEPS } {
            let next = self.step(&state, ports);
            state[own..].copy_from_slice(&next[own..]);
        }
        state
    }

    /// The coordinates of errors, to which costs and gains refer.
    pub fn tangent(&self) -> &Tangent {
        &self.tangent
    }

    /// The state after each step, open loop, `[steps, state_width]`, for ports of shape
    /// `[steps, port_width]`.
    pub fn rollout(&mut self, start: &[f64], ports: &[f64]) -> Result<Vec<f64>, ControlError> {
        let system = &self.plant.system;
        let (mut state, mut states) = (self.admit("the start", start)?, Vec::new());
        // Only the last row can be short.
        if let Some(last) = ports.chunks(system.port_width()).last() {
            check_values("the last row of ports", last, system.port_names())?;
        }
        self.backend.centre(&state);
        for ports in ports.chunks(system.port_width()) {
            self.backend.step(&[&state, ports].concat(), &mut state);
            states.extend(self.tangent.own(&state));
        }
        Ok(states)
    }

    /// The derivatives of the next state's error by the state's error and then by the actuation,
    /// as one row for each entry of the error. Hidden entries count as part of the error.
    pub fn jacobian(
        &mut self,
        state: &[f64],
        ports: &[f64],
    ) -> Result<Vec<Vec<f64>>, ControlError> {
        let state = self.admit("the state", state)?;
        check_values("the ports", ports, self.plant.system.port_names())?;
        let Linear { a, b } = self.linearise_at(&state, ports).1;
        let rows = a.row_iter().zip(b.row_iter());
        Ok(rows.map(|(a, b)| a.iter().chain(&b).copied().collect()).collect())
    }

    pub(crate) fn actuators(&self) -> usize {
        self.plant.system.actuation().len()
    }

    pub(crate) fn step(&mut self, state: &[f64], ports: &[f64]) -> Vec<f64> {
        let mut next = vec![0.0; state.len()];
        self.backend.centre(state);
        self.backend.step(&[state, ports].concat(), &mut next);
        next
    }

    /// The next state, and the linear model of that one step.
    pub(crate) fn linearise_at(&mut self, state: &[f64], ports: &[f64]) -> (Vec<f64>, Linear) {
        let path = self.one_step(state, ports);
        (path.end().to_vec(), self.linearise(&path).remove(0))
    }

    pub(crate) fn one_step(&mut self, state: &[f64], ports: &[f64]) -> Path {
        let states = [state, &self.step(state, ports)].concat();
        Path { state_width: state.len(), port_width: ports.len(), states, ports: ports.into() }
    }

    /// The linear model of every step of a path, with the knots across the SIMD lanes.
    pub(crate) fn linearise(&mut self, path: &Path) -> Vec<Linear> {
        let (rows, width) = (path.state_width, path.state_width + path.port_width);
        let knots = (0..path.steps()).flat_map(|knot| [path.state(knot), path.ports(knot)]);
        let arguments: Vec<_> = knots.flatten().copied().collect();
        let mut jacobians = vec![0.0; arguments.len() * rows];
        self.backend.centre(path.state(0));
        self.backend.linearise(&arguments, &mut jacobians);

        let flat = self.tangent.is_flat();
        let linear = |(knot, jacobian): (usize, &[f64])| {
            let a = Matrix::from_fn(rows, rows, |i, j| jacobian[i * width + j]);
            let b = Matrix::from_fn(rows, self.actuators(), |i, j| jacobian[i * width + rows + j]);
            if flat {
                return Linear { a, b };
            }
            let before = self.tangent.state_by_error(path.state(knot));
            let after = self.tangent.error_by_state(path.state(knot + 1)).transpose();
            Linear { a: a.tr_mul(&after).tr_mul(&before), b: after.tr_mul(&b) }
        };
        jacobians.chunks(rows * width).enumerate().map(linear).collect()
    }
}

impl fmt::Debug for ControlModel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("ControlModel").field("plant", &self.plant).finish_non_exhaustive()
    }
}
