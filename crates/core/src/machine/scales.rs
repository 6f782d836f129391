//! The sizes that a machine's parameters are measured in.

use cotangent_state::{BlockKind, System};
use serde::{Deserialize, Serialize};

use super::{ActuatorConfig, Servo};
use crate::ops::{columns, pick, values};
use crate::{ModelError, Normalisation, Scaling, Transitions};

/// What one of a servo's commands acts on.
#[derive(Clone, Debug)]
pub struct Followed {
    /// The entry of the state that the command is the set point of.
    pub entry: usize,
    /// The joint's velocity.
    pub velocity: usize,
    /// The unit of the command.
    pub unit: &'static str,
    /// That of the velocity.
    pub speed_unit: &'static str,
    /// That of the effort on such a joint.
    pub effort: &'static str,
}

impl Followed {
    /// Every entry of the state that such a servo can follow.
    pub fn candidates(servo: Servo, system: &System) -> Vec<Self> {
        let mut all = Vec::new();
        for placed in system.blocks().filter(|placed| !placed.block.momentum) {
            let (length, speed_unit, effort) = match (placed.block.kind, servo) {
                (BlockKind::Revolute, _) => ("rad", "rad/s", "N·m"),
                (BlockKind::Prismatic, _) => ("m", "m/s", "N"),
                (BlockKind::Output, Servo::Velocity) => ("", "log units", "effort"),
                _ => continue,
            };
            let (entries, unit) = match servo {
                Servo::Position => (placed.position, length),
                _ => (placed.velocity.clone(), speed_unit),
            };
            let one = |(entry, velocity)| Self { entry, velocity, unit, speed_unit, effort };
            all.extend(entries.zip(placed.velocity).map(one));
        }
        all
    }

    /// One for each command, or none without a servo.
    ///
    /// # Errors
    /// If the settings do not name one entry for each command.
    pub fn all(config: &ActuatorConfig, system: &System) -> Result<Vec<Self>, ModelError> {
        let key = "actuator.follows";
        if !config.servo.is_present() {
            ModelError::check(config.follows.is_empty(), key, "needs actuator.servo")?;
            return Ok(Vec::new());
        }
        let (candidates, names) = (Self::candidates(config.servo, system), system.state_names());
        let names: Vec<_> = names.collect();
        let find = |name: &String| candidates.iter().find(|one| names[one.entry] == name).cloned();
        let found = match config.follows.is_empty() {
            true => Some(candidates.clone()),
            false => config.follows.iter().map(find).collect(),
        };
        let count = system.actuation().len();
        found.filter(|found| found.len() == count && count > 0).ok_or_else(|| {
            let choices: Vec<_> = candidates.iter().map(|one| names[one.entry]).collect();
            let cause = format!(
                "must list the column that each of the {count} commands is the set point of, out of ({})",
                choices.join(", ")
            );
            ModelError { key, cause }
        })
    }
}

/// The values that one condition took in training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    /// Its median, at which every factor is 1.
    pub usual: f64,
    /// Its least value.
    pub low: f64,
    /// Its greatest.
    pub high: f64,
}

/// What a machine takes from its training data. A size that is missing counts as 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MachineScales {
    /// The standard deviation of each entry of the state.
    pub state: Vec<f64>,
    /// That of each port.
    pub ports: Vec<f64>,
    /// That of each of a servo's tracking errors.
    pub errors: Vec<f64>,
    /// The values of each condition.
    pub conditions: Vec<Extent>,
    /// The scales of the features that learned hidden entries see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden: Option<Normalisation>,
}

fn size(sizes: &[f64], index: usize) -> f64 {
    sizes.get(index).copied().filter(|size| (1e-30..1e30).contains(size)).unwrap_or(1.0)
}

impl MachineScales {
    /// All but the scales of learned hidden entries.
    ///
    /// # Errors
    /// As [`Followed::all`].
    pub fn measure(
        config: &ActuatorConfig,
        system: &System,
        data: &Transitions,
    ) -> Result<Self, ModelError> {
        let mut scales = Self { state: Scaling::of(data.state.clone()).std, ..Self::default() };
        let followed: Vec<_> = Followed::all(config, system)?.iter().map(|one| one.entry).collect();
        let Some(ports) = &data.ports else { return Ok(scales) };
        scales.ports = Scaling::of(ports.clone()).std;
        if !followed.is_empty() {
            let errors = columns(ports, 0..followed.len()) - pick(&data.state, &followed);
            scales.errors = Scaling::of(errors).std;
        }
        for port in system.port_width() - system.conditions().len()..system.port_width() {
            let mut taken = values(columns(ports, port..port + 1));
            taken.sort_unstable_by(f64::total_cmp);
            let [low, usual, high] = [0, taken.len() / 2, taken.len() - 1].map(|rank| taken[rank]);
            scales.conditions.push(Extent { usual, low, high });
        }
        Ok(scales)
    }

    pub(super) fn state_spread(&self, entry: usize) -> f64 {
        size(&self.state, entry)
    }

    pub(super) fn port_spread(&self, port: usize) -> f64 {
        size(&self.ports, port)
    }

    pub(super) fn error(&self, port: usize) -> f64 {
        size(&self.errors, port)
    }
}
