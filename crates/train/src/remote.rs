//! What training needs of a GPU.

use std::fmt::Debug;

use cotangent_fuse::{Batch, Eager, Fused};

use crate::TrainError;
use crate::adam::{Adam, Update};
use crate::windows::Windows;

/// A GPU, which a build without the feature `gpu` has none of.
pub(crate) trait Accelerator: Debug + Send + Sync {
    /// The recurrence on the device, or `None` if it has to stay on the CPU.
    fn compile(
        &self,
        eager: &Eager,
        fused: &Fused,
        probe: &Batch,
    ) -> Result<Option<Box<dyn Remote>>, TrainError>;
}

/// The windows of one training step, and its horizon.
pub(crate) struct Drawn {
    pub indices: Vec<usize>,
    pub horizon: usize,
}

/// A recurrence on a GPU. Every call must name the same windows, whose data stays on the device.
pub(crate) trait Remote {
    fn outputs(&self, weights: &[f32], batch: &Batch) -> Result<Vec<f32>, TrainError>;

    fn gradient(
        &self,
        weights: &[f32],
        windows: &Windows,
        drawn: &Drawn,
    ) -> Result<(f64, Vec<f32>), TrainError>;

    /// Takes the steps up to the first that is not finite, and gives the sum of their losses.
    fn descend(
        &self,
        adam: &mut Adam,
        windows: &Windows,
        steps: &mut dyn Iterator<Item = Result<(Drawn, Update), TrainError>>,
    ) -> Result<f64, TrainError>;
}
