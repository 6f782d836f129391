use burn::prelude::*;

use crate::ops::{columns, with_zeros};
use crate::{Origin, Plant};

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
    /// - `state`, result: `[batch, state_width]`
    /// - `ports`: `[batch, port_width]`, and `None` exactly when the system has no ports
    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2>;

    /// [`step`](Self::step) together with what training should penalise on the way.
    fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        Step { next: self.step(state, ports), residuals: None }
    }

    /// The number of values that a recurrent model carries along a rollout besides the state.
    /// They start at zero.
    fn memory_width(&self) -> usize {
        0
    }

    /// [`training_step`](Self::training_step) on the state followed by the memory, in the argument
    /// and in the result. Only a model with a memory implements this.
    fn carry(&self, carried: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        self.training_step(carried, ports)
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

    /// The states after each of the steps that `ports` lists, open loop.
    fn rollout(
        &self,
        start: Tensor<2>,
        ports: impl IntoIterator<Item = Option<Tensor<2>>>,
    ) -> Vec<Tensor<2>> {
        let width = start.dims()[1];
        let advance = |carried: &mut Tensor<2>, ports| {
            *carried = self.carry(carried.clone(), ports).next;
            Some(columns(carried, 0..width))
        };
        ports.into_iter().scan(with_zeros(start, self.memory_width()), advance).collect()
    }
}

/// One step as training sees it.
#[derive(Clone, Debug)]
pub struct Step {
    /// The next state, `[batch, state_width]`.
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
