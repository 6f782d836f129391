//! A user's module with burn's own layers in it.

use burn::module::RunningState;
use burn::nn::activation::RReluConfig;
use burn::nn::{
    BatchNorm, BatchNormConfig, DropoutConfig, GaussianNoiseConfig, LayerNormConfig, Linear,
    LinearConfig,
};
use burn::prelude::*;
use cotangent::ops::values;
use cotangent::{Chart, Correction, Dynamics, ScaledChart, Symmetry};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Backend, Fitted, Predictor, Session, Split, TrainError, Window, fit};

use crate::{adam, relative, simulated};

const WIDTH: usize = 8;

#[derive(Module, Debug)]
struct Net {
    input: Linear,
    layer: Layer,
    output: Linear,
    #[module(skip)]
    chart: ScaledChart,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant, reason = "a test holds one at a time")]
enum Layer {
    Norm(burn::nn::LayerNorm),
    Batch(BatchNorm),
    Drop(burn::nn::Dropout),
    Noise(burn::nn::GaussianNoise),
    Random(burn::nn::activation::RRelu),
    /// Followed by an operation that has no fused form.
    Unfusable(burn::nn::Relu),
}

impl Dynamics for Net {
    fn plant(&self) -> &cotangent::Plant {
        self.chart.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let x = self.input.forward(self.chart.features(&state, ports));
        let x = match &self.layer {
            Layer::Norm(layer) => layer.forward(x),
            Layer::Batch(layer) => layer.forward(x),
            Layer::Drop(layer) => layer.forward(x),
            Layer::Noise(layer) => layer.forward(x),
            Layer::Random(layer) => layer.forward(x),
            Layer::Unfusable(layer) => layer.forward(x.clone()) + x.argmax(1).float() * 1e-9,
        };
        self.chart.advance(&state, self.output.forward(x.tanh()))
    }
}

fn net(layer: Layer) -> (Net, Split) {
    let (plant, split) = simulated("pendulum", 12, 60);
    let chart = Chart::new(&plant, Symmetry::default(), Correction::None);
    let normalisation = chart.normalisation(&split.transitions(&plant.system).unwrap());
    let chart = chart.scaled(&normalisation).unwrap();
    let dense = |inputs, outputs| {
        let layer = LinearConfig::new(inputs, outputs).init(&Device::flex());
        let weight = |index: usize| 0.3 * ((index * index) as f32).sin();
        let weights: Vec<_> = (0..layer.num_params()).map(weight).collect();
        unflatten(layer, &weights)
    };
    let (input, output) =
        (dense(chart.feature_width(), WIDTH), dense(WIDTH, chart.increment_width()));
    (Net { input, layer, output, chart }, split)
}

fn layer_norm() -> Layer {
    Layer::Norm(LayerNormConfig::new(WIDTH).init(&Device::flex()))
}

fn batch_norm() -> Layer {
    let running_mean = RunningState::new(Tensor::full([WIDTH], 0.25, &Device::flex()));
    Layer::Batch(BatchNorm { running_mean, ..BatchNormConfig::new(WIDTH).init(&Device::flex()) })
}

fn fitted(model: Net, split: &Split, steps: usize, on: Backend) -> Result<Fitted<Net>, TrainError> {
    let mut config = adam(steps);
    (config.horizon, config.learning_rate) = (Some(2), Some(0.03));
    fit(model, split, &config, &mut Session::new(on))
}

#[track_caller]
fn learns_fused(model: Net, split: &Split) -> Net {
    let [before, after] =
        [0, 200].map(|steps| fitted(model.clone(), split, steps, Backend::default()).unwrap());
    assert_eq!((after.fused, after.not_fused_because), (true, None));
    let losses = [before.validation_loss, after.validation_loss];
    assert!(losses[1] < 0.2 * losses[0], "{losses:?}");
    after.model
}

#[test]
fn a_layer_norm_is_trained_fused() {
    let (model, split) = net(layer_norm());
    assert_ne!(flatten(&learns_fused(model.clone(), &split).layer), flatten(&model.layer));
}

#[test]
fn a_fit_that_is_not_fused_says_why() {
    for (layer, backend, words) in [
        (Layer::Unfusable(burn::nn::Relu), Backend::default(), "ArgMax"),
        (layer_norm(), Backend::eager(&Device::flex()), "the backend is eager"),
    ] {
        let (model, split) = net(layer);
        let fitted = fitted(model, &split, 1, backend).unwrap().map(drop);
        assert!(!fitted.fused && fitted.not_fused_because.unwrap().contains(words), "{words}");
    }
}

#[test]
fn a_layer_that_acts_differently_in_training_is_refused_by_name() {
    for (layer, words) in [
        (batch_norm(), "the BatchNorm at `model.layer.Batch`"),
        (Layer::Drop(DropoutConfig::new(0.1).init()), "the Dropout at `model.layer.Drop`"),
        (Layer::Noise(GaussianNoiseConfig::new(0.1).init()), "the GaussianNoise at"),
        (Layer::Random(RReluConfig::new().init()), "the RRelu at"),
    ] {
        let (model, split) = net(layer);
        for backend in [Backend::default(), Backend::eager(&Device::flex())] {
            let error = fitted(model.clone(), &split, 1, backend).unwrap_err();
            assert!(matches!(error, TrainError::TrainingMode { .. }), "{error}");
            assert!(error.to_string().contains(words), "{error}");
        }
    }
}

#[test]
fn a_batch_norm_in_inference_mode_is_trained_around_its_statistics() {
    let (model, split) = net(batch_norm());
    let trained = learns_fused(model.valid(), &split);
    assert_ne!(flatten(&trained.layer), flatten(&model.layer));
    let Layer::Batch(norm) = trained.layer else { unreachable!("training keeps the layer") };
    assert_eq!(values(norm.running_mean.value()), [0.25; WIDTH]);
}

#[test]
fn predictions_run_every_layer_as_in_inference() {
    for layer in [batch_norm(), Layer::Drop(DropoutConfig::new(0.5).init())] {
        let (model, split) = net(layer);
        let (model, run) = (model.train(), &split.train[0]);
        let window = Window { run, start: 3 };
        let found = [Backend::default(), Backend::eager(&Device::flex())]
            .map(|backend| Predictor::new(&model, window, &backend).rollouts(&[window], 1));
        let row = |row: &[f64]| Tensor::<1>::from_data(row, &Device::flex()).unsqueeze::<2>();
        let exact = values(model.valid().step(row(run.state(3)), Some(row(run.ports(3)))));
        assert!(found.iter().all(|found| relative(found, &exact) < 1e-6), "{found:?}, {exact:?}");
    }
}
