//! A user's own module with burn's activations and norms, fresh from `init` and so in training mode.

use burn::module::RunningState;
use burn::nn::activation::{PRelu, PReluConfig};
use burn::nn::{BatchNorm, BatchNormConfig, Dropout, DropoutConfig, LayerNorm, LayerNormConfig};
use burn::prelude::*;
use burn::tensor::DType;
use burn::tensor::activation::{hard_sigmoid, log_sigmoid, log_softmax, softmax};
use cotangent::state::{Block, BlockKind, System};
use cotangent::{Dynamics, Plant};
use cotangent_export::Exporter;

use super::runners::{Rows, central_differences, in_burn, in_c, in_onnx, worst, worst_derivative};
use crate::Folder;

const STATES: usize = 4;

#[derive(Module, Debug)]
struct Layers {
    layer_norm: LayerNorm,
    batch_norm: BatchNorm,
    prelu: PRelu,
    dropout: Dropout,
    #[module(skip)]
    plant: Plant,
}

impl Layers {
    fn new() -> Self {
        let device = &Device::flex();
        let block = Block::new(BlockKind::Prismatic, &["q0", "q1"], &["v0", "v1"]);
        let statistic =
            |values: [f32; STATES]| RunningState::new(Tensor::from_data(values, device));
        Self {
            layer_norm: LayerNormConfig::new(STATES).init(device),
            batch_norm: BatchNorm {
                running_mean: statistic([0.1, -0.2, 0.3, 0.4]),
                running_var: statistic([0.5, 1.5, 2.0, 0.8]),
                ..BatchNormConfig::new(STATES).init(device)
            },
            prelu: PReluConfig::new().init(device),
            dropout: DropoutConfig::new(0.5).init(),
            plant: Plant { system: System::new(vec![block], &["u"], &[]).unwrap(), period: 1.0 },
        }
    }
}

impl Dynamics for Layers {
    fn plant(&self) -> &Plant {
        &self.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let x = self.dropout.forward(self.batch_norm.forward(state)) + ports.unwrap();
        self.layer_norm.forward(x.clone())
            + self.prelu.forward(x.clone())
            + softmax(x.clone(), 1)
            + log_softmax(x.clone(), 1)
            + hard_sigmoid(x.clone(), 0.4, 0.5)
            + log_sigmoid(x)
    }
}

fn rows() -> Rows {
    let value = |index: usize| f64::from(2.0 * ((index * index) as f32).sin());
    (1..13).map(|row| (0..=STATES).map(|column| value(5 * row + column)).collect()).collect()
}

#[track_caller]
fn check(found: &Rows, model: &Layers) {
    let exact = in_burn(model, &rows(), DType::F32);
    let error = worst(found, &exact, |row, column| exact[row][column].abs().max(1.0));
    assert!(error < 1e-5, "{error}");
}

#[test]
fn c_has_every_layer() {
    let (folder, model) = (Folder::new(), Layers::new());
    let code = Exporter::new(&model, &[]).unwrap().c("model").unwrap();
    folder.write("model.c", code.source);
    folder.write("model.h", code.header);
    let (next, jacobians) = in_c(&folder, &rows(), STATES);
    check(&next, &model);
    let error = worst_derivative(&jacobians, &central_differences(&model, &rows()));
    assert!(error < 1e-5, "{error}");
}

#[test]
#[ignore = "needs python with onnx and onnxruntime"]
fn onnx_has_every_layer() {
    let (folder, model) = (Folder::new(), Layers::new());
    folder.write("model.onnx", Exporter::new(&model, &[]).unwrap().onnx().unwrap());
    check(&in_onnx(&folder, &rows()).0, &model);
}
