use cotangent::state::{BlockKind, System};

use crate::error::require;
use crate::{ControlError, ControlModel, Piece, Ranges, Tangent, Vector};

/// A position error counts as much as the velocity error that builds it in this time, in s.
/// Under strong feedback it is about the time in which errors decay.
const PATIENCE: f64 = 0.3;
/// At the goal, an entry is within its scale, and an angle also within this many rad.
const NEAR_ANGLE: f64 = 0.15;

/// The weights of the running cost `½ Σ stateᵢ eᵢ² + ½ Σ inputⱼ wⱼ²`, where `e` is the state's
/// [error](crate::Tangent) and `w` is the actuation's departure from its reference.
#[derive(Clone, Debug, PartialEq)]
pub struct Cost {
    /// One weight for each entry of the error, not negative. Raising one corrects that entry faster.
    pub state: Vec<f64>,
    /// One positive weight for each actuator. Raising one uses that actuator less.
    pub input: Vec<f64>,
}

impl Cost {
    /// Weights that do not depend on the log's units: `1 / s²`, where `s` is an eighth of the
    /// range of each velocity and input, and for a position is 0.3 s times its velocity's `s`.
    pub fn from_ranges(system: &System, ranges: &Ranges) -> Result<Self, ControlError> {
        require(ranges.fits(system), "the ranges", || {
            let (state, ports) = (system.state_width(), system.port_width());
            format!("need a finite [low, high] for {state} state entries and {ports} ports")
        })?;
        let scale = |&[low, high]: &[f64; 2]| if high > low { (high - low) / 8.0 } else { 1.0 };
        let mut scales = Vec::new();
        for placed in system.blocks() {
            let mut rates: Vec<_> = ranges.state[placed.velocity].iter().map(scale).collect();
            if let BlockKind::Body(_) | BlockKind::Sphere = placed.block.kind {
                // A vector has one scale, whatever way it pointed in the log.
                for vector in rates.chunks_mut(3) {
                    vector.fill(vector.iter().copied().fold(0.0, f64::max));
                }
            } else if placed.block.kind != BlockKind::Output {
                // A braked joint would ask for more precision than `f32` has.
                let least = 0.01 * rates.iter().copied().fold(0.0, f64::max);
                rates.iter_mut().for_each(|rate| *rate = rate.max(least));
            }
            match (placed.block.momentum, placed.block.kind) {
                (_, BlockKind::Output) => {}
                (false, _) => scales.extend(rates.iter().map(|rate| PATIENCE * rate)),
                (true, BlockKind::Prismatic) => {
                    scales.extend(ranges.state[placed.position].iter().map(scale));
                }
                (true, _) => scales.extend(vec![1.0; rates.len()]),
            }
            scales.extend(rates);
        }
        let inputs = ranges.ports[..system.actuation().len()].iter().map(scale);
        let weight = |scale: f64| scale.powi(-2);
        Ok(Self {
            state: scales.into_iter().map(weight).collect(),
            input: inputs.map(weight).collect(),
        })
    }

    /// How large each entry of the error may be at the goal.
    pub(crate) fn nearness(&self, tangent: &Tangent) -> Vec<f64> {
        let mut near: Vec<_> = self.state.iter().map(|weight| weight.sqrt().recip()).collect();
        for &(piece, entry, _) in tangent.pieces() {
            if matches!(piece, Piece::Angle | Piece::Quaternion) {
                tangent
                    .places_of(entry)
                    .for_each(|place| near[place] = near[place].min(NEAR_ANGLE));
            }
        }
        near
    }

    /// The state weights, with none on the hidden entries of an error this wide.
    pub(crate) fn padded(&self, width: usize) -> Vector {
        Vector::from_fn(width, |entry, _| self.state.get(entry).copied().unwrap_or(0.0))
    }

    /// The width of each actuator's useful range: that of its bounds, unless the weight says that
    /// they are far wider than it will go.
    pub(crate) fn spans(&self, bounds: &[[f64; 2]]) -> Vec<f64> {
        let span = |([low, high], weight): (&[f64; 2], &f64)| (high - low).min(8.0 / weight.sqrt());
        bounds.iter().zip(&self.input).map(span).collect()
    }

    pub(crate) fn check(&self, model: &ControlModel) -> Result<(), ControlError> {
        let (errors, inputs) = (model.tangent.width(), model.actuators());
        require((self.state.len(), self.input.len()) == (errors, inputs), "the cost", || {
            let (state, input) = (self.state.len(), self.input.len());
            format!("has {state} state and {input} input weights, and needs {errors} and {inputs}")
        })?;
        let usable = |weight: &f64| (0.0..f64::INFINITY).contains(weight);
        require(
            self.state.iter().chain(&self.input).all(usable) && !self.input.contains(&0.0),
            "the cost",
            || "needs finite weights: positive on the inputs, and not negative on the state".into(),
        )
    }
}
