use std::collections::BTreeMap;

use burn::prelude::*;

use crate::ops::{columns, with_zeros};
use crate::{ModelError, Origin, Plant};

/// A discrete-time model of a mechanical system, in the physical units and frames of its log.
///
/// Write [`step`](Self::step) in ordinary tensor operations that treat the samples of a batch
/// independently, never read tensor data, and give constants the input's dtype (see
/// [`ops::row`](crate::ops::row)). The model then runs on every backend and can be fused.
pub trait Dynamics: Module {
    /// The system that is modelled and the length of one step.
    fn plant(&self) -> &Plant;

    /// The state one period later, with the ports held over the period.
    ///
    /// # Shapes
    /// - `state`, result: `[batch, state_width + hidden entries]`. The built-in models also take a
    ///   state without its [hidden](Self::hidden) entries, as if those were zero.
    /// - `ports`: `[batch, port_width]`, and `None` exactly when the system has no ports
    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2>;

    /// [`step`](Self::step) together with what training should penalise on the way.
    fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        Step { next: self.step(state, ports), residuals: None }
    }

    /// [`training_step`](Self::training_step) under ports that may change within the step.
    /// Default: those of the middle of the step, at its first state.
    fn driven_step(&self, state: Tensor<2>, drive: &Drive) -> Step {
        let ports = (drive.ports)(0.5, &state);
        self.training_step(state, ports)
    }

    /// Inverse dynamics: the actuation under which the state's velocities change at these rates, or
    /// as nearly so as the motors allow. It is the actuation as it acts, so a command is sent
    /// [earlier](Self::lateness).
    ///
    /// # Shapes
    /// - `state`: as for [`step`](Self::step)
    /// - `acceleration`: `[batch, velocities]`, in the state's order and frames
    /// - `ports`: `[batch, port_width]`, of which only contact forces and conditions are read. `None`
    ///   stands for zeros.
    /// - result: `[batch, actuation]`
    ///
    /// # Errors
    /// If the model has none. Of the built-in kinds, only structured models do.
    fn inverse(
        &self,
        state: Tensor<2>,
        acceleration: Tensor<2>,
        ports: Option<Tensor<2>>,
    ) -> Result<Tensor<2>, ModelError> {
        let ports = ports.unwrap_or_else(|| idle_ports(self.plant(), &state));
        self.driven_inverse(state, acceleration, ports, &BTreeMap::new())
    }

    /// [`inverse`](Self::inverse) under the [factors](Drive::factors) of some conditions.
    ///
    /// # Errors
    /// By default.
    fn driven_inverse(
        &self,
        _state: Tensor<2>,
        _acceleration: Tensor<2>,
        _ports: Tensor<2>,
        _factors: &BTreeMap<String, Tensor<2>>,
    ) -> Result<Tensor<2>, ModelError> {
        Err(ModelError { key: "kind", cause: "only kind = \"smm\" has inverse dynamics".into() })
    }

    /// How late a log's columns are. Default: the actuation is held over a step, and so acts half
    /// a step late.
    fn lateness(&self) -> Lateness {
        Lateness { actuation: self.plant().period / 2.0, velocity: 0.0 }
    }

    /// The names of the entries that follow the system's own in the state, such as a motor's lag or
    /// a network's memory. They are zero when nothing is known of the past. Default: none.
    fn hidden(&self) -> Vec<String> {
        Vec::new()
    }

    /// The steps over which the hidden entries settle. Training and prediction run that many logged
    /// steps before a window, and overwrite only the system's own entries after each. Default: 0.
    fn memory(&self) -> usize {
        0
    }

    /// Whether a step from one row of a log takes the actuation of the next row, as it does for an
    /// input that is logged after it has acted. Default: false.
    fn takes_next_actuation(&self) -> bool {
        false
    }

    /// A term of the training loss that depends on the weights alone, of shape `[1]`.
    fn weight_penalty(&self) -> Option<Tensor<1>> {
        None
    }

    /// What to subtract from a state so that the step keeps its precision in `f32`, such as the
    /// whole turns of a joint. [`Centred`](crate::Centred) applies it. Default: nothing.
    fn origin(&self) -> Origin {
        Origin::default()
    }

    /// The same model, with the same parameters, for states from which `datum` has been subtracted.
    /// It exists to be run, not saved. Only a model whose [origin](Self::origin) has a datum
    /// implements this.
    ///
    /// `datum` has a value for each entry of the state. It is zero but on positions, it is whole
    /// turns on an angle, and it is the same for all bodies.
    fn measured_from(&self, _datum: &[f64]) -> Option<Self> {
        None
    }

    /// The learned energy of each state, `[batch, 1]`, if the model has one.
    fn energy(&self, _state: Tensor<2>) -> Option<Tensor<2>> {
        None
    }

    /// The map inside the model that is symplectic, if there is one.
    fn symplectic_map(&self) -> Option<&dyn SymplecticMap> {
        None
    }

    /// Each member of an ensemble as a model of its own. A single model is its only member.
    fn members(&self) -> Vec<Self> {
        vec![self.clone()]
    }

    /// The states after each of the steps that `ports` lists, open loop and without their
    /// hidden entries.
    fn rollout(
        &self,
        start: Tensor<2>,
        ports: impl IntoIterator<Item = Option<Tensor<2>>>,
    ) -> Vec<Tensor<2>> {
        let width = self.plant().system.state_width();
        let advance = |state: &mut Tensor<2>, ports| {
            *state = self.step(state.clone(), ports);
            Some(columns(state, 0..width))
        };
        ports.into_iter().scan(with_hidden(self, start), advance).collect()
    }
}

/// Times in s, by which a model's columns are not those of their own row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lateness {
    /// From a row to the mean time at which its actuation acts.
    pub actuation: f64,
    /// The age of a row's joint velocities.
    pub velocity: f64,
}

/// Ports of zero for each sample of `like`, or one zero if there are none.
pub fn idle_ports(plant: &Plant, like: &Tensor<2>) -> Tensor<2> {
    let shape = [like.dims()[0], plant.system.port_width().max(1)];
    Tensor::zeros(shape, (&like.device(), like.dtype()))
}

/// The state with zeros for the model's hidden entries, if it lacks them.
pub fn with_hidden(model: &impl Dynamics, state: Tensor<2>) -> Tensor<2> {
    let width = model.plant().system.state_width() + model.hidden().len();
    let missing = width.saturating_sub(state.dims()[1]);
    with_zeros(state, missing)
}

/// Checks that a step returns the entries that the model declares.
///
/// # Errors
/// If it does not, as when a module wraps a model and leaves out its hidden entries.
pub fn check_hidden(model: &impl Dynamics) -> Result<(), ModelError> {
    let (system, device) = (&model.plant().system, Device::flex());
    let needed = system.state_width() + model.hidden().len();
    let ports = (system.port_width() > 0).then(|| Tensor::ones([1, system.port_width()], &device));
    let step = model.valid().to_device(&device).step(Tensor::ones([1, needed], &device), ports);
    let cause = format!(
        "the module's step returns {} entries, and its state and `hidden` have {needed}; a module \
         around a model passes on its `hidden`, `memory` and `takes_next_actuation`",
        step.dims()[1]
    );
    ModelError::check(step.dims()[1] == needed, "hidden", cause)
}

/// What acts on a model during one step.
pub struct Drive<'a> {
    /// The ports after a share of the step, given the system's state then.
    pub ports: &'a dyn Fn(f64, &Tensor<2>) -> Option<Tensor<2>>,
    /// What the conditions multiply some of the model's parts by, each `[batch, 1]`.
    pub factors: BTreeMap<String, Tensor<2>>,
}

/// One step as training sees it.
#[derive(Clone, Debug)]
pub struct Step {
    /// The next state, with its hidden entries.
    pub next: Tensor<2>,
    /// Values whose sum of squares is added to each sample's loss, `[batch, any]`.
    pub residuals: Option<Tensor<2>>,
}

/// A symplectic map of a phase space whose points are `[Q, P]`, of shape `[batch, 2 d]`.
pub trait SymplecticMap {
    /// The point at which the model evaluates the map for this state and these ports.
    fn lift(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2>;

    /// The image of a point.
    fn apply(&self, point: Tensor<2>) -> Tensor<2>;
}
