//! Keeps two shards out of one directory.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use crate::error::Error;

/// Makes a directory, and waits until no other process holds it, where the file system has locks.
pub fn lock(directory: &Path) -> Result<File, Error> {
    fs::create_dir_all(directory).map_err(|cause| Error::writing(directory, &cause))?;
    let path = directory.join(".lock");
    let file = File::options().read(true).append(true).create(true).open(&path);
    let file = file.map_err(|cause| Error::writing(&path, &cause))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        tracing::info!("waiting for another process that is at work in {}", directory.display());
        file.lock().map_err(|cause| Error::writing(&path, &cause))?;
    }
    Ok(file)
}
