//! Chooses the loss for the noise in the data.

use cotangent::ops::values;
use cotangent::{Dynamics, ModelConfig, Plant, Transitions};
use cotangent_train::{Loss, TrainConfig, TrainError};

use crate::fit_linear;

/// Errors count as Gaussian if their mean size is at least this share of their root mean square.
/// The share is 0.80 for a Gaussian, 0.71 for a Laplace distribution and less with outliers.
const GAUSSIAN_SHARE: f64 = 0.75;

/// The user's settings, with the loss chosen for the data if they left it open.
pub(super) fn settings(
    model: &ModelConfig,
    plant: &Plant,
    data: &Transitions,
    config: &TrainConfig,
) -> Result<TrainConfig, TrainError> {
    let squared = config.loss == Loss::Auto && has_light_tails(model, plant, data)?;
    Ok(TrainConfig { loss: if squared { Loss::Squared } else { config.loss }, ..config.clone() })
}

/// Whether no column of the linear model's one-step errors has outliers. The robust loss then
/// only wastes data: under Gaussian noise it needs half as much again for the same error.
fn has_light_tails(
    model: &ModelConfig,
    plant: &Plant,
    data: &Transitions,
) -> Result<bool, TrainError> {
    let linear = cotangent::ops::in_f64(&fit_linear(&model.linear_baseline(), plant, data)?);
    let errors = linear.step(data.state.clone(), data.ports.clone()) - data.next.clone();
    let shares = errors.clone().abs().mean_dim(0) / errors.square().mean_dim(0).sqrt();
    Ok(values(shares).into_iter().all(|share| share >= GAUSSIAN_SHARE))
}
