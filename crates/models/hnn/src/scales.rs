//! The sizes of things in the training data. With them every weight is of order 1, in any units.

use std::ops::Range;

use burn::prelude::*;
use cotangent_core::ops::{columns, row};
use cotangent_core::state::{BlockKind, System};
use cotangent_core::{ModelError, Normalisation, Origin, Plant, Scaling, Shift, Transitions};

use crate::PhasePoint;

/// The least spread of an angle or a direction. Without it, a joint that barely moved in training
/// would be magnified without bound when it does move.
const LEAST_UNIT_SPREAD: f64 = 0.1;

/// One entry for each coordinate, unless said otherwise. The entries of a sphere are equal.
#[derive(Clone, Debug)]
pub(crate) struct Scales {
    pub features: Features,
    /// A guess at the diagonal of the mass matrix. Velocities say nothing of its size, so for them
    /// it is the one that makes kinetic energies of order 1.
    pub mass: Vec<f64>,
    pub velocity: Vec<f64>,
    pub force: Vec<f64>,
    pub energy: f64,
    /// One over the size of each port, or zero for a port that never changed.
    pub port_gain: Vec<f64>,
    /// The change of the momenta in one step over their size.
    pub turn: f64,
    /// The spread of the first integral.
    pub integral: f64,
}

impl Scales {
    /// The statistics of `[features, second halves, ports, first integral]`, and of the rates of
    /// change of `[q, second halves]`.
    pub fn normalisation(plant: &Plant, data: &Transitions, integral: Tensor<2>) -> Normalisation {
        if PhasePoint::check_system(&plant.system).is_err() {
            // `init` reports that.
            let states = || Scaling::of(data.state.clone());
            return Normalisation::new(states(), states());
        }
        let [start, end] =
            [&data.state, &data.next].map(|x| PhasePoint::of_state(&plant.system, x));
        let mut inputs = vec![raw_features(&spans(&plant.system), &start.q), start.p.clone()];
        inputs.extend(data.ports.clone().into_iter().chain([integral]));
        Normalisation::new(
            Scaling::of(Tensor::cat(inputs, 1)),
            Scaling::of((end - start).join() / plant.period),
        )
    }

    pub fn new(plant: &Plant, normalisation: &Normalisation) -> Result<Self, ModelError> {
        let (spans, size) = (spans(&plant.system), plant.system.state_width() / 2);
        let width = spans.last().map_or(0, |span| span.features.end);
        let ports = width + size..width + size + plant.system.port_width();
        normalisation.check(ports.end + 1, 2 * size)?;
        let Normalisation { input, output, .. } = normalisation;

        let sizes = |scaling: &Scaling, first: usize| -> Vec<f64> {
            let squares =
                |i: usize| scaling.mean[first + i].powi(2) + scaling.std[first + i].powi(2);
            let each = spans.iter().flat_map(|span| {
                span.q.clone().map(move |i| match span.kind {
                    BlockKind::Sphere => (span.q.clone().map(squares).sum::<f64>() / 2.0).sqrt(),
                    _ => squares(i).sqrt(),
                })
            });
            each.map(or_one).collect()
        };
        let (second, change) = (sizes(input, width), sizes(output, size));
        let momenta = plant.system.blocks().all(|placed| placed.block.momentum);
        let velocity = if momenta { sizes(output, 0) } else { second.clone() };
        let each = |value: &dyn Fn(usize) -> f64| (0..size).map(value).collect::<Vec<_>>();
        let mass = each(&|i| if momenta { second[i] / velocity[i] } else { velocity[i].powi(-2) });
        let force = each(&|i| if momenta { change[i] } else { change[i] * mass[i] });
        let (features, lengths) = Features::new(spans.clone(), input);
        let port_gain = |i: usize| match input.std[i] {
            0.0 => 0.0,
            std => std.hypot(input.mean[i]).recip(),
        };
        Ok(Self {
            energy: median(each(&|i| force[i] * lengths[i])),
            turn: median(each(&|i| plant.period * change[i] / second[i])),
            integral: or_one(input.std[ports.end]),
            port_gain: ports.map(port_gain).collect(),
            features,
            mass,
            velocity,
            force,
        })
    }
}

fn or_one(size: f64) -> f64 {
    if size > 0.0 { size } else { 1.0 }
}

/// Unlike a mean, this ignores a coordinate that holds nothing but noise.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] * values[values.len() / 2]).sqrt()
}

/// A block's place in the state, among the coordinates and among the features.
#[derive(Clone, Debug)]
struct Span {
    kind: BlockKind,
    entries: Range<usize>,
    q: Range<usize>,
    features: Range<usize>,
}

fn spans(system: &System) -> Vec<Span> {
    let (mut q, mut features) = (0..0, 0..0);
    let spans = system.blocks().map(|placed| {
        let (kind, width) = (placed.block.kind, placed.position.len());
        let copies = if kind == BlockKind::Revolute { 2 } else { 1 };
        (q, features) = (q.end..q.end + width, features.end..features.end + copies * width);
        Span { kind, entries: placed.position, q: q.clone(), features: features.clone() }
    });
    spans.collect()
}

fn raw_features(spans: &[Span], q: &Tensor<2>) -> Tensor<2> {
    let parts = spans.iter().flat_map(|span| match (span.kind, columns(q, span.q.clone())) {
        (BlockKind::Revolute, angles) => vec![angles.clone().sin(), angles.cos()],
        (_, part) => vec![part],
    });
    Tensor::cat(parts.collect(), 1)
}

/// What the networks see of the positions: sines and cosines of angles, and other coordinates as
/// they are, centred and scaled.
#[derive(Clone, Debug)]
pub(crate) struct Features {
    spans: Vec<Span>,
    scaling: Scaling,
}

impl Features {
    /// Also gives each coordinate's spread, which all features of that angle or direction share.
    fn new(spans: Vec<Span>, statistics: &Scaling) -> (Self, Vec<f64>) {
        let (mut std, mut lengths) = (Vec::new(), Vec::new());
        for span in &spans {
            let (own, width) = (&statistics.std[span.features.clone()], span.q.len());
            let length = |i: usize| match span.kind {
                BlockKind::Revolute => own[i].hypot(own[width + i]).max(LEAST_UNIT_SPREAD),
                BlockKind::Sphere => own[0].hypot(own[1]).hypot(own[2]).max(LEAST_UNIT_SPREAD),
                _ => or_one(own[i]),
            };
            lengths.extend((0..width).map(length));
            std.extend((0..own.len()).map(|i| length(i % width)));
        }
        let scaling = Scaling { mean: statistics.mean[..std.len()].to_vec(), std };
        (Self { spans, scaling }, lengths)
    }

    pub fn width(&self) -> usize {
        self.scaling.std.len()
    }

    /// Each prismatic joint's entry in the state, and its feature.
    fn lengths(&self) -> impl Iterator<Item = (usize, usize)> {
        let prismatic = self.spans.iter().filter(|span| span.kind == BlockKind::Prismatic);
        prismatic.flat_map(|span| span.entries.clone().zip(span.features.clone()))
    }

    pub fn origin(&self, system: &System) -> Origin {
        let Scaling { mean, std } = &self.scaling;
        Origin::periodic(system, |entry| match self.lengths().find(|pair| pair.0 == entry) {
            Some((_, feature)) => Shift::for_length(mean[feature], std[feature]),
            None => Shift::NONE,
        })
    }

    pub fn measured_from(&self, datum: &[f64]) -> Self {
        let mut moved = self.clone();
        self.lengths().for_each(|(entry, feature)| moved.scaling.mean[feature] -= datum[entry]);
        moved
    }

    /// The features, `[batch, width]`.
    pub fn of(&self, q: &Tensor<2>) -> Tensor<2> {
        self.scaling.standardise(raw_features(&self.spans, q))
    }

    /// Turns a gradient by the features into one by `q`.
    pub fn pull_back(&self, q: &Tensor<2>, gradient: Tensor<2>) -> Tensor<2> {
        let gradient = gradient / row(&self.scaling.std, q);
        let parts = self.spans.iter().map(|span| {
            let own = columns(&gradient, span.features.clone());
            if span.kind != BlockKind::Revolute {
                return own;
            }
            let (angles, by) = (columns(q, span.q.clone()), PhasePoint::split(&own));
            by.q * angles.clone().cos() - by.p * angles.sin()
        });
        Tensor::cat(parts.collect(), 1)
    }
}
