use burn::prelude::*;
use cotangent_core::ops::row;
use cotangent_core::state::BlockKind;
use cotangent_core::{ModelError, Normalisation, Origin, Plant, Scaling, Shift, Transitions};

use crate::PhasePoint;

/// Coordinates of order 1 in which a symplectic map of the logged `(q, p)` is still symplectic.
///
/// Standardising every column would not do: the product of a position's scale and its momentum's
/// must be the same for all degrees of freedom.
#[derive(Clone, Debug)]
pub(crate) struct Canonical {
    pub plant: Plant,
    /// Over the columns `[q, p]`.
    scaling: Scaling,
    /// The standard deviation of each of those columns in the training data.
    spread: Vec<f64>,
    /// The root mean square of a step's change of each of those columns.
    change: Vec<f64>,
}

impl Canonical {
    /// The statistics of `[q, p]` and of its change in a step.
    pub fn normalisation(plant: &Plant, data: &Transitions) -> Normalisation {
        if PhasePoint::check_system(&plant.system).is_err() {
            // `init` reports that.
            let states = || Scaling::of(data.state.clone());
            return Normalisation::new(states(), states());
        }
        let rows = |state| PhasePoint::of_state(&plant.system, state).join();
        Normalisation::new(
            Scaling::of(rows(&data.state)),
            Scaling::of(rows(&data.next) - rows(&data.state)),
        )
    }

    pub fn new(plant: &Plant, normalisation: &Normalisation) -> Result<Self, ModelError> {
        let width = plant.system.state_width();
        normalisation.check(width, width)?;
        let Normalisation { input, output, .. } = normalisation;
        let spread: Vec<_> = input.std.iter().map(|&s| if s > 0.0 { s } else { 1.0 }).collect();
        let (q, p) = spread.split_at(width / 2);
        // The geometric mean of the areas that the degrees of freedom sweep.
        let area = (spread.iter().map(|s| s.ln()).sum::<f64>() / q.len() as f64).exp();
        let lengths: Vec<_> = q.iter().zip(p).map(|(q, p)| (area * q / p).sqrt()).collect();
        let std = lengths.iter().copied().chain(lengths.iter().map(|length| area / length));
        Ok(Self {
            plant: plant.clone(),
            scaling: Scaling { mean: input.mean.clone(), std: std.collect() },
            spread: input.std.clone(),
            change: output.mean.iter().zip(&output.std).map(|(m, s)| m.hypot(*s)).collect(),
        })
    }

    /// The root mean square of a step's change in these coordinates, from 1e-4 to 1.
    pub fn typical_change(&self) -> f64 {
        let squares = self.change.iter().zip(&self.scaling.std).map(|(c, s)| (c / s).powi(2));
        (squares.sum::<f64>() / self.change.len() as f64).sqrt().clamp(1e-4, 1.0)
    }

    /// The entry in the state and the kind of each coordinate of `q`.
    fn positions(&self) -> impl Iterator<Item = (usize, BlockKind)> {
        let blocks = self.plant.system.blocks();
        blocks.flat_map(|placed| placed.position.map(|entry| (entry, placed.block.kind)))
    }

    pub fn origin(&self) -> Origin {
        let mut shifts = vec![Shift::NONE; self.plant.system.state_width()];
        for (column, (entry, kind)) in self.positions().enumerate() {
            let (mean, std) = (self.scaling.mean[column], self.spread[column]);
            shifts[entry] = match kind {
                BlockKind::Revolute => Shift::for_winding(mean, std),
                _ => Shift::for_length(mean, std),
            };
        }
        Origin::new(shifts)
    }

    pub fn measured_from(&self, datum: &[f64]) -> Self {
        let mut moved = self.clone();
        for (mean, (entry, _)) in moved.scaling.mean.iter_mut().zip(self.positions()) {
            *mean -= datum[entry];
        }
        moved
    }

    pub fn point(&self, state: &Tensor<2>) -> PhasePoint {
        let rows = PhasePoint::of_state(&self.plant.system, state).join();
        PhasePoint::split(&self.scaling.standardise(rows))
    }

    /// The state after a change in these coordinates.
    pub fn moved(&self, state: Tensor<2>, change: PhasePoint) -> Tensor<2> {
        let change = change.join() * row(&self.scaling.std, &state);
        state + PhasePoint::split(&change).into_state(&self.plant.system)
    }
}
