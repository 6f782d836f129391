//! The `cotangent` command.

mod commands;
mod console;
mod flags;
mod interruption;

use std::io::{self, Write};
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
    interruption::listen();
    let Err(error) = cli.command.run() else { return ExitCode::SUCCESS };
    // There is nowhere left to report that the report failed.
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::from(1 + u8::from(error.is_bad_input()))
}
