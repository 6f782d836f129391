//! The one rule by which files are written.
//!
//! An input is never replaced. Any other file is replaced only if cotangent wrote it in the same
//! form, or with `--force`. Every write is atomic.

mod form;
mod ledger;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cotangent_files::{Draft, sha256_of_file};

pub use self::form::Form;
use self::ledger::Entry;
use crate::context::Context;
use crate::error::{Error, ErrorKind};

/// Knows a command's inputs, and hands out the right to write other files.
#[derive(Clone)]
pub struct Guard {
    pub force: bool,
    /// Each input, with what a message calls it.
    inputs: Vec<(&'static str, PathBuf)>,
    /// The hashes of logs that are inputs wherever they now lie.
    log_hashes: Vec<String>,
}

impl Guard {
    pub fn new(context: &Context) -> Self {
        Self { force: context.force, inputs: Vec::new(), log_hashes: Vec::new() }
    }

    /// Protects files, or those that a folder is read from, which a message calls `what`.
    pub fn reading(mut self, what: &'static str, files: impl IntoIterator<Item = PathBuf>) -> Self {
        let files = files.into_iter().flat_map(|path| cotangent_dataset::files_of(&path));
        self.inputs.extend(files.map(|file| (what, file)));
        self
    }

    pub fn reading_logs_with(mut self, hashes: impl IntoIterator<Item = String>) -> Self {
        self.log_hashes.extend(hashes);
        self
    }

    fn input_at(&self, path: &Path) -> Option<&'static str> {
        let is_here = |input: &Path| same_file::is_same_file(input, path).unwrap_or(false);
        let is_log = || sha256_of_file(path).is_ok_and(|hash| self.log_hashes.contains(&hash));
        let named = self.inputs.iter().find(|(_, input)| is_here(input)).map(|(what, _)| *what);
        named.or_else(|| (!self.log_hashes.is_empty() && is_log()).then_some("the log"))
    }

    /// Checks that a file may be written. Call it before the work whose result goes there.
    pub fn claim(&self, path: &Path, form: Form) -> Result<Claim, Error> {
        let shown = path.display();
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Error::input(format!("{shown} is a folder, and must be a file")));
        }
        // An empty file, a pipe and a device hold nothing that could be lost.
        if fs::metadata(path).is_ok_and(|entry| entry.is_file() && entry.len() > 0) {
            let refuse = |cause: String| Error::new(ErrorKind::Protected, cause);
            if let Some(what) = self.input_at(path) {
                return Err(refuse(format!("writing {shown} would replace {what}"))
                    .help("choose another name: an input is never replaced, even with --force"));
            }
            if !self.force && !form.describes(path) {
                return Err(refuse(format!(
                    "{shown} already exists, and is not an unchanged output of this command"
                ))
                .help("choose another name, or replace it with --force"));
            }
        }
        Ok(Claim { path: path.into(), form })
    }
}

/// The right to write one file.
pub struct Claim {
    path: PathBuf,
    form: Form,
}

impl Claim {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn failed(&self, cause: io::Error) -> Error {
        Error::writing(&self.path, &cause)
    }

    /// A file that takes the path's place in [`commit`](Self::commit).
    pub fn draft(&self) -> Result<Draft, Error> {
        Draft::new(&self.path).map_err(|cause| self.failed(cause))
    }

    pub fn commit(&self, draft: Draft) -> Result<(), Error> {
        draft.commit().map_err(|cause| self.failed(cause))?;
        self.enter();
        Ok(())
    }

    /// Notes that the file as it now stands is cotangent's.
    pub fn enter(&self) {
        if let Some(name) = self.form.name.filter(|_| self.path.is_file()) {
            // Without an entry, the next run only has to ask before it replaces the file.
            let _ = Entry::of(&self.path, name).and_then(|entry| entry.enter(&self.path));
        }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        write_together(&[(self, bytes)])
    }
}

/// Writes files that belong together. None is replaced until all have been written in full.
pub fn write_together(files: &[(&Claim, &[u8])]) -> Result<(), Error> {
    let mut drafts = Vec::new();
    for (claim, bytes) in files {
        let mut draft = claim.draft()?;
        draft.write_all(bytes).map_err(|cause| claim.failed(cause))?;
        drafts.push(draft);
    }
    files.iter().zip(drafts).try_for_each(|((claim, _), draft)| claim.commit(draft))
}
