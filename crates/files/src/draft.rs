//! Writes that leave either the old file or the new one, whole.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::{Builder, NamedTempFile};

/// The files of the drafts that this process has open.
static OPEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn open_drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the file of every open draft, for a process that is about to exit without unwinding.
pub fn discard_drafts() {
    open_drafts().drain(..).for_each(|path| drop(fs::remove_file(path)));
}

/// A file that takes its place only when it is committed. Dropping it leaves the old file.
///
/// A symbolic link is followed, and the file that it names is replaced. A pipe or a device cannot
/// be replaced, and is written as the data comes.
#[derive(Debug)]
pub struct Draft(Target);

#[derive(Debug)]
enum Target {
    File { draft: NamedTempFile, path: PathBuf },
    Stream(File),
}

impl Draft {
    /// Starts a file beside `path`, and makes the folder if it is missing.
    ///
    /// # Errors
    /// If the folder cannot be made or written.
    pub fn new(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|entry| !entry.is_file()) {
            return Ok(Self(Target::Stream(File::create(path)?)));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        // `tempfile` would make the file private, where a new file should get the usual permissions.
        let create = |name: &Path| File::create_new(name);
        let draft = Builder::new().prefix(".cotangent-").suffix(".part").make_in(folder, create)?;
        let mut open = open_drafts();
        open.retain(|path| path.exists());
        open.push(draft.path().into());
        if let Some(old) = existing {
            // Some file systems have no permissions to keep.
            let _ = draft.as_file().set_permissions(old.permissions());
        }
        Ok(Self(Target::File { draft, path }))
    }

    /// Puts the file in its place.
    ///
    /// # Errors
    /// If the data cannot be stored or the file cannot be renamed. The old file then stays.
    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Target::File { draft, path } => {
                draft.as_file().sync_all()?;
                draft.persist(path).map(drop).map_err(|error| error.error)
            }
            Target::Stream(mut stream) => stream.flush(),
        }
    }

    fn file(&mut self) -> &mut File {
        match &mut self.0 {
            Target::File { draft, .. } => draft.as_file_mut(),
            Target::Stream(stream) => stream,
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

/// Replaces a file with `bytes` through a [`Draft`].
///
/// # Errors
/// As [`Draft::new`] and [`Draft::commit`].
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = Draft::new(path)?;
    draft.write_all(bytes)?;
    draft.commit()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_that_is_dropped_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file.txt");
        write_atomically(&path, b"old").unwrap();
        let mut draft = Draft::new(&path).unwrap();
        draft.write_all(b"half").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        drop(draft);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }
}
