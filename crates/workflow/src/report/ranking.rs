//! The page of `compare`.

use cotangent_report::{Axis, Figure, Page, Pen, Table};

use super::model::describe;
use crate::data::Set;
use crate::error::Error;
use crate::learner::Trainable;
use crate::score::{Entry, RELATIVE_ERROR, Ranking, Scores, Spread};
use crate::trained::Trained;

/// The ranking, and then the recommended model, which is in `folder`.
pub fn page<M: Trainable>(
    ranking: &Ranking,
    folder: &str,
    recommended: &Trained<M>,
    sets: &[Set],
    scores: &[Scores],
) -> Result<Page, Error> {
    let mut page = Page::new("Comparison of models");
    page.finding(&format!(
        "The recommended model is {}. It was chosen on the {} data, before any test set was \
         scored. Its best seed is in the folder “{folder}”.",
        ranking.recommended, ranking.chosen_on,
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

    page.section("The recommended model");
    describe(&mut page, recommended, sets, scores)?;
    Ok(page)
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
