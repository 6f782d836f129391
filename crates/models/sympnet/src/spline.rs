use burn::module::Param;
use burn::prelude::*;
use cotangent_core::Init;
use cotangent_core::ops::{matrix, row};

/// Six times the power-series coefficients, on `t` in [0, 1], of the four uniform cubic B-splines
/// that are not zero in a cell, from the leftmost to the rightmost.
const PIECES: [[f64; 4]; 4] =
    [[1.0, -3.0, 3.0, -1.0], [4.0, 0.0, -6.0, 3.0], [1.0, 3.0, 3.0, -3.0], [0.0, 0.0, 0.0, 1.0]];

/// The fixed grid of a spline, centred on zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SplineConfig {
    /// B-splines per ridge.
    pub knots: usize,
    /// The distance between their centres, in units of the ridge's argument.
    pub spacing: f64,
}

/// For each ridge `j`, the function `Σ_k w_jk B₃(s / spacing − k)` over centred knots `k`.
///
/// It fades to zero two knots off its grid, so far from the data it adds nothing.
#[derive(Module, Debug)]
pub(crate) struct Spline {
    weight: Param<Tensor<2>>,
    #[module(skip)]
    spacing: f64,
}

impl Spline {
    pub fn new(ridges: usize, config: SplineConfig, init: &Init) -> Self {
        Self { weight: init.zeros([ridges, config.knots]), spacing: config.spacing }
    }

    /// The mean square of the weights.
    pub fn penalty(&self) -> Tensor<1> {
        self.weight.val().square().mean()
    }

    /// Looks up each argument's cell in a table of cubics, which depends on the weights alone.
    ///
    /// # Shapes
    /// - `s`, result: `[batch, ridges]`
    pub fn forward(&self, s: Tensor<2>) -> Tensor<2> {
        let ([batch, ridges], knots) = (s.dims(), self.weight.dims()[1]);
        let cells = knots + 3;
        let table = self.weight.val().matmul(matrix(&to_cubics(knots), knots, &s));

        let first_cells: Vec<_> = (0..ridges).map(|ridge| (ridge * cells) as f64).collect();
        let first_cells = row(&first_cells, &s);
        let position = (s * self.spacing.recip() + cells as f64 / 2.0).clamp(0.0, cells as f64);
        let cell = position.clone().detach().floor().clamp_max(cells as f64 - 1.0);
        // A NaN argument becomes an arbitrary integer, which must still lie inside the table.
        let index = (cell.clone() + first_cells).int().clamp(0, (ridges * cells - 1) as i64);
        let cubics = table.reshape([ridges * cells, 4]).select(0, index.reshape([batch * ridges]));

        let t = position - cell;
        let coefficient = |power| cubics.clone().narrow(1, power, 1).reshape([batch, ridges]);
        (0..3).rev().fold(coefficient(3), |sum, power| sum * t.clone() + coefficient(power))
    }
}

/// The matrix `[knots, 4 × cells]` from B-spline weights to each cell's cubic.
fn to_cubics(knots: usize) -> Vec<f64> {
    let mut entries = Vec::new();
    for knot in 0..knots {
        for cell in 0..knots + 3 {
            let piece = (knot + 3).checked_sub(cell).and_then(|place| PIECES.get(place));
            entries.extend(piece.unwrap_or(&[0.0; 4]).map(|coefficient| coefficient / 6.0));
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use cotangent_core::ops::{in_f64, values};

    use super::*;

    #[test]
    fn the_table_of_cubics_gives_the_sum_of_b_splines() {
        let weight = Init::new(0, &Device::flex()).normal([2, 9], 1.0);
        let spline = in_f64(&Spline { weight, spacing: 0.75 });
        let weights = values(spline.weight.val());
        let basis = |t: f64| {
            ((2.0 - t.abs()).max(0.0).powi(3) - 4.0 * (1.0 - t.abs()).max(0.0).powi(3)) / 6.0
        };
        let arguments: Vec<f64> = (0..200).map(|i| f64::from(i - 100) * 0.0625).collect();
        let found = values(spline.forward(matrix(&arguments, 100, &spline.weight.val())));
        for (i, (s, found)) in arguments.iter().zip(found).enumerate() {
            let term = |k: usize| weights[i % 2 * 9 + k] * basis(s / 0.75 - (k as f64 - 4.0));
            assert!((found - (0..9).map(term).sum::<f64>()).abs() < 1e-13, "at {s}");
        }
    }
}
