use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::graphs::{OPERATIONS, Recipe, Weights};
use crate::{batch, relative};

fn compiled(
    recipe: Recipe,
    width: usize,
    batch: &Batch,
) -> (cotangent_fuse::Eager, Fused, Vec<f32>) {
    let module = Weights::new(width);
    let eager = module.recurrence(recipe.clone(), width, &Device::flex());
    let fused = Fused::compile(&eager, batch).unwrap_or_else(|error| panic!("{recipe:?}: {error}"));
    (eager, fused, flatten(&module))
}

fn check_agreement(recipe: Recipe, width: usize, samples: usize, horizon: usize) {
    let batch = batch(samples, horizon, width, width);
    let (eager, fused, weights) = compiled(recipe.clone(), width, &batch);
    on_each_instruction_set(&eager, fused, &weights, &batch, &format!("{recipe:?}"));
}

fn on_each_instruction_set(
    eager: &Eager,
    fused: Fused,
    weights: &[f32],
    batch: &Batch,
    name: &str,
) {
    let (exact, exact_outputs) = (eager.gradient(weights, batch), eager.outputs(weights, batch));
    assert!(cfg!(not(target_arch = "aarch64")) || format!("{fused:?}").contains("Neon"));
    let mut next = Some(fused);
    while let Some(fused) = next {
        let found = fused.gradient(weights, batch);
        assert!((found.0 / exact.0 - 1.0).abs() < 1e-4, "{name}: loss {} {}", found.0, exact.0);
        let gradient = relative(&found.1, &exact.1);
        let outputs = relative(&fused.outputs(weights, batch), &exact_outputs);
        assert!(gradient < 1e-4 && outputs < 1e-4, "{name}: {gradient:e} {outputs:e}");
        next = fused.narrowed();
    }
}

#[test]
fn dense_layers_of_every_size_of_block_agree_with_eager() {
    for hidden in [[1, 7], [8, 9], [13, 17], [20, 33], [50, 64], [70, 100]] {
        let sizes = [3, hidden[0], hidden[1], 3];
        let layer = |pair: &[usize]| LinearConfig::new(pair[0], pair[1]).init(&Device::flex());
        let layers: Vec<Linear> = sizes.windows(2).map(layer).collect();
        let eager = Eager::new(&layers, 3, 0, &Device::flex(), |layers, carried, _| {
            let next = layers.iter().fold(carried, |x, layer| layer.forward(x).tanh());
            (next.clone(), next.square().sum_dim(1))
        });
        let batch = batch(19, 2, 3, 0);
        let fused = Fused::compile(&eager, &batch).unwrap();
        on_each_instruction_set(&eager, fused, &flatten(&layers), &batch, &format!("{hidden:?}"));
    }
}

fn every_operation() -> Recipe {
    (0..OPERATIONS).map(|operation| (operation, 2 + operation % 3, operation)).collect()
}

#[test]
fn each_operation_agrees_with_eager_burn() {
    for operation in 0..OPERATIONS {
        check_agreement(vec![(operation, 2, 0)], 5, 7, 2);
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    })]

    #[test]
    fn random_graphs_agree_with_eager_burn(
        recipe in prop::collection::vec((0..OPERATIONS, 0..64_usize, 0..64_usize), 1..14),
        width in 2..21_usize,
        samples in 1..50_usize,
        horizon in 1..5_usize,
    ) {
        check_agreement(recipe, width, samples, horizon);
    }
}

#[test]
fn the_result_does_not_depend_on_the_number_of_threads() {
    // Its tiles do not share out evenly, and some shares have two.
    let batch = batch(333, 3, 4, 4);
    let (_, fused, weights) = compiled(every_operation(), 4, &batch);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| fused.gradient(&weights, &batch))
    };
    assert_eq!(on(1), on(3));
    assert_eq!(on(1), on(16));
    assert_eq!(on(1), fused.gradient(&weights, &batch));
}

#[test]
fn jacobian_rows_are_the_gradients_of_single_outputs() {
    let (samples, width) = (19, 4);
    let all = batch(samples, 3, width, width);
    let (eager, fused, weights) = compiled(every_operation(), width, &all);
    let blocks = fused.jacobian(&weights, &all, &[0, 1, 2]);
    for sample in [0, 9, 18] {
        let (block, lane) = (&blocks[sample / 16], sample % 16);
        let (rows, used) = (block.outputs.len(), block.outputs.len() / 6);
        let sum = |column: &[f32]| column[lane..].iter().step_by(used).sum();
        let summed: Vec<f32> = block.derivatives.chunks(rows).map(sum).collect();
        let single = Batch {
            samples: 1,
            horizon: 3,
            start: all.start[sample * width..][..width].to_vec(),
            inputs: all.inputs[sample * 3 * width..][..3 * width].to_vec(),
        };
        let outputs: Vec<_> = block.outputs[lane..].iter().step_by(used).copied().collect();
        assert!(relative(&outputs, &eager.outputs(&weights, &single)) < 1e-5);
        assert!(relative(&summed, &eager.gradient(&weights, &single).1) < 1e-4);
    }
}

#[test]
fn a_fused_loss_composes_with_burns_autodiff() {
    let batch = batch(5, 2, 3, 3);
    let (_, fused, weights) = compiled(vec![(8, 2, 0)], 3, &batch);
    let flat =
        Tensor::<1>::from_data(weights.as_slice(), &Device::flex().autodiff()).require_grad();
    let total = fused.loss(flat.clone(), &batch) * 3.0 + flat.clone().square().sum();
    let found: Vec<f32> = flat.grad(&total.backward()).unwrap().into_data().iter().collect();
    let gradient = fused.gradient(&weights, &batch).1;
    let exact: Vec<_> = gradient.iter().zip(&weights).map(|(g, w)| 3.0 * g + 2.0 * w).collect();
    assert!(relative(&found, &exact) < 1e-6);
}
