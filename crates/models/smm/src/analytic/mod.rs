//! The physical parameters of the analytic and fixed parts, as functions of weights.

mod group;
mod parameters;
mod regression;

use std::sync::Arc;

use burn::module::Param;
use burn::prelude::*;
use cotangent_core::ops::{columns, dot, matrix, row, tanh, values};
use cotangent_core::{Init, ModelError};

use self::group::Group;
pub use self::parameters::{Parameter, Quantity};
pub use self::regression::Regression;
use crate::joints::Joints;
use crate::mechanism::{LinkPriors, about_joint};
use crate::setup::Setup;
use crate::tensors::{column, repeated, scaled};
use crate::{Kind, Mechanism, Part, SmmConfig, Subspace};

/// Shares of the mean mass for a link that has none: enough to be trained, or next to nothing.
const LEAST_TRAINED_MASS: f64 = 1e-4;
const LEAST_FIXED_MASS: f64 = 1e-9;
/// A URDF's geometry is usually good, so its distances change by no more than about this share.
const URDF_STRETCH: f64 = 0.1;

/// The parameters in which the equation of motion is linear, each `[batch, any]`.
pub struct Physical {
    pub links: Option<Tensor<2>>,
    pub rotor: Option<Tensor<2>>,
    pub viscous: Option<Tensor<2>>,
    pub coulomb: Option<Tensor<2>>,
    /// Row-major `[joints, ports]`.
    pub input: Option<Tensor<2>>,
    pub force: Option<Tensor<2>>,
    /// The factor on the logged contact forces, which is 1.
    pub loads: Option<Tensor<2>>,
    /// Row-major `[sites, 3]`: from each site to where its logged force acts.
    pub points: Option<Tensor<2>>,
}

/// The inertia that is held at its given value when nothing else sets the scale of the masses.
#[derive(Debug)]
struct Anchor {
    link: usize,
    coordinate: usize,
    shares: [f64; 10],
    inertia: f64,
}

#[derive(Debug)]
struct Layout {
    /// Present if the links are trained.
    priors: Option<LinkPriors>,
    /// The links' given parameters; empty without a mechanism.
    given_links: Vec<f64>,
    /// The only values that their weights may take, if they are confined.
    subspace: Option<Subspace>,
    /// The other parameters, in the order of [`Physical`] and of the weights.
    groups: [Option<Group>; 7],
    anchor: Option<Anchor>,
    /// The bound on the logarithm of a stretch, if there is one.
    stretch_range: Option<f64>,
    coulomb_speeds: Vec<f64>,
    is_sharp: bool,
}

#[derive(Module, Debug)]
pub struct Analytic {
    /// Zero at the given values.
    weights: Option<Param<Tensor<2>>>,
    /// Zero at the given distances between the joints.
    stretches: Option<Param<Tensor<2>>>,
    coulomb_speeds: Option<Param<Tensor<2>>>,
    #[module(skip)]
    layout: Arc<Layout>,
}

/// The links' given parameters, made physically possible.
pub fn given_links(mechanism: &Mechanism) -> Vec<f64> {
    let zeros = vec![0.0; 10 * mechanism.links.len()];
    values(LinkPriors::new(mechanism, LEAST_FIXED_MASS).parameters(&host(&zeros)))
}

/// One row in `f64` on the CPU.
pub fn host(values: &[f64]) -> Tensor<2> {
    let data = TensorData::new(values.to_vec(), [1, values.len()]);
    Tensor::from_data(data, (&Device::flex(), burn::tensor::DType::F64))
}

impl Analytic {
    pub fn new(setup: &Setup, init: &Init) -> Result<Self, ModelError> {
        let Setup { config, joints, scales, .. } = setup;
        let kinds = [config.mass.kind, config.potential.kind];
        let mechanism = config.mechanism.as_ref().filter(|_| kinds.iter().any(|k| k.is_formula()));
        let trained = mechanism.filter(|_| kinds.contains(&Kind::Analytic));
        let mut layout = Layout {
            priors: trained.map(|mechanism| {
                let priors = LinkPriors::new(mechanism, LEAST_TRAINED_MASS);
                match config.payload {
                    Some(_) => priors.for_payload(),
                    None if config.symmetric == Some(true) => priors.symmetric(),
                    None => priors,
                }
            }),
            subspace: config.subspace.clone(),
            stretch_range: if config.chain.is_some() { None } else { Some(URDF_STRETCH) },
            given_links: mechanism.map(given_links).unwrap_or_default(),
            groups: Group::all(setup),
            anchor: None,
            is_sharp: config.friction.sharp == Some(true),
            coulomb_speeds: (scales.speed.iter())
                .map(|speed| config.friction.coulomb_speed.unwrap_or((speed / 20.0).min(0.1)))
                .collect(),
        };
        if config.mass.kind == Kind::Analytic && config.has_free_scale(joints) {
            layout.anchor = mechanism.and_then(|mechanism| {
                let link = mechanism.links.iter().rposition(|link| link.mimic.is_none())?;
                let (shares, given) = (about_joint(&mechanism.links[link]), &layout.given_links);
                let inertia = shares.iter().zip(&given[10 * link..]).map(|(a, b)| a * b).sum();
                Some(Anchor { link, coordinate: mechanism.links[link].coordinate, shares, inertia })
            });
        }
        if let Some(Subspace { origin, directions }) = &layout.subspace {
            let mut all = directions.iter().chain([origin]);
            let fits =
                layout.priors.is_some() && all.all(|row| row.len() == layout.given_links.len());
            ModelError::check(fits, "subspace", "does not fit the links")?;
        }
        let zeros = |count: usize| (count > 0).then(|| init.zeros([1, count]));
        let stretched = config.refine_lengths != Some(false) && !kinds.contains(&Kind::Fixed);
        let smoothed = config.friction.coulomb == Kind::Analytic
            && config.friction.coulomb_speed.is_none()
            && config.friction.sticks != Some(true);
        Ok(Self {
            weights: zeros(layout.weight_count()),
            stretches: trained.filter(|_| stretched).and_then(|chain| zeros(chain.links.len())),
            coulomb_speeds: zeros(if smoothed { joints.count() } else { 0 }),
            layout: Arc::new(layout),
        })
    }

    /// The parameters at the present weights, each `[1, any]`.
    pub fn physical(&self, like: &Tensor<2>) -> Physical {
        self.layout.physical(&self.weights.as_ref().map_or_else(|| row(&[0.0], like), Param::val))
    }

    /// The links' parameters for a part of this kind, if it is a formula.
    pub fn links(&self, kind: Kind, physical: &Physical, like: &Tensor<2>) -> Option<Tensor<2>> {
        match kind {
            Kind::Analytic => physical.links.clone(),
            Kind::Fixed => Some(row(&self.layout.given_links, like)),
            _ => None,
        }
    }

    /// The factor on each link's distance from its parent, if those are refined.
    pub fn stretches(&self) -> Option<Tensor<2>> {
        let weights = self.stretches.as_ref()?.val();
        let bounded = |range: f64| tanh(weights.clone() / range) * range;
        Some(self.layout.stretch_range.map_or(weights.clone(), bounded).exp())
    }

    /// The speed at which each joint's Coulomb friction sets in. Training can change it by a
    /// factor of up to e², which keeps it from turning either stiff or viscous.
    pub fn coulomb_speeds(&self, like: &Tensor<2>) -> Tensor<2> {
        let start = &self.layout.coulomb_speeds;
        self.coulomb_speeds.as_ref().map_or_else(
            || row(start, like),
            |weights| match self.layout.is_sharp {
                true => scaled((tanh(weights.val()) - 1.0).exp(), start),
                false => scaled((tanh(weights.val()) * 2.0).exp(), start),
            },
        )
    }
}

impl Layout {
    fn weight_count(&self) -> usize {
        let groups: usize = self.groups.iter().flatten().map(Group::weight_count).sum();
        groups + self.link_weight_count()
    }

    fn link_weight_count(&self) -> usize {
        let all = self.priors.as_ref().map_or(0, |_| self.given_links.len());
        self.subspace.as_ref().map_or(all, |subspace| subspace.directions.len())
    }

    /// The ten weights of each link, given the model's first.
    fn link_weights(&self, weights: &Tensor<2>) -> Tensor<2> {
        let count = self.link_weight_count();
        let Some(Subspace { origin, directions }) = &self.subspace else {
            return columns(weights, 0..count);
        };
        let moved = (count > 0).then(|| {
            columns(weights, 0..count).matmul(matrix(&directions.concat(), count, weights))
        });
        moved.into_iter().fold(repeated(origin, weights), Tensor::add)
    }

    fn physical(&self, weights: &Tensor<2>) -> Physical {
        let mut taken = self.link_weight_count();
        let mut take = |count: usize| {
            taken += count;
            columns(weights, taken - count..taken)
        };
        let mut links = match &self.priors {
            Some(priors) => Some(priors.parameters(&self.link_weights(weights))),
            None => (!self.given_links.is_empty()).then(|| repeated(&self.given_links, weights)),
        };
        let [mut rotor, viscous, coulomb, input, force, loads, points] =
            self.groups.each_ref().map(|group| {
                group.as_ref().map(|group| match group.weight_count() {
                    0 => repeated(&group.given, weights),
                    count => group.values(take(count)),
                })
            });
        if let (Some(anchor), Some(links), Some(rotor)) = (&self.anchor, &mut links, &mut rotor) {
            let own = columns(links, 10 * anchor.link..10 * anchor.link + 10);
            let inertia =
                dot(&own, &row(&anchor.shares, weights)) + column(rotor, anchor.coordinate);
            let factor = anchor.inertia / inertia;
            (*links, *rotor) = (links.clone() * factor.clone(), rotor.clone() * factor);
        }
        Physical { links, rotor, viscous, coulomb, input, force, loads, points }
    }
}

impl SmmConfig {
    /// Whether all parts could be multiplied by one factor without changing the motion.
    pub(crate) fn has_free_scale(&self, joints: &Joints) -> bool {
        let kinds = self.parts().map(|(_, part)| part.kind);
        let given = |part: &Part| part.value.iter().flatten().flatten().any(|&x| x != 0.0);
        let fixed = |part: &Part| part.kind == Kind::Fixed && given(part);
        !(joints.momentum
            || self.payload.is_some()
            || self.contact.frame.is_some()
            || kinds[..2].contains(&Kind::Fixed)
            || fixed(&self.input)
            || fixed(&self.force)
            || self.has_given_friction())
    }

    fn has_given_friction(&self) -> bool {
        let fixed = |kind, value: f64| kind == Kind::Fixed && value > 0.0;
        self.mechanism.iter().flat_map(Mechanism::leaders).any(|link| {
            fixed(self.friction.viscous, link.damping)
                || fixed(self.friction.coulomb, link.friction)
        })
    }
}
