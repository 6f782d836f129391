//! Where a backward pass adds up the adjoints of uniform nodes, and how those reach the weights.

use super::lanes::{LANES, Row};
use crate::code::{Code, Epilogue};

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
        let Epilogue { matrix_sums, scalars, length, .. } = code.epilogue;
        let mut matrices =
            Vec::with_capacity(if per_sample { length } else { length.div_ceil(LANES) });
        let rows = if per_sample { length } else { (matrix_sums + scalars).div_ceil(LANES) };
        matrices.resize(rows, Row::default());
        Self { scalars: vec![Row::default(); scalars], matrices, per_sample }
    }

    /// Adds up each scalar's sums too.
    pub fn totals(mut self, code: &Code) -> Totals {
        let places = &mut Row::flat(&mut self.matrices)[code.epilogue.matrix_sums..];
        places.iter_mut().zip(&self.scalars).for_each(|(place, sums)| *place = sums.sum());
        Totals(self.matrices)
    }

    /// Shows each weight's derivatives for the samples to `visit`, and leaves the sums at zero.
    pub fn drain_per_sample(&mut self, code: &Code, uniforms: &[f32], visit: impl FnMut(&Row)) {
        let (epilogue, adjoints) = (&code.epilogue, &mut self.matrices);
        adjoints[epilogue.matrix_sums..][..epilogue.scalars].swap_with_slice(&mut self.scalars);
        for &[to, from, factor] in &epilogue.edges {
            let from = adjoints[from as usize];
            adjoints[to as usize].add_scaled(from, uniforms[factor as usize]);
        }
        epilogue.of_weights.iter().map(|&place| &adjoints[place as usize]).for_each(visit);
        adjoints.fill(Row::default());
    }
}

/// The sums over some samples, as the [`Epilogue`]'s adjoints start with them.
pub(super) struct Totals(Vec<Row>);

impl Totals {
    pub fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(total, row)| total.add_scaled(*row, 1.0));
    }

    pub fn gradient(mut self, code: &Code, uniforms: &[f32]) -> Vec<f32> {
        let epilogue = &code.epilogue;
        for &(row, spread) in &epilogue.spread {
            let parts = self.0[row].0;
            let columns = self.0[row].0.iter_mut().zip(parts.chunks(spread));
            columns.for_each(|(sum, parts)| *sum = parts.iter().sum());
        }
        self.0.resize(epilogue.length.div_ceil(LANES), Row::default());
        let adjoints = Row::flat(&mut self.0);
        for &[to, from, factor] in &epilogue.edges {
            adjoints[to as usize] += uniforms[factor as usize] * adjoints[from as usize];
        }
        epilogue.of_weights.iter().map(|&place| adjoints[place as usize]).collect()
    }
}
