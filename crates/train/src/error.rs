use std::path::PathBuf;

use cotangent_core::ModelError;

/// Why training did not give a model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrainError {
    /// A setting is out of range.
    #[error("train.{key}: {cause}")]
    Setting {
        /// The key in the config's `[train]` table.
        key: &'static str,
        /// What is wrong with its value.
        cause: String,
    },
    /// The model cannot be built.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The model holds a layer that acts differently in training, such as `Dropout`,
    /// `GaussianNoise`, `RRelu` or `BatchNorm`.
    #[error(
        "the {kind} at `model.{path}` acts differently in training, and rollouts are trained as \
         they run in inference. Remove it (LayerNorm can replace BatchNorm), or pass \
         `model.valid()` to train with no dropout or noise and with fixed running statistics"
    )]
    TrainingMode {
        /// The fields that lead to the layer, joined by dots.
        path: String,
        /// The name of its type.
        kind: String,
    },
    /// The trajectories cannot be trained on.
    #[error("{0}")]
    Data(String),
    /// A checkpoint is damaged or belongs to another job.
    #[error("cannot resume from {}: {cause}", .path.display())]
    Resume {
        /// The checkpoint file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file cannot be written.
    #[error("cannot write {}: {cause}", .path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The operating system's reason.
        cause: std::io::Error,
    },
    /// The GPU was lost or ran out of memory. The last checkpoint has been written.
    #[error("{0}")]
    Device(String),
    /// The session's stop flag was raised. The last checkpoint has been written.
    #[error("interrupted")]
    Interrupted,
}
