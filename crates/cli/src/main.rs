//! The `cotangent` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    cotangent_cli::run(std::env::args_os()).into()
}
