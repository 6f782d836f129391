//! Functions that are linear in harmonics of the angles and powers of the other coordinates.
//!
//! Those of degree 2 hold the mass matrix and the potential of every tree of rigid bodies exactly.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use burn::module::Param;
use burn::prelude::*;
use cotangent_core::Init;
use cotangent_core::ops::{columns, matrix};
use serde::{Deserialize, Serialize};

use super::Coordinates;
use crate::tensors::{column, fold, pick, pick_or_zero, repeated, scaled};

/// One weight's share of a Fourier series: `cos` or `sin` of `Σ orderᵢ qᵢ` over the angles, times
/// `Π xᵢ^orderᵢ` over the standardised displacements.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Term {
    /// The entry of the part to which it adds. Matrices count row by row, and of a symmetric one
    /// only the lower triangle.
    pub output: usize,
    /// One for each joint.
    pub orders: Vec<i8>,
    /// Whether it is the sine.
    pub sine: bool,
}

impl Term {
    /// Whether it does not depend on the position.
    pub fn is_constant(&self) -> bool {
        self.orders.iter().all(|&order| order == 0)
    }

    /// Every term up to `degree` in each coordinate, or `None` if there are more than `limit`.
    pub(crate) fn all(
        periodic: &[bool],
        degree: i8,
        outputs: usize,
        limit: usize,
    ) -> Option<Vec<Self>> {
        let mut all: Vec<Vec<i8>> = vec![Vec::new()];
        for &periodic in periodic {
            let range = if periodic { -degree..=degree } else { 0..=degree };
            let extend = |start: &Vec<i8>| {
                range.clone().map(|order| [&start[..], &[order]].concat()).collect::<Vec<_>>()
            };
            all = all.iter().flat_map(extend).collect();
            if all.len().saturating_mul(outputs) > limit {
                return None;
            }
        }
        Some(Self::of_harmonics(&all, periodic, outputs))
    }

    /// The terms that chains of links need most: those in one coordinate and in the sum of neighbouring
    /// ones. As far as `limit` allows, also those in any two, and in sums whose first angles count twice.
    pub(crate) fn of_chains(
        periodic: &[bool],
        degree: i8,
        outputs: usize,
        limit: usize,
    ) -> Vec<Self> {
        let count = periodic.len();
        let orders = |of: &dyn Fn(usize) -> i8| (0..count).map(of).collect::<Vec<_>>();
        let spans = || (0..count).flat_map(|first| (first..count).map(move |last| (first, last)));
        let sum = |(first, last): (usize, usize), twice: usize| {
            orders(&|k| i8::from((first..=last).contains(&k)) * (1 + i8::from(k < first + twice)))
        };
        let pair = |(a, b): (usize, usize), sign: i8| {
            orders(&|k| i8::from(k == a) + sign * i8::from(k == b))
        };
        let tiers: [Vec<Vec<i8>>; 3] = [
            spans().map(|span| sum(span, 0)).collect(),
            spans().flat_map(|span| [pair(span, 1), pair(span, -1)]).collect(),
            spans().flat_map(|span| (1..=count).map(move |twice| sum(span, twice))).collect(),
        ];
        let mut all = BTreeSet::from([vec![0; count]]);
        for (tier, harmonics) in tiers.iter().enumerate() {
            let mirrored = |orders: &Vec<i8>| {
                orders.iter().zip(periodic).map(|(&k, &angle)| if angle { -k } else { k }).collect()
            };
            let fits = |orders: &Vec<i8>| {
                orders
                    .iter()
                    .zip(periodic)
                    .all(|(&k, &angle)| k.abs() <= degree && (angle || k >= 0))
            };
            let mut more = all.clone();
            more.extend(
                harmonics.iter().flat_map(|orders| [orders.clone(), mirrored(orders)]).filter(fits),
            );
            if tier > 0 && more.len() * outputs > limit {
                break;
            }
            all = more;
        }
        Self::of_harmonics(&Vec::from_iter(all), periodic, outputs)
    }

    fn of_harmonics(all: &[Vec<i8>], periodic: &[bool], outputs: usize) -> Vec<Self> {
        // Of a harmonic and its negative, one stands for the cosine and the other for the sine.
        let term = |orders: &Vec<i8>, output| {
            let leading =
                orders.iter().zip(periodic).find(|(order, angle)| **angle && **order != 0);
            let sine = leading.is_some_and(|(order, _)| *order < 0);
            let mirror =
                |(&order, &angle): (&i8, &bool)| if sine && angle { -order } else { order };
            Self { output, orders: orders.iter().zip(periodic).map(mirror).collect(), sine }
        };
        all.iter().flat_map(|orders| (0..outputs).map(move |e| term(orders, e))).collect()
    }

    /// The derivative by one coordinate, as a factor and another term.
    fn derivative(&self, by: usize, coordinates: &Coordinates) -> Option<(f64, Self)> {
        let (order, mut term) = (f64::from(self.orders[by]), self.clone());
        if self.orders[by] == 0 {
            None
        } else if coordinates.periodic[by] {
            term.sine = !self.sine;
            Some((if self.sine { order } else { -order }, term))
        } else {
            term.orders[by] -= 1;
            Some((order * coordinates.gain[by], term))
        }
    }
}

/// How the terms and their derivatives are computed as one product of features and weights.
#[derive(Debug)]
struct Layout {
    outputs: usize,
    /// The distinct harmonics that are not zero.
    harmonics: Vec<Vec<i8>>,
    /// Each feature's place in `[1, cosines, sines]`.
    waves: Vec<usize>,
    /// For each coordinate that has powers, its index and each feature's power of it.
    powers: Vec<(usize, Vec<usize>)>,
    /// The weight and its factor in each entry of `[features, (1 + joints) × outputs]`.
    sources: Vec<Option<usize>>,
    factors: Vec<f64>,
}

impl Layout {
    fn new(terms: &[Term], outputs: usize, coordinates: &Coordinates) -> Self {
        let joints = coordinates.periodic.len();
        let width = (1 + joints) * outputs;
        type Entries = Vec<(Option<usize>, f64)>;
        let mut features: BTreeMap<(Vec<i8>, bool), Entries> = BTreeMap::new();
        for (weight, term) in terms.iter().enumerate() {
            let derivatives = (0..joints).map(|by| term.derivative(by, coordinates));
            for (block, entry) in
                [Some((1.0, term.clone()))].into_iter().chain(derivatives).enumerate()
            {
                let Some((factor, Term { output, orders, sine })) = entry else { continue };
                let row =
                    features.entry((orders, sine)).or_insert_with(|| vec![(None, 0.0); width]);
                row[block * outputs + output] = (Some(weight), factor);
            }
        }
        let harmonic = |orders: &[i8]| -> Vec<i8> {
            orders
                .iter()
                .zip(&coordinates.periodic)
                .map(|(&k, &angle)| k * i8::from(angle))
                .collect()
        };
        let distinct: BTreeSet<_> = features.keys().map(|(orders, _)| harmonic(orders)).collect();
        let harmonics: Vec<_> =
            distinct.into_iter().filter(|k| k.iter().any(|&k| k != 0)).collect();
        let wave = |(orders, sine): &(Vec<i8>, bool)| {
            let place = harmonics.binary_search(&harmonic(orders));
            place.map_or(0, |place| 1 + place + usize::from(*sine) * harmonics.len())
        };
        let powers = (0..joints)
            .filter(|&j| !coordinates.periodic[j])
            .map(|j| (j, features.keys().map(|(orders, _)| orders[j] as usize).collect()))
            .collect();
        let waves = features.keys().map(wave).collect();
        let (sources, factors) = features.into_values().flatten().unzip();
        Self { outputs, harmonics, waves, powers, sources, factors }
    }
}

#[derive(Module, Debug)]
pub struct Series {
    weights: Param<Tensor<2>>,
    #[module(skip)]
    layout: Arc<Layout>,
}

impl Series {
    /// A series at zero. There is at least one term, and all are distinct and fit the coordinates.
    pub fn new(terms: &[Term], outputs: usize, coordinates: &Coordinates, init: &Init) -> Self {
        let layout = Arc::new(Layout::new(terms, outputs, coordinates));
        Self { weights: init.zeros([1, terms.len()]), layout }
    }

    /// The value, `[batch, outputs]`, and its derivatives, `[batch, joints, outputs]`.
    pub fn at(&self, q: &Tensor<2>, coordinates: &Coordinates) -> (Tensor<2>, Tensor<3>) {
        let Layout { outputs, harmonics, waves, powers, sources, factors } = &*self.layout;
        let one = repeated(&[1.0], q);
        let mut table = vec![one.clone()];
        if !harmonics.is_empty() {
            let orders: Vec<_> = harmonics.iter().flatten().map(|&k| f64::from(k)).collect();
            let angles = q.clone().matmul(matrix(&orders, harmonics.len(), q).transpose());
            table.extend([angles.clone().cos(), angles.sin()]);
        }
        let mut features = pick(&Tensor::cat(table, 1), waves);
        for (joint, exponents) in powers {
            let x = column(&coordinates.standardised(q), *joint);
            let rising = std::iter::successors(Some(one.clone()), |p| Some(p.clone() * x.clone()));
            let highest = exponents.iter().copied().max().unwrap_or(0);
            features =
                features * pick(&Tensor::cat(rising.take(highest + 1).collect(), 1), exponents);
        }
        let width = sources.len() / waves.len();
        let weights = scaled(pick_or_zero(&self.weights.val(), sources), factors);
        let all = features.matmul(weights.reshape([waves.len(), width]));
        (columns(&all, 0..*outputs), fold(columns(&all, *outputs..width), q.dims()[1]))
    }
}
