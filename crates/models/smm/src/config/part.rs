//! The settings of one part of the equation of motion.

use std::fmt;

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
    pub(crate) fn is_learned(self) -> bool {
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
    /// A net or Fourier series that widens `d` to a positive semi-definite matrix `D(q, v)`. It
    /// is a residual. Default: absent.
    pub learned: Kind,
}

cotangent_core::builders!(new FrictionConfig {
    with_viscous(viscous: Kind),
    with_coulomb(coulomb: Kind),
    with_coulomb_speed(coulomb_speed: Option<f64>),
    with_learned(learned: Kind),
});

impl Default for FrictionConfig {
    fn default() -> Self {
        Self {
            viscous: Kind::Analytic,
            coulomb: Kind::Analytic,
            coulomb_speed: None,
            learned: Kind::Absent,
        }
    }
}
