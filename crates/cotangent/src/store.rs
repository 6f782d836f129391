//! A stored model: a directory with `model.json` and the burn record that it names, or one
//! safetensors file that holds both.

mod tensors;

use std::path::{Path, PathBuf};
use std::{fs, io};

use burn::module::{ModuleMapper, Param, ParamId};
use burn::prelude::*;
use burn::store::ModuleRecord;
use burn::tensor::Bytes;
use cotangent_core::ModelError;
use cotangent_files::{sha256, write_atomically};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::tensors::Tensors;
use crate::Model;

/// The file whose presence makes a directory a finished model.
pub const MANIFEST: &str = "model.json";

const FORMAT_VERSION: u32 = 2;

/// What errors give as the path of a model that is in memory.
const IN_MEMORY: &str = "the model in memory";

/// Further top-level entries of `model.json`, such as how logs are read and what data was used.
pub type Notes = serde_json::Map<String, serde_json::Value>;

/// A module that can be rebuilt from a description and its parameters.
pub trait Persist: Module {
    /// Everything but the parameters: sizes, normalisation and other constants.
    type Blueprint: Serialize + DeserializeOwned;

    /// This module's description.
    fn blueprint(&self) -> Self::Blueprint;

    /// A module of the described shape; its parameters are overwritten afterwards.
    fn build(blueprint: Self::Blueprint, device: &Device) -> Result<Self, ModelError>;

    /// What tables and reports call the model. Default: the name of its type.
    fn kind(&self) -> &'static str {
        let without_parameters = std::any::type_name::<Self>().split('<').next();
        without_parameters.and_then(|path| path.rsplit("::").next()).unwrap_or("model")
    }

    /// The module with each file path in its description replaced. Default: it has none.
    #[must_use]
    fn with_paths(self, _replace: &dyn Fn(&str) -> String) -> Self {
        self
    }

    /// Brings what was read in a format version up to today's meaning. Default: nothing changes.
    fn migrate(_version: u32, _blueprint: &mut Self::Blueprint, _notes: &mut Notes) {}
}

/// A model that cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The operating system refused to read a file.
    #[error("cannot read {}: {cause}", .path.display())]
    #[allow(missing_docs)]
    Read { path: PathBuf, cause: io::Error },
    /// The operating system refused to write a file.
    #[error("cannot write {}: {cause}", .path.display())]
    #[allow(missing_docs)]
    Write { path: PathBuf, cause: io::Error },
    /// A file is cut short or altered.
    #[error("{} is damaged: {cause}", .path.display())]
    #[allow(missing_docs)]
    Damaged { path: PathBuf, cause: String },
    /// The file is whole, and describes a module of another type than the one asked for.
    #[error("{} holds another type of module than this program loads: {cause}", .path.display())]
    #[allow(missing_docs)]
    OtherType { path: PathBuf, cause: String },
    /// A note has the name of one of the format's own keys.
    #[error("a note cannot be called \"{0}\": the format uses that key")]
    ReservedNote(&'static str),
    /// A later release wrote the model.
    #[error(
        "{} has format version {found}, and this release reads up to {FORMAT_VERSION}: upgrade cotangent",
        .path.display()
    )]
    #[allow(missing_docs)]
    Newer { path: PathBuf, found: u32 },
}

#[derive(Serialize, Deserialize)]
struct Manifest<B> {
    format_version: u32,
    cotangent_version: String,
    weights_sha256: String,
    model: B,
    #[serde(flatten)]
    notes: Notes,
}

impl<B> Manifest<B> {
    fn new(model: B, weights: &[u8], notes: &Notes) -> Result<Self, StoreError> {
        let own = ["format_version", "cotangent_version", "weights_sha256", "model"];
        if let Some(key) = own.into_iter().find(|&key| notes.contains_key(key)) {
            return Err(StoreError::ReservedNote(key));
        }
        Ok(Self {
            format_version: FORMAT_VERSION,
            cotangent_version: env!("CARGO_PKG_VERSION").into(),
            weights_sha256: sha256(weights),
            model,
            notes: notes.clone(),
        })
    }

    fn parse(text: &[u8], path: &Path) -> Result<Self, StoreError>
    where
        B: DeserializeOwned,
    {
        let header: Header = serde_json::from_slice(text).map_err(|e| damaged(path, e))?;
        if header.format_version > FORMAT_VERSION {
            return Err(StoreError::Newer { path: path.into(), found: header.format_version });
        }
        let mut parser = serde_json::Deserializer::from_slice(text);
        serde_path_to_error::deserialize(&mut parser).map_err(|error| {
            // A fault deep inside a description is damage, and one at its top is another type.
            let place: Vec<_> = error.path().iter().map(ToString::to_string).collect();
            if place.len() <= 2 && place.first().is_some_and(|key| key == "model") {
                StoreError::OtherType { path: path.into(), cause: error.to_string() }
            } else {
                damaged(path, error)
            }
        })
    }
}

#[derive(Deserialize)]
struct Header {
    format_version: u32,
    #[serde(default)]
    weights_sha256: String,
}

/// The record is named after its hash, so that replacing `model.json` switches from one whole
/// model to another in a single rename.
fn weights_path(directory: &Path, sha256: &str) -> PathBuf {
    let short: String = sha256.chars().filter(char::is_ascii_hexdigit).take(12).collect();
    directory.join(format!("weights-{short}.bpk"))
}

fn damaged(path: &Path, cause: impl ToString) -> StoreError {
    StoreError::Damaged { path: path.into(), cause: cause.to_string() }
}

fn read(path: &Path) -> Result<Vec<u8>, StoreError> {
    fs::read(path).map_err(|cause| StoreError::Read { path: path.into(), cause })
}

/// Gives every parameter the next id from a source.
struct Renumber<F>(F);

impl<F: FnMut() -> ParamId> ModuleMapper for Renumber<F> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let (_, value, mapper) = param.consume();
        Param::from_mapped_value(self.0(), value, mapper)
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
    write_atomically(path, bytes).map_err(|cause| StoreError::Write { path: path.into(), cause })
}

/// Writes a model directory atomically, replacing any model in it. The same model always gives
/// the same bytes.
pub fn save<M: Persist>(
    model: &M,
    directory: impl AsRef<Path>,
    notes: &Notes,
) -> Result<(), StoreError> {
    let directory = directory.as_ref();
    let path = directory.join(MANIFEST);
    let failed = |cause| StoreError::Write { path: directory.into(), cause };
    let mut count = 0_u64;
    let numbered = model.valid().map(&mut Renumber(|| {
        count += 1;
        ParamId::from(count)
    }));
    let record = numbered.into_record().into_bytes().map_err(io::Error::other).map_err(failed)?;
    let manifest = Manifest::new(model.blueprint(), &record, notes)?;
    let text = serde_json::to_vec_pretty(&manifest).map_err(io::Error::other).map_err(failed)?;
    let weights = weights_path(directory, &manifest.weights_sha256);
    let replaced = fs::read(&path).ok().and_then(|old| serde_json::from_slice::<Header>(&old).ok());

    fs::create_dir_all(directory).map_err(failed)?;
    write(&weights, &record)?;
    write(&path, &text)?;
    let stale = replaced.map(|old| weights_path(directory, &old.weights_sha256));
    match stale.filter(|stale| *stale != weights && stale.exists()) {
        Some(stale) => fs::remove_file(stale).map_err(failed),
        None => Ok(()),
    }
}

/// The model as a safetensors file: each parameter under its dotted path, and the content of
/// `model.json` under the metadata's key `cotangent`. The same model always gives the same bytes.
pub fn to_bytes<M: Persist>(model: &M, notes: &Notes) -> Result<Vec<u8>, StoreError> {
    let failed = |cause| StoreError::Write { path: IN_MEMORY.into(), cause };
    let tensors = Tensors::of(model);
    let manifest = Manifest::new(model.blueprint(), &tensors.content(), notes)?;
    let text = serde_json::to_string(&manifest).map_err(io::Error::other).map_err(failed)?;
    tensors.file(text).map_err(io::Error::other).map_err(failed)
}

/// Loads a model of whichever built-in kind was saved, from its directory or a safetensors export.
pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Model, StoreError> {
    Ok(load_as(path, device)?.0)
}

/// Loads a module of a known type, and the notes saved with it.
pub fn load_as<M: Persist>(
    path: impl AsRef<Path>,
    device: &Device,
) -> Result<(M, Notes), StoreError> {
    let path = path.as_ref();
    match path.parent() {
        Some(directory) if path.ends_with(MANIFEST) && path.is_file() => {
            from_directory(directory, device)
        }
        _ if path.is_file() || !path.exists() => from_file(&read(path)?, path, device),
        _ => from_directory(path, device),
    }
}

/// Loads a model of any built-in kind from the bytes of a safetensors export, such as those that
/// `include_bytes!` gives.
pub fn load_bytes(bytes: &[u8], device: &Device) -> Result<Model, StoreError> {
    Ok(load_bytes_as(bytes, device)?.0)
}

/// Loads a module of a known type, and its notes, from what [`to_bytes`] wrote.
pub fn load_bytes_as<M: Persist>(bytes: &[u8], device: &Device) -> Result<(M, Notes), StoreError> {
    from_file(bytes, Path::new(IN_MEMORY), device)
}

fn from_directory<M: Persist>(directory: &Path, device: &Device) -> Result<(M, Notes), StoreError> {
    let path = directory.join(MANIFEST);
    let mut manifest = Manifest::parse(&read(&path)?, &path)?;
    M::migrate(manifest.format_version, &mut manifest.model, &mut manifest.notes);
    let weights = weights_path(directory, &manifest.weights_sha256);
    let bytes = read(&weights)?;
    if sha256(&bytes) != manifest.weights_sha256 {
        let cause = format!("its {} bytes do not have the hash in {MANIFEST}", bytes.len());
        return Err(damaged(&weights, cause));
    }
    let module = M::build(manifest.model, device).map_err(|e| damaged(&path, e))?;
    let module = ModuleRecord::from_bytes(Bytes::from_bytes_vec(bytes))
        .and_then(|record| module.try_load_record(record.cast_to_module_dtype()))
        .map_err(|e| damaged(&path, format!("it does not describe the weights beside it ({e})")))?;
    // Optimisers tell parameters apart by id, so two loaded models must not share any.
    Ok((module.map(&mut Renumber(ParamId::new)), manifest.notes))
}

fn from_file<M: Persist>(
    bytes: &[u8],
    path: &Path,
    device: &Device,
) -> Result<(M, Notes), StoreError> {
    let (tensors, text) = Tensors::parse(bytes).map_err(|e| damaged(path, e))?;
    let mut manifest = Manifest::parse(text.as_bytes(), path)?;
    M::migrate(manifest.format_version, &mut manifest.model, &mut manifest.notes);
    let hash = sha256(&tensors.content());
    let module = M::build(manifest.model, device).map_err(|e| damaged(path, e))?;
    let module = tensors.fill(module).map_err(|e| damaged(path, format!("the tensor {e}")))?;
    if !manifest.weights_sha256.is_empty() && manifest.weights_sha256 != hash {
        let cause = "its tensors do not have the hash in its metadata \
                     (after changing them on purpose, set weights_sha256 to \"\")";
        return Err(damaged(path, cause));
    }
    Ok((module.map(&mut Renumber(ParamId::new)), manifest.notes))
}
