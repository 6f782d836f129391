//! Learned functions of the position, with the derivatives that Lagrange's equations need.

mod coordinates;
mod series;

use std::collections::BTreeSet;

use burn::prelude::*;
use cotangent_core::{Init, Linearised, Mlp, ModelError};

pub use self::coordinates::Coordinates;
use self::series::Series;
pub use self::series::Term;
use crate::tensors::{apply, apply_transposed, fold, repeated};
use crate::{Kind, Part, SmmConfig};

const MOST_TERMS: usize = 20_000;
/// A whole series grows as 5ⁿ, so past this many joints the default has only the terms of chains,
const MOST_DENSE_JOINTS: usize = 3;
/// and the finer of those only while they number no more than this.
const MOST_SPARSE_TERMS: usize = 1000;
const HIGHEST_DEGREE: u8 = 16;

/// What a learned function has to be.
pub struct Signature {
    /// The config key of its part.
    pub key: &'static str,
    pub outputs: usize,
    /// Inputs beside the position. A series is linear in them.
    pub extras: usize,
    pub default_degree: u8,
    /// Whether only differences matter, so that a series needs no constant term.
    pub relative: bool,
}

impl Signature {
    /// The terms of the series for these settings.
    pub fn terms(
        &self,
        listed: Option<&Vec<Term>>,
        degree: Option<u8>,
        periodic: &[bool],
    ) -> Result<Vec<Term>, ModelError> {
        let outputs = self.outputs * (1 + self.extras);
        if let Some(terms) = listed {
            let fits = |term: &Term| {
                let orders = || term.orders.iter().zip(periodic);
                term.output < outputs
                    && term.orders.len() == periodic.len()
                    && orders()
                        .all(|(k, &angle)| k.unsigned_abs() <= HIGHEST_DEGREE && (angle || *k >= 0))
                    && (!term.sine || orders().any(|(&k, &angle)| angle && k != 0))
            };
            let distinct = terms.iter().collect::<BTreeSet<_>>().len() == terms.len();
            let small = terms.len() * outputs * periodic.len() <= 100 * MOST_TERMS;
            let cause = "its terms repeat, are too many, or do not fit the joints";
            ModelError::check(distinct && small && terms.iter().all(fits), self.key, cause)?;
            return Ok(terms.clone());
        }
        if degree.is_none() && periodic.len() > MOST_DENSE_JOINTS {
            let mut terms =
                Term::of_chains(periodic, self.default_degree as i8, outputs, MOST_SPARSE_TERMS);
            terms.retain(|term| !(self.relative && term.is_constant()));
            return Ok(terms);
        }
        let degree = degree.unwrap_or(self.default_degree);
        let cause = format!("its degree {degree} is not 0 to {HIGHEST_DEGREE}");
        ModelError::check(degree <= HIGHEST_DEGREE, self.key, cause)?;
        let mut terms =
            Term::all(periodic, degree as i8, outputs, MOST_TERMS).ok_or_else(|| {
                let cause = format!(
                    "a Fourier series of degree {degree} in {} joints has more than {MOST_TERMS} \
                 terms: lower its degree or use \"net\"",
                    periodic.len()
                );
                ModelError { key: self.key, cause }
            })?;
        terms.retain(|term| !(self.relative && term.is_constant()));
        Ok(terms)
    }
}

#[derive(Module, Debug)]
pub enum Learned {
    Net(Mlp),
    Series(Series),
}

/// Whether a function is a part by itself or is added to one.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Main,
    Residual,
}

impl Learned {
    /// The function that a part's settings ask for in this role, if any. A residual starts at zero.
    pub fn new(
        part: &Part,
        role: Role,
        signature: &Signature,
        config: &SmmConfig,
        coordinates: &Coordinates,
        init: &mut Init,
    ) -> Result<Option<Self>, ModelError> {
        let (kind, listed, gain) = match role {
            Role::Main => {
                (part.kind, part.terms.as_ref(), if config.normalise { 0.1 } else { 1.0 })
            }
            Role::Residual => (part.residual, None, 0.0),
        };
        Ok(match kind {
            Kind::Net => {
                let layers = part.layers.unwrap_or(config.layers);
                let width = part.width.unwrap_or(config.width);
                let inputs = coordinates.feature_width() + signature.extras;
                ModelError::check_size(layers, width, width.max(inputs).max(signature.outputs))?;
                Some(Self::Net(Mlp::new(
                    inputs,
                    &vec![width; layers],
                    signature.outputs,
                    gain,
                    init,
                )))
            }
            Kind::Fourier => {
                let terms = signature.terms(listed, part.degree, &coordinates.periodic)?;
                let outputs = signature.outputs * (1 + signature.extras);
                (!terms.is_empty())
                    .then(|| Self::Series(Series::new(&terms, outputs, coordinates, init)))
            }
            _ => None,
        })
    }

    /// The value for a position and the signature's extra inputs.
    pub fn value(
        &self,
        q: &Tensor<2>,
        extras: Option<Tensor<2>>,
        coordinates: &Coordinates,
    ) -> Tensor<2> {
        match (self, extras) {
            (Self::Net(net), extras) => net.forward(Tensor::cat(
                [coordinates.features(q)].into_iter().chain(extras).collect(),
                1,
            )),
            (Self::Series(series), None) => series.at(q, coordinates).0,
            (Self::Series(series), Some(extras)) => {
                let affine = Tensor::cat(vec![repeated(&[1.0], q), extras], 1);
                apply_transposed(&fold(series.at(q, coordinates).0, affine.dims()[1]), &affine)
            }
        }
    }

    /// A function of the position alone, near `q`.
    pub fn near<'a>(&'a self, q: &Tensor<2>, coordinates: &'a Coordinates) -> Local<'a> {
        match self {
            Self::Net(net) => {
                let net = net.with_input_gradient(coordinates.features(q));
                Local::Net { net, slopes: coordinates.slopes(q), coordinates }
            }
            Self::Series(series) => {
                let (value, slopes) = series.at(q, coordinates);
                Local::Series { value, slopes }
            }
        }
    }
}

/// A learned function at a batch of positions.
#[allow(clippy::large_enum_variant, reason = "it lives for one evaluation")]
pub enum Local<'a> {
    Net { net: Linearised<'a>, slopes: Tensor<2>, coordinates: &'a Coordinates },
    Series { value: Tensor<2>, slopes: Tensor<3> },
}

impl Local<'_> {
    pub fn value(&self) -> Tensor<2> {
        match self {
            Self::Net { net, .. } => net.output(),
            Self::Series { value, .. } => value.clone(),
        }
    }

    /// The value's rate of change at the velocity `v`.
    pub fn rate(&self, v: &Tensor<2>) -> Tensor<2> {
        match self {
            Self::Net { net, slopes, coordinates } => {
                net.push_forward(coordinates.for_each_feature(v) * slopes.clone())
            }
            Self::Series { slopes, .. } => apply_transposed(slopes, v),
        }
    }

    /// The gradient by the position of `weights · value`, with `weights` held.
    pub fn gradient(&self, weights: Tensor<2>) -> Tensor<2> {
        match self {
            Self::Net { net, slopes, coordinates } => {
                coordinates.sum_by_joint(&(net.pull_back(weights) * slopes.clone()))
            }
            Self::Series { slopes, .. } => apply(slopes, &weights),
        }
    }
}
