//! Where a backward pass adds up the adjoints of uniform nodes, and how those reach the weights.

use super::lanes::{LANES, Row};
use crate::code::Code;

#[derive(Debug, Default)]
pub(super) struct Sums {
    /// One sum a sample, for each scalar.
    pub scalars: Vec<Row>,
    /// The matrix sums: added over the samples, 16 to a row, or else a row for each.
    pub matrices: Vec<Row>,
    pub per_sample: bool,
}

impl Sums {
    pub fn new(code: &Code, per_sample: bool) -> Self {
        let rows = code.epilogue.matrix_sums / if per_sample { 1 } else { LANES };
        Self {
            scalars: vec![Row::default(); code.epilogue.scalars.len()],
            matrices: vec![Row::default(); rows],
            per_sample,
        }
    }

    pub fn add(&mut self, other: &Self) {
        for (totals, rows) in
            [(&mut self.scalars, &other.scalars), (&mut self.matrices, &other.matrices)]
        {
            for (total, row) in totals.iter_mut().zip(rows) {
                total.add_scaled(*row, 1.0);
            }
        }
    }

    /// The gradient, given the `values` of the uniform nodes.
    pub fn gradient(mut self, code: &Code, values: &[f32]) -> Vec<f32> {
        let mut adjoints = vec![0.0; values.len()];
        for (&id, sum) in code.epilogue.scalars.iter().zip(&self.scalars) {
            adjoints[id as usize] += sum.sum();
        }
        let matrix_sums = Row::flat(&mut self.matrices);
        for &(place, id) in &code.epilogue.entries {
            adjoints[id as usize] += matrix_sums[place as usize];
        }
        for &[to, from, factor] in &code.epilogue.edges {
            adjoints[to as usize] += values[factor as usize] * adjoints[from as usize];
        }
        adjoints.truncate(code.weights);
        adjoints
    }

    /// Moves each sample's sums to the adjoints of the weights, and leaves the sums at zero.
    pub fn drain_per_sample(&mut self, code: &Code, values: &[f32], adjoints: &mut [Row]) {
        let epilogue = &code.epilogue;
        for (&id, sum) in epilogue.scalars.iter().zip(&mut self.scalars) {
            adjoints[id as usize].add_scaled(std::mem::take(sum), 1.0);
        }
        for &(place, id) in &epilogue.entries {
            let sum = std::mem::take(&mut self.matrices[place as usize]);
            adjoints[id as usize].add_scaled(sum, 1.0);
        }
        for &[to, from, factor] in &epilogue.edges {
            let from = adjoints[from as usize];
            adjoints[to as usize].add_scaled(from, values[factor as usize]);
        }
        for &[_, from, _] in &epilogue.edges {
            adjoints[from as usize] = Row::default();
        }
    }
}
