//! The merged table. It holds no time, and nothing else that depends on how the sweep was run.

use std::path::PathBuf;
use std::{fmt, io};

use cotangent_dataset::csv_text;
use serde_json::{Map, Value};

use super::outcome::Outcome;
use super::space::Sweep;
use super::trial::Trial;
use crate::text;

/// The most trials that are printed.
const PRINTED: usize = 40;

/// Cells under their columns' names.
type Row = Map<String, Value>;

/// One row for each trial, in the sweep's order. It is displayed with the best trials first.
#[non_exhaustive]
pub struct Results {
    /// The file that holds the table.
    pub file: PathBuf,
    keys: Vec<String>,
    rows: Vec<Row>,
}

impl Results {
    pub(super) fn new(file: PathBuf, sweep: &Sweep, trials: &[Trial]) -> Self {
        let outcomes: Vec<_> = trials.iter().map(Trial::outcome).collect();
        let error = |outcome: &Option<Outcome>| match outcome {
            Some(Outcome::Done(figures)) => {
                Some(figures.sets.first()?.relative_error.unwrap_or(f64::INFINITY))
            }
            _ => None,
        };
        let mut errors: Vec<_> = outcomes.iter().filter_map(error).collect();
        errors.sort_by(f64::total_cmp);
        let row = |(trial, outcome): (&Trial, &Option<Outcome>)| {
            let rank = error(outcome).map(|own| 1 + errors.partition_point(|other| *other < own));
            row(&sweep.keys, trial, outcome.as_ref(), rank)
        };
        Self {
            file,
            keys: sweep.keys.clone(),
            rows: trials.iter().zip(&outcomes).map(row).collect(),
        }
    }

    /// The cells of each row, under their columns' names.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The trials that are `done`, `failed` or `pending`.
    pub fn count(&self, status: &str) -> usize {
        self.rows.iter().filter(|row| row["status"] == status).count()
    }

    /// Every column of any row, in order of appearance.
    fn columns(&self) -> Vec<&String> {
        let mut columns = Vec::new();
        for name in self.rows.iter().flat_map(Row::keys) {
            if !columns.contains(&name) {
                columns.push(name);
            }
        }
        columns.sort_by_key(|name| ["directory", "error"].iter().position(|last| last == name));
        columns
    }

    pub(super) fn csv(&self) -> io::Result<Vec<u8>> {
        let (columns, mut writer) = (self.columns(), csv::Writer::from_writer(Vec::new()));
        writer.write_record(columns.iter().map(|name| csv_text(name).into_owned()))?;
        for row in &self.rows {
            let cells = columns.iter().map(|name| csv_text(&cell(row.get(*name))).into_owned());
            writer.write_record(cells)?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }

    /// The main columns, with the best trials first.
    fn text(&self) -> String {
        let errors = self.columns().into_iter().filter(|name| name.ends_with(":relative_error"));
        let keys = self.keys.iter().map(String::as_str);
        let labels: Vec<_> = ["rank", "trial", "status"].into_iter().chain(keys).collect();
        let figures: Vec<_> =
            ["parameters"].into_iter().chain(errors.map(String::as_str)).collect();
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|row| row["rank"].as_u64().unwrap_or(u64::MAX));

        let titles = labels.iter().chain(&figures).map(|name| name.replace(":relative_", " "));
        let mut lines = vec![titles.collect::<Vec<_>>()];
        for row in rows.iter().take(PRINTED) {
            let figure = |name: &&str| match row.get(*name) {
                Some(Value::Number(x)) if x.is_f64() => x.as_f64().map(text::number),
                other => Some(cell(other)),
            };
            let labels = labels.iter().map(|name| cell(row.get(*name)));
            lines.push(labels.chain(figures.iter().filter_map(figure)).collect());
        }
        let mut text = text::table(&lines, labels.len());
        if rows.len() > PRINTED {
            text += &format!("\nand {} more", rows.len() - PRINTED);
        }
        text + "\nErrors are relative to that of holding the start state."
    }

    fn summary(&self) -> String {
        let counts = ["done", "failed", "pending"].map(|status| (self.count(status), status));
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let mut text =
            counts.map(|(n, status)| format!("{n} {status}")).collect::<Vec<_>>().join(", ");
        if let Some(best) = self.rows.iter().find(|row| row["rank"] == 1) {
            text += &format!("; the best on validation is {}", cell(best.get("directory")));
        }
        text
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\n\n{}: {}", self.text(), self.file.display(), self.summary())
    }
}

fn row(keys: &[String], trial: &Trial, outcome: Option<&Outcome>, rank: Option<usize>) -> Row {
    let (status, error) = match outcome {
        Some(Outcome::Done(_)) => ("done", None),
        Some(Outcome::Failed { error }) => ("failed", Some(error.as_str())),
        None => ("pending", None),
    };
    let mut row = Row::new();
    let mut put = |name: &str, value: Value| row.insert(name.into(), value);
    put("trial", trial.number.into());
    put("status", status.into());
    put("rank", rank.into());
    for (key, value) in keys.iter().zip(trial.values) {
        put(key, serde_json::to_value(value).unwrap_or_default());
    }
    if let Some(Outcome::Done(figures)) = outcome {
        let size = |figure: Option<f64>| figure.map_or("inf".into(), Value::from);
        put("parameters", figures.parameters.into());
        put("validation_loss", size(figures.validation_loss));
        for (index, set) in figures.sets.iter().enumerate() {
            // A test set may itself be called "validation".
            let name = if index == 0 { set.name.clone() } else { format!("test.{}", set.name) };
            let name = crate::score::labelled(&name, set.training_share);
            put(&format!("{name}:relative_error"), size(set.relative_error));
            for (group, error) in &set.errors {
                put(&format!("{name}:{group}"), size(*error));
            }
            put(&format!("{name}:diverged"), set.diverged.into());
        }
    }
    put("directory", trial.name.as_str().into());
    put("error", error.into());
    row
}

fn cell(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}
