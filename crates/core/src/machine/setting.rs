//! How a config gives one physical parameter.

use serde::{Deserialize, Serialize};

/// Whether a part exists, and where its value comes from.
///
/// A config writes `"auto"`, `"absent"`, `"fit"`, a value, or `{ start = value }`. A value is one
/// number for all ports or joints, or a list with one for each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written", into = "Written")]
pub enum Setting {
    /// The structure search decides. Without a search, the part is absent.
    #[default]
    Auto,
    /// There is no such part.
    Absent,
    /// The part exists and is fitted from these values, or from a start that the search finds.
    Fit(Vec<f64>),
    /// The part exists and has these values.
    Fixed(Vec<f64>),
}

impl Setting {
    /// Whether the search decides.
    pub fn is_auto(&self) -> bool {
        *self == Self::Auto
    }

    /// Whether a model that is built with this setting has the part.
    pub fn is_present(&self) -> bool {
        matches!(self, Self::Fit(_) | Self::Fixed(_))
    }

    /// Whether the part is to be fitted and has no start yet.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Fit(start) if start.is_empty())
    }

    /// Makes an automatic part one that is fitted, from where it has no effect.
    pub fn open(&mut self) {
        if self.is_auto() {
            *self = Self::Fit(Vec::new());
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Word {
    Auto,
    #[serde(alias = "none")]
    Absent,
    Fit,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Values {
    All(f64),
    Each(Vec<f64>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    start: Values,
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected \"auto\", \"absent\", \"fit\", a number in SI units, a list of numbers or { start = ... }"
)]
enum Written {
    Word(Word),
    Fixed(Values),
    Fit(Start),
}

impl From<Written> for Setting {
    fn from(written: Written) -> Self {
        let list = |values| match values {
            Values::All(value) => vec![value],
            Values::Each(values) => values,
        };
        match written {
            Written::Word(Word::Auto) => Self::Auto,
            Written::Word(Word::Absent) => Self::Absent,
            Written::Word(Word::Fit) => Self::Fit(Vec::new()),
            Written::Fixed(values) => Self::Fixed(list(values)),
            Written::Fit(Start { start }) => Self::Fit(list(start)),
        }
    }
}

impl From<Setting> for Written {
    fn from(setting: Setting) -> Self {
        match setting {
            Setting::Auto => Self::Word(Word::Auto),
            Setting::Absent => Self::Word(Word::Absent),
            Setting::Fit(start) if start.is_empty() => Self::Word(Word::Fit),
            Setting::Fit(start) => Self::Fit(Start { start: Values::Each(start) }),
            Setting::Fixed(values) => Self::Fixed(Values::Each(values)),
        }
    }
}
