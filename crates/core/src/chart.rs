//! The coordinates in which a learned step is simple: symmetric features in, increments out.

use burn::prelude::*;
use cotangent_state::{BlockKind, Placed};
use serde::{Deserialize, Serialize};

use crate::correction::{self, Correction};
use crate::ops::{columns, dot, unit};
use crate::rigid::Rigid;
use crate::rotation::{to_body, to_world};
use crate::{ModelError, Normalisation, Origin, Plant, Scaling, Shift, Transitions};

/// The least spread of a feature that lies in [−1, 1]. Without it, the cosine of a joint that
/// barely moved in training would be magnified without bound when the joint does move.
const LEAST_UNIT_SPREAD: f64 = 0.1;

/// Which motions of the whole scene are assumed not to change the dynamics of its rigid bodies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symmetry {
    /// None. The model sees the position, so it can learn the controller that flew the log.
    None,
    /// Translations.
    Translation,
    /// Translations, and rotations about gravity.
    #[default]
    #[serde(alias = "translation_heading", alias = "translation-and-heading")]
    TranslationAndHeading,
}

/// Splits a step into exact kinematics and increments that a network predicts from features.
///
/// The features are the velocities (a body's in its own axes), then functions of the positions
/// that respect the symmetry, then the ports. The increments are the changes of the velocities,
/// then corrections to the positions that the trapezoid rule gives.
#[derive(Clone, Debug)]
pub struct Chart {
    plant: Plant,
    symmetry: Symmetry,
    correction: Correction,
    /// Those of a linear correction, once the chart is scaled.
    gains: Vec<f64>,
}

/// Consecutive features of one sort.
struct Part {
    values: Tensor<2>,
    least_spread: f64,
    /// If the features are positions just as the state has them, the entry of the first.
    first_entry: Option<usize>,
}

impl Part {
    fn plain(values: Tensor<2>) -> Self {
        Self { values, least_spread: 0.0, first_entry: None }
    }

    fn bounded(values: Tensor<2>) -> Self {
        Self { least_spread: LEAST_UNIT_SPREAD, ..Self::plain(values) }
    }

    fn position(values: Tensor<2>, placed: &Placed) -> Self {
        Self { first_entry: Some(placed.position.start), ..Self::plain(values) }
    }

    fn width(&self) -> usize {
        self.values.dims()[1]
    }
}

impl Chart {
    /// Unless the `correction` is learned, only blocks that log momenta have position increments.
    pub fn new(plant: &Plant, symmetry: Symmetry, correction: Correction) -> Self {
        Self { plant: plant.clone(), symmetry, correction, gains: Vec::new() }
    }

    /// The features, `[batch, features]`.
    pub fn features(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let parts = self.feature_parts(state, ports);
        Tensor::cat(parts.into_iter().map(|part| part.values).collect(), 1)
    }

    fn feature_parts(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> Vec<Part> {
        let (mut velocities, mut positions) = (Vec::new(), Vec::new());
        let mut first_body: Option<Rigid> = None;
        for placed in self.plant.system.blocks() {
            if placed.block.kind == BlockKind::Output {
                velocities.push(Part::plain(columns(state, placed.velocity)));
                continue;
            }
            let (position, mut velocity) = halves(&placed, state);
            let (mut bounded, mut lengths) = (Vec::new(), Vec::new());
            match placed.block.kind {
                BlockKind::Revolute => bounded.extend([position.clone().sin(), position.cos()]),
                BlockKind::Prismatic => lengths.push(Part::position(position, &placed)),
                BlockKind::Sphere | BlockKind::Output => bounded.push(position),
                BlockKind::Body(body) => {
                    let rigid = Rigid::read(body, &placed, state);
                    velocity = rigid.twist();
                    bounded.push(rigid.up());
                    if let Some(first) = &first_body {
                        let offset = rigid.position.clone() - first.position.clone();
                        lengths.push(Part::plain(to_body(&rigid.attitude, offset)));
                        let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
                        bounded.extend(axes.map(|axis| {
                            let axis = crate::ops::row(&axis, state).expand(rigid.position.dims());
                            to_body(&rigid.attitude, to_world(&first.attitude, axis))
                        }));
                    } else {
                        if self.symmetry != Symmetry::TranslationAndHeading {
                            bounded.push(rigid.north());
                        }
                        if self.symmetry == Symmetry::None {
                            lengths.push(Part::position(rigid.position.clone(), &placed));
                        }
                        first_body = Some(rigid);
                    }
                }
            }
            velocities.push(Part::plain(velocity));
            positions.extend(bounded.into_iter().map(Part::bounded).chain(lengths));
        }
        velocities.into_iter().chain(positions).chain(ports.map(Part::plain)).collect()
    }

    /// For each feature, the column of the state or the ports that it is a function of, or else a
    /// description of it.
    pub(crate) fn feature_sources(&self) -> Vec<Result<usize, String>> {
        let (system, mut has_body) = (&self.plant.system, false);
        let (mut velocities, mut positions) = (Vec::new(), Vec::new());
        for Placed { block, position, velocity } in system.blocks() {
            if !matches!(block.kind, BlockKind::Body(_)) {
                let copies = 1 + usize::from(block.kind == BlockKind::Revolute);
                velocities.extend(velocity.map(Ok));
                positions.extend(std::iter::repeat_n(position, copies).flatten().map(Ok));
                continue;
            }
            let body = block.position[..3].join(", ");
            let vector = |what: &str| {
                ["x", "y", "z"].map(|axis| Err(format!("{what} along the {axis} axis of ({body})")))
            };
            velocities
                .extend(["the velocity", "the angular velocity"].into_iter().flat_map(vector));
            positions.extend(vector("the vertical"));
            if std::mem::replace(&mut has_body, true) {
                let relative = ["the first body's x axis", "its y axis", "the offset from it"];
                positions.extend(relative.into_iter().flat_map(vector));
                continue;
            }
            if self.symmetry != Symmetry::TranslationAndHeading {
                positions.extend(vector("the heading"));
            }
            if self.symmetry == Symmetry::None {
                positions.extend(position.take(3).map(Ok));
            }
        }
        let ports = (system.state_width()..).take(system.port_width()).map(Ok);
        velocities.into_iter().chain(positions).chain(ports).collect()
    }

    /// The state one period later, given `[batch, increments]` in physical units.
    fn advance(&self, state: &Tensor<2>, increments: &Tensor<2>) -> Tensor<2> {
        let take = |cursor: &mut usize, width: usize| {
            *cursor += width;
            columns(increments, *cursor - width..*cursor)
        };
        let (mut changes, mut corrections) = (0, self.velocity_width());
        let (mut parts, mut gains) = (Vec::new(), &self.gains[..]);
        for placed in self.plant.system.blocks() {
            let width = placed.velocity.len();
            let change = take(&mut changes, width);
            if placed.block.kind == BlockKind::Output {
                parts.push(columns(state, placed.velocity) + change);
                continue;
            }
            let mut correction = self.corrects(&placed).then(|| take(&mut corrections, width));
            if self.calibrates(&placed) {
                let own;
                (own, gains) = gains.split_at(correction::gain_count(&placed));
                correction = Some(correction::apply(&placed, own, &own_velocity(&placed, state)));
            }
            if let BlockKind::Body(body) = placed.block.kind {
                let rigid = Rigid::read(body, &placed, state);
                parts.push(rigid.advance(&change, correction, self.plant.period).write());
                continue;
            }
            let (position, velocity) = halves(&placed, state);
            let mut next_velocity = velocity.clone() + change;
            let drift = self.drift(&placed, velocity, next_velocity.clone());
            let mut next_position = position + correction.into_iter().fold(drift, Tensor::add);
            if placed.block.kind == BlockKind::Sphere {
                next_position = unit(next_position);
                let radial = next_position.clone() * dot(&next_position, &next_velocity);
                next_velocity = next_velocity - radial;
            }
            parts.extend([next_position, next_velocity]);
        }
        Tensor::cat(parts, 1)
    }

    /// The increments with which [`advance`](Self::advance) takes `state` to `next`.
    fn increments(&self, state: &Tensor<2>, next: &Tensor<2>) -> Tensor<2> {
        let (mut changes, mut corrections) = (Vec::new(), Vec::new());
        for placed in self.plant.system.blocks() {
            let (change, correction) = self.block_increments(&placed, state, next);
            changes.push(change);
            corrections.extend(self.corrects(&placed).then_some(correction));
        }
        changes.append(&mut corrections);
        Tensor::cat(changes, 1)
    }

    /// The change of a block's velocities, and the displacement that the trapezoid rule misses.
    fn block_increments(
        &self,
        placed: &Placed,
        state: &Tensor<2>,
        next: &Tensor<2>,
    ) -> (Tensor<2>, Tensor<2>) {
        if let BlockKind::Body(body) = placed.block.kind {
            let read = |state| Rigid::read(body, placed, state);
            return read(state).increments(&read(next), self.plant.period);
        }
        if placed.block.kind == BlockKind::Output {
            let change = columns(&(next.clone() - state.clone()), placed.velocity.clone());
            return (change.clone(), change.zeros_like());
        }
        let ((q, v), (next_q, next_v)) = (halves(placed, state), halves(placed, next));
        (next_v.clone() - v.clone(), next_q - q - self.drift(placed, v, next_v))
    }

    /// The statistics of the features and the increments of logged steps.
    pub fn normalisation(&self, data: &Transitions) -> Normalisation {
        let parts = self.feature_parts(&data.state, data.ports.clone());
        let floors = parts.iter().flat_map(|part| vec![part.least_spread; part.width()]);
        let gains = |placed: Placed| {
            let missed = self.block_increments(&placed, &data.state, &data.next).1;
            correction::fit(&placed, &own_velocity(&placed, &data.state), &missed)
        };
        let calibrated = self.plant.system.blocks().filter(|placed| self.calibrates(placed));
        Normalisation {
            input: Scaling::of(self.features(&data.state, data.ports.clone())).at_least(floors),
            output: Scaling::of(self.increments(&data.state, &data.next)),
            correction: calibrated.flat_map(gains).collect(),
        }
    }

    /// The chart with its features and increments standardised.
    pub fn scaled(self, normalisation: &Normalisation) -> Result<ScaledChart, ModelError> {
        let system = &self.plant.system;
        let state = Tensor::ones([1, system.state_width()], &Device::flex());
        let (mut features, mut position_features) = (0, vec![None; system.state_width()]);
        for part in self.feature_parts(&state, None) {
            if let Some(first) = part.first_entry {
                (0..part.width()).for_each(|i| position_features[first + i] = Some(features + i));
            }
            features += part.width();
        }
        features += system.port_width();
        let corrected = system.blocks().filter(|placed| self.corrects(placed));
        let corrections: usize = corrected.map(|placed| placed.velocity.len()).sum();
        normalisation.check(features, self.velocity_width() + corrections)?;
        let calibrated = system.blocks().filter(|placed| self.calibrates(placed));
        let count: usize = calibrated.map(|placed| correction::gain_count(&placed)).sum();
        let gains = normalisation.correction.clone();
        let fits = gains.len() == count && gains.iter().all(|&gain| (gain as f32).is_finite());
        ModelError::check(fits, "position_correction", format!("needs {count} finite gains"))?;
        let (chart, normalisation) = (Self { gains, ..self }, normalisation.clone());
        Ok(ScaledChart { chart, normalisation, position_features })
    }

    fn corrects(&self, placed: &Placed) -> bool {
        self.correction == Correction::Learned && !placed.position.is_empty()
            || placed.block.momentum
    }

    fn calibrates(&self, placed: &Placed) -> bool {
        self.correction == Correction::Linear
            && !placed.block.momentum
            && !placed.position.is_empty()
    }

    fn velocity_width(&self) -> usize {
        self.plant.system.blocks().map(|placed| placed.velocity.len()).sum()
    }

    /// The trapezoid rule's displacement. Momenta give none, since the mass is not known.
    fn drift(&self, placed: &Placed, velocity: Tensor<2>, next: Tensor<2>) -> Tensor<2> {
        (velocity + next) * if placed.block.momentum { 0.0 } else { self.plant.period / 2.0 }
    }
}

/// A block's velocities; a body's in its own axes.
fn own_velocity(placed: &Placed, state: &Tensor<2>) -> Tensor<2> {
    match placed.block.kind {
        BlockKind::Body(body) => Rigid::read(body, placed, state).twist(),
        _ => halves(placed, state).1,
    }
}

fn halves(placed: &Placed, state: &Tensor<2>) -> (Tensor<2>, Tensor<2>) {
    (columns(state, placed.position.clone()), columns(state, placed.velocity.clone()))
}

/// A [`Chart`] whose features and increments have zero mean and unit spread on the training data.
///
/// A model on it is `advance(state, network(features(state, ports)))`.
#[derive(Clone, Debug)]
pub struct ScaledChart {
    chart: Chart,
    normalisation: Normalisation,
    /// For each entry of the state that is a position and a feature, that feature.
    position_features: Vec<Option<usize>>,
}

impl ScaledChart {
    /// The system and its period.
    pub fn plant(&self) -> &Plant {
        &self.chart.plant
    }

    /// The number of features.
    pub fn feature_width(&self) -> usize {
        self.normalisation.input.mean.len()
    }

    /// The number of increments.
    pub fn increment_width(&self) -> usize {
        self.normalisation.output.mean.len()
    }

    /// The standardised features, `[batch, feature_width]`.
    pub fn features(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.normalisation.input.standardise(self.chart.features(state, ports))
    }

    /// The standardised increments that take `state` to `next`, `[batch, increment_width]`.
    pub fn increments(&self, state: &Tensor<2>, next: &Tensor<2>) -> Tensor<2> {
        self.normalisation.output.standardise(self.chart.increments(state, next))
    }

    /// The state one period later, given standardised increments.
    pub fn advance(&self, state: &Tensor<2>, increments: Tensor<2>) -> Tensor<2> {
        self.chart.advance(state, &self.normalisation.output.restore(increments))
    }

    /// The [origin](crate::Dynamics::origin) of a model on this chart: whole turns of the joints,
    /// a datum for each distant position that is a feature, and otherwise the first body's position.
    pub fn origin(&self) -> Origin {
        let Scaling { mean, std } = &self.normalisation.input;
        Origin::periodic(&self.plant().system, |entry| match self.position_features[entry] {
            Some(feature) => Shift::for_length(mean[feature], std[feature]),
            None => Shift::Follows(entry),
        })
    }

    /// The chart of a model that is [measured from](crate::Dynamics::measured_from) `datum`.
    pub fn measured_from(&self, datum: &[f64]) -> Self {
        let mut moved = self.clone();
        for (feature, datum) in self.position_features.iter().zip(datum) {
            if let Some(feature) = *feature {
                moved.normalisation.input.mean[feature] -= datum;
            }
        }
        moved
    }
}
