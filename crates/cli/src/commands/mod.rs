//! One module for each command.

mod bench;
mod eval;
mod fit;
mod predict;

use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Train a model on the logs that a config names
    Fit(fit::Args),
    /// Score a model's open-loop predictions, beside the baselines'
    Eval(eval::Args),
    /// Roll a model out over a log, and write the states as CSV
    Predict(predict::Args),
    /// Time the training step on fixed workloads
    Bench(bench::Args),
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::Fit(args) => fit::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Predict(args) => predict::run(args),
            Self::Bench(args) => bench::run(args),
        }
    }
}
