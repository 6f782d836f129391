use std::path::PathBuf;

use cotangent_workflow::{Context, Error, ExportConfig, Format, Precision, Trained};

use crate::flags::ForceArgs;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    /// The weights and the model's description, which cotangent can load again
    Safetensors,
    /// One step, for ONNX Runtime and the like
    Onnx,
    /// One step and its Jacobian, as NAME.c and NAME.h
    C,
    /// The prior's URDF with the identified inertias and friction
    Urdf,
    /// The identified mechanism for MuJoCo, with its rotors, friction, drives and feet
    Mjcf,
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
    /// Give ONNX a float64 state, which stays precise far from zero [default: if the training data needs it]
    #[arg(long)]
    double: bool,
    /// Give ONNX a float32 state, whatever the training data
    #[arg(long, conflicts_with = "double")]
    single: bool,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: Args) -> Result<(), Error> {
    let format = args.format.map(|choice| match choice {
        Choice::Safetensors => Format::Safetensors,
        Choice::Onnx => Format::Onnx,
        Choice::C => Format::C,
        Choice::Urdf => Format::Urdf,
        Choice::Mjcf => Format::Mjcf,
    });
    let double = args.double.then_some(Precision::Double);
    let precision = double.or(args.single.then_some(Precision::Single));
    let context = args.force.on(Context::default());
    Trained::open(&args.model)?.export(&args.output, ExportConfig { format, precision }, &context)
}
