use std::path::PathBuf;

use cotangent_workflow::{Context, Error, init_with_urdf};

use crate::console::print;
use crate::flags::{ForceArgs, SetArgs};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent init logs/*.csv -o robot.toml")]
pub struct Args {
    /// The training logs; FILE#NAME picks a variable, a sheet or a stream
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<String>,
    /// The config to write [default: standard output]
    #[arg(short, long, value_name = "CONFIG")]
    output: Option<PathBuf>,
    /// A description of the mechanism, which the model then starts from
    #[arg(long, value_name = "FILE")]
    urdf: Option<PathBuf>,
    #[command(flatten)]
    overrides: SetArgs,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let context = args.force.on(Context::default());
    let proposal = init_with_urdf(
        &args.logs,
        args.urdf.as_deref(),
        &args.overrides.get(),
        args.output.as_deref(),
        &context,
    )?;
    let Some(output) = args.output else { return print(proposal.text.trim_end()) };
    let doubts = match proposal.doubts {
        0 => String::new(),
        count => format!(", with {count} marked CHECK"),
    };
    print(format_args!("wrote {0}{doubts}\nnext: cotangent fit {0}", output.display()))
}
