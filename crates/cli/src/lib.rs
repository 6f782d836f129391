//! The `cotangent` command, for the binary and for the Python package to run.

mod commands;
mod console;
mod flags;
mod interruption;

use std::ffi::OsString;
use std::io::{self, Write};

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

/// Runs a command line, whose first word is the program's name, and returns the exit code.
///
/// This is a process's whole work: it takes over Ctrl-C and the log, and it exits by itself after
/// `--help` or on arguments that it does not know.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = Cli::parse_from(arguments);
    let usual = if cli.verbose { Level::DEBUG } else { Level::INFO };
    console::start(if cli.quiet { Level::WARN } else { usual });
    interruption::listen();
    let Err(error) = cli.command.run() else { return 0 };
    // There is nowhere left to report that the report failed.
    let _ = writeln!(io::stderr(), "error: {error}");
    1 + u8::from(error.is_bad_input())
}
