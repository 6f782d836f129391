//! A model's compiled step, on NumPy arrays.
//!
//! The Python half passes C-ordered `float64` arrays of the right shapes, and allocates the large
//! results, so that a lack of memory is a `MemoryError`.

use std::sync::Mutex;

use cotangent::Dynamics;
use cotangent_control::BatchedModel;
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use crate::errors::InputError;
use crate::job::locked;
use crate::model::Model;

/// About this many steps are taken between two looks for Ctrl-C.
const STEPS_AT_ONCE: usize = 1 << 14;
/// Samples are shared out in multiples of this, which fill the SIMD lanes.
const TILE: usize = 16;

/// The step of a model, for batches of whole states.
#[pyclass(frozen, module = "cotangent._native")]
pub struct Stepper {
    model: Mutex<BatchedModel>,
    /// The entries of a state, with the hidden ones.
    state: Vec<String>,
    ports: Vec<String>,
}

/// Whether a model, which computes in `f32`, can hold a value.
fn is_usable(value: f64) -> bool {
    (value as f32).is_finite()
}

/// Checks that `values` are `rows` rows with a usable value for each name.
fn check(what: &str, values: &[f64], rows: usize, names: &[String]) -> PyResult<()> {
    if values.len() != rows * names.len() {
        let (count, names) = (values.len(), names.join(", "));
        return Err(InputError::new_err(format!(
            "{what} has {count} values, and needs {rows} rows of ({names})"
        )));
    }
    let Some(at) = values.iter().position(|&value| !is_usable(value)) else { return Ok(()) };
    let (value, name) = (values[at], &names[at % names.len()]);
    let place = if rows > 1 { format!(" in row {}", at / names.len()) } else { String::new() };
    Err(InputError::new_err(format!(
        "{what} has {value:?} for {name}{place}, which is not finite in single precision"
    )))
}

impl Stepper {
    /// Checks a batch, and works on it in parts with the GIL released. Each sample has `steps` rows of
    /// ports and `size` results. It returns the number of samples whose results are not finite.
    fn in_parts(
        &self,
        py: Python<'_>,
        [states, ports]: [&[f64]; 2],
        (steps, size): (usize, usize),
        results: &mut [f64],
        work: impl Fn(&mut BatchedModel, [&[f64]; 2], &mut [f64]) + Sync,
    ) -> PyResult<usize> {
        let (width, port_width) = (self.state.len(), steps * self.ports.len());
        let samples = states.len() / width;
        check("state", states, samples, &self.state)?;
        check("ports", ports, samples * steps, &self.ports)?;
        if results.len() != samples * size {
            return Err(InputError::new_err("the array for the results has the wrong size"));
        }
        let (count, mut diverged) =
            ((STEPS_AT_ONCE / steps.max(1)).max(1).next_multiple_of(TILE), 0);
        for (part, results) in results.chunks_mut((count * size).max(1)).enumerate() {
            let (first, count) = (part * count, results.len() / size);
            let states = &states[first * width..][..count * width];
            let ports = &ports[first * port_width..][..count * port_width];
            diverged += py.detach(|| {
                work(&mut locked(&self.model), [states, ports], results);
                results.chunks(size).filter(|own| !own.iter().all(|x| x.is_finite())).count()
            });
            py.check_signals()?;
        }
        Ok(diverged)
    }
}

#[pymethods]
impl Stepper {
    #[new]
    fn new(job: &Bound<'_, PyAny>, model: &Model) -> PyResult<Self> {
        model.run(job, |trained, _| {
            let system = trained.model.plant().system.clone().with_hidden(trained.model.hidden());
            Ok(Self {
                model: Mutex::new(BatchedModel::new(&trained.model)?),
                state: system.state_names().map(Into::into).collect(),
                ports: system.port_names().map(Into::into).collect(),
            })
        })
    }

    /// One sample's next state, and whether that is finite.
    ///
    /// It keeps the GIL unless it has to wait: a step is shorter than the time for which another
    /// thread would keep it.
    fn step<'py>(
        &self,
        state: &Bound<'py, PyArrayDyn<f64>>,
        ports: &Bound<'py, PyArrayDyn<f64>>,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, bool)> {
        let (py, state, ports) = (state.py(), state.to_vec()?, ports.to_vec()?);
        check("state", &state, 1, &self.state)?;
        check("ports", &ports, 1, &self.ports)?;
        let mut next = vec![0.0; state.len()];
        match self.model.try_lock() {
            Ok(mut model) => model.rollouts(&state, &ports, 1, &mut next),
            Err(busy) => {
                drop(busy);
                py.detach(|| locked(&self.model).rollouts(&state, &ports, 1, &mut next));
            }
        }
        Ok((PyArray1::from_slice(py, &next), next.iter().all(|value| value.is_finite())))
    }

    /// Fills `states` as [`BatchedModel::rollouts`] does, and counts the rollouts that diverge.
    fn rollouts(
        &self,
        starts: PyReadonlyArrayDyn<'_, f64>,
        ports: PyReadonlyArrayDyn<'_, f64>,
        steps: usize,
        mut states: PyReadwriteArrayDyn<'_, f64>,
    ) -> PyResult<usize> {
        let (py, given) = (starts.py(), [starts.as_slice()?, ports.as_slice()?]);
        let shape = (steps, steps * self.state.len());
        self.in_parts(py, given, shape, states.as_slice_mut()?, |model, [starts, ports], states| {
            model.rollouts(starts, ports, steps, states);
        })
    }

    /// Fills `jacobians` as [`BatchedModel::jacobians`] does, and counts those that are not finite.
    fn jacobians(
        &self,
        states: PyReadonlyArrayDyn<'_, f64>,
        ports: PyReadonlyArrayDyn<'_, f64>,
        mut jacobians: PyReadwriteArrayDyn<'_, f64>,
    ) -> PyResult<usize> {
        let (py, given) = (states.py(), [states.as_slice()?, ports.as_slice()?]);
        let shape = (1, self.state.len() * (self.state.len() + self.ports.len()));
        self.in_parts(py, given, shape, jacobians.as_slice_mut()?, |model, [states, ports], all| {
            model.jacobians(states, ports, all);
        })
    }
}
