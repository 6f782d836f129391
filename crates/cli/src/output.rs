//! Writes the files that `-o` names.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::failure::Failure;

/// Writes a file so that a failure leaves the old one. A pipe or a device is written in place.
pub fn replace<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Result<T, Failure> {
    let attempt = || {
        if fs::symlink_metadata(path).is_ok_and(|entry| !entry.is_file()) {
            return write(&mut fs::File::create(path)?);
        }
        fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
        let draft = path.with_added_extension("part");
        let written = write(&mut fs::File::create(&draft)?);
        let written = written.and_then(|result| fs::rename(&draft, path).map(|()| result));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    };
    attempt().map_err(|cause| Failure::writing(path, &cause))
}
