//! What motion is asked for, and the planner's settings for it.

use std::path::PathBuf;

use cotangent::Ranges;
use cotangent::state::{BlockKind, System};
use cotangent_control::{Cost, PlanConfig, Tangent};

use crate::error::Error;

/// A motion to plan. States run block by block, in SI units.
#[derive(Clone, Debug)]
pub struct Request {
    /// The start state.
    pub from: Vec<f64>,
    /// The goal state.
    pub to: Vec<f64>,
    /// A file with a motion to follow, in place of those two and the duration.
    pub track: Option<PathBuf>,
    /// Columns of the state or actuators, each with a factor on its weight in the cost.
    pub weights: Vec<(String, f64)>,
    /// Columns of the state, each with the `[low, high]` that the motion must keep it in.
    pub limits: Vec<(String, [f64; 2])>,
    /// The time allowed, in s. Default 3.
    pub duration: f64,
    /// `[low, high]` for each actuator, or one for all. Default: the range of the training inputs.
    pub bounds: Vec<[f64; 2]>,
    /// Contact forces, held throughout. Default: zeros.
    pub contact: Option<Vec<f64>>,
    /// The value of each condition, held throughout. A model with conditions needs them.
    pub conditions: Vec<f64>,
    /// First guesses to try before giving up. More find harder motions.
    pub guesses: Option<usize>,
    /// A built-in system on which the plan and its feedback are also run.
    pub simulate: Option<String>,
    /// How long that run goes on holding the goal after the plan's end, in s. Default 3.
    pub hold: f64,
}

impl Request {
    /// The motion between two states, with default settings.
    pub fn new(from: impl Into<Vec<f64>>, to: impl Into<Vec<f64>>) -> Self {
        Self {
            from: from.into(),
            to: to.into(),
            track: None,
            weights: Vec::new(),
            limits: Vec::new(),
            duration: 3.0,
            bounds: Vec::new(),
            contact: None,
            conditions: Vec::new(),
            guesses: None,
            simulate: None,
            hold: 3.0,
        }
    }
}

/// The place of a name among some.
///
/// # Errors
/// If it is not there. The error names the flag that gave it.
pub fn place_of<'a>(
    flag: &str,
    name: &str,
    names: impl Iterator<Item = &'a str>,
) -> Result<usize, Error> {
    let names: Vec<_> = names.collect();
    names.iter().position(|own| *own == name).ok_or_else(|| {
        Error::input(format!("{flag} names \"{name}\", and there are {}", names.join(", ")))
    })
}

/// A state from some of its columns. What is not named is at rest: where it is in `other`, or else at
/// zero and level.
///
/// # Errors
/// As [`place_of`].
pub fn named_state(
    flag: &str,
    named: &[(String, f64)],
    system: &System,
    other: Option<&[f64]>,
) -> Result<Vec<f64>, Error> {
    let mut state = vec![0.0; system.state_width()];
    for placed in system.blocks() {
        let own = placed.position;
        match (other.filter(|other| other.len() == state.len()), placed.block.kind) {
            (Some(other), _) => state[own.clone()].copy_from_slice(&other[own]),
            (None, BlockKind::Body(_)) => state[own.start + 3] = 1.0,
            _ => {}
        }
    }
    for (name, value) in named {
        state[place_of(flag, name, system.state_names())?] = *value;
    }
    Ok(state)
}

impl Request {
    /// The planner's default settings around the request's bounds and weights, and the cost before
    /// those weights.
    pub(super) fn costs(
        &self,
        system: &System,
        ranges: Option<&Ranges>,
    ) -> Result<(PlanConfig, Cost), Error> {
        let actuators = system.actuation().len();
        let bounds = match (&self.bounds[..], ranges) {
            ([], Some(ranges)) => ranges.ports[..actuators].to_vec(),
            ([], None) => {
                return Err(Error::input(
                    "the model does not record the range of its training inputs",
                )
                .help("give --bounds"));
            }
            (&[all], _) => vec![all; actuators],
            (each, _) => each.to_vec(),
        };
        let mut cost = match ranges {
            Some(ranges) => Cost::from_ranges(system, ranges)?,
            None => Cost {
                state: vec![1.0; Tangent::new(system).width()],
                input: vec![1e-12; actuators],
            },
        };
        // An actuator that is given less room than the data had is used more sparingly.
        for (weight, [low, high]) in cost.input.iter_mut().zip(&bounds) {
            if high - low > 1e-30 {
                *weight = weight.max((8.0 / (high - low)).powi(2));
            }
        }
        let (scales, tangent) = (cost.clone(), Tangent::new(system));
        for (name, factor) in &self.weights {
            let names = system.state_names().chain(system.actuation().iter().map(String::as_str));
            let entry = place_of("--weights", name, names)?;
            if !(1e-9..=1e9).contains(factor) {
                return Err(Error::input(format!(
                    "--weights gives {name} {factor}, not 1e-9 to 1e9"
                )));
            }
            match entry.checked_sub(system.state_width()) {
                Some(actuator) => cost.input[actuator] *= factor,
                None => tangent
                    .places_of(entry)
                    .for_each(|at| cost.state[at] = scales.state[at] * factor),
            }
        }
        Ok((PlanConfig::new(cost, bounds), scales))
    }

    /// The planner's settings, and the cost before the request's own weights.
    pub(super) fn config(
        &self,
        system: &System,
        ranges: Option<&Ranges>,
    ) -> Result<(PlanConfig, Cost), Error> {
        let (mut config, scales) = self.costs(system, ranges)?;
        for (name, range) in &self.limits {
            config.limits.push((place_of("--limits", name, system.state_names())?, *range));
        }
        config.duration = self.duration;
        config.guesses = self.guesses.unwrap_or(config.guesses);
        config.contact = self.contact.clone().unwrap_or_else(|| {
            if !system.contact().is_empty() {
                tracing::warn!("the plan assumes no contact forces; --contact gives others");
            }
            vec![0.0; system.contact().len()]
        });
        let names = system.conditions();
        if self.conditions.len() != names.len() {
            let (names, count) = (names.join(", "), self.conditions.len());
            return Err(Error::input(format!(
                "--conditions needs a value for each of ({names}), and has {count}"
            )));
        }
        config.contact.extend(&self.conditions);
        Ok((config, scales))
    }
}
