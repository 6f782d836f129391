//! burn's activations and norms against eager burn.

use burn::module::RunningState;
use burn::nn::activation::*;
use burn::nn::{
    BatchNorm, BatchNormConfig, DropoutConfig, GaussianNoiseConfig, GroupNormConfig, GruConfig,
    InstanceNormConfig, LayerNormConfig, LinearConfig, LstmConfig, RmsNormConfig,
};
use burn::prelude::*;
use burn::tensor::activation::{log_sigmoid, log_softmax, quiet_softmax, softmax, softmin};
use cotangent_fuse::{Batch, Eager, Fused, Scan, flatten, layers_in_training_mode, unflatten};

use crate::{batch, relative, values};

pub const WIDTH: usize = 6;

/// A name, a recurrence and its weights.
type Case = (&'static str, Eager, Vec<f32>);

/// The layer behind a dense one, with random weights in both.
fn case<L: Module + 'static>(
    name: &'static str,
    layer: L,
    forward: impl Fn(&L, Tensor<2>) -> Tensor<2> + 'static,
) -> Case {
    let device = Device::flex();
    let module = (LinearConfig::new(WIDTH, WIDTH).init(&device), layer);
    // `values` alone would give a matrix of rank two.
    let weights: Vec<_> =
        values(flatten(&module).len(), 3).iter().map(|x| (9.0 * x).sin()).collect();
    let module = unflatten(module, &weights);
    let eager =
        Eager::new(&module, WIDTH, WIDTH, &device, move |(dense, layer), carried, inputs| {
            let inputs = inputs.unwrap();
            let result = forward(layer, dense.forward(carried) + inputs.clone());
            (result.clone().sin(), (result - inputs).square())
        });
    (name, eager, weights)
}

fn function(name: &'static str, function: fn(Tensor<2>) -> Tensor<2>) -> Case {
    case(name, Relu, move |_, x| function(x))
}

/// Applies a function to the values as `[batch, 2, 3]`.
fn in_channels(x: Tensor<2>, function: impl Fn(Tensor<3>) -> Tensor<3>) -> Tensor<2> {
    function(x.reshape([-1, 2, 3])).flatten(1, 2)
}

fn batch_norm(channels: usize) -> BatchNorm {
    let statistic = |seed| Tensor::<1>::from_data(&values(channels, seed)[..], &Device::flex());
    BatchNorm {
        running_mean: RunningState::new(statistic(4)),
        running_var: RunningState::new(statistic(5) + 1.5),
        ..BatchNormConfig::new(channels).init(&Device::flex())
    }
}

pub fn recurrences() -> Vec<Case> {
    macro_rules! layers {
        ($($layer:expr),* $(,)?) => {
            vec![$(case(stringify!($layer), $layer, |layer, x| layer.forward(x))),*]
        };
    }
    let device = &Device::flex();
    let mut cases = layers![
        Relu,
        Relu6,
        Sigmoid,
        LogSigmoid,
        Tanh,
        Tanhshrink,
        Selu,
        SiLU,
        Mish,
        Softsign,
        HardSwish,
        Gelu::new(),
        Gelu::new_approximate(),
        LeakyReluConfig::new().init(),
        PReluConfig::new().init(device),
        PReluConfig::new().with_num_parameters(WIDTH).init(device),
        RReluConfig::new().init(),
        EluConfig::new().init(),
        CeluConfig::new().init(),
        SoftplusConfig::new().init(),
        HardSigmoidConfig::new().with_alpha(0.4).init(),
        HardtanhConfig::new().init(),
        HardShrinkConfig::new().init(),
        SoftShrinkConfig::new().init(),
        ShrinkConfig::new().init(),
        ThresholdConfig::new(0.3, -1.0).init(),
        ThresholdedReluConfig::new().init(),
        SwiGluConfig::new(WIDTH, WIDTH).init(device),
        LayerNormConfig::new(WIDTH).init(device),
        LayerNormConfig::new(WIDTH).with_bias(false).with_epsilon(0.5).init(device),
        RmsNormConfig::new(WIDTH).init(device),
        GroupNormConfig::new(2, WIDTH).init(device),
        batch_norm(WIDTH),
        batch_norm(WIDTH).freeze(),
        DropoutConfig::new(0.5).init(),
        GaussianNoiseConfig::new(0.5).init(),
    ];
    cases.extend([
        function("softmax", |x| softmax(x, 1)),
        function("softmin", |x| softmin(x, 1)),
        function("log_softmax", |x| log_softmax(x, 1)),
        function("quiet_softmax", |x| quiet_softmax(x, 1)),
        function("softmax of an inner axis", |x| in_channels(x, |x| softmax(x, 1))),
        function("GLU", |x| GLU::new(1).forward(x).repeat_dim(1, 2)),
        case("LayerNorm of rows", LayerNormConfig::new(3).init(device), |layer, x| {
            in_channels(x, |x| layer.forward(x))
        }),
        case("BatchNorm of channels", batch_norm(2), |layer, x| {
            in_channels(x, |x| layer.forward(x))
        }),
        case("InstanceNorm", InstanceNormConfig::new(2).init(device), |layer, x| {
            in_channels(x, |x| layer.forward(x))
        }),
        case("Gru", GruConfig::new(3, 3, true).init(device), |layer, x| {
            in_channels(x, |x| layer.forward(x, None))
        }),
        case("Lstm", LstmConfig::new(3, 3, true).init(device), |layer, x| {
            in_channels(x, |x| layer.forward(x, None).0)
        }),
    ]);
    cases
}

#[track_caller]
fn check((name, eager, weights): Case, batch: &Batch) {
    let fused = Fused::compile(&eager, batch).unwrap_or_else(|error| panic!("{name}: {error}"));
    let outputs = relative(&fused.outputs(&weights, batch), &eager.outputs(&weights, batch));
    let (found, exact) = (fused.gradient(&weights, batch).1, eager.gradient(&weights, batch).1);
    let gradient = relative(&found, &exact);
    println!("{name}: outputs {outputs:.1e}, gradient {gradient:.1e}");
    assert!(exact.iter().any(|&slope| slope != 0.0), "{name}");
    assert!(outputs < 1e-5 && gradient < 1e-4, "{name}: {outputs:e}, {gradient:e}");
}

#[test]
fn each_layer_agrees_with_eager_burn() {
    for case in recurrences() {
        check(case, &batch(19, 2, WIDTH, WIDTH));
    }
}

#[test]
fn exponentials_of_large_arguments_do_not_overflow() {
    let cases = [
        function("softmax", |x| softmax(x + 200.0, 1)),
        function("softmin", |x| softmin(x + 200.0, 1)),
        function("log_softmax", |x| log_softmax(x * 100.0, 1)),
        function("log_sigmoid", |x| log_sigmoid(x * 100.0)),
    ];
    for case in cases {
        check(case, &batch(19, 1, WIDTH, WIDTH));
    }
}

/// Weights that start at zero put every sample on the kink.
#[test]
fn slopes_at_zero_are_eager_burns() {
    let prelu = PReluConfig::new().init(&Device::flex());
    let cases = [
        function("log_sigmoid", |x| log_sigmoid(x) + 1.0),
        function("leaky_relu", |x| LeakyReluConfig::new().init().forward(x) + 1.0),
        case("PRelu", prelu, |layer, x| layer.forward(x) + 1.0),
    ];
    for (name, eager, weights) in cases {
        let batch = Batch { inputs: vec![0.0; 3 * WIDTH], ..batch(3, 1, WIDTH, WIDTH) };
        check((name, eager, vec![0.0; weights.len()]), &batch);
    }
}

#[test]
fn layers_in_training_mode_are_found_with_their_paths() {
    let dropout = || DropoutConfig::new(0.1).init();
    let module = (vec![dropout().freeze(), dropout()], batch_norm(2));
    let found = layers_in_training_mode(&module);
    let found: Vec<_> = found.iter().map(|layer| [&layer.path, &layer.kind]).collect();
    assert_eq!(found, [["0.1", "Dropout"], ["1", "BatchNorm"]]);
    assert!(layers_in_training_mode(&module.valid()).is_empty());
}
