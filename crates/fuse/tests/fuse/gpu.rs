//! The GPU path against the CPU's, on a device that has WebGPU's default limits and no features.

use std::io::Write;
use std::sync::LazyLock;
use std::task::{Context, Poll, Waker};

use burn::nn::{Linear, LinearConfig};
use burn::prelude::*;
use burn::tensor::wgpu::{WgpuSetup, wgpu};
use cotangent_fuse::gpu::{
    AdamState, AdamStep, Draw, Gpu, GpuAdam, GpuError, GpuScan, GramRow, Purpose,
};
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten, unflatten};

use crate::graphs::{OPERATIONS, Recipe, Weights};
use crate::{batch, layers, relative, values};

/// The dispatches for a gradient and the outputs, if each fits into one.
const UNSPLIT: usize = 6 + 2;

fn ready<T>(future: impl Future<Output = T>) -> T {
    let polled = std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop()));
    let Poll::Ready(value) = polled else { panic!("wgpu answers at once outside a browser") };
    value
}

fn least_device() -> Option<Gpu> {
    // Opening the system's GPU first keeps a headless driver quiet.
    drop(Gpu::open());
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let Ok(adapter) = ready(instance.request_adapter(&Default::default())) else {
        assert!(std::env::var_os("COTANGENT_REQUIRE_GPU").is_none(), "no adapter");
        // Written past the harness's capture, so that the skip shows.
        std::io::stderr().write_all(b"SKIPPED the GPU tests of fuse: no adapter\n").unwrap();
        return None;
    };
    let (device, queue) = ready(adapter.request_device(&Default::default())).unwrap();
    assert_eq!(device.limits().max_compute_workgroup_storage_size, 16 << 10);
    let backend = adapter.get_info().backend;
    let setup = WgpuSetup { instance, adapter, device, queue, backend };
    Some(Gpu::new(&Device::wgpu_options().setup(setup.clone()).init().unwrap(), &setup).unwrap())
}

/// The shared device, with a count of dispatches for this test alone.
fn gpu(buffer_limit: usize) -> Option<Gpu> {
    static GPU: LazyLock<Option<Gpu>> = LazyLock::new(least_device);
    Some(GPU.clone()?.with_buffer_limit(buffer_limit))
}

struct Case {
    cpu: Fused,
    gpu: GpuScan,
    weights: Vec<f32>,
    width: usize,
}

impl Case {
    fn new(gpu: &Gpu, eager: &Eager, weights: Vec<f32>, width: usize) -> Self {
        let probe = batch(3, 1, width, width);
        let cpu = Fused::compile(eager, &probe).unwrap();
        Self {
            gpu: GpuScan::compile(gpu, eager, Purpose::Gradients, (&cpu, &probe)).unwrap(),
            cpu,
            weights,
            width,
        }
    }

    fn of_recipe(gpu: &Gpu, recipe: Recipe, width: usize) -> Self {
        let module = Weights::new(width);
        Self::new(gpu, &module.recurrence(recipe, width, &Device::flex()), flatten(&module), width)
    }

    /// Layers with `tanh` between `width` carried values and as many next ones.
    fn of_layers(gpu: &Gpu, width: usize, hidden: &[usize]) -> Self {
        let sizes = [&[width], hidden, &[width]].concat();
        let layer = |pair: &[usize]| LinearConfig::new(pair[0], pair[1]).init(&Device::flex());
        let layers: Vec<Linear> = sizes.windows(2).map(layer).collect();
        let weights: Vec<_> = values(flatten(&layers).len(), 7).iter().map(|w| 0.2 * w).collect();
        let layers = unflatten(layers, &weights);
        let eager =
            Eager::new(&layers, width, width, &Device::flex(), |layers, carried, inputs| {
                let next =
                    layers.iter().fold(carried + inputs.unwrap(), |x, l| l.forward(x).tanh());
                (next.clone(), next.square().sum_dim(1))
            });
        Self::new(gpu, &eager, weights, width)
    }

    /// The largest relative difference in the outputs, the loss and the gradient.
    fn difference(&self, samples: usize, horizon: usize) -> f64 {
        let Self { cpu, gpu, weights, width } = self;
        let batch = batch(samples, horizon, *width, *width);
        let found = gpu.gradient(weights, Draw::Batch(&batch)).unwrap();
        let exact = cpu.gradient(weights, &batch);
        let outputs =
            relative(&gpu.outputs(&[weights], &batch).unwrap()[0], &cpu.outputs(weights, &batch));
        let all = [outputs, (found.0 / exact.0 - 1.0).abs(), relative(&found.1, &exact.1)];
        all.into_iter().max_by(f64::total_cmp).unwrap().abs()
    }

    fn start(&self) -> AdamState {
        let zeros = vec![0.0; self.weights.len()];
        AdamState { weights: self.weights.clone(), moments: [zeros.clone(), zeros], time: 0 }
    }

    fn steps(&self, batches: &[&Batch]) -> (AdamState, f64) {
        let steps: Vec<_> = batches.iter().map(|&batch| vec![batch]).collect();
        self.steps_together(&steps).swap_remove(0)
    }

    /// Each step has a batch for each member.
    fn steps_together(&self, steps: &[Vec<&Batch>]) -> Vec<(AdamState, f64)> {
        let members = steps[0].len();
        let mut adam = GpuAdam::new(&self.gpu, &vec![self.start(); members]).unwrap();
        let settings = AdamStep { rate: 0.01, clip: 1.0, weight_decay: 0.0, epsilon: 1e-12 };
        for batches in steps {
            let draws: Vec<_> = batches.iter().map(|batch| Draw::Batch(batch)).collect();
            adam.step(&draws, &vec![settings; members]).unwrap();
        }
        adam.finish().unwrap()
    }
}

#[test]
fn each_operation_agrees_with_the_cpu() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    for operation in 0..OPERATIONS {
        let difference = Case::of_recipe(&gpu, vec![(operation, 2, 0)], 5).difference(7, 2);
        assert!(difference < 1e-5, "operation {operation}: {difference:e}");
    }
}

#[test]
fn each_layer_agrees_with_the_cpu() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    for (name, eager, weights) in layers::recurrences() {
        let difference = Case::new(&gpu, &eager, weights, layers::WIDTH).difference(7, 2);
        assert!(difference < 1e-5, "{name}: {difference:e}");
    }
}

#[test]
fn random_graphs_agree_with_the_cpu() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    for seed in 0..24 {
        let draws: Vec<_> = values(39, seed).iter().map(|x| (x.abs() * 1e5) as usize).collect();
        let recipe: Recipe = draws.chunks(3).map(|d| (d[0] % OPERATIONS, d[1], d[2])).collect();
        let case = Case::of_recipe(&gpu, recipe.clone(), 2 + seed % 19);
        let difference = case.difference(1 + seed % 11, 1 + seed % 4);
        assert!(difference < 1e-4, "{recipe:?}: {difference:e}");
    }
}

#[test]
fn layers_of_any_width_agree_with_the_cpu_until_workgroup_memory_is_full() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    for (width, hidden) in [(3, &[1500][..]), (21, &[37, 5, 130]), (1, &[2])] {
        assert!(Case::of_layers(&gpu, width, hidden).difference(11, 2) < 1e-4, "{hidden:?}");
    }
    let layers = [LinearConfig::new(1, 5000), LinearConfig::new(5000, 1)];
    let layers: Vec<Linear> = layers.iter().map(|layer| layer.init(&Device::flex())).collect();
    let eager = Eager::new(&layers, 1, 0, &Device::flex(), |layers, carried, _| {
        let next = layers.iter().fold(carried, |x, layer| layer.forward(x));
        (next.clone(), next)
    });
    let refused = GpuScan::compile(&gpu, &eager, Purpose::Outputs, (&eager, &batch(1, 1, 1, 0)));
    assert!(matches!(refused, Err(GpuError::TooLarge("a layer"))), "{refused:?}");
}

#[test]
fn a_layer_takes_a_barrier_each_way_and_the_dispatches_do_not_grow() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    for (depth, samples, horizon, members) in [(1, 1, 1, 1), (12, 3, 40, 1), (2, 150, 3, 8)] {
        let case = Case::of_layers(&gpu, 4, &vec![16; depth]);
        let (batch, before) = (batch(samples, horizon, 4, 4), gpu.dispatches());
        assert_eq!(case.steps_together(&vec![vec![&batch; members]; 3])[0].0.time, 3);
        assert_eq!(gpu.dispatches() - before, 3 * 8);
        assert_eq!(case.gpu.barriers(), 2 * depth + 2);
    }
}

#[test]
fn members_take_the_steps_that_they_would_take_alone() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    let (case, first) = (Case::of_layers(&gpu, 4, &[9]), batch(21, 3, 4, 4));
    let (mut second, mut bad) = (first.clone(), first.clone());
    second.start.reverse();
    bad.inputs[13] = f32::NAN;
    let together =
        case.steps_together(&[vec![&first, &second, &first], vec![&second, &bad, &first]]);
    let alone = [&[&first, &second][..], &[&second], &[&first, &first]].map(|own| case.steps(own));
    assert_eq!(together, alone);
    let weights: Vec<_> = alone.iter().map(|(state, _)| &state.weights[..]).collect();
    for (found, own) in case.gpu.outputs(&weights, &first).unwrap().iter().zip(&weights) {
        assert!(relative(found, &case.cpu.outputs(own, &first)) < 1e-5);
    }
}

#[test]
fn the_gram_matrix_is_that_of_the_cpus_jacobian() {
    // The rows go in several parts.
    let Some(gpu) = gpu(1 << 18) else { return };
    let Case { cpu, gpu, weights, .. } = Case::of_layers(&gpu, 3, &[10]);
    let (batch, steps, size) = (batch(300, 4, 3, 3), [0, 2], weights.len());
    let factor = |sample: usize| 1.0 + (sample % 7) as f32;
    let mut exact = vec![0.0; size * size];
    for (tile, block) in cpu.jacobian(&weights, &batch, &steps).iter().enumerate() {
        let count = block.outputs.len();
        for row in 0..count {
            let scale = f64::from(factor(16 * tile + row % (count / 2))).powi(2);
            let entry = |i: usize| f64::from(block.derivatives[i * count + row]);
            (0..size * size)
                .for_each(|at| exact[at] += scale * entry(at / size) * entry(at % size));
        }
    }
    let of_step = |step| {
        (0..300).map(move |sample| GramRow { sample, step, output: 0, factor: factor(sample) })
    };
    let (rows, mut found) =
        (steps.into_iter().flat_map(of_step).collect::<Vec<_>>(), vec![0.0; size * size]);
    let set = |i, j, value| (found[i * size + j], found[j * size + i]) = (value, value);
    gpu.gram(&weights, &batch, &rows, set).unwrap();
    let single = |all: &[f64]| all.iter().map(|&x| x as f32).collect::<Vec<_>>();
    assert!(relative(&single(&found), &single(&exact)) < 1e-5);
}

#[test]
fn a_batch_that_is_too_large_for_a_buffer_is_split_by_samples_and_by_steps() {
    let Some(gpu) = gpu(1 << 16) else { return };
    let case = Case::of_layers(&gpu, 4, &[24]);
    for (samples, horizon) in [(400, 1), (3, 97), (70, 5)] {
        let before = gpu.dispatches();
        assert!(case.difference(samples, horizon) < 1e-4, "{samples} samples of {horizon} steps");
        assert!(gpu.dispatches() - before > UNSPLIT);
    }
    let error = case.gpu.outputs(&[&case.weights], &batch(1, 100_000, 4, 4)).unwrap_err();
    assert!(matches!(error, GpuError::TooLarge(_)), "{error}");
}

#[test]
fn carried_values_in_one_pack_or_in_two_pass_from_stretch_to_stretch() {
    for (width, buffer_limit) in [(21, 1 << 16), (259, 1 << 18)] {
        let Some(gpu) = gpu(buffer_limit) else { return };
        let case = Case::of_layers(&gpu, width, &[6]);
        let before = gpu.dispatches();
        assert!(case.difference(3, 30) < 1e-4, "{width} values");
        assert!(gpu.dispatches() - before > UNSPLIT + 2);
    }
}

#[test]
fn a_rollout_that_is_too_long_for_a_dispatch_is_split() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    let case = Case::of_layers(&gpu, 2, &[3]);
    let before = gpu.dispatches();
    assert!(case.difference(1, 40_000) < 1e-4);
    assert!(gpu.dispatches() - before > UNSPLIT);
}

#[test]
fn nothing_changes_from_the_first_step_that_is_not_finite() {
    let Some(gpu) = gpu(usize::MAX) else { return };
    let (case, good) = (Case::of_layers(&gpu, 4, &[8]), batch(6, 2, 4, 4));
    let mut bad = good.clone();
    bad.inputs[13] = f32::NAN;
    let once = case.steps(&[&good]);
    assert_ne!(once.0.weights, case.weights);
    assert_eq!(case.steps(&[&good, &bad, &good]), once);
}
