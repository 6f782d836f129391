//! Our figures beside the authors', as a table for each setting or as lines of JSON.

use std::fmt::{self, Display};

use cotangent_workflow::Error;
use cotangent_workflow::text::table;
use serde::Serialize;

use super::sampling::Sampling;
use crate::console::{print, print_json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Setting {
    /// The authors' networks and training
    Theirs,
    /// What `fit` does by default
    Ours,
}

impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Theirs { "their protocol" } else { "our defaults" })
    }
}

#[derive(Serialize)]
pub struct Figure {
    measure: &'static str,
    /// The median of `each_seed`.
    ours: f64,
    authors: Option<f64>,
    each_seed: Vec<f64>,
}

impl Figure {
    pub fn new(measure: &'static str, each_seed: Vec<f64>, authors: Option<f64>) -> Self {
        Self { measure, ours: median(&each_seed), authors, each_seed }
    }
}

/// A NaN counts as the worst value.
fn median(values: &[f64]) -> f64 {
    let mut sorted: Vec<_> = values.iter().map(|value| value.abs()).collect();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

#[derive(Serialize)]
struct Row {
    experiment: &'static str,
    setting: String,
    variant: String,
    #[serde(flatten)]
    sampling: Sampling,
    #[serde(flatten)]
    figure: Figure,
    /// The median time of one fit.
    fit_seconds: f64,
}

impl Row {
    fn cells(&self) -> Vec<String> {
        let Self { sampling, figure, .. } = self;
        vec![
            self.variant.clone(),
            figure.measure.into(),
            sampling.trajectories.to_string(),
            sampling.points.to_string(),
            sampling.noise.to_string(),
            format!("{:.2e}", figure.ours),
            figure.authors.map_or("-".into(), |figure| format!("{figure:.2e}")),
            figure.each_seed.len().to_string(),
            format!("{:.1}", self.fit_seconds),
        ]
    }
}

pub struct Report {
    experiment: &'static str,
    json: bool,
    rows: Vec<Row>,
}

impl Report {
    pub fn new(experiment: &'static str, json: bool) -> Self {
        Self { experiment, json, rows: Vec::new() }
    }

    /// JSON is printed at once, so that a long study can be followed and stopped.
    pub fn add(
        &mut self,
        setting: Setting,
        variant: String,
        sampling: Sampling,
        figure: Figure,
        seconds: &[f64],
    ) -> Result<(), Error> {
        let (experiment, setting, fit_seconds) =
            (self.experiment, setting.to_string(), median(seconds));
        let row = Row { experiment, setting, variant, sampling, figure, fit_seconds };
        if self.json {
            print_json(&row)?;
        }
        self.rows.push(row);
        Ok(())
    }

    pub fn finish(self) -> Result<(), Error> {
        if self.rows.is_empty() {
            let cause =
                format!("--only theirs: the authors have no {} experiment", self.experiment);
            return Err(Error::input(cause));
        }
        let header =
            ["variant", "measure", "N", "M", "noise", "ours", "authors", "seeds", "s a fit"];
        let tables = [Setting::Theirs, Setting::Ours].into_iter().filter_map(|setting| {
            let rows = self.rows.iter().filter(|row| row.setting == setting.to_string());
            let mut cells = vec![header.map(String::from).to_vec()];
            cells.extend(rows.map(Row::cells));
            (cells.len() > 1)
                .then(|| format!("{}, {setting}\n{}", self.experiment, table(&cells, 2)))
        });
        if self.json { Ok(()) } else { print(tables.collect::<Vec<_>>().join("\n\n")) }
    }
}
