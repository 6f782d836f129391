use burn::module::Param;
use burn::optim::{GradientsParams, LBFGSConfig, LineSearchFn};
use burn::prelude::*;
use burn::tensor::DType;

use super::trial::Loss;

/// L-BFGS iterations between two validations. Each such step starts with an empty history, so a
/// checkpoint needs only the weights.
const ITERATIONS: usize = 40;

/// One run of burn's L-BFGS with a strong Wolfe line search.
pub(super) fn step(whole: &Loss, weights: &mut Vec<f32>) -> Option<f64> {
    let Loss { problem, batch, .. } = whole;
    // burn's tolerances are absolute, so the loss is scaled to start at 1.
    let start = problem.loss(weights, batch);
    let mut optimiser = LBFGSConfig::new()
        .with_max_iter(ITERATIONS)
        .with_history_size(ITERATIONS)
        .with_line_search_fn(LineSearchFn::StrongWolfe)
        .init();
    let evaluate = |flat: Param<Tensor<1>>| {
        let at = floats(flat.val().inner());
        // A trial point that diverges must only look bad to the line search.
        let (loss, gradient) =
            whole.finite_gradient(&at).unwrap_or_else(|| (1e6 * start, vec![0.0; at.len()]));
        let mut gradients = GradientsParams::new();
        gradients.register(flat.id, tensor(gradient) / start);
        (loss / start, gradients)
    };
    let flat = Tensor::from_data(weights.as_slice(), &Device::flex().autodiff());
    let moved = floats(optimiser.step(1.0, Param::from_tensor(flat), evaluate).0.val().inner());
    let loss = problem.loss(&moved, batch);
    (loss < start).then(|| {
        *weights = moved;
        loss
    })
}

fn tensor(values: Vec<f32>) -> Tensor<1> {
    let shape = [values.len()];
    Tensor::from_data(TensorData::new(values, shape), (&Device::flex(), DType::F32))
}

fn floats(tensor: Tensor<1>) -> Vec<f32> {
    tensor.into_data().try_into_vec().expect("the weights are f32")
}
