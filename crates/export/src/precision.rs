//! Whether single precision can hold a model's states.

use std::f64::consts::PI;

use cotangent::state::{BlockKind, Placed};
use cotangent::{Origin, Plant, Shift};

/// Single precision resolves a position if neighbouring values lie within this share of the
/// position's largest step.
const RESOLUTION: f64 = 0.01;
/// A joint counts as moving at least this share of its block's fastest, so that the noise on a
/// braked joint is not taken for motion.
const LEAST_SHARE: f64 = 0.01;
/// Momenta give no speed, so a position is then taken to cross its range in this many steps.
const STEPS_ACROSS_RANGE: f64 = 100.0;

/// The type in which an export takes and gives the state. The model itself always runs in `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `f32`, which suits states near zero.
    Single,
    /// `f64`. The export subtracts the model's [origin](cotangent::Dynamics::origin) before it
    /// rounds the state, and adds it to the result.
    Double,
}

/// The positions whose motion in a step is lost when they are rounded to `f32`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rounding {
    /// The entries that [`Precision::Double`] brings nearer zero.
    pub cured: Vec<usize>,
    /// The entries whose motion is lost even then.
    pub left: Vec<usize>,
}

impl Rounding {
    /// Judges by the training ranges. Without them, only a datum shows that the data was far away.
    pub fn new(plant: &Plant, origin: &Origin, ranges: &[[f64; 2]]) -> Self {
        let width = plant.system.state_width();
        let mut rounding = Self::default();
        if ranges.len() < width {
            rounding.cured.extend((0..width).filter(|&entry| origin.shift(entry).datum() != 0.0));
            return rounding;
        }
        for placed in plant.system.blocks() {
            let steps = largest_steps(&placed, plant.period, ranges);
            for (entry, step) in placed.position.zip(steps).filter(|pair| pair.1 > 0.0) {
                let is_lost = |size: f64| size * f64::from(f32::EPSILON) > RESOLUTION * step;
                let size = magnitude(ranges[entry]);
                let shifted = match origin.shift(entry) {
                    Shift::Datum(datum) => magnitude(ranges[entry].map(|end| end - datum)),
                    Shift::Turns => size.min(PI),
                    Shift::Follows(_) => 0.0,
                };
                rounding.cured.extend((is_lost(size) && 2.0 * shifted < size).then_some(entry));
                rounding.left.extend(is_lost(shifted).then_some(entry));
            }
        }
        rounding
    }
}

fn magnitude([low, high]: [f64; 2]) -> f64 {
    low.abs().max(high.abs())
}

/// How far each of a block's angles and displacements moves in a step at most.
fn largest_steps(placed: &Placed, period: f64, ranges: &[[f64; 2]]) -> Vec<f64> {
    let steps: Vec<_> = if placed.block.momentum {
        let positions = ranges[placed.position.clone()].iter();
        positions.map(|[low, high]| (high - low) / STEPS_ACROSS_RANGE).collect()
    } else {
        ranges[placed.velocity.clone()].iter().map(|&range| period * magnitude(range)).collect()
    };
    let largest = |steps: &[f64]| steps.iter().copied().fold(0.0, f64::max);
    match placed.block.kind {
        BlockKind::Sphere | BlockKind::Output => Vec::new(),
        // The velocity may be in the body's axes, so any component may move any coordinate.
        BlockKind::Body(_) => vec![largest(&steps[..3]); 3],
        BlockKind::Revolute | BlockKind::Prismatic => {
            let least = LEAST_SHARE * largest(&steps);
            steps.iter().map(|step| step.max(least)).collect()
        }
    }
}
