//! Defines a model with a layer of its own, trains it on the fused path, saves it and reloads it.
//!
//!     cargo run --release --example custom_layer

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::activation::sigmoid;
use cotangent::{
    Chart, Correction, Dynamics, Init, ModelError, Normalisation, Notes, Persist, Plant,
    ScaledChart, Symmetry,
};
use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_train::{Backend, Predictor, Score, Session, Split, TrainConfig, Window};

const WIDTH: usize = 12;
const HORIZON: usize = 25;

/// A gated layer, `(x V ⊙ σ(x G + b)) W`, in ordinary tensor operations.
#[derive(Module, Debug)]
struct Gated {
    value: Param<Tensor<2>>,
    gate: Param<Tensor<2>>,
    bias: Param<Tensor<2>>,
    output: Param<Tensor<2>>,
}

impl Gated {
    fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        let gate = sigmoid(x.clone().matmul(self.gate.val()) + self.bias.val());
        (x.matmul(self.value.val()) * gate).matmul(self.output.val())
    }
}

/// The chart turns a state into features, and the layer's outputs into the next state.
#[derive(Module, Debug)]
struct GatedModel {
    layer: Gated,
    #[module(skip)]
    chart: ScaledChart,
    #[module(skip)]
    normalisation: Normalisation,
}

fn chart(plant: &Plant) -> Chart {
    Chart::new(plant, Symmetry::default(), Correction::None)
}

impl Dynamics for GatedModel {
    fn plant(&self) -> &Plant {
        self.chart.plant()
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.chart.advance(&state, self.layer.forward(self.chart.features(&state, ports)))
    }
}

impl Persist for GatedModel {
    type Blueprint = (Plant, Normalisation);

    fn blueprint(&self) -> Self::Blueprint {
        (self.plant().clone(), self.normalisation.clone())
    }

    fn build((plant, normalisation): Self::Blueprint, device: &Device) -> Result<Self, ModelError> {
        let chart = chart(&plant).scaled(&normalisation)?;
        let (inputs, mut init) = (chart.feature_width(), Init::new(0, device));
        let layer = Gated {
            value: init.normal([inputs, WIDTH], 0.5),
            gate: init.normal([inputs, WIDTH], 0.5),
            bias: init.zeros([1, WIDTH]),
            output: init.normal([WIDTH, chart.increment_width()], 0.01),
        };
        Ok(Self { layer, chart, normalisation })
    }
}

/// The angle's mean error after `HORIZON` steps: of the reloaded model, and of holding the start.
fn errors() -> Result<(f64, f64), Box<dyn std::error::Error>> {
    let pendulum = Simulator::named("pendulum")?;
    let plant = Plant { system: pendulum.system(), period: pendulum.default_step() };
    let split = Split::hold_out(pendulum.run(&Options::default())?);
    let normalisation = chart(&plant).normalisation(&split.transitions(&plant.system)?);
    let model = GatedModel::build((plant.clone(), normalisation), &Device::flex())?;

    let config = TrainConfig { steps: Some(500), refine_steps: Some(5), ..Default::default() };
    let fitted = cotangent_train::fit(model, &split, &config, &mut Session::default())?;

    let directory = tempfile::tempdir()?;
    cotangent::save(&fitted.model, &directory, &Notes::new())?;
    let (model, _) = cotangent::load_as::<GatedModel>(&directory, &Device::flex())?;

    let windows: Vec<_> =
        split.validation.iter().flat_map(|run| Window::along(run, HORIZON, 1)).collect();
    let predictor = Predictor::new(&model, windows[0], &Backend::default());
    let last = |score: Score| score.groups[0].mean[HORIZON - 1];
    let learned = last(cotangent_train::evaluate(&predictor, &windows, HORIZON));
    Ok((learned, last(Score::of_holding(&plant.system, &windows, HORIZON))))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (learned, held) = errors()?;
    println!(
        "angle error after {HORIZON} steps: {learned:.5} rad; holding the start: {held:.5} rad"
    );
    Ok(())
}

#[test]
fn the_reloaded_model_has_learned_the_pendulum() {
    let (learned, held) = errors().unwrap();
    assert!(learned < 0.01 * held, "{learned} against {held}");
}
