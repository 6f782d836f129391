//! How far a motion lies from the training data, with all features judged together.

use cotangent_core::ops::values;
use cotangent_core::{LinearConfig, Plant, Scaling, Transitions};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, MatRef, Par, Side};
use serde::{Deserialize, Serialize};

/// Added to the variance of each standardised feature, so that a direction in which the training
/// data never moved is far and not infinitely so.
const RIDGE: f64 = 0.01;

/// The Mahalanobis distance of a linear model's features. Familiar values in a new combination are far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Novelty {
    features: LinearConfig,
    scaling: Scaling,
    /// The lower triangle of the Cholesky factor of the standardised features' covariance, by rows.
    factor: Vec<f32>,
}

impl Novelty {
    /// `None` if the data has values too large to square.
    pub fn of(features: &LinearConfig, plant: &Plant, data: &Transitions) -> Option<Self> {
        let scaling = features.chart(plant).normalisation(data).input;
        let mut novelty = Self { features: features.clone(), scaling, factor: Vec::new() };
        let table = novelty.standardised(plant, data)?;
        let (width, count) = (table.nrows(), table.ncols() as f64);
        let product = |i: usize, j: usize| {
            table.row(i).iter().zip(table.row(j).iter()).map(|(a, b)| a * b).sum::<f64>()
        };
        let covariance = Mat::from_fn(width, width, |i, j| match j <= i {
            true => product(i, j) / count + RIDGE * f64::from(i == j),
            false => 0.0,
        });
        let factor = covariance.llt(Side::Lower).ok()?;
        let factor = factor.L();
        novelty.factor =
            (0..width).flat_map(|i| (0..=i).map(move |j| factor[(i, j)] as f32)).collect();
        Some(novelty)
    }

    /// `[features, samples]`, unless the scaling is that of another system.
    fn standardised(&self, plant: &Plant, data: &Transitions) -> Option<Mat<f64>> {
        let features = self.features.chart(plant).features(&data.state, data.ports.clone());
        let [samples, width] = features.dims();
        ((self.scaling.mean.len(), self.scaling.std.len()) == (width, width)).then(|| {
            MatRef::from_column_major_slice(
                &values(self.scaling.standardise(features)),
                width,
                samples,
            )
            .to_owned()
        })
    }

    /// The squared distance of each sample of row-major states and ports, divided by the number of
    /// features. It is about 1 or less on the training data.
    pub(crate) fn squares(
        &self,
        plant: &Plant,
        states: &[f64],
        ports: Vec<f64>,
    ) -> Option<Vec<f64>> {
        let data = Transitions::new(&plant.system, states.into(), ports, states.into());
        let mut table = self.standardised(plant, &data)?;
        let width =
            Some(table.nrows()).filter(|width| self.factor.len() == width * (width + 1) / 2)?;
        let entry =
            |i: usize, j: usize| if j <= i { self.factor[i * (i + 1) / 2 + j].into() } else { 0.0 };
        solve_lower_triangular_in_place(
            Mat::from_fn(width, width, entry).as_ref(),
            table.as_mut(),
            Par::Seq,
        );
        Some(table.col_iter().map(|sample| sample.squared_norm_l2() / width as f64).collect())
    }
}
