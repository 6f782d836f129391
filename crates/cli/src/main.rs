//! The `cotangent` command.

mod commands;
mod console;
mod flags;
mod interruption;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use tracing::Level;

/// Learns the dynamics of a mechanical system from its logs.
#[derive(Parser)]
#[command(name = "cotangent", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Print only results, warnings and errors
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Also print each part that the structure search tries, and other details
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    verbose: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let usual = if cli.verbose { Level::DEBUG } else { Level::INFO };
    console::start(if cli.quiet { Level::WARN } else { usual });
    interruption::listen();
    let Err(error) = cli.command.run() else { return ExitCode::SUCCESS };
    // There is nowhere left to report that the report failed.
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::from(1 + u8::from(error.is_bad_input()))
}
