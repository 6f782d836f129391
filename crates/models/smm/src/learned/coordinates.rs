//! How learned functions see the position.

use burn::prelude::*;
use cotangent_core::ops::{columns, row};

use crate::scales::Scales;
use crate::tensors::{pick, pick_or_zero, repeated, scaled};

/// A net's features are, joint by joint, an angle's sine or else the standardised coordinate, and
/// then the angles' cosines.
#[derive(Clone, Debug)]
pub struct Coordinates {
    pub periodic: Vec<bool>,
    /// The derivative of each standardised coordinate.
    pub gain: Vec<f64>,
    centre: Vec<f64>,
    /// The joint of each feature.
    joints: Vec<usize>,
    /// Each feature's place in `[standardised, sines, cosines]`.
    places: Vec<usize>,
}

impl Coordinates {
    pub fn new(periodic: Vec<bool>, scales: &Scales) -> Self {
        let n = periodic.len();
        let first = (0..n).map(|j| if periodic[j] { n + j } else { j });
        let places: Vec<_> =
            first.chain((0..n).filter(|&j| periodic[j]).map(|j| 2 * n + j)).collect();
        let joints = places.iter().map(|place| place % n).collect();
        let (gain, centre) = (scales.position_gain.clone(), scales.centre.clone());
        Self { periodic, gain, centre, joints, places }
    }

    pub fn feature_width(&self) -> usize {
        self.places.len()
    }

    pub fn standardised(&self, q: &Tensor<2>) -> Tensor<2> {
        scaled(q.clone() - row(&self.centre, q), &self.gain)
    }

    pub fn features(&self, q: &Tensor<2>) -> Tensor<2> {
        let table = vec![self.standardised(q), q.clone().sin(), q.clone().cos()];
        pick(&Tensor::cat(table, 1), &self.places)
    }

    /// Each feature's derivative by its own joint.
    pub fn slopes(&self, q: &Tensor<2>) -> Tensor<2> {
        let table = vec![repeated(&self.gain, q), q.clone().cos(), -q.clone().sin()];
        pick(&Tensor::cat(table, 1), &self.places)
    }

    /// One value a joint, repeated for each of the joint's features.
    pub fn for_each_feature(&self, by_joint: &Tensor<2>) -> Tensor<2> {
        pick(by_joint, &self.joints)
    }

    /// The transpose of [`for_each_feature`](Self::for_each_feature).
    pub fn sum_by_joint(&self, by_feature: &Tensor<2>) -> Tensor<2> {
        let n = self.periodic.len();
        let cosine = |j| self.places.iter().position(|&place| place == 2 * n + j);
        columns(by_feature, 0..n)
            + pick_or_zero(by_feature, &(0..n).map(cosine).collect::<Vec<_>>())
    }
}
