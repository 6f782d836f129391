//! A user's own module, with the operations that the built-in kinds seldom or never use.

use burn::module::Param;
use burn::prelude::*;
use burn::tensor::DType;
use cotangent::ops::columns;
use cotangent::state::{Block, BlockKind, System};
use cotangent::{Dynamics, Init, Plant};
use cotangent_export::{ExportError, Exporter};

use super::runners::{Rows, central_differences, in_burn, in_c, in_onnx, worst, worst_derivative};
use crate::Folder;

const STATES: usize = 20;

#[derive(Module, Debug)]
struct Sampler {
    /// Large enough that the tables of the C code need more than 16 bits.
    mix: Param<Tensor<2>>,
    table: Param<Tensor<2>>,
    #[module(skip)]
    plant: Plant,
    #[module(skip)]
    mixes_samples: bool,
}

impl Sampler {
    fn new() -> Self {
        let names = |letter| (0..STATES / 2).map(|i| format!("{letter}{i}")).collect::<Vec<_>>();
        let block = Block::new(BlockKind::Prismatic, &names('q'), &names('v'));
        let plant = Plant { system: System::new(vec![block], &["u"], &[]).unwrap(), period: 1.0 };
        let mut init = Init::new(0, &Device::flex());
        let (mix, table) = (init.normal([STATES, 1703], 0.3), init.normal([5, 1], 1.0));
        Self { mix, table, plant, mixes_samples: false }
    }
}

impl Dynamics for Sampler {
    fn plant(&self) -> &Plant {
        &self.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let (a, b, u) = (|| columns(&state, 0..1), || columns(&state, 1..2), ports.unwrap());
        let cell = (a() + 2.5).floor().clamp(0.0, 4.0).int().flatten(0, 1);
        let hidden = state.clone().matmul(self.mix.val()).tanh();
        let results = vec![
            a().atan2(b()),
            (a() * 1e-6).log1p() * 1e6,
            b().abs().log1p(),
            (a().square() + 0.1).log(),
            (a().square() + 0.1).powf(b()),
            (a().square() + 0.1).sqrt() / (u.clone() + 3.0),
            a().erf(),
            -b().exp(),
            a().sin() - b().cos(),
            (a() * 3.0).round() * u.clone(),
            a().clamp(-0.5, 0.7),
            a().mask_where(b().lower(u.clone()), b()),
            a().floor().equal(b().floor()).float().cast(u.dtype()) * u.clone(),
            self.table.val().select(0, cell) * b(),
            hidden.clone().mean_dim(1),
            columns(&hidden.matmul(self.mix.val().transpose()), 0..2) * 0.01,
            a().zeros_like() + 4.0,
            b(),
            if self.mixes_samples { u.clone() - u.mean_dim(0) } else { u },
        ];
        Tensor::cat(results, 1)
    }
}

fn rows() -> Rows {
    let value = |index: usize| f64::from(2.0 * (1.0 + 12.9898 * index as f32).sin());
    (0..24).map(|row| (0..=STATES).map(|column| value(row * row + 7 * column)).collect()).collect()
}

#[track_caller]
fn check(found: &Rows, model: &Sampler) {
    let exact = in_burn(model, &rows(), DType::F32);
    let error = worst(found, &exact, |row, column| exact[row][column].abs().max(1.0));
    assert!(error < 1e-5, "{error}");
}

#[test]
fn c_has_every_operation() {
    let (folder, model) = (Folder::new(), Sampler::new());
    let code = Exporter::new(&model, &[]).unwrap().c("model").unwrap();
    assert!(code.source.contains("uint_least32_t"));
    folder.write("model.c", code.source);
    folder.write("model.h", code.header);
    let (next, jacobians) = in_c(&folder, &rows(), STATES);
    check(&next, &model);
    let error = worst_derivative(&jacobians, &central_differences(&model, &rows()));
    assert!(error < 1e-5, "{error}");
}

#[test]
#[ignore = "needs python with onnx and onnxruntime"]
fn onnx_has_every_operation() {
    let (folder, model) = (Folder::new(), Sampler::new());
    folder.write("model.onnx", Exporter::new(&model, &[]).unwrap().onnx().unwrap());
    check(&in_onnx(&folder, &rows()).0, &model);
}

#[test]
fn a_step_that_mixes_samples_is_refused() {
    let error = Exporter::new(&Sampler { mixes_samples: true, ..Sampler::new() }, &[]).unwrap_err();
    assert!(matches!(error, ExportError::Fuse(_)), "{error}");
}
