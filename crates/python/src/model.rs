//! A trained model, and its work on logs and files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use burn::prelude::*;
use cotangent::{Dynamics, Persist};
use cotangent_workflow::{
    Blanks, Context, Error, Evaluation, ExportConfig, Measure, Overrides, Precision, PredictConfig,
    Run, Set, Trained, named_state,
};
use numpy::PyArray1;
use pyo3::prelude::*;
use serde_json::json;

use crate::errors::exception;
use crate::job::{locked, run};

/// A run's label, and its times, states, starts and ports.
type Arrays<'py> = (String, [Bound<'py, PyArray1<f64>>; 4]);

/// A model with its notes.
#[pyclass(frozen, module = "cotangent._native")]
pub struct Model {
    trained: Mutex<Trained>,
    /// The fit's report, if it is known.
    #[pyo3(get)]
    report: Option<String>,
    /// What `evaluate` scores by default, for a model whose logs may exist only in memory.
    held_out: Option<Arc<[Set]>>,
}

impl Model {
    pub fn new(trained: Trained, report: Option<String>, held_out: Option<Vec<Set>>) -> Self {
        Self { trained: Mutex::new(trained), report, held_out: held_out.map(Into::into) }
    }

    /// Does some work on a copy of the model.
    pub fn run<T: Send + 'static>(
        &self,
        job: &Bound<'_, PyAny>,
        work: impl FnOnce(Trained, &Context) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let trained = locked(&self.trained).clone();
        run(job, move |context| work(trained, context))
    }
}

/// The model with keys of `[data]` set. Without any, it needs no notes.
fn reading_with(trained: Trained, settings: Vec<String>) -> Result<Trained, Error> {
    if settings.is_empty() {
        Ok(trained)
    } else {
        trained.with_overrides(&Overrides::new(settings))
    }
}

#[pymethods]
impl Model {
    /// All that is plain data about the model, as JSON.
    fn describe(&self) -> PyResult<String> {
        let trained = locked(&self.trained);
        let (model, ranges) = (&trained.model, trained.ranges().map_err(exception)?);
        let (system, own) = (&model.plant().system, model.plant().system.state_width());
        let whole = system.clone().with_hidden(model.hidden());
        let blocks = system.blocks().map(|placed| {
            let [position, velocity] = [placed.position, placed.velocity].map(Vec::from_iter);
            json!({ "kind": placed.block.kind, "position": position, "velocity": velocity })
        });
        let facts = json!({
            "kind": model.kind(),
            "parameters": model.num_params(),
            "period": model.plant().period,
            "state": Vec::from_iter(system.state_names()),
            "hidden": Vec::from_iter(whole.state_names().skip(own)),
            "ports": Vec::from_iter(system.port_names()),
            "actuation": system.actuation(),
            "blocks": Vec::from_iter(blocks),
            "takes_next_actuation": model.takes_next_actuation(),
            "converted": trained.converted_columns(),
            "ranges": ranges.map(|own| [own.state, own.ports].concat()),
            "findings": trained.findings(),
            "diagnosis": trained.diagnosis(),
        });
        Ok(facts.to_string())
    }

    /// A state from some of its columns, as `plan` completes it. An error calls it `what`.
    fn named_state(
        &self,
        what: &str,
        named: Vec<(String, f64)>,
        other: Option<Vec<f64>>,
    ) -> PyResult<Vec<f64>> {
        let trained = locked(&self.trained);
        named_state(what, &named, &trained.model.plant().system, other.as_deref())
            .map_err(exception)
    }

    /// The runs of some logs, with their tables flat.
    fn read<'py>(
        &self,
        job: &Bound<'py, PyAny>,
        logs: Vec<String>,
        settings: Vec<String>,
    ) -> PyResult<Vec<Arrays<'py>>> {
        let runs = self.run(job, move |trained, context| {
            let trained = reading_with(trained, settings)?;
            Ok(trained.runs(&trained.read(&logs)?, context))
        })?;
        let arrays = |Run { label, times, states, starts, ports, .. }| {
            (label, [times, states, starts, ports].map(|all| PyArray1::from_vec(job.py(), all)))
        };
        Ok(runs.into_iter().map(arrays).collect())
    }

    /// Writes predictions as CSV. `windows` is the horizon, the stride and the warm-up, and `columns`
    /// says whether to add the energy and the mark of steps outside the training data.
    fn predict(
        &self,
        job: &Bound<'_, PyAny>,
        log: String,
        output: PathBuf,
        windows: [Option<usize>; 3],
        columns: [bool; 2],
        settings: Vec<String>,
    ) -> PyResult<()> {
        let ([horizon, stride, warm_up], [energy, outside]) = (windows, columns);
        let config = PredictConfig { horizon, stride, warm_up, energy, outside };
        self.run(job, move |trained, context| {
            reading_with(trained, settings)?.predict(&log, output, config, context).map(drop)
        })
    }

    /// Writes the actuation that explains a log's motion, as CSV.
    fn predict_inverse(
        &self,
        job: &Bound<'_, PyAny>,
        log: String,
        output: PathBuf,
        settings: Vec<String>,
    ) -> PyResult<()> {
        self.run(job, move |trained, context| {
            reading_with(trained, settings)?.predict_inverse(&log, &output, context).map(drop)
        })
    }

    /// Scores the model on logs, or without any on its held-out data. `scratch` is the folder that
    /// holds frames.
    fn evaluate(
        &self,
        job: &Bound<'_, PyAny>,
        logs: Vec<String>,
        windows: [Option<usize>; 3],
        settings: Vec<String>,
        scratch: Option<PathBuf>,
    ) -> PyResult<Scored> {
        let [horizon, stride, warm_up] = windows;
        let kept = self.held_out.clone().filter(|_| settings.is_empty());
        self.run(job, move |trained, context| {
            let blanks = warm_up.map_or(Blanks::Split, |_| Blanks::KeepAll);
            let trained = reading_with(trained, settings)?.with_blanks(blanks);
            let mut sets = match kept {
                _ if !logs.is_empty() => vec![trained.read(&logs)?],
                Some(sets) => sets.to_vec(),
                None => trained.held_out()?,
            };
            for Set { name, .. } in &mut sets {
                let within =
                    scratch.iter().find_map(|folder| Path::new(name).strip_prefix(folder).ok());
                *name = within.map_or(name.clone(), |short| short.display().to_string());
            }
            let measure = Measure { horizon, stride, warm_up };
            let evaluation = trained.evaluate(&sets, measure, context)?;
            Ok(Scored::new(trained, sets, evaluation))
        })
    }

    /// Writes the model in the format of this name, or else in that of the file's extension.
    fn export(
        &self,
        job: &Bound<'_, PyAny>,
        path: PathBuf,
        format: Option<String>,
        double: Option<bool>,
    ) -> PyResult<()> {
        self.run(job, move |trained, context| {
            let format = serde_json::from_value(format.into()).map_err(|cause| {
                Error::input(cause.to_string().replace("unknown variant", "there is no format"))
            })?;
            let precision =
                double.map(|double| if double { Precision::Double } else { Precision::Single });
            trained.export(path, ExportConfig { format, precision }, context)
        })
    }

    /// Writes the model's directory. It replaces another model only if the job is forced.
    fn save(&self, job: &Bound<'_, PyAny>, directory: PathBuf) -> PyResult<()> {
        let report = self.report.clone();
        self.run(job, move |trained, context| {
            context.check_directory(&directory).map_err(|refusal| {
                refusal.help("choose another directory, or replace it with --force")
            })?;
            trained.save(&directory, context)?;
            report.map_or(Ok(()), |page| trained.save_report(&directory, &page, context))
        })
    }
}

/// A model's scores, with what their report needs.
#[pyclass(frozen, module = "cotangent._native")]
pub struct Scored {
    trained: Mutex<Trained>,
    sets: Arc<[Set]>,
    evaluation: Evaluation,
}

impl Scored {
    pub fn new(trained: Trained, sets: Vec<Set>, evaluation: Evaluation) -> Self {
        Self { trained: Mutex::new(trained), sets: sets.into(), evaluation }
    }
}

#[pymethods]
impl Scored {
    /// What `eval --json` prints.
    fn json(&self) -> String {
        json!(self.evaluation).to_string()
    }

    /// What `eval` prints.
    fn text(&self) -> String {
        self.evaluation.to_string()
    }

    /// The report, as one HTML page.
    fn report(&self, job: &Bound<'_, PyAny>) -> PyResult<String> {
        let trained = locked(&self.trained).clone();
        let (sets, evaluation) = (self.sets.clone(), self.evaluation.clone());
        run(job, move |_| trained.report(&sets, &evaluation))
    }
}
