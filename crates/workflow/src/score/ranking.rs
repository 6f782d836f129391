//! The order of the candidates, as data and as a table.

use std::fmt;

use serde::Serialize;

use super::relative::RELATIVE_ERROR;
use crate::text::{number, table};

/// The share of its validation error that a model must reach to be preferred to one with a tenth
/// of its parameters. Validation data is like the training data, and so flatters large models.
const PER_TENFOLD: f64 = 0.7;

/// A validation error with the allowance for a model's size, by which models are ranked.
pub fn merit(error: f64, parameters: usize, has_prior: bool) -> f64 {
    // A prior's parameters are less prone to overfitting, so each counts as a tenth of one.
    error / PER_TENFOLD.powf((parameters.max(1) as f64).log10() - f64::from(has_prior))
}

/// The mean and the standard deviation over seeds.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub deviation: f64,
}

impl Spread {
    pub(crate) fn of(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<_> = values.collect();
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, deviation: (squares / (values.len() - 1).max(1) as f64).sqrt() }
    }
}

/// One candidate of a comparison. Its errors are [relative](RELATIVE_ERROR).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// Its name.
    pub name: String,
    /// The seeds that it was trained with.
    pub seeds: usize,
    /// Its error on the data that the choice is made on.
    pub validation: Spread,
    /// Its error on each test set.
    #[serde(serialize_with = "as_map")]
    pub tests: Vec<(String, Spread)>,
    /// Its number of parameters.
    pub parameters: usize,
    /// The mean time of a fit.
    pub training_s: f64,
    /// The time of one step of one rollout.
    pub step_us: f64,
    #[serde(skip)]
    pub(crate) has_prior: bool,
}

fn as_map<S: serde::Serializer>(pairs: &[(String, Spread)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().cloned())
}

/// The result of a comparison. It is displayed as a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The name of the first candidate.
    pub recommended: String,
    /// The data that the `validation` errors are from.
    pub chosen_on: &'static str,
    /// The best first.
    pub candidates: Vec<Entry>,
}

impl Ranking {
    /// Orders at least one candidate.
    pub(crate) fn new(chosen_on: &'static str, mut candidates: Vec<Entry>) -> Self {
        let merit = |entry: &Entry| merit(entry.validation.mean, entry.parameters, entry.has_prior);
        candidates.sort_by(|a, b| merit(a).total_cmp(&merit(b)));
        Self { recommended: candidates[0].name.clone(), chosen_on, candidates }
    }

    /// The table's header, and then a row for each candidate.
    pub(crate) fn rows(&self) -> Vec<Vec<String>> {
        let tests = self.candidates[0].tests.iter().map(|(name, _)| name.as_str());
        let header = ["model", self.chosen_on].into_iter().chain(tests);
        let header = header.chain(["parameters", "training (s)", "step (µs)"]);
        let mut rows = vec![header.map(String::from).collect()];
        for entry in &self.candidates {
            let errors =
                [entry.validation].into_iter().chain(entry.tests.iter().map(|test| test.1));
            let mut row = vec![entry.name.clone()];
            row.extend(errors.map(|Spread { mean, deviation }| match entry.seeds {
                seeds if seeds > 1 && mean.is_normal() => {
                    format!("{} ± {:.0} %", number(mean), 100.0 * deviation / mean)
                }
                _ => number(mean),
            }));
            row.push(entry.parameters.to_string());
            row.extend([entry.training_s, entry.step_us].map(|time| format!("{time:.1}")));
            rows.push(row);
        }
        rows
    }

    /// How the order came about, for the user.
    pub(crate) fn rule(&self) -> String {
        let has_prior = self.candidates.iter().any(|entry| entry.has_prior);
        format!(
            "A model ranks above one with a tenth of its parameters if its {} error is {:.0} % lower.{}",
            self.chosen_on,
            100.0 * (1.0 - PER_TENFOLD),
            if has_prior { " A prior's parameters count a tenth." } else { "" }
        )
    }
}

impl fmt::Display for Ranking {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\n\n{RELATIVE_ERROR}", table(&self.rows(), 1))?;
        write!(f, "Recommended: {}. {}", self.recommended, self.rule())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_model_wins_only_by_a_clear_margin() {
        let entry = |name: &str, error: f64, parameters| Entry {
            name: name.into(),
            seeds: 1,
            validation: Spread::of([error].into_iter()),
            tests: Vec::new(),
            parameters,
            training_s: 0.0,
            step_us: 0.0,
            has_prior: name == "prior",
        };
        for (error, winner) in [(0.71, "small"), (0.69, "large")] {
            let all = vec![
                entry("lost", f64::INFINITY, 1),
                entry("large", error, 500),
                entry("small", 1.0, 50),
            ];
            assert_eq!(Ranking::new("validation", all).recommended, winner);
            let all = vec![entry("large", error, 50), entry("prior", 1.0, 50)];
            assert_eq!(Ranking::new("validation", all).recommended == "large", winner == "large");
        }
    }
}
