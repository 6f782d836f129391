use std::path::PathBuf;

use cotangent_workflow::{Context, Error, ExportConfig, Format, Trained};

use crate::flags::ForceArgs;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    /// The weights and the model's description, which cotangent can load again
    Safetensors,
    /// One step, for ONNX Runtime and the like
    Onnx,
    /// One step and its Jacobian, as NAME.c and NAME.h
    C,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cotangent export runs/pendulum --format c -o pendulum.c")]
pub struct Args {
    /// The model directory, or a safetensors export
    model: PathBuf,
    /// What to write [default: what the extension of PATH says]
    #[arg(long, ignore_case = true)]
    format: Option<Choice>,
    /// The file to write
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let format = args.format.map(|choice| match choice {
        Choice::Safetensors => Format::Safetensors,
        Choice::Onnx => Format::Onnx,
        Choice::C => Format::C,
    });
    let context = args.force.on(Context::default());
    Trained::open(&args.model)?.export(&args.output, ExportConfig { format }, &context)
}
