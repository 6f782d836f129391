//! The page of `compare`.

use std::path::Path;

use cotangent_report::{Axis, Figure, Page, Pen, Table};
use cotangent_train::Backend;

use super::{FILE, Set, model, write};
use crate::commands::compare::{Entry, Ranking, Spread};
use crate::config::Overrides;
use crate::failure::Failure;
use crate::record::Stored;
use crate::scores::{Measure, RELATIVE_ERROR};

/// The ranking, and then the model in `recommended` on `sets`.
pub fn compare(
    output: &Path,
    ranking: &Ranking,
    recommended: &Path,
    sets: &[Set],
    backend: &Backend,
) -> Result<(), Failure> {
    let mut page = Page::new("Comparison of models");
    page.finding(&format!(
        "The recommended model is {}. It was chosen on the {} data, before any test set was \
         scored. Its best seed is in the folder “{}”.",
        ranking.recommended,
        ranking.chosen_on,
        recommended.strip_prefix(output).unwrap_or(recommended).display(),
    ));

    let mut rows = ranking.rows();
    let mut table = Table::new(rows.remove(0), rows);
    table.marked = ranking.candidates.iter().position(|entry| entry.name == ranking.recommended);
    page.section("Ranking").table(&table).text(&format!(
        "{RELATIVE_ERROR} Spreads and bars are one standard deviation over the seeds. {}",
        ranking.rule()
    ));
    let tests = ranking.candidates[0].tests.iter().enumerate();
    let tests = tests.map(|(set, (name, _))| figure(ranking, name, |entry| entry.tests[set].1));
    let validation = figure(ranking, ranking.chosen_on, |entry| entry.validation);
    page.figures([validation].into_iter().chain(tests));

    let stored = Stored::open(recommended, &Overrides::default())?;
    let scores = stored.score(sets, Measure::default(), backend)?;
    page.section("The recommended model");
    model::describe(&mut page, recommended, &stored, sets, &scores)?;
    write(&output.join(FILE), &page)
}

/// A dot for each candidate's mean, on a bar of one deviation each way.
fn figure(ranking: &Ranking, set: &str, error: impl Fn(&Entry) -> Spread) -> Figure {
    let names = Axis::rows(ranking.candidates.iter().map(|entry| &entry.name));
    let mut figure = Figure::new(format!("Error on {set}"), Axis::log("error", "hold = 1"), names);
    for (entry, row) in ranking.candidates.iter().zip(0..) {
        let (Spread { mean, deviation }, row) = (error(entry), f64::from(row));
        // A logarithmic axis has no room for a bar that reaches zero.
        let ends = [(mean - deviation).max(0.1 * mean), mean + deviation];
        let pen = if entry.name == ranking.recommended { Pen::Model } else { Pen::Guide };
        figure =
            figure.line("", Pen::Truth, ends.map(|end| [end, row])).line("", pen, [[mean, row]]);
    }
    figure
}
