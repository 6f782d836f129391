//! The page of `compare`.

use std::path::Path;

use cotangent_report::{Axis, Figure, Page, Pen, Table};
use cotangent_train::Backend;

use super::{FILE, Set, model, write};
use crate::config::Overrides;
use crate::console::number;
use crate::failure::Failure;
use crate::record::Stored;
use crate::scores::{Measure, Scores};

/// A figure over the seeds. The deviation of a single seed is 0.
#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
}

impl Spread {
    fn text(self) -> String {
        if self.deviation > 0.0 {
            format!("{} ± {}", number(self.mean), number(self.deviation))
        } else {
            number(self.mean)
        }
    }
}

/// One candidate.
pub struct Ranked {
    pub name: String,
    pub recommended: bool,
    pub validation_loss: Spread,
    /// One error for each test set, under the set's name.
    pub errors: Vec<(String, Spread)>,
    pub parameters: usize,
    pub training_s: f64,
    pub step_us: f64,
}

impl Ranked {
    /// The error on a test set, or else the validation loss.
    fn score(&self, set: Option<&str>) -> Option<Spread> {
        let Some(set) = set else { return Some(self.validation_loss) };
        self.errors.iter().find(|(name, _)| name == set).map(|(_, error)| *error)
    }
}

/// The ranking in the given order, and then the model in `recommended` on `sets`.
/// `error_meaning` is a sentence that says what [`Ranked::errors`] are.
pub fn compare(
    output: &Path,
    ranking: &[Ranked],
    error_meaning: &str,
    recommended: &Path,
    sets: &[Set],
) -> Result<(), Failure> {
    let mut page = Page::new("Comparison of models");
    let marked = ranking.iter().position(|row| row.recommended);
    if let Some(row) = marked {
        let (name, place) = (&ranking[row].name, recommended.strip_prefix(output));
        page.finding(&format!(
            "The recommended model is {name}, in the folder “{}”. It was chosen on the validation \
             data, before any test set was scored.",
            place.unwrap_or(recommended).display()
        ));
    }

    let mut columns = vec![(None, "validation loss".to_owned())];
    for (set, _) in ranking.iter().flat_map(|row| &row.errors) {
        if columns.iter().all(|(known, _)| *known != Some(set.as_str())) {
            columns.push((Some(set), format!("error on {set}")));
        }
    }
    let titles = ["model"].into_iter().chain(columns.iter().map(|(_, title)| title.as_str()));
    let rows = ranking.iter().map(|row| {
        let scores = columns.iter().map(|(set, _)| row.score(*set).map_or("–".into(), Spread::text));
        let costs = [row.parameters.to_string(), number(row.training_s), number(row.step_us)];
        [row.name.clone()].into_iter().chain(scores).chain(costs).collect()
    });
    let mut table = Table::new(titles.chain(["parameters", "training (s)", "step (µs)"]), rows);
    table.marked = marked;
    page.section("Ranking").table(&table);
    page.text(&format!("{error_meaning} Spreads are standard deviations over the seeds."));
    page.figures(columns.iter().map(|(set, title)| figure(ranking, *set, title)));

    let stored = Stored::open(recommended, &Overrides::default())?;
    let models = [&stored.model, &stored.linear_baseline()?];
    let score = |(name, runs): &Set| {
        Scores::new(name, runs, models, Measure::default(), &Backend::default())
    };
    let scores = sets.iter().map(score).collect::<Result<Vec<_>, _>>()?;
    page.section("The recommended model");
    model::describe(&mut page, recommended, &stored, sets, &scores)?;
    write(&output.join(FILE), &page)
}

/// A dot for each candidate's mean, on a bar of one deviation each way.
fn figure(ranking: &[Ranked], set: Option<&str>, title: &str) -> Figure {
    let x = Axis::log(if set.is_some() { "error" } else { "loss" }, "no unit");
    let mut figure = Figure::new(title, x, Axis::rows(ranking.iter().map(|row| &row.name)));
    for (row, index) in ranking.iter().zip(0..) {
        let Some(Spread { mean, deviation }) = row.score(set) else { continue };
        let (label, pen) = if row.recommended { ("recommended", Pen::Model) } else { ("", Pen::Guide) };
        // A logarithmic axis has no room for a bar that reaches zero.
        let ends = [(mean - deviation).max(0.1 * mean), mean + deviation];
        figure = figure.line("", Pen::Truth, ends.map(|end| [end, f64::from(index)]));
        figure = figure.line(label, pen, [[mean, f64::from(index)]]);
    }
    figure
}
