//! Writes the files that `-o` names.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use cotangent::MANIFEST;

use crate::failure::Failure;

/// Refuses a path that is no file's, or is one of the model's own.
pub fn check_output(model: &Path, output: &Path) -> Result<(), Failure> {
    let refuse = |cause: &str| Err(Failure::input(format!("-o {} {cause}", output.display())));
    if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) {
        return refuse("is a folder, and must be a file");
    }
    let (Ok(model), Ok(target)) = (fs::canonicalize(model), fs::canonicalize(output)) else {
        return Ok(());
    };
    let is_stored = target.ends_with(MANIFEST) || target.extension().is_some_and(|e| e == "bpk");
    if is_stored || target == model { refuse("would replace the model") } else { Ok(()) }
}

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
        let mut file = fs::File::create(&draft)?;
        let written = write(&mut file).and_then(|result| file.sync_all().map(|()| result));
        drop(file);
        let written = written.and_then(|result| fs::rename(&draft, path).map(|()| result));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    };
    attempt().map_err(|cause| Failure::writing(path, &cause))
}
