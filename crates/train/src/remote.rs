//! What training needs of a GPU.

use std::fmt::Debug;

use cotangent_fuse::{Batch, Eager, Fused};
use faer::Mat;

use crate::TrainError;
use crate::adam::{Adam, Update};
use crate::windows::Windows;

/// A GPU, which a build without the feature `gpu` has none of.
pub(crate) trait Accelerator: Debug + Send + Sync {
    /// The recurrence on the device, or `None` if it has to stay on the CPU. It is checked
    /// against the reference on that batch.
    fn compile(
        &self,
        eager: &Eager,
        differentiates: bool,
        reference: (&Fused, &Batch),
    ) -> Result<Option<Box<dyn Remote>>, TrainError>;

    /// The kernels that it has launched so far.
    fn dispatches(&self) -> usize;
}

/// The windows of one training step, and its horizon.
pub(crate) struct Drawn {
    pub indices: Vec<usize>,
    pub horizon: usize,
}

/// A row of a Jacobian: one output of one step of a sample, times a factor.
#[cfg_attr(not(feature = "gpu"), allow(dead_code, reason = "only a GPU reads it"))]
pub(crate) struct Row {
    pub sample: usize,
    pub step: usize,
    pub output: usize,
    pub factor: f64,
}

/// A recurrence on a GPU, which runs several members' weights in the same dispatches. Every call
/// must name the same windows, whose data stays on the device.
pub(crate) trait Remote {
    fn outputs(&self, members: &[&[f32]], batch: &Batch) -> Result<Vec<Vec<f32>>, TrainError>;

    fn gradient(
        &self,
        weights: &[f32],
        windows: &Windows,
        drawn: &Drawn,
    ) -> Result<(f64, Vec<f32>), TrainError>;

    /// The lower triangle of `JᵀJ`.
    fn gram(&self, weights: &[f32], batch: &Batch, rows: &[Row]) -> Result<Mat<f64>, TrainError>;

    /// Takes each member's steps up to its first that is not finite, and gives the sum of their
    /// losses. An item of `steps` has an entry for each member.
    fn descend(
        &self,
        members: &mut [Adam],
        windows: &Windows,
        steps: &mut dyn Iterator<Item = Result<Vec<(Drawn, Update)>, TrainError>>,
    ) -> Result<Vec<f64>, TrainError>;

    /// The barriers in a model step, forward and back.
    fn barriers(&self) -> usize;
}
