//! A model's directory: what it holds, who is at work in it, and which files may be written there.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use cotangent::MANIFEST;
use cotangent_train::Session;

use crate::error::{Error, ErrorKind};
use crate::output::{Claim, Form, Guard};

/// The training curve.
pub const METRICS: &str = "metrics.csv";
/// The page of `fit`, `compare` and `plan`.
pub const REPORT: &str = "report.html";
/// The page of `eval`.
pub const EVALUATION: &str = "eval.html";

/// The best model of a fit that was stopped.
pub const INTERIM: &str = "interim.safetensors";

/// What a model directory holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Nothing,
    Unfinished,
    Finished,
}

impl Content {
    pub fn of(directory: &Path) -> Self {
        match [Session::CHECKPOINT, MANIFEST].map(|name| directory.join(name).exists()) {
            [true, _] => Self::Unfinished,
            [false, true] => Self::Finished,
            [false, false] => Self::Nothing,
        }
    }

    /// The refusal to write over this.
    pub fn refusal(self, directory: &Path) -> Error {
        let (what, help) = if self == Self::Unfinished {
            ("an unfinished fit", "--resume goes on with it, and --force starts afresh")
        } else {
            ("a finished model", "choose another directory with -o, or replace it with --force")
        };
        Error::new(ErrorKind::Protected, format!("{} already holds {what}", directory.display()))
            .help(help)
    }
}

/// The files that hold a stored model: its single file, or those in its directory.
pub fn model_files(model: &Path) -> Vec<PathBuf> {
    let directory =
        if model.ends_with(MANIFEST) { model.with_file_name(".") } else { model.into() };
    let Ok(entries) = fs::read_dir(directory) else { return vec![model.into()] };
    let is_stored = |path: &PathBuf| {
        let is_weights = path.extension().is_some_and(|extension| extension == "bpk");
        is_weights
            || [MANIFEST, Session::CHECKPOINT, INTERIM].iter().any(|name| path.ends_with(name))
    };
    entries.flatten().map(|entry| entry.path()).filter(is_stored).collect()
}

/// The right to write a model and the files that go with it.
pub struct Claims {
    pub directory: PathBuf,
    pub metrics: Claim,
}

impl Claims {
    pub fn new(directory: &Path, guard: &Guard) -> Result<Self, Error> {
        let claim = |name: &str, form| guard.claim(&directory.join(name), form);
        for name in [MANIFEST, Session::CHECKPOINT] {
            claim(name, Form::fixed("\"format_version\""))?;
        }
        let metrics = claim(METRICS, Form::fixed("stage,optimiser,step,train_loss,"))?;
        claim(REPORT, Form::page())?;
        Ok(Self { directory: directory.into(), metrics })
    }

    /// Removes the pages about a model that has been replaced.
    pub fn remove_pages(&self) -> Result<(), Error> {
        [REPORT, EVALUATION].iter().try_for_each(|name| self.remove(name, &Form::page()))
    }

    /// Removes the model of a fit that was stopped.
    pub fn remove_interim(&self) -> Result<(), Error> {
        self.remove(INTERIM, &Form::fixed(Form::SAFETENSORS))
    }

    /// Removes a file if it is ours.
    fn remove(&self, name: &str, form: &Form) -> Result<(), Error> {
        let path = self.directory.join(name);
        match form.describes(&path) {
            true => fs::remove_file(&path).map_err(|cause| Error::writing(&path, &cause)),
            false => Ok(()),
        }
    }
}

/// Keeps other fits out of a directory, where the system can lock one. A directory that is still
/// empty when the lock ends is removed, so that refused settings leave nothing behind.
pub struct Lock<'a> {
    directory: &'a Path,
    made: bool,
    _handle: Option<File>,
}

impl<'a> Lock<'a> {
    pub fn new(directory: &'a Path) -> Result<Self, Error> {
        let made = !directory.exists();
        fs::create_dir_all(directory).map_err(|cause| Error::writing(directory, &cause))?;
        let handle = File::open(directory).ok();
        if let Some(Err(TryLockError::WouldBlock)) = handle.as_ref().map(File::try_lock) {
            return Err(Error::input(format!("another fit is writing to {}", directory.display())));
        }
        Ok(Self { directory, made, _handle: handle })
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        if self.made {
            // This fails, as it should, if the directory has any content.
            let _ = fs::remove_dir(self.directory);
        }
    }
}
