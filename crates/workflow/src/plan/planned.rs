//! A plan with what was found about it, and its files.

use std::path::Path;

use cotangent::{MANIFEST, Plant};
use cotangent_control::Plan;

use super::rows;
use crate::directory::REPORT;
use crate::error::{Error, ErrorKind};
use crate::output::{Claim, Form, Guard, write_together};
use crate::report::plan::{Motion, page};

/// A motion with its feedback, and how far to trust it.
#[non_exhaustive]
pub struct Planned {
    /// The motion and its feedback.
    pub plan: Plan,
    /// Its length, in s.
    pub duration: f64,
    /// The distance from the plan's end to the goal, on the model.
    pub miss: f64,
    /// Reasons to doubt it.
    pub warnings: Vec<String>,
    /// Its run on a true system, if one was asked for.
    pub simulated: Option<Simulated>,
    pub(super) plant: Plant,
    /// The same with the hidden entries, which `plan.csv` lists too.
    pub(super) whole: Plant,
    pub(super) bounds: Vec<[f64; 2]>,
    pub(super) guard: Guard,
}

/// A plan's run on a built-in system, under its feedback.
#[non_exhaustive]
pub struct Simulated {
    /// The system's name.
    pub system: String,
    /// The length of the run, in s.
    pub seconds: f64,
    /// The state at the start and after each step.
    pub states: Vec<Vec<f64>>,
    /// The distance from the last of them to the goal.
    pub distance: f64,
}

/// The right to write `plan.csv` and the report.
pub(super) fn claims(directory: &Path, plant: &Plant, guard: &Guard) -> Result<[Claim; 2], Error> {
    if [MANIFEST, "ranking.json"].iter().any(|name| directory.join(name).exists()) {
        let cause = format!("{} holds a model or a comparison", directory.display());
        return Err(Error::new(ErrorKind::Protected, cause)
            .help("the plan's report would replace that one's; name a directory of its own"));
    }
    let form = Form::named("plan", rows::header(plant).join(",") + "\n");
    let table = guard.claim(&directory.join(Planned::TABLE), form)?;
    Ok([table, guard.claim(&directory.join(REPORT), Form::page())?])
}

impl Planned {
    /// The file with the planned states, inputs and gains.
    pub const TABLE: &str = "plan.csv";

    /// Writes `plan.csv` and `report.html` into a directory.
    ///
    /// # Errors
    /// If a file cannot be written or may not be replaced.
    pub fn save(&self, directory: impl AsRef<Path>) -> Result<(), Error> {
        let Self { plan, miss, warnings, plant, whole, bounds, .. } = self;
        let [table, report] = claims(directory.as_ref(), whole, &self.guard)?;
        let simulated =
            self.simulated.as_ref().map(|run| (&*run.system, &*run.states, run.distance));
        let html = page(&Motion { plan, plant, bounds, miss: *miss, warnings, simulated }).html();
        let csv = rows::csv(plan, whole).map_err(Error::other)?;
        write_together(&[(&table, &csv), (&report, html.as_bytes())])?;
        tracing::info!("report: {}", report.path().display());
        Ok(())
    }
}
