//! Writing a model for other programs to run.

mod mechanism;

use std::path::Path;

use cotangent::Ranges;
use cotangent_export::{CCode, Exporter, Precision};
use serde::Deserialize;

use crate::context::Context;
use crate::error::Error;
use crate::learner::Trainable;
use crate::output::{Form, write_together};
use crate::paths::without_root;
use crate::record::damaged;
use crate::trained::Trained;

/// A form in which other programs take a model. serde reads it from its name in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// The weights and the model's description, which cotangent can load again.
    Safetensors,
    /// One step, for ONNX Runtime and the like.
    Onnx,
    /// One step and its Jacobian, as `NAME.c` and `NAME.h`.
    C,
    /// The prior's URDF with the identified inertias and friction.
    Urdf,
    /// The identified mechanism for MuJoCo, with its rotors, friction, drives and feet.
    Mjcf,
}

impl Format {
    fn of(path: &Path) -> Result<Self, Error> {
        match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "safetensors" => Ok(Self::Safetensors),
            "onnx" => Ok(Self::Onnx),
            "c" => Ok(Self::C),
            "urdf" => Ok(Self::Urdf),
            "xml" | "mjcf" => Ok(Self::Mjcf),
            _ => Err(Error::input(format!("-o {} names no format", path.display()))
                .help("add --format with one of safetensors, onnx, c, urdf and mjcf")),
        }
    }
}

/// Settings of [`Trained::export`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ExportConfig {
    /// Default: what the file's extension says.
    pub format: Option<Format>,
    /// The type of the state in ONNX. Default: double only if the training data needs it.
    pub precision: Option<Precision>,
}

impl<M: Trainable> Trained<M> {
    /// Writes the model for another program. No export holds an absolute path.
    ///
    /// # Errors
    /// If a file cannot be written or may not be replaced, or the format cannot hold the model.
    pub fn export(
        &self,
        path: impl AsRef<Path>,
        config: ExportConfig,
        context: &Context,
    ) -> Result<(), Error> {
        let (path, guard) = (path.as_ref(), self.guard(context));
        match config.format.map_or_else(|| Format::of(path), Ok)? {
            Format::Safetensors => {
                let claim = guard.claim(path, Form::named("safetensors", Form::SAFETENSORS))?;
                claim.write(&self.single_file()?)?;
                tracing::info!("wrote {}", path.display());
            }
            Format::Onnx => {
                // The producer's name is the file's second field, after its length.
                let claim = guard.claim(path, Form::named("onnx", "\x12\x09cotangent"))?;
                let exporter = self.exporter()?;
                let precision = config.precision.unwrap_or(exporter.precision());
                let advice = match precision {
                    Precision::Double => "state and next_state are float64",
                    Precision::Single => "this export is right only near zero",
                };
                advise(&exporter, advice);
                claim.write(&exporter.with_precision(precision).onnx()?)?;
                tracing::info!("wrote {}", path.display());
            }
            Format::C => {
                let source = match path.extension() {
                    Some(extension) if extension == "c" || extension == "h" => {
                        path.with_extension("c")
                    }
                    _ => path.with_added_extension("c"),
                };
                // What `-o` names is checked too, in case it is a folder.
                if path.is_dir() {
                    guard.claim(path, Form::unmarked("c"))?;
                }
                let header =
                    guard.claim(&source.with_extension("h"), Form::named("c", CCode::MARK))?;
                let source = guard.claim(&source, Form::named("c", CCode::MARK))?;
                let name = source.path().file_stem().unwrap_or_default().to_string_lossy();
                let exporter = self.exporter()?;
                let code = exporter.c(&name)?;
                write_together(&[
                    (&header, code.header.as_bytes()),
                    (&source, code.source.as_bytes()),
                ])?;
                tracing::info!("wrote {} and {}", source.path().display(), header.path().display());
                tracing::info!(
                    "the functions are {0}_step and {0}_jacobian, each also as _double",
                    code.name
                );
                if exporter.has_inverse() {
                    tracing::info!("{}_inverse gives the actuation for a motion", code.name);
                }
                advise(&exporter, &format!("call {}_step_double", code.name));
            }
            format @ (Format::Urdf | Format::Mjcf) => {
                self.export_mechanism(path, format, &guard)?
            }
        }
        Ok(())
    }

    /// The model and its notes as safetensors.
    fn single_file(&self) -> Result<Vec<u8>, Error> {
        let notes = match self.record.clone() {
            Ok(record) => record.without_roots().notes()?,
            Err(notes) => notes,
        };
        Ok(cotangent::to_bytes(&self.model.clone().with_paths(&without_root), &notes)?)
    }

    fn exporter(&self) -> Result<Exporter, Error> {
        match self.model.hidden().len() {
            0 => {}
            count => tracing::info!(
                "the exported state ends in {count} hidden entries: start them at zero, and keep what each step returns"
            ),
        }
        let columns = self.ranges()?.map(|ranges| [ranges.state, ranges.ports].concat());
        Ok(Exporter::new(&self.model, &columns.unwrap_or_default())?)
    }

    /// The ranges of the training data. A model that was saved without notes has none.
    ///
    /// # Errors
    /// If the stored ranges are damaged.
    pub fn ranges(&self) -> Result<Option<Ranges>, Error> {
        let ranges = match &self.record {
            Ok(record) => Some(record.ranges.clone()),
            Err(notes) => (notes.get("ranges").map(Ranges::deserialize).transpose())
                .map_err(|error| damaged(&self.file(), format!("ranges: {error}")))?,
        };
        if ranges.as_ref().is_some_and(|ranges| !ranges.fits(&self.model.plant().system)) {
            return Err(damaged(&self.file(), "its ranges are not those of the model's columns"));
        }
        Ok(ranges)
    }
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
