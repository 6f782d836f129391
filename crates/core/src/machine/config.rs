//! The keys of `[model]` that every kind takes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Setting;

/// What an input does between two rows of a log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    /// The search decides, together with the delay. Without a search, it is held.
    #[default]
    Auto,
    /// A row's value is held until the next row.
    Held,
    /// It runs in a straight line from one row's value to the next's.
    Sampled,
    /// It runs along a fitted curve through the latest rows, as a filtered signal does.
    Smooth,
    /// A row's value was held since the row before.
    After,
}

/// What a command is a set point of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Servo {
    /// The search decides. Without a search, there is none.
    #[default]
    Auto,
    /// The command is an effort, such as a torque or a current.
    #[serde(alias = "none")]
    Absent,
    /// A joint's position.
    Position,
    /// A joint's velocity, or an output.
    Velocity,
}

impl Servo {
    /// Whether a model that is built with this setting has a servo.
    pub fn is_present(self) -> bool {
        matches!(self, Self::Position | Self::Velocity)
    }
}

/// What lies between a logged command and the effort on the mechanism. Every key defaults to `auto`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActuatorConfig {
    /// What the commands do between rows.
    pub timing: Timing,
    /// The time until a command acts, in s. All ports share it.
    pub delay: Setting,
    /// For a smooth timing, what the differences of the latest rows add to a step's mean command,
    /// and then to half its rise.
    #[serde(skip_serializing_if = "Setting::is_auto")]
    pub shape: Setting,
    /// The time constant of a first-order lag, in s.
    pub lag: Setting,
    /// The size under which a command has no effect; of a servo, its tracking error.
    pub dead_zone: Setting,
    /// The largest size of a command; of a servo, that of `kp × error − kd × speed`.
    pub saturation: Setting,
    /// The fastest change of a command, in its unit per s.
    pub slew: Setting,
    /// The travel that a command loses each time it turns back.
    pub backlash: Setting,
    /// What the effort is multiplied by.
    pub gain: Setting,
    /// What is then added to it.
    pub bias: Setting,
    /// Whether the commands are set points.
    pub servo: Servo,
    /// The state column that each command is the set point of. Default: the joints in order.
    pub follows: Vec<String>,
    /// A servo's effort for each unit of tracking error. If absent, the effort is the error.
    pub kp: Setting,
    /// The effort that a servo takes off for each unit of speed, before it saturates.
    pub kd: Setting,
    /// The effort that the motor's back-EMF takes off for each unit of speed, after that.
    pub emf: Setting,
}

/// What lies between the joints and their logged columns. Every key defaults to `auto`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SensorConfig {
    /// The logged position and velocity for each unit of the joint's own: a gear ratio or a gain.
    #[serde(alias = "gear")]
    pub gain: Setting,
    /// The logged position where the joint's own is zero.
    pub offset: Setting,
    /// A further factor on the logged velocity.
    pub velocity_gain: Setting,
    /// How late the velocity is logged, in s. All joints share it.
    pub velocity_delay: Setting,
    /// The time constant of a filter on the logged velocity, in s.
    pub velocity_lag: Setting,
}

/// All of a machine but its mechanics.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MachineConfig {
    /// Whether `fit` looks for the parts that are `auto`. Default true; otherwise they are absent.
    pub search: bool,
    /// `[model.actuator]`
    pub actuator: ActuatorConfig,
    /// `[model.sensor]`
    pub sensor: SensorConfig,
    /// Learned hidden entries, for dynamics that have no name. Default: none, unless two of them
    /// halve a small system's validation loss. More fit finer detail and overfit sooner.
    pub hidden: Option<usize>,
    /// By part and then by condition, how the part depends on it. A condition that is always
    /// positive has an exponent, and any other a slope over its range. Default: `auto` for each.
    pub depends: BTreeMap<String, BTreeMap<String, Setting>>,
}

crate::builders!(new MachineConfig {
    with_search(search: bool),
    with_actuator(actuator: ActuatorConfig),
    with_sensor(sensor: SensorConfig),
    with_hidden(hidden: Option<usize>),
});

impl Default for MachineConfig {
    fn default() -> Self {
        let (actuator, sensor, depends) = Default::default();
        Self { search: true, actuator, sensor, hidden: None, depends }
    }
}

impl MachineConfig {
    /// The keys of `[model]` that belong here.
    pub const KEYS: [&str; 5] = ["search", "actuator", "sensor", "hidden", "depends"];

    /// Every setting with the key of its [`Dial`](super::Dial).
    pub fn settings_mut(&mut self) -> Vec<(String, &mut Setting)> {
        let Self { actuator, sensor, depends, .. } = self;
        let named = [
            ("actuator.delay", &mut actuator.delay),
            ("actuator.shape", &mut actuator.shape),
            ("actuator.lag", &mut actuator.lag),
            ("actuator.dead_zone", &mut actuator.dead_zone),
            ("actuator.saturation", &mut actuator.saturation),
            ("actuator.slew", &mut actuator.slew),
            ("actuator.backlash", &mut actuator.backlash),
            ("actuator.gain", &mut actuator.gain),
            ("actuator.bias", &mut actuator.bias),
            ("actuator.kp", &mut actuator.kp),
            ("actuator.kd", &mut actuator.kd),
            ("actuator.emf", &mut actuator.emf),
            ("sensor.gain", &mut sensor.gain),
            ("sensor.offset", &mut sensor.offset),
            ("sensor.velocity_gain", &mut sensor.velocity_gain),
            ("sensor.velocity_delay", &mut sensor.velocity_delay),
            ("sensor.velocity_lag", &mut sensor.velocity_lag),
        ];
        let laws = depends.iter_mut().flat_map(|(part, laws)| {
            laws.iter_mut()
                .map(move |(condition, law)| (format!("depends.{part}.{condition}"), law))
        });
        named.into_iter().map(|(key, setting)| (key.to_owned(), setting)).chain(laws).collect()
    }
}
