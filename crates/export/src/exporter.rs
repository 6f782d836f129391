use std::fmt::Debug;

use burn::prelude::*;
use cotangent::state::{BlockKind, Placed, System};
use cotangent::{Dynamics, Plant};
use cotangent_fuse::program::Programs;
use cotangent_fuse::{Batch, Eager, FuseError};

use crate::{CCode, c, onnx};

/// Why a model cannot be exported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The step has no fused program.
    #[error("the model cannot be exported, as {0}")]
    Fuse(#[from] FuseError),
    /// The program holds an instruction, named here, that the format's writer does not know.
    #[error("the operation {0} cannot be exported")]
    Unsupported(String),
}

impl ExportError {
    pub(crate) fn unsupported(operation: &dyn Debug) -> Self {
        Self::Unsupported(format!("{operation:?}").split(' ').take(1).collect())
    }
}

/// A model's step in `f32`, with its weights and normalisation folded in.
#[derive(Clone, Debug)]
pub struct Exporter {
    plant: Plant,
    programs: Programs,
}

impl Exporter {
    /// Compiles the step, and checks it against eager burn at three points.
    ///
    /// The points lie within `ranges`: the least and the greatest value of each state and then of
    /// each port. Columns past its end take ±0.5, so it may be empty for a model of unit scale.
    pub fn new<M: Dynamics + 'static>(model: &M, ranges: &[[f64; 2]]) -> Result<Self, ExportError> {
        let (plant, device) = (model.plant().clone(), Device::flex());
        let (states, ports) = (plant.system.state_width(), plant.system.port_width());
        let model = model.valid().to_device(&device);
        let eager = Eager::new(&model, states, ports, &device, |model, state, ports| {
            let next = model.step(state, ports);
            (next.clone(), next)
        });
        let programs = Programs::compile(&eager, &probe(&plant.system, ranges))?;
        Ok(Self { plant, programs })
    }

    /// An ONNX model from `state` and `ports` to `next_state`, each `[batch, width]`. A system
    /// without ports has no such input.
    pub fn onnx(&self) -> Result<Vec<u8>, ExportError> {
        onnx::write(&self.plant, &self.programs.step)
    }

    /// C99 code that defines `NAME_step` and `NAME_jacobian`. `name` is changed as far as is
    /// needed to make it an identifier.
    pub fn c(&self, name: &str) -> Result<CCode, ExportError> {
        c::write(name, &self.plant, &self.programs)
    }
}

/// Three samples from the middle half of the ranges, with directions and quaternions of length 1.
fn probe(system: &System, ranges: &[[f64; 2]]) -> Batch {
    let mut batch = Batch { samples: 3, horizon: 1, ..Batch::default() };
    let width = system.state_width() + system.port_width();
    for sample in 0..batch.samples {
        let value = |column: usize| {
            let [low, high] = ranges.get(column).copied().unwrap_or([-0.5, 0.5]);
            // The samples lie a third of a turn apart, so that they differ in every column.
            let phase = 1.0 + 2.4 * column as f64 + 2.1 * sample as f64;
            (low + (high - low) * (0.5 + 0.25 * phase.sin())) as f32
        };
        let mut state: Vec<_> = (0..system.state_width()).map(value).collect();
        for Placed { block, position, .. } in system.blocks() {
            let unit = match block.kind {
                BlockKind::Sphere => &mut state[position],
                BlockKind::Body(_) => &mut state[position][3..],
                _ => continue,
            };
            let length = unit.iter().map(|x| x * x).sum::<f32>().sqrt();
            unit.iter_mut().for_each(|x| *x /= length);
        }
        batch.inputs.extend((state.len()..width).map(value));
        batch.start.extend(state);
    }
    batch
}
