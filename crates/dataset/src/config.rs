//! The `[data]`, `[[state]]` and `[ports]` tables of a config.

use std::collections::BTreeMap;

use cotangent_logs::{DataError, Log, ReadOptions, Result, Sheet};
use cotangent_state::Frame;
use serde::{Deserialize, Serialize};

/// Which logs to read, and how. Whatever is left out is recognised from the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DataConfig {
    /// Patterns of the training logs, as [`find_logs`](crate::find_logs) takes them.
    pub train: Vec<String>,
    /// Patterns of the validation logs.
    pub validation: Vec<String>,
    /// Named sets of test logs.
    pub test: BTreeMap<String, Vec<String>>,
    /// The column of time stamps or frame numbers; `""` says that there is none. For a recording,
    /// `"recorded"` chooses the recorder's clock over the messages' own stamps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// The unit of the time column: `s`, `ms`, `us`, `ns`, `min`, `h` or `days`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_unit: Option<String>,
    /// Rows or frames per second, for a log without time stamps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<Setting>,
    /// Seconds per row or frame, for a log without time stamps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<Setting>,
    /// The column that separates runs inside one file; `""` says that there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The period to resample to, in s. Default: that of the slowest training log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<f64>,
    /// New names for columns, applied where the column exists.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub rename: BTreeMap<String, String>,
    /// Names for the columns in order, for a file that has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// What separates the cells of a text table: one character, `tab` or `space`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub separator: Option<String>,
    /// The decimal mark of a text table: `.` or `,`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimal: Option<char>,
    /// The encoding of a text table, such as `utf-16le` or `shift_jis`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    /// Lines to pass over before the header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_lines: Option<usize>,
    /// Lines of names and units after the skipped ones; 0 says that there is no header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header_lines: Option<usize>,
    /// Whether each channel is a row instead of a column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transpose: Option<bool>,
    /// Units by column name or wildcard, in place of those in the header.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, String>,
    /// Factors to SI units by column name or wildcard, in place of the header's units.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scale: BTreeMap<String, f64>,
    /// By column name or wildcard, the number of counts after which a counter starts again, such as
    /// 65536. A position is made continuous, and any other column is read as signed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub wrap: BTreeMap<String, f64>,
    /// Numbers that stand for a missing value, such as -9999.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<f64>,
    /// The part of each run to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crop: Option<Crop>,
    /// Rules that must all hold for a row to be kept, such as that a vehicle flies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<Keep>,
    /// Columns of which any change splits the run, such as the count of an estimator's resets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub split_at: Vec<String>,
    /// The longest time without a value that is interpolated, in s; a longer one splits the run.
    /// Default: 5.5 periods of the log, and at least two steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_gap: Option<f64>,
    /// Whether isolated wild values are left out. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remove_spikes: Option<bool>,
    /// Whether values that repeat while the system moves on are left out. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remove_stale: Option<bool>,
    /// The time from when an actuation is logged until it acts, in s. Default: `"auto"`, which
    /// leaves it to the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Setting>,
}

/// A number, or a word that says where to get it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a name in quotes")]
pub enum Setting {
    /// The value itself.
    Number(f64),
    /// A variable of the log that holds the value, or `auto` for a delay.
    Name(String),
}

/// A span of time, in seconds since the first row of each run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Crop {
    /// Default: the first row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<f64>,
    /// Default: the last row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<f64>,
}

/// A rule that holds from when a column takes one of some values until it takes one of others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Keep {
    /// A flag, a mode, or the number of an event.
    pub column: String,
    /// The values that start the time to keep.
    pub from: Vec<i64>,
    /// The values that end it. Default: all others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub until: Vec<i64>,
}

/// The manifold of a `[[state]]` block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StateKind {
    /// Angles.
    #[default]
    Revolute,
    /// Displacements.
    Prismatic,
    /// One link's unit direction.
    Sphere,
    /// A free rigid body.
    Body,
    /// Quantities that are no position, such as a speed alone, a voltage or a temperature.
    Output,
}

/// The columns of one block of the state. Lists of names may hold wildcards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StateConfig {
    /// The manifold.
    pub kind: StateKind,
    /// The positions. A body that only turns may leave them out.
    #[serde(default)]
    pub position: Vec<String>,
    /// The quantities of an output block.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
    /// The positions' rates. Default: estimated from the positions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub velocity: Vec<String>,
    /// Momenta, in place of velocities.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub momentum: Vec<String>,
    /// A body's attitude, as a quaternion that turns body axes into world axes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orientation: Option<Orientation>,
    /// A body's attitude as Euler angles, in place of a quaternion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub euler: Option<Euler>,
    /// A body's angular velocity. Default: estimated from the attitude.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub angular_velocity: Vec<String>,
    /// The frame of a body's velocity. Default: world.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub velocity_frame: Option<Frame>,
    /// The frame of a body's angular velocity. Default: body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub angular_velocity_frame: Option<Frame>,
    /// Gravity on a body, in the world frame, in m/s². Default: `[0, 0, -9.81]`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gravity: Option<[f64; 3]>,
}

/// The columns of a quaternion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Orientation {
    /// The scalar part.
    pub w: String,
    /// The first vector part.
    pub x: String,
    /// The second vector part.
    pub y: String,
    /// The third vector part.
    pub z: String,
}

/// The columns of three Euler angles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Euler {
    /// The axes in the order of the turns, as in SciPy: capitals for the body's moving axes
    /// (`ZYX` is yaw, pitch, roll), small letters for the world's fixed axes.
    pub order: String,
    /// The column of each turn, in that order.
    pub angles: [String; 3],
}

/// The columns of the inputs. Lists of names may hold wildcards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PortsConfig {
    /// Torques, forces or commands.
    pub actuation: Vec<String>,
    /// Measured contact forces.
    pub contact: Vec<String>,
    /// Columns that are neither controlled nor predicted, such as a payload or a servo's gain.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<String>,
}

impl DataConfig {
    /// Opens a log with the options that concern its format.
    pub(crate) fn open(&self, log: &Log) -> Result<Sheet> {
        cotangent_logs::open(log, &self.read_options())
    }

    /// The options that concern a log's format.
    pub(crate) fn read_options(&self) -> ReadOptions {
        ReadOptions {
            separator: self.separator.clone(),
            decimal: self.decimal,
            encoding: self.encoding.clone(),
            skip_lines: self.skip_lines,
            header_lines: self.header_lines,
            transpose: self.transpose,
            columns: self.columns.clone(),
            rename: self.rename.clone(),
            time: self.time.clone(),
        }
    }

    /// The columns of `keep`, and then those of `split_at`.
    pub(crate) fn switches(&self) -> impl Iterator<Item = &String> {
        self.keep.iter().map(|rule| &rule.column).chain(&self.split_at)
    }

    /// The names and wildcards in the settings that are given by column.
    pub(crate) fn per_column_keys(&self) -> impl Iterator<Item = &String> {
        self.units.keys().chain(self.scale.keys()).chain(self.wrap.keys())
    }

    /// Whether a number stands for a blank. Loggers write the largest float for one.
    #[inline]
    pub(crate) fn is_missing(&self, value: f64) -> bool {
        value.abs() > 1e37 || (!self.missing.is_empty() && self.missing.contains(&value))
    }

    /// Refuses values that no log could make sense of.
    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |key: &str, rule: &str| {
            Err(DataError::config(format!("data.{key} {rule}")).about(format!("data.{key}")))
        };
        let number = |setting: &Option<Setting>| match setting {
            Some(Setting::Number(value)) => Some(*value),
            _ => None,
        };
        let positive = [
            ("step", self.step),
            ("max_gap", self.max_gap),
            ("rate", number(&self.rate)),
            ("period", number(&self.period)),
        ];
        for (key, value) in positive {
            if let Some(value) = value.filter(|value| !(1e-12..=1e12).contains(value)) {
                return refuse(key, &format!("is {value}, and must be a positive number"));
            }
        }
        if self.rate.is_some() && self.period.is_some() {
            return refuse("rate", "and data.period say the same thing: keep one");
        }
        if self.decimal.is_some_and(|mark| mark != '.' && mark != ',') {
            return refuse("decimal", "must be \".\" or \",\"");
        }
        if let Some((name, _)) = self.scale.iter().find(|(_, factor)| !factor.is_normal()) {
            return refuse("scale", &format!("of \"{name}\" must be a number other than 0"));
        }
        if let Some((name, _)) =
            self.wrap.iter().find(|(_, size)| !(size.is_normal() && **size > 0.0))
        {
            return refuse("wrap", &format!("of \"{name}\" must be a positive number"));
        }
        if self.missing.iter().any(|value| !value.is_finite()) {
            return refuse("missing", "takes finite numbers; NaN and infinity are always missing");
        }
        if let Some(Crop { from, to }) = self.crop {
            let finite = from.iter().chain(&to).all(|time| time.is_finite());
            if !finite || to.is_some_and(|to| to <= from.unwrap_or(0.0)) {
                return refuse("crop", "needs finite seconds, with `from` before `to`");
            }
        }
        if self.keep.iter().any(|rule| rule.from.is_empty()) {
            return refuse("keep", "needs a value in each rule's `from`");
        }
        match &self.delay {
            Some(Setting::Name(word)) if word != "auto" => {
                refuse("delay", "must be seconds or \"auto\"").map_err(|e| e.blaming(word))
            }
            Some(Setting::Number(delay)) if !delay.is_finite() => refuse("delay", "must be finite"),
            _ => Ok(()),
        }
    }
}
