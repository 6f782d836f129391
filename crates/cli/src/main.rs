//! The `cotangent` command.

mod commands;
mod config;
mod console;
mod device;
mod failure;
mod job;
mod output;
mod record;
mod report;
mod scores;

use std::process::ExitCode;

use clap::Parser;

/// Learns the dynamics of a mechanical system from its logs.
#[derive(Parser)]
#[command(name = "cotangent", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Print only results, warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    console::start(cli.quiet);
    match cli.command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
