//! Hidden entries whose dynamics are learned.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use cotangent_state::Quantity;

use crate::ops::{columns, unit};
use crate::{
    Chart, Correction, Init, Mlp, ModelError, Normalisation, Plant, ScaledChart, Symmetry,
};

const MOST_ENTRIES: usize = 256;
/// The fewest units in the network's hidden layer.
const LEAST_WIDTH: usize = 12;
/// The steps over which the entries are set before a window.
pub const MEMORY: usize = 48;

/// Entries `z` that each move a learned share of the way to `net(features, z)` in a step, and that
/// add `z W` to the changes of the velocities. `W` starts at zero, so they start with no effect.
#[derive(Module, Debug)]
pub struct Learned {
    target: Mlp,
    rates: Param<Tensor<2>>,
    effect: Param<Tensor<2>>,
    #[module(skip)]
    pub chart: ScaledChart,
}

/// The features that the entries see, and the increments that they add to.
pub fn chart(plant: &Plant) -> Chart {
    Chart::new(plant, Symmetry::default(), Correction::None)
}

impl Learned {
    pub fn new(
        count: usize,
        plant: &Plant,
        normalisation: Option<&Normalisation>,
        init: &mut Init,
    ) -> Result<Self, ModelError> {
        ModelError::check(
            count <= MOST_ENTRIES,
            "hidden",
            format!("{count} is not 0 to {MOST_ENTRIES}"),
        )?;
        let cause = "has no scales".into();
        let chart =
            chart(plant).scaled(normalisation.ok_or(ModelError { key: "hidden", cause })?)?;
        let (inputs, width) = (chart.feature_width() + count, LEAST_WIDTH.max(2 * count));
        // The entries start with time constants from two steps to twenty.
        let rates = (0..count).map(|index| -3.0 * (index as f64 + 0.5) / count as f64).collect();
        Ok(Self {
            target: Mlp::new(inputs, &[width], count, 1.0, init).with_skip(init),
            rates: init.values([1, count], rates),
            effect: init.zeros([count, chart.increment_width()]),
            chart,
        })
    }

    pub fn count(&self) -> usize {
        self.rates.dims()[1]
    }

    /// The state `next` with the entries' effect on the step from `state`, and their next values.
    pub fn step(
        &self,
        [state, next]: [&Tensor<2>; 2],
        ports: Option<Tensor<2>>,
        entries: Tensor<2>,
    ) -> (Tensor<2>, Tensor<2>) {
        let inputs = Tensor::cat(vec![self.chart.features(state, ports), entries.clone()], 1);
        let entries =
            entries.clone() + (self.target.forward(inputs) - entries) * sigmoid(self.rates.val());
        let increments = entries.clone().matmul(self.effect.val());
        let without = self.chart.advance(state, increments.zeros_like());
        let moved = next.clone() + (self.chart.advance(state, increments) - without);
        (on_manifold(self.chart.plant(), &moved), entries)
    }
}

/// The state with its quaternions and directions at unit length again.
pub fn on_manifold(plant: &Plant, state: &Tensor<2>) -> Tensor<2> {
    let parts = plant.system.groups().into_iter().map(|group| match group.quantity {
        Quantity::Attitude | Quantity::Direction => unit(columns(state, group.entries)),
        _ => columns(state, group.entries),
    });
    Tensor::cat(parts.collect(), 1)
}
