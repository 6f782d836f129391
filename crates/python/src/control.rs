//! Controllers that are stepped once a period.

use std::sync::Mutex;

use cotangent_control::{ControlModel, Memory};
use pyo3::prelude::*;

use crate::errors::{InputError, exception, of_controller};
use crate::job::locked;
use crate::model::Model;
use crate::plan::Plan;

/// A plan's controller, with its memory.
#[pyclass(frozen, module = "cotangent._native")]
pub struct Controller {
    controller: cotangent_control::Controller,
    running: Mutex<(ControlModel, Memory)>,
    /// The entries of the state that an update takes.
    #[pyo3(get)]
    measured: Vec<usize>,
}

#[pymethods]
impl Controller {
    #[new]
    fn new(job: &Bound<'_, PyAny>, model: &Model, plan: &Plan) -> PyResult<Self> {
        let planned = plan.planned.clone();
        model.run(job, move |trained, _| {
            let controller = locked(&planned).controller.clone();
            let measured = controller.tables().measured.to_vec();
            let running = Mutex::new((ControlModel::new(&trained.model)?, Memory::default()));
            Ok(Self { controller, running, measured })
        })
    }

    /// The command for a measurement. It is too quick to be worth releasing the GIL.
    fn update(&self, measured: Vec<f64>) -> PyResult<Vec<f64>> {
        if measured.len() != self.measured.len() {
            return Err(InputError::new_err("the measurement has the wrong length"));
        }
        let (model, memory) = &mut *locked(&self.running);
        Ok(self.controller.update(model, memory, &measured))
    }

    /// The estimate of the whole state at the last update.
    fn estimate(&self) -> Option<Vec<f64>> {
        locked(&self.running).1.state().map(Into::into)
    }

    /// Goes back to the plan's start.
    fn reset(&self) {
        locked(&self.running).1 = Memory::default();
    }
}

/// The settings of MPC, as the items of a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Tuning {
    bounds: Vec<[f64; 2]>,
    weights: Vec<(String, f64)>,
    horizon: usize,
    terminal: f64,
    iterations: usize,
}

/// Model-predictive control behind the filter of a plan's controller.
#[pyclass(frozen, module = "cotangent._native")]
pub struct Mpc {
    mpc: Mutex<cotangent_control::Mpc>,
    /// The entries of the state that an update takes.
    #[pyo3(get)]
    measured: Vec<usize>,
}

#[pymethods]
impl Mpc {
    #[new]
    fn new(job: &Bound<'_, PyAny>, model: &Model, tuning: Tuning) -> PyResult<Self> {
        model.run(job, move |trained, _| {
            let model = ControlModel::new(&trained.model)?;
            let sensing = trained.sensing(&model)?;
            let config = trained
                .mpc_config(tuning.bounds, tuning.weights)?
                .with_horizon(tuning.horizon)
                .with_terminal(tuning.terminal)
                .with_iterations(tuning.iterations);
            let mpc = cotangent_control::Mpc::new(model, config)
                .and_then(|mpc| mpc.with_sensing(&sensing))
                .map_err(of_controller)?;
            Ok(Self { mpc: Mutex::new(mpc), measured: sensing.measured })
        })
    }

    /// The command for a measurement. The reference and the forecast are flat rows.
    fn update(
        &self,
        py: Python<'_>,
        measured: Vec<f64>,
        reference: Vec<f64>,
        forecast: Vec<f64>,
    ) -> PyResult<Vec<f64>> {
        let command = py.detach(|| locked(&self.mpc).update(&measured, &reference, &forecast));
        command.map_err(|error| exception(of_controller(error)))
    }

    /// The states that the last update expects, as flat rows.
    fn prediction(&self) -> Vec<f64> {
        locked(&self.mpc).prediction().into()
    }

    /// Forgets the last solution and the estimate.
    fn reset(&self) {
        locked(&self.mpc).reset();
    }
}
