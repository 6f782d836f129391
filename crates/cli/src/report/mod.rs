//! The HTML pages that commands leave. Each command has one function here.

mod drift;
mod model;
mod motion;
mod plan;
mod ranking;
mod rollouts;
mod training;
mod verdict;

use std::fs;
use std::path::Path;

use cotangent::state::{Group, Quantity, System};
use cotangent_dataset::Trajectory;
use cotangent_report::{Axis, Page};

pub use self::plan::{Planned, plan};
pub use self::ranking::compare;
use crate::failure::Failure;
use crate::output::replace;
use crate::record::Stored;
use crate::scores::Scores;

/// The page of `fit`, `compare` and `plan`, in their output directory.
pub const FILE: &str = "report.html";

/// Runs, under the name of their set.
type Set = (String, Vec<Trajectory>);

/// Describes the model that has just been stored in `directory`.
pub fn fit(
    directory: &Path,
    stored: &Stored,
    findings: &[String],
    sets: &[Set],
    scores: &[Scores],
) -> Result<(), Failure> {
    let mut page = Page::new(format!("Fit of the {} model", stored.model.config().kind()));
    model::describe(&mut page, directory, stored, sets, scores)?;
    if !findings.is_empty() {
        page.section("What the fit found").listing(&findings.join("\n\n"));
    }
    write(&directory.join(FILE), &page)
}

/// Writes `file`, or else `eval.html` if the model's directory can be written.
pub fn eval(
    directory: &Path,
    file: Option<&Path>,
    stored: &Stored,
    sets: &[Set],
    scores: &[Scores],
) -> Result<(), Failure> {
    let mut page = Page::new(format!("Evaluation of the {} model", stored.model.config().kind()));
    model::describe(&mut page, directory, stored, sets, scores)?;
    let Some(file) = file else {
        let file = directory.join("eval.html");
        match cotangent::write_atomically(&file, page.html().as_bytes()) {
            Ok(()) => tracing::info!("report: {}", file.display()),
            Err(error) => tracing::warn!("{error}; --report FILE writes the report elsewhere"),
        }
        return Ok(());
    };
    let is_page =
        |end: &std::ffi::OsStr| ["html", "htm"].iter().any(|e| end.eq_ignore_ascii_case(e));
    let is_taken = fs::metadata(file).is_ok_and(|entry| entry.is_file() && entry.len() > 0);
    if is_taken && !file.extension().is_some_and(is_page) {
        return Err(Failure::input(format!("--report would replace {}", file.display()))
            .help("give a new file, or one whose name ends in .html"));
    }
    write(file, &page)
}

fn write(path: &Path, page: &Page) -> Result<(), Failure> {
    replace(path, |file| file.write_all(page.html().as_bytes()))?;
    tracing::info!("report: {}", path.display());
    Ok(())
}

/// A group's name in words.
fn words(group: &Group) -> String {
    group.name.replace('_', " ")
}

/// The unit of a group's error, as an axis shows it.
fn unit(group: &Group) -> &'static str {
    if group.unit() == "1" { "no unit" } else { group.unit() }
}

/// The axis of each entry of the state.
fn state_axes(system: &System) -> Vec<Axis> {
    let units = system.groups().into_iter().flat_map(|group| {
        let unit = if group.quantity == Quantity::Attitude { "no unit" } else { unit(&group) };
        group.entries.map(move |_| unit)
    });
    system.state_names().zip(units).map(|(name, unit)| Axis::linear(name, unit)).collect()
}

/// A time, without the rounding error of a product of steps and period.
fn seconds(time: f64) -> String {
    let digits = (5.0 - time.abs().log10()).clamp(3.0, 12.0) as usize;
    format!("{} s", format!("{time:.digits$}").trim_end_matches('0').trim_end_matches('.'))
}
