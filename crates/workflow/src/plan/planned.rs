//! A plan with what was found about it, and its files.

use std::path::Path;

use cotangent::{MANIFEST, Plant};
use cotangent_control::{Controller, Plan, Stress};
use cotangent_export::CCode;

use super::rows;
use crate::directory::REPORT;
use crate::error::{Error, ErrorKind};
use crate::output::{Claim, Form, Guard, write_together};
use crate::report::plan::{Motion, page, stress_summary};

/// A plan fails if its goal is held in less than this share of the stress runs, unless that goal moves.
const FAILING_SHARE: f64 = 0.5;

/// A motion with its feedback, and how far to trust it.
#[non_exhaustive]
pub struct Planned {
    /// The motion and its feedback.
    pub plan: Plan,
    /// The whole controller, from measurements to commands.
    pub controller: Controller,
    /// How it fared against plants that differ from the model.
    pub stress: Stress,
    /// Whether it held the goal against nearly all of them.
    pub holds: bool,
    /// For a reference, the root mean square by which the plan's positions miss it.
    pub tracking_error: Option<f64>,
    /// Its length, in s.
    pub duration: f64,
    /// The distance from the plan's end to the goal, on the model.
    pub miss: f64,
    /// Reasons to doubt it.
    pub warnings: Vec<String>,
    /// Its run on a true system, if one was asked for.
    pub simulated: Option<Simulated>,
    pub(super) code: Option<CCode>,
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

/// The right to write `plan.csv`, the report, and the controller's source and header.
pub(super) fn claims(directory: &Path, plant: &Plant, guard: &Guard) -> Result<[Claim; 4], Error> {
    if [MANIFEST, "ranking.json"].iter().any(|name| directory.join(name).exists()) {
        let cause = format!("{} holds a model or a comparison", directory.display());
        return Err(Error::new(ErrorKind::Protected, cause)
            .help("the plan's report would replace that one's; name a directory of its own"));
    }
    let form = Form::named("plan", rows::header(plant).join(",") + "\n");
    let table = guard.claim(&directory.join(Planned::TABLE), form)?;
    let code = |name| {
        guard.claim(&directory.join(name), Form::named("controller", CCode::CONTROLLER_MARK))
    };
    let report = guard.claim(&directory.join(REPORT), Form::page())?;
    Ok([table, report, code(Planned::CONTROLLER)?, code("controller.h")?])
}

impl Planned {
    /// The file with the planned states, inputs and gains.
    pub const TABLE: &str = "plan.csv";
    /// The controller in C. Its header lies beside it.
    pub const CONTROLLER: &str = "controller.c";

    /// The result of the stress test, in words.
    pub fn stress_summary(&self) -> String {
        stress_summary(&self.stress)
    }

    /// Whether the controller fails its stress test, and must not be put on a machine.
    pub fn fails(&self) -> bool {
        let mut speeds = self.plant.system.blocks().flat_map(|placed| placed.velocity);
        let is_at_rest = speeds.all(|entry| self.plan.goal()[entry] == 0.0);
        (is_at_rest || self.plan.holds_goal()) && self.stress.share < FAILING_SHARE
    }

    /// The report, as one HTML page.
    pub fn report(&self) -> String {
        let Self { plan, miss, warnings, plant, bounds, stress, .. } = self;
        let simulated =
            self.simulated.as_ref().map(|run| (&*run.system, &*run.states, run.distance));
        page(&Motion { plan, plant, bounds, miss: *miss, warnings, stress, simulated }).html()
    }

    /// Whether [`save`](Self::save) may replace files that cotangent did not write. Default: as the
    /// [`Context`](crate::Context) of the planning.
    pub fn set_force(&mut self, force: bool) {
        self.guard.force = force;
    }

    /// Writes `plan.csv`, `controller.c`, `controller.h` and `report.html` into a directory.
    ///
    /// # Errors
    /// If a file cannot be written or may not be replaced.
    pub fn save(&self, directory: impl AsRef<Path>) -> Result<(), Error> {
        let Self { plan, whole, code, .. } = self;
        let [table, report, source, header] = claims(directory.as_ref(), whole, &self.guard)?;
        let html = self.report();
        let csv = rows::csv(plan, whole).map_err(Error::other)?;
        // An earlier plan's controller must not stay beside this one.
        let none = format!("{} */\n#error this model cannot be exported\n", CCode::CONTROLLER_MARK);
        let texts = code.as_ref().map_or([&none; 2], |code| [&code.source, &code.header]);
        write_together(&[
            (&table, &csv),
            (&report, html.as_bytes()),
            (&source, texts[0].as_bytes()),
            (&header, texts[1].as_bytes()),
        ])?;
        tracing::info!("report: {}", report.path().display());
        Ok(())
    }
}
