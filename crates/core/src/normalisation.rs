use burn::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ModelError;
use crate::ops::{row, values};

/// The centre and spread of each column of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// The mean of each column.
    pub mean: Vec<f64>,
    /// The standard deviation of each column.
    pub std: Vec<f64>,
}

impl Scaling {
    /// The statistics of `[rows, width]` values. A constant column has a spread of zero.
    pub fn of(table: Tensor<2>) -> Self {
        let mean = table.clone().mean_dim(0);
        let std = values((table - mean.clone()).square().mean_dim(0).sqrt());
        let mean = values(mean);
        let beyond_round_off = |(std, mean): (&f64, &f64)| {
            // A millimetre is motion even at map coordinates, so past 1,000 the limit grows only
            // as fast as the round-off in the mean of a long column does.
            let limit = (1e-9 * mean.abs()).min(1e-6 + 1e-11 * mean.abs());
            if *std > limit + 1e-30 { *std } else { 0.0 }
        };
        Self { std: std.iter().zip(&mean).map(beyond_round_off).collect(), mean }
    }

    /// The same with each spread raised to the floor given for its column.
    pub fn at_least(mut self, floors: impl IntoIterator<Item = f64>) -> Self {
        self.std.iter_mut().zip(floors).for_each(|(std, floor)| *std = std.max(floor));
        self
    }

    /// `(x − mean) / std`. A column that was constant gives zero: the data says nothing of its
    /// effect, so a model must not react to it.
    pub fn standardise(&self, x: Tensor<2>) -> Tensor<2> {
        let gain: Vec<_> =
            self.std.iter().map(|&s| if s > 0.0 { s.recip() } else { 0.0 }).collect();
        (x.clone() - row(&self.mean, &x)) * row(&gain, &x)
    }

    /// `mean + std ⊙ z`.
    pub fn restore(&self, z: Tensor<2>) -> Tensor<2> {
        z.clone() * row(&self.std, &z) + row(&self.mean, &z)
    }
}

/// The scales of what goes into a model's network and of what comes out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Normalisation {
    /// The network's inputs.
    pub input: Scaling,
    /// The network's outputs.
    pub output: Scaling,
    /// The gains of a [linear correction](crate::Correction::Linear) of the positions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) correction: Vec<f64>,
}

impl Normalisation {
    /// Puts the two together.
    pub fn new(input: Scaling, output: Scaling) -> Self {
        Self { input, output, correction: Vec::new() }
    }

    /// Checks scales that may come from a file against the widths that a model needs.
    pub fn check(&self, inputs: usize, outputs: usize) -> Result<(), ModelError> {
        let fits = |scaling: &Scaling, width: usize| {
            [&scaling.mean, &scaling.std]
                .iter()
                .all(|part| part.len() == width && part.iter().all(|&x| (x as f32).is_finite()))
        };
        ModelError::check(
            fits(&self.input, inputs) && fits(&self.output, outputs),
            "kind",
            format!("needs finite scales for {inputs} inputs and {outputs} outputs"),
        )
    }
}
