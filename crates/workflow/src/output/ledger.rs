//! A folder's list of the files that cotangent wrote into it.
//!
//! A simulated log looks like a measured one, and an edited file like an untouched one. Only a
//! record of what was written tells them apart.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const FILE: &str = ".cotangent-outputs";

/// What was last written under a name.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Entry {
    form: String,
    sha256: String,
}

type Ledger = BTreeMap<String, Entry>;

/// The ledger beside a file, and the file's name in it.
fn place(path: &Path) -> io::Result<(PathBuf, String)> {
    let path = path.canonicalize()?;
    Ok((path.with_file_name(FILE), path.file_name().unwrap_or_default().to_string_lossy().into()))
}

impl Entry {
    /// The entry that a file would have if it had been written in this form.
    pub fn of(path: &Path, form: &str) -> io::Result<Self> {
        Ok(Self { form: form.into(), sha256: cotangent_files::sha256_of_file(path)? })
    }

    /// The entry that a file has.
    pub fn find(path: &Path) -> Option<Self> {
        let (ledger, name) = place(path).ok()?;
        serde_json::from_slice::<Ledger>(&fs::read(ledger).ok()?).ok()?.remove(&name)
    }

    /// Enters a file, and drops the entries of files that are gone.
    pub fn enter(self, path: &Path) -> io::Result<()> {
        let (ledger, name) = place(path)?;
        // The lock belongs to the file, so it is rewritten in place. If that is cut short, the
        // folder's files only count as someone else's.
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(&ledger)?;
        // Some file systems have no locks.
        let _ = file.lock();
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        let mut entries: Ledger = serde_json::from_slice(&text).unwrap_or_default();
        entries.retain(|name, _| ledger.with_file_name(name).exists());
        entries.insert(name, self);
        let text = serde_json::to_vec_pretty(&entries)?;
        file.rewind()?;
        file.write_all(&text)?;
        file.set_len(text.len() as u64)
    }
}
