//! The settings of one part of the equation of motion.

use std::fmt;

use cotangent_core::machine::Setting;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Term;

/// Where a part comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Chosen from the system and from whether there is a prior.
    #[default]
    Auto,
    /// A `tanh` network.
    Net,
    /// Linear in harmonics of the angles and powers of the displacements.
    Fourier,
    /// A physical formula with trainable parameters.
    Analytic,
    /// That formula with the given parameters.
    Fixed,
    /// Zero; for the mass matrix, the identity.
    #[serde(alias = "none")]
    Absent,
}

impl Kind {
    /// Whether it is a net or a Fourier series.
    pub fn is_learned(self) -> bool {
        matches!(self, Self::Net | Self::Fourier)
    }

    pub(crate) fn is_formula(self) -> bool {
        matches!(self, Self::Analytic | Self::Fixed)
    }

    pub(crate) fn or(self, automatic: Self) -> Self {
        if self == Self::Auto { automatic } else { self }
    }
}

/// One part of the model. A config may give its kind alone, as in `mass = "net"`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Part {
    /// Default: auto.
    pub kind: Kind,
    /// A net or Fourier series that is added to the part and starts at zero. Default: absent.
    pub residual: Kind,
    /// Hidden layers of this part's net. Default: the model's.
    pub layers: Option<usize>,
    /// Units in each of them. Default: the model's.
    pub width: Option<usize>,
    /// The highest harmonic or power of each coordinate in a Fourier series. Default: 2 for the
    /// mass matrix and the potential (4 with one joint), otherwise 1.
    pub degree: Option<u8>,
    /// The given value of an analytic or fixed input map (a row for each joint, a column for each
    /// port) or force (one row), in the log's units.
    pub value: Option<Vec<Vec<f64>>>,
    /// The terms of a Fourier series. Default: those up to `degree`, from which `fit` selects.
    pub terms: Option<Vec<Term>>,
}

impl Default for Part {
    fn default() -> Self {
        Kind::Auto.into()
    }
}

impl From<Kind> for Part {
    fn from(kind: Kind) -> Self {
        Self {
            kind,
            residual: Kind::Absent,
            layers: None,
            width: None,
            degree: None,
            value: None,
            terms: None,
        }
    }
}

pub(super) fn kind_or_table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Part, D::Error> {
    struct Either;
    impl<'de> Visitor<'de> for Either {
        type Value = Part;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a kind such as \"net\", or a table with a `kind`")
        }

        fn visit_str<E: Error>(self, kind: &str) -> Result<Part, E> {
            Kind::deserialize(kind.into_deserializer()).map(Part::from)
        }

        fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Part, A::Error> {
            Part::deserialize(MapAccessDeserializer::new(table))
        }
    }
    deserializer.deserialize_any(Either)
}

/// The forces that oppose the joints' motion. None of them can add energy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FrictionConfig {
    /// `d v` at each joint: analytic (the default), fixed at the URDF's damping, or absent.
    pub viscous: Kind,
    /// `c tanh(v / s)` at each joint: analytic (the default), fixed at the URDF's friction, or
    /// absent.
    pub coulomb: Kind,
    /// The speed `s`, in rad/s or m/s. Default: learned, from a twentieth of the joint's typical
    /// speed and at most 0.1. Less is nearer to true Coulomb friction and needs more substeps.
    pub coulomb_speed: Option<f64>,
    /// Whether a learned `s` may only fall. A greater one fits a gear's give at each reversal, and then
    /// has too little friction in a slow motion. Default: false, and `fit` makes it true for a robot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharp: Option<bool>,
    /// A net or Fourier series that widens `d` to a positive semi-definite matrix `D(q, v)`. It
    /// is a residual. Default: absent.
    pub learned: Kind,
    /// Whether Coulomb friction holds a joint exactly still until its limit is passed, in place of
    /// the `tanh`. Default: the search decides.
    pub sticks: Option<bool>,
    /// The share by which dry friction is greater at rest than in motion.
    pub stribeck: Setting,
    /// The speed at which that share has fallen by a factor of e.
    pub stribeck_speed: Setting,
    /// The dry friction for each unit of load on the joint: its effort less its other forces.
    pub load: Setting,
    /// The share by which dry friction is greater forwards and less backwards, from −1 to 1.
    pub asymmetry: Setting,
    /// The stiffness `k` of a Bouc–Wen element, whose force is `k z` for a hidden deflection `z`.
    pub hysteresis: Setting,
    /// Its travel `t` in `ż = v − (|v| z + shape v |z|) / t`.
    pub hysteresis_travel: Setting,
    /// Its shape, at most 1. Zero is Dahl's friction, and under −1 it stiffens as it is loaded.
    pub hysteresis_shape: Setting,
}

impl FrictionConfig {
    /// The settings that the search may decide, each with its key under `[model]`.
    pub fn settings_mut(&mut self) -> [(&'static str, &mut Setting); 7] {
        [
            ("friction.stribeck", &mut self.stribeck),
            ("friction.stribeck_speed", &mut self.stribeck_speed),
            ("friction.load", &mut self.load),
            ("friction.asymmetry", &mut self.asymmetry),
            ("friction.hysteresis", &mut self.hysteresis),
            ("friction.hysteresis_travel", &mut self.hysteresis_travel),
            ("friction.hysteresis_shape", &mut self.hysteresis_shape),
        ]
    }
}

cotangent_core::builders!(new FrictionConfig {
    with_viscous(viscous: Kind),
    with_coulomb(coulomb: Kind),
    with_coulomb_speed(coulomb_speed: Option<f64>),
    with_learned(learned: Kind),
    with_sticks(sticks: Option<bool>),
    with_stribeck(stribeck: Setting),
    with_load(load: Setting),
    with_asymmetry(asymmetry: Setting),
    with_hysteresis(hysteresis: Setting),
});

impl Default for FrictionConfig {
    fn default() -> Self {
        Self {
            viscous: Kind::Analytic,
            coulomb: Kind::Analytic,
            coulomb_speed: None,
            sharp: None,
            learned: Kind::Absent,
            sticks: None,
            stribeck: Setting::Auto,
            stribeck_speed: Setting::Auto,
            load: Setting::Auto,
            asymmetry: Setting::Auto,
            hysteresis: Setting::Auto,
            hysteresis_travel: Setting::Auto,
            hysteresis_shape: Setting::Auto,
        }
    }
}
