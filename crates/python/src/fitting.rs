//! The ways to get a model: from logs, or from its files.

use std::path::PathBuf;

use cotangent_workflow::{Config, Fit, Overrides, Trained, init_with_urdf};
use pyo3::prelude::*;

use crate::job::run;
use crate::model::{Model, Scored};

/// The text of the config that `init` proposes, and its doubts, each after the table it is about.
#[pyfunction]
pub fn propose(
    job: &Bound<'_, PyAny>,
    logs: Vec<String>,
    urdf: Option<PathBuf>,
    settings: Vec<String>,
) -> PyResult<(String, Vec<(&'static str, String)>)> {
    run(job, move |context| {
        let overrides = Overrides::new(settings);
        let proposal = init_with_urdf(&logs, urdf.as_deref(), &overrides, None, context)?;
        Ok((proposal.text, proposal.checks))
    })
}

/// Fits the config in `file`, or else the one in `text`. `scratch` is the folder that holds frames.
#[pyfunction]
pub fn fit(
    job: &Bound<'_, PyAny>,
    file: Option<PathBuf>,
    text: String,
    settings: Vec<String>,
    scratch: Option<PathBuf>,
) -> PyResult<(Model, Scored)> {
    run(job, move |context| {
        let overrides = Overrides::new(settings);
        let config = match file {
            Some(file) => Config::read_with(file, &overrides)?,
            None => Config::from_toml_with(&text, &overrides)?,
        };
        let data = config.load()?;
        let Fit { trained, evaluation, report, .. } = data.fit(context)?;
        let trained = scratch.iter().fold(trained, |own, folder| own.without_scratch(folder));
        let held_out = if data.tests.is_empty() { data.sets() } else { data.tests.clone() };
        let scored = Scored::new(trained.clone(), data.sets(), evaluation);
        Ok((Model::new(trained, Some(report), Some(held_out)), scored))
    })
}

/// Opens a model's directory, or a safetensors export.
#[pyfunction]
pub fn load(job: &Bound<'_, PyAny>, path: PathBuf) -> PyResult<Model> {
    run(job, move |_| {
        let trained = Trained::open(path)?;
        let report = trained.stored_report();
        Ok(Model::new(trained, report, None))
    })
}
