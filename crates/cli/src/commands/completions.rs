use clap::CommandFactory;
use clap_complete::Shell;
use cotangent_workflow::Error;

use crate::{Cli, console};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cotangent completions bash > ~/.local/share/bash-completion/completions/cotangent
  cotangent completions fish > ~/.config/fish/completions/cotangent.fish")]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "cotangent", &mut script);
    console::print(String::from_utf8_lossy(&script).trim_end())
}
