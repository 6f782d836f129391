use cotangent::ops::values;
use cotangent::{LinearConfig, Plant, Transitions};
use serde::{Deserialize, Serialize};

/// How far past a feature's range a value may lie, as a share of that range.
const MARGIN: f64 = 0.05;

/// The range of the training data, in the features that respect a model's symmetries. A body that
/// is merely elsewhere, or a joint that has made more turns, is therefore still inside.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Envelope {
    features: LinearConfig,
    ranges: Vec<[f64; 2]>,
}

impl Envelope {
    /// The ranges of the features that the linear model with these settings has.
    pub fn new(features: &LinearConfig, plant: &Plant, data: &Transitions) -> Self {
        let table = features.chart(plant).features(&data.state, data.ports.clone());
        let (lows, highs) = (values(table.clone().min_dim(0)), values(table.max_dim(0)));
        let widened = |(low, high): (f64, f64)| {
            let margin = MARGIN * (high - low) + 1e-6 * low.abs().max(high.abs()) + 1e-9;
            [low - margin, high + margin]
        };
        Self {
            features: features.clone(),
            ranges: lows.into_iter().zip(highs).map(widened).collect(),
        }
    }

    /// For row-major states and ports, at least one row, whether each row lies outside.
    pub fn excludes(&self, plant: &Plant, states: &[f64], ports: Vec<f64>) -> Vec<bool> {
        let rows = Transitions::new(&plant.system, states.to_vec(), ports, states.to_vec());
        let table = self.features.chart(plant).features(&rows.state, rows.ports);
        let width = table.dims()[1];
        let outside = |row: &[f64]| {
            row.iter().zip(&self.ranges).any(|(value, [low, high])| !(low..=high).contains(&value))
        };
        values(table).chunks(width).map(outside).collect()
    }
}
