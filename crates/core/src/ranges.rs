//! Where the training data lies, and whether a motion leaves it.

use cotangent_state::System;
use serde::{Deserialize, Serialize};

use crate::ops::values;
use crate::{LinearConfig, Plant, Transitions};

/// How far past a feature's range a value may lie, as a share of that range.
const MARGIN: f64 = 0.05;

/// The lowest and highest values in the training data.
///
/// Whether a sample lies outside is judged on the features that respect a model's symmetries. A
/// body that is merely elsewhere, or a joint that has made more turns, is therefore still inside.
/// Each feature is judged alone, so a new combination of familiar values counts as inside too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranges {
    /// `[low, high]` for each entry of the state.
    pub state: Vec<[f64; 2]>,
    /// `[low, high]` for each port.
    pub ports: Vec<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    features: Option<FeatureRanges>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct FeatureRanges {
    features: LinearConfig,
    /// With the margin.
    ranges: Vec<[f64; 2]>,
}

/// A quantity in which a motion leaves the training data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Excursion {
    /// The name of a column, or a description of a feature.
    pub quantity: String,
    /// The sample at which it lies furthest outside.
    pub sample: usize,
    /// Its value there.
    pub value: f64,
    /// Its range in the training data.
    pub range: [f64; 2],
}

/// By how much of a range a value lies past it. A value that is not a number is infinitely far.
fn excess(value: f64, [low, high]: [f64; 2]) -> f64 {
    if value.is_nan() { f64::INFINITY } else { (low - value).max(value - high) / (high - low) }
}

impl Ranges {
    /// The ranges of the columns of some samples, each a state and its ports.
    pub fn of<'a>(samples: impl IntoIterator<Item = (&'a [f64], &'a [f64])>) -> Self {
        let mut all = Self { state: Vec::new(), ports: Vec::new(), features: None };
        for (state, ports) in samples {
            for (ranges, values) in [(&mut all.state, state), (&mut all.ports, ports)] {
                ranges.resize(values.len(), [f64::INFINITY, f64::NEG_INFINITY]);
                for ([low, high], &value) in ranges.iter_mut().zip(values) {
                    (*low, *high) = (low.min(value), high.max(value));
                }
            }
        }
        all
    }

    /// Adds the ranges of the features that the linear model with these settings has. Without
    /// them no sample counts as outside.
    #[must_use]
    pub fn with_features(self, features: &LinearConfig, plant: &Plant, data: &Transitions) -> Self {
        let table = features.chart(plant).features(&data.state, data.ports.clone());
        let (lows, highs) = (values(table.clone().min_dim(0)), values(table.max_dim(0)));
        let widened = |(low, high): (f64, f64)| {
            let margin = MARGIN * (high - low) + 1e-12 * low.abs().max(high.abs()) + 1e-6;
            [low - margin, high + margin]
        };
        let ranges = lows.into_iter().zip(highs).map(widened).collect();
        Self { features: Some(FeatureRanges { features: features.clone(), ranges }), ..self }
    }

    /// Whether there is a finite `[low, high]` for each column of a system.
    pub fn fits(&self, system: &System) -> bool {
        let ordered = |&[low, high]: &[f64; 2]| low <= high && (high - low).is_finite();
        (self.state.len(), self.ports.len()) == (system.state_width(), system.port_width())
            && self.state.iter().chain(&self.ports).all(ordered)
    }

    /// For each sample of row-major states and ports, whether it lies outside.
    pub fn outside(&self, plant: &Plant, states: &[f64], ports: &[f64]) -> Vec<bool> {
        let beyond =
            |row: Vec<(f64, [f64; 2])>| row.iter().any(|&(x, range)| excess(x, range) > 0.0);
        self.rows(plant, states, ports).map(beyond).collect()
    }

    /// The quantities in which row-major states and ports lie outside, each at its worst sample.
    ///
    /// # Panics
    /// Unless the ranges [fit](Self::fits) the plant.
    pub fn excursions(&self, plant: &Plant, states: &[f64], ports: &[f64]) -> Vec<Excursion> {
        let Some(FeatureRanges { features, .. }) = &self.features else { return Vec::new() };
        let (system, sources) = (&plant.system, features.chart(plant).feature_sources());
        let names: Vec<_> = system.state_names().chain(system.port_names()).collect();
        let (state_width, port_width) = (system.state_width(), system.port_width());
        let of_column = |column: usize, sample: usize| match column.checked_sub(state_width) {
            None => (states[sample * state_width + column], self.state[column]),
            Some(port) => (ports[sample * port_width + port], self.ports[port]),
        };

        let mut worst: Vec<(f64, Excursion)> = Vec::new();
        for (sample, row) in self.rows(plant, states, ports).enumerate() {
            for (source, (value, range)) in sources.iter().zip(row) {
                let distance = excess(value, range);
                if distance <= 0.0 {
                    continue;
                }
                let (quantity, (value, range)) = match source {
                    Ok(column) => (names[*column].to_owned(), of_column(*column, sample)),
                    Err(description) => (description.clone(), (value, range)),
                };
                let found = (distance, Excursion { quantity, sample, value, range });
                match worst.iter_mut().find(|known| known.1.quantity == found.1.quantity) {
                    Some(known) if known.0 < distance => *known = found,
                    Some(_) => {}
                    None => worst.push(found),
                }
            }
        }
        worst.into_iter().map(|(_, excursion)| excursion).collect()
    }

    /// For each sample, each feature's value with its range.
    fn rows(
        &self,
        plant: &Plant,
        states: &[f64],
        ports: &[f64],
    ) -> impl Iterator<Item = Vec<(f64, [f64; 2])>> {
        let samples = states.len() / plant.system.state_width();
        let (table, ranges) = match self.features.as_ref().filter(|_| samples > 0) {
            Some(FeatureRanges { features, ranges }) => {
                let rows =
                    Transitions::new(&plant.system, states.into(), ports.into(), states.into());
                (values(features.chart(plant).features(&rows.state, rows.ports)), &ranges[..])
            }
            None => (Vec::new(), &[][..]),
        };
        let width = table.len() / samples.max(1);
        (0..samples).map(move |sample| {
            table[sample * width..][..width].iter().copied().zip(ranges.iter().copied()).collect()
        })
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use cotangent_state::{Block, BlockKind, Body};

    use super::*;
    use crate::{Correction, Symmetry};

    #[test]
    fn leaving_the_data_is_found_but_whole_turns_are_not() {
        let joint = Block::new(BlockKind::Revolute, &["theta"], &["omega"]);
        let plant = Plant { system: System::new(vec![joint], &["tau"], &[]).unwrap(), period: 0.1 };
        let (states, ports) = ([-0.5, -1.0, 0.0, 0.0, 0.5, 1.0], [-2.0, 0.0, 2.0]);
        let data = Transitions::new(&plant.system, states.into(), ports.into(), states.into());
        let ranges = Ranges::of(states.chunks(2).zip(ports.chunks(1)));
        let ranges = ranges.with_features(&LinearConfig::default(), &plant, &data);

        let (motion, torques) = ([TAU + 0.2, 0.0, 0.9, 0.0, 0.0, 0.0], [0.0, 2.5, 3.0]);
        assert_eq!(ranges.outside(&plant, &motion, &torques), [false, true, true]);
        let found = ranges.excursions(&plant, &motion, &torques);
        let found: Vec<_> =
            found.iter().map(|e| (&*e.quantity, e.sample, e.value, e.range)).collect();
        assert_eq!(found, [("theta", 1, 0.9, [-0.5, 0.5]), ("tau", 2, 3.0, [-2.0, 2.0])]);
    }

    #[test]
    fn every_feature_has_a_source() {
        let block = |kind, name: &str, widths: [usize; 2]| {
            let names =
                |half: usize| (0..widths[half]).map(|k| format!("{name}{half}{k}")).collect();
            Block { kind, position: names(0), velocity: names(1), momentum: false }
        };
        let body = BlockKind::Body(Body::default());
        let blocks = vec![
            block(body, "a", [7, 6]),
            block(BlockKind::Revolute, "q", [2, 2]),
            block(BlockKind::Sphere, "s", [3, 3]),
            block(body, "b", [7, 6]),
        ];
        let plant = Plant { system: System::new(blocks, &["u"], &["f"]).unwrap(), period: 0.1 };
        let state = vec![0.5; plant.system.state_width()];
        let rows = Transitions::new(&plant.system, state.clone(), vec![0.0; 2], state);
        for symmetry in [Symmetry::None, Symmetry::Translation, Symmetry::TranslationAndHeading] {
            let chart = LinearConfig::new(symmetry, Correction::None).chart(&plant);
            let width = chart.features(&rows.state, rows.ports.clone()).dims()[1];
            assert_eq!(chart.feature_sources().len(), width);
        }
    }
}
