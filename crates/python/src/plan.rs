//! A planned motion.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use cotangent_workflow::{Planned, Request};
use pyo3::prelude::*;
use serde_json::json;

use crate::job::{locked, run};
use crate::model::Model;

/// The parts of a [`Request`] that Python sets, as the items of a dictionary.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Wanted {
    start: Vec<f64>,
    goal: Vec<f64>,
    track: Option<PathBuf>,
    duration: Option<f64>,
    bounds: Vec<[f64; 2]>,
    limits: Vec<(String, [f64; 2])>,
    weights: Vec<(String, f64)>,
    contact: Option<Vec<f64>>,
    conditions: Vec<f64>,
    guesses: Option<usize>,
}

/// A motion with its controller and its stress test.
#[pyclass(frozen, module = "cotangent._native")]
pub struct Plan {
    pub planned: Arc<Mutex<Planned>>,
}

#[pymethods]
impl Plan {
    #[new]
    fn new(job: &Bound<'_, PyAny>, model: &Model, wanted: Wanted) -> PyResult<Self> {
        let Wanted { track, bounds, limits, weights, contact, conditions, .. } = wanted;
        let usual = Request { guesses: wanted.guesses, ..Request::new(wanted.start, wanted.goal) };
        let duration = wanted.duration.unwrap_or(usual.duration);
        let request =
            Request { track, duration, bounds, limits, weights, contact, conditions, ..usual };
        let planned = model.run(job, move |trained, context| trained.plan(&request, context))?;
        Ok(Self { planned: Arc::new(Mutex::new(planned)) })
    }

    /// All that is plain data about the plan, as JSON.
    fn describe(&self) -> String {
        let planned = locked(&self.planned);
        let Planned { plan, stress, .. } = &*planned;
        let knots = || 0..=plan.steps();
        let facts = json!({
            "states": Vec::from_iter(knots().map(|knot| plan.state(knot))),
            "ports": Vec::from_iter(knots().map(|knot| plan.ports(knot))),
            "gains": Vec::from_iter(knots().map(|knot| plan.gain(knot))),
            "goal": plan.goal(),
            "holds_goal": planned.holds,
            "fails": planned.fails(),
            "tracking_error": planned.tracking_error,
            "warnings": planned.warnings,
            "summary": planned.stress_summary(),
            "stress": {
                "runs": stress.runs.len(), "share": stress.share,
                "delay_margin_s": stress.delay_margin, "gain_margins": stress.gain_margins,
            },
        });
        facts.to_string()
    }

    /// The report, as one HTML page.
    fn report(&self, job: &Bound<'_, PyAny>) -> PyResult<String> {
        let planned = self.planned.clone();
        run(job, move |_| Ok(locked(&planned).report()))
    }

    /// Writes the files of `cotangent plan`.
    fn save(&self, job: &Bound<'_, PyAny>, directory: PathBuf, force: bool) -> PyResult<()> {
        let planned = self.planned.clone();
        run(job, move |_| {
            let mut planned = locked(&planned);
            planned.set_force(force);
            planned.save(directory)
        })
    }
}
