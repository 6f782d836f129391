//! Steps that cannot be fused are refused with the reason, never run wrongly.

use burn::prelude::*;
use cotangent_fuse::{Eager, FuseError, Fused};

use crate::batch;
use crate::graphs::Weights;

fn refusal(step: fn(Tensor<2>) -> Tensor<2>) -> FuseError {
    let eager = Eager::new(&Weights::new(3), 3, 0, &Device::flex(), move |_, carried, _| {
        (step(carried.clone()), step(carried))
    });
    Fused::compile(&eager, &batch(5, 2, 3, 0)).unwrap_err()
}

#[test]
fn an_operation_without_a_fused_form_is_named() {
    let error = refusal(|x| x.clone() + x.argmax(1).float());
    assert!(error.to_string().contains("ArgMax"), "{error}");
}

#[test]
fn mixing_the_samples_of_a_batch_is_noticed() {
    let error = refusal(|x| x.clone() - x.mean_dim(0) * 0.5);
    assert!(matches!(error, FuseError::Mismatch { .. }), "{error}");
}

#[test]
fn reading_tensor_data_is_refused() {
    let error = refusal(|x| x.clone() * x.sum().into_scalar::<f32>());
    assert!(matches!(error, FuseError::Capture(_)), "{error}");
}
