use std::fs;
use std::path::{Path, PathBuf};

use burn::prelude::*;
use cotangent::{Dynamics, Model, Notes};
use cotangent_control::Ranges;
use cotangent_export::{CCode, ExportError, Exporter, Precision};
use serde::Deserialize;

use crate::failure::Failure;
use crate::output::{check_output, replace};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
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
    format: Option<Format>,
    /// The file to write
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Give ONNX a float64 state, which stays precise far from zero [default: if the training data needs it]
    #[arg(long)]
    double: bool,
    /// Give ONNX a float32 state, whatever the training data
    #[arg(long, conflicts_with = "double")]
    single: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let Args { model: source, format, output, double, single } = args;
    let extension = output.extension().unwrap_or_default().to_string_lossy();
    let Some(format) = format.or(clap::ValueEnum::from_str(&extension, true).ok()) else {
        return Err(Failure::input(format!("-o {} names no format", output.display()))
            .help("add --format safetensors, --format onnx or --format c"));
    };
    check_output(&source, &output)?;
    let (model, notes) = cotangent::load_as::<Model>(&source, &Device::flex())?;
    match format {
        Format::Safetensors => write(&output, &cotangent::to_bytes(&model, &notes)?),
        Format::Onnx => {
            let asked = double.then_some(Precision::Double).or(single.then_some(Precision::Single));
            let exporter = exporter(&model, &notes)?;
            let precision = asked.unwrap_or(exporter.precision());
            let advice = match precision {
                Precision::Double => "state and next_state are float64",
                Precision::Single => "this export is right only near zero",
            };
            advise(&exporter, advice);
            write(&output, &exporter.with_precision(precision).onnx()?)
        }
        Format::C => write_c(&exporter(&model, &notes)?, &output),
    }
}

fn exporter(model: &Model, notes: &Notes) -> Result<Exporter, ExportError> {
    if model.memory_width() > 0 {
        tracing::warn!(
            "the exported step starts from an empty memory at every call, \
             so only its first step is that of `predict`"
        );
    }
    // A model that another program saved may have no training ranges.
    let ranges = notes.get("ranges").and_then(|value| Ranges::deserialize(value).ok());
    let ranges = ranges.map(|Ranges { state, ports }| [state, ports].concat());
    Exporter::new(model, &ranges.unwrap_or_default())
}

/// Says which columns single precision cannot hold, and what follows from that.
fn advise(exporter: &Exporter, advice: &str) {
    let [distant, unresolved] =
        [exporter.distant_columns(), exporter.unresolved_columns()].map(|names| names.join(", "));
    if !distant.is_empty() {
        tracing::warn!("float32 cannot hold a step's motion in {distant}, so {advice}");
    }
    if !unresolved.is_empty() {
        tracing::warn!(
            "the training data spans so many steps in {unresolved} that the model rounds each \
             step by over 1 %, here as in `predict`"
        );
    }
}

fn write_c(exporter: &Exporter, output: &Path) -> Result<(), Failure> {
    let source = match output.extension() {
        Some(extension) if extension == "c" || extension == "h" => output.with_extension("c"),
        _ => output.with_added_extension("c"),
    };
    let header = source.with_extension("h");
    // The user may have written a header, or a file that `-o` does not name.
    let unnamed = Some(&source).filter(|path| *path != output);
    for path in unnamed.into_iter().chain([&header]).filter(|path| path.is_file()) {
        if !fs::read(path).is_ok_and(|old| old.starts_with(CCode::MARK.as_bytes())) {
            let message = format!("{} exists, and is not an earlier export", path.display());
            return Err(Failure::input(message).help("move it, or choose another name with -o"));
        }
    }
    let code = exporter.c(&source.file_stem().unwrap_or_default().to_string_lossy())?;
    write(&header, code.header.as_bytes())?;
    write(&source, code.source.as_bytes())?;
    tracing::info!("the functions are {0}_step and {0}_jacobian, each also as _double", code.name);
    advise(exporter, &format!("call {}_step_double", code.name));
    Ok(())
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    replace(path, |file| file.write_all(bytes))?;
    tracing::info!("wrote {}", path.display());
    Ok(())
}

impl From<ExportError> for Failure {
    fn from(error: ExportError) -> Self {
        Self::other(error).help("--format safetensors works for every model")
    }
}
