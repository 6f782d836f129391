//! From the patterns of a config to files.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{DataError, ErrorKind, Result};
use crate::folder::Folder;
use crate::wording::{counted, quoted};

/// A file or a folder, or a part of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Log {
    /// The file or the folder.
    pub path: PathBuf,
    /// What follows `#` in the pattern: a variable of a MAT or NPZ file, a workbook's sheet, or
    /// some streams.
    pub variable: Option<String>,
    /// The tables that are its streams, where those are not all that a folder holds.
    pub(crate) members: Vec<PathBuf>,
}

impl Log {
    /// A whole file.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), variable: None, members: Vec::new() }
    }

    /// The paths that were given for it: its own, or those of the tables that it was gathered from.
    pub fn paths(&self) -> &[PathBuf] {
        match self.members.contains(&self.path) {
            true => &self.members,
            false => std::slice::from_ref(&self.path),
        }
    }
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.members.first().unwrap_or(&self.path).display())?;
        if let [_, others @ ..] = &self.members[..] {
            write!(f, " and {}", counted(others.len(), "more file"))?;
        }
        self.variable.iter().try_for_each(|variable| write!(f, "#{variable}"))
    }
}

/// The logs that patterns name, each once, in the patterns' order and then by path.
///
/// A pattern is relative to `base`. It may hold `${NAME}` for an environment variable and glob
/// wildcards, and end in `#variable`. A path that exists as written is taken as written.
///
/// # Errors
/// If a pattern matches no file, or names a variable that is not set.
pub fn find_logs(patterns: &[String], base: &Path) -> Result<Vec<Log>> {
    let mut logs: Vec<Log> = Vec::new();
    for pattern in patterns {
        let found = matches(pattern, base).map_err(|error| error.blaming(pattern))?;
        let new: Vec<Log> = found.into_iter().filter(|log| !logs.contains(log)).collect();
        logs.extend(new);
    }
    Ok(logs)
}

fn matches(pattern: &str, base: &Path) -> Result<Vec<Log>> {
    if base.join(pattern).exists() {
        return Ok(vec![Log::new(base.join(pattern))]);
    }
    // A config written on Windows still finds its logs elsewhere.
    for pattern in [pattern.to_owned(), pattern.replace('\\', "/")] {
        let picked = pattern.rsplit_once('#').map(|(file, variable)| (file, Some(variable)));
        for (file, variable) in [(pattern.as_str(), None)].into_iter().chain(picked) {
            let log =
                |path: PathBuf| Log { variable: variable.map(str::to_owned), ..Log::new(path) };
            let paths = files(file, base)?;
            if !paths.is_empty() {
                return Ok(paths.into_iter().map(log).collect());
            }
        }
    }
    let path = base.join(expand(pattern, str::to_owned)?);
    let cause = if pattern.contains(['*', '?']) { "no file matches" } else { "no such file" };
    Err(DataError::new(ErrorKind::Io, cause).in_file(path))
}

fn files(pattern: &str, base: &Path) -> Result<Vec<PathBuf>> {
    let literal = base.join(expand(pattern, str::to_owned)?);
    if literal.exists() {
        return Ok(vec![literal]);
    }
    // Only what the user wrote in the pattern is a wildcard, not a bracket in a folder's name.
    let base = glob::Pattern::escape(&base.to_string_lossy());
    let full = Path::new(&base).join(expand(pattern, glob::Pattern::escape)?);
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let Ok(paths) = glob::glob_with(&full.to_string_lossy(), options) else {
        return Ok(Vec::new());
    };
    let unreadable = |error: glob::GlobError| {
        DataError::new(ErrorKind::Io, error.error().to_string()).in_file(error.path())
    };
    let paths: Vec<PathBuf> = paths.collect::<Result<_, _>>().map_err(unreadable)?;
    // A folder of tables beside the files that match is more likely something put aside.
    let has_files = paths.iter().any(|path| !path.is_dir());
    let is_log = |path: &PathBuf| match Folder::of(path) {
        Some(Folder::Tables(_)) => !has_files,
        Some(_) => true,
        None => !path.is_dir(),
    };
    Ok(paths.into_iter().filter(is_log).collect())
}

fn expand(pattern: &str, protect: fn(&str) -> String) -> Result<String> {
    cotangent_files::expand(pattern, protect).map_err(|unset| {
        let help = format!("set {}, or write the path out in {}", unset.0, quoted(pattern));
        DataError::config(unset.to_string()).with_help(help)
    })
}
