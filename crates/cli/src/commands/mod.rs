//! One module for each command.

mod bench;
mod compare;
mod completions;
mod eval;
mod examples;
mod export;
mod fit;
mod init;
mod inspect;
mod plan;
mod predict;
mod reproduce;
mod simulate;
mod sweep;

use cotangent_workflow::Error;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the example configs and their small logs into a folder
    Examples(examples::Args),
    /// Write a log of a built-in system
    Simulate(simulate::Args),
    /// Summarise a log, and show how it is read
    Inspect(inspect::Args),
    /// Write a config for some logs
    Init(init::Args),
    /// Train a model on the logs that a config names
    Fit(fit::Args),
    /// Score a model's open-loop predictions, beside the baselines'
    Eval(eval::Args),
    /// Roll a model out over a log, and write the states as CSV
    Predict(predict::Args),
    /// Train every model that suits a config's state, and recommend one
    Compare(compare::Args),
    /// Fit a config with many settings, and merge the results into one table
    Sweep(sweep::Args),
    /// Plan a motion on a model, with the feedback that tracks it
    Plan(plan::Args),
    /// Write a model as safetensors, ONNX or C, for other programs to run
    Export(export::Args),
    /// Run one of the papers' experiments, and print our figures beside theirs
    Reproduce(reproduce::Args),
    /// Time the training step on fixed workloads
    Bench(bench::Args),
    /// Print a script that completes these commands in a shell
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<(), Error> {
        match self {
            Self::Examples(args) => examples::run(args),
            Self::Simulate(args) => simulate::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Init(args) => init::run(args),
            Self::Fit(args) => fit::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Predict(args) => predict::run(args),
            Self::Compare(args) => compare::run(args),
            Self::Sweep(args) => sweep::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Export(args) => export::run(args),
            Self::Reproduce(args) => reproduce::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
