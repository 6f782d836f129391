use std::fmt::Debug;

use burn::prelude::*;
use cotangent::ops::columns;
use cotangent::state::{BlockKind, Placed, System};
use cotangent::{Centred, Dynamics, ModelError, Origin, Plant, check_hidden};
use cotangent_control::Controller;
use cotangent_fuse::program::{Program, Programs};
use cotangent_fuse::{Batch, Eager, FuseError};

use crate::precision::Rounding;
use crate::{CCode, Precision, c, onnx};

/// Why a model cannot be exported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExportError {
    /// The step has no fused program.
    #[error("the model cannot be exported, as {0}")]
    Fuse(#[from] FuseError),
    /// The step does not return the state that the model declares.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The program holds an instruction, named here, that the format's writer does not know.
    #[error("the operation {0} cannot be exported")]
    Unsupported(String),
}

impl ExportError {
    pub(crate) fn unsupported(operation: &dyn Debug) -> Self {
        Self::Unsupported(format!("{operation:?}").split(' ').take(1).collect())
    }
}

/// What a caller must know of a model's hidden entries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hidden {
    pub count: usize,
    pub takes_next_actuation: bool,
}

/// A model's inverse dynamics, from the state, the accelerations and the ports.
#[derive(Clone, Debug)]
pub(crate) struct Inverse {
    pub program: Program,
    pub rates: usize,
    /// The time by which a command is sent before it acts, in s.
    pub lead: f64,
}

impl Inverse {
    /// `None` if the model has none. `probe` holds states and ports.
    fn new<M: Dynamics + 'static>(model: &M, probe: &Batch) -> Result<Option<Self>, FuseError> {
        let (system, device) = (&model.plant().system, Device::flex());
        let rates = system.blocks().map(|placed| placed.velocity.len()).sum();
        let (states, ports) = (probe.start.len() / probe.samples, system.port_width());
        if model
            .inverse(Tensor::ones([1, states], &device), Tensor::ones([1, rates], &device), None)
            .is_err()
        {
            return Ok(None);
        }
        // A program returns what it carries, so the actuation takes the place of its first arguments.
        let (width, motors) = (states + rates + ports, system.actuation().len());
        let eager = Eager::new(model, width, 0, &device, move |model, all, _| {
            let (acceleration, ports) =
                (columns(&all, states..states + rates), columns(&all, states + rates..width));
            let actuation = model.inverse(columns(&all, 0..states), acceleration, Some(ports));
            let actuation = actuation.expect("it has been tried");
            (Tensor::cat(vec![actuation.clone(), columns(&all, motors..width)], 1), actuation)
        });
        let samples = probe.start.chunks(states).zip(probe.inputs.chunks(ports));
        let start =
            samples.flat_map(|(state, ports)| [state, &vec![0.5; rates], ports].concat()).collect();
        let mut program =
            Programs::compile(&eager, &Batch { start, inputs: Vec::new(), ..*probe })?.step;
        program.results.truncate(motors);
        Ok(Some(Self { program, rates, lead: model.lateness().actuation }))
    }
}

/// A model's step in `f32`, with its weights and normalisation folded in.
///
/// The exported state is the system's own entries and then the model's [hidden](Dynamics::hidden) ones.
#[derive(Clone, Debug)]
pub struct Exporter {
    /// With the hidden entries as a last block.
    plant: Plant,
    hidden: Hidden,
    origin: Origin,
    /// Those of the centred model.
    programs: Programs,
    inverse: Option<Inverse>,
    rounding: Rounding,
    precision: Precision,
}

impl Exporter {
    /// Compiles the step, and checks it against eager burn at three points.
    ///
    /// The points lie within `ranges`: the least and the greatest value of each state and then of
    /// each port. Columns past its end take ±0.5, so it may be empty for a model of unit scale.
    /// The ranges also decide the [`precision`](Self::precision).
    ///
    /// # Errors
    /// [`ExportError::Fuse`] if the step cannot be fused.
    pub fn new<M: Dynamics + 'static>(model: &M, ranges: &[[f64; 2]]) -> Result<Self, ExportError> {
        check_hidden(model)?;
        let (Plant { system, period }, device) = (model.plant().clone(), Device::flex());
        let hidden = Hidden {
            count: model.hidden().len(),
            takes_next_actuation: model.takes_next_actuation(),
        };
        let (own, of_ports) = ranges.split_at(system.state_width().min(ranges.len()));
        let near_rest =
            vec![[-1e-3, 1e-3]; if own.len() == system.state_width() { hidden.count } else { 0 }];
        let ranges = &[own, &near_rest, of_ports].concat();
        let plant = Plant { system: system.with_hidden(model.hidden()), period };
        let (states, ports) = (plant.system.state_width(), plant.system.port_width());
        let Centred { model, origin } = Centred::of(&model.valid().to_device(&device));
        let eager = Eager::new(&model, states, ports, &device, |model, state, ports| {
            let next = model.step(state, ports);
            (next.clone(), next)
        });
        let probe = probe(&plant.system, &origin, ranges);
        let (programs, inverse) =
            (Programs::compile(&eager, &probe)?, Inverse::new(&model, &probe)?);
        let rounding = Rounding::new(&plant, &origin, ranges);
        let precision =
            if rounding.cured.is_empty() { Precision::Single } else { Precision::Double };
        Ok(Self { plant, hidden, origin, programs, inverse, rounding, precision })
    }

    /// Whether the [C code](Self::c) has `NAME_inverse`, the model's [inverse dynamics](Dynamics::inverse).
    pub fn has_inverse(&self) -> bool {
        self.inverse.is_some()
    }

    /// The type of the state in the ONNX graph. Unless it was [set](Self::with_precision), it is
    /// double exactly if there are [distant columns](Self::distant_columns).
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Sets the type of the state in the ONNX graph. The C code always has both.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// The state's columns that lay so far from zero in training that they need
    /// [`Precision::Double`]: neighbouring `f32` values there are more than a hundredth of the
    /// largest step apart.
    pub fn distant_columns(&self) -> Vec<&str> {
        self.names(&self.rounding.cured)
    }

    /// The columns whose steps are rounded that coarsely in either precision, because the model's
    /// [origin](Dynamics::origin) does not bring them near enough to zero.
    pub fn unresolved_columns(&self) -> Vec<&str> {
        self.names(&self.rounding.left)
    }

    fn names(&self, entries: &[usize]) -> Vec<&str> {
        let names: Vec<_> = self.plant.system.state_names().collect();
        entries.iter().map(|&entry| names[entry]).collect()
    }

    /// An ONNX model from `state` and `ports` to `next_state`, each `[batch, width]`. A system
    /// without ports has no such input. The states have the exporter's
    /// [`precision`](Self::precision), and the ports are always `float32`.
    ///
    /// # Errors
    /// [`ExportError::Unsupported`] if the step has an operation that the writer lacks.
    pub fn onnx(&self) -> Result<Vec<u8>, ExportError> {
        onnx::write(&self.plant, self.hidden, &self.origin, self.precision, &self.programs.step)
    }

    /// C99 code that defines `NAME_step` and `NAME_jacobian` on floats, and `NAME_step_double` and
    /// `NAME_jacobian_double`. `name` is changed as far as is needed to make it an identifier.
    ///
    /// # Errors
    /// [`ExportError::Unsupported`] if the step has an operation that the writer lacks.
    pub fn c(&self, name: &str) -> Result<CCode, ExportError> {
        self.c_with(name, self.inverse.as_ref())
    }

    fn c_with(&self, name: &str, inverse: Option<&Inverse>) -> Result<CCode, ExportError> {
        let needs_double = !self.rounding.cured.is_empty();
        c::write(
            name,
            &self.plant,
            self.hidden,
            &self.origin,
            needs_double,
            &self.programs,
            inverse,
        )
    }

    /// C99 code that defines `controller_reset` and `controller_update`, for a controller of this model.
    ///
    /// # Errors
    /// As [`c`](Self::c).
    pub fn controller(&self, controller: &Controller) -> Result<CCode, ExportError> {
        let (model, needs_double) =
            (self.c_with("controller_model", None)?, !self.rounding.cured.is_empty());
        Ok(c::controller::write(&controller.tables(), &self.plant, &model, needs_double))
    }
}

/// Three samples from the middle half of the ranges, with directions and quaternions of length 1.
/// The states are measured from the origin.
fn probe(system: &System, origin: &Origin, ranges: &[[f64; 2]]) -> Batch {
    let mut batch = Batch { samples: 3, horizon: 1, ..Batch::default() };
    let width = system.state_width() + system.port_width();
    for sample in 0..batch.samples {
        let value = |column: usize| {
            let datum = origin.shift(column).datum();
            let [low, high] = ranges.get(column).copied().unwrap_or([datum - 0.5, datum + 0.5]);
            // The samples lie a third of a turn apart, so that they differ in every column.
            let phase = 1.0 + 2.4 * column as f64 + 2.1 * sample as f64;
            low + (high - low) * (0.5 + 0.25 * phase.sin())
        };
        let physical: Vec<_> = (0..system.state_width()).map(value).collect();
        let pairs = physical.iter().zip(origin.at(&physical));
        let mut state: Vec<_> = pairs.map(|(value, origin)| (value - origin) as f32).collect();
        for Placed { block, position, .. } in system.blocks() {
            let unit = match block.kind {
                BlockKind::Sphere => &mut state[position],
                BlockKind::Body(_) => &mut state[position][3..],
                _ => continue,
            };
            let length = unit.iter().map(|x| x * x).sum::<f32>().sqrt();
            unit.iter_mut().for_each(|x| *x /= length);
        }
        batch.inputs.extend((state.len()..width).map(|column| value(column) as f32));
        batch.start.extend(state);
    }
    batch
}
