//! Paths that can be stored without giving away where a user keeps their files.

use std::path::{Component, Path, PathBuf};

/// A path from the root with links resolved, as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let full = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into());
    let existing = full
        .ancestors()
        .find_map(|part| Some(part.canonicalize().ok()?.join(full.strip_prefix(part).ok()?)));
    existing.unwrap_or(full)
}

/// The way from one folder to another, and the number of leading components that they share.
fn way(from: &Path, to: &Path) -> (PathBuf, usize) {
    let (from, to) = (resolved(from), resolved(to));
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    let climbs = from.components().skip(shared).map(|_| Component::ParentDir);
    (climbs.chain(to.components().skip(shared)).collect(), shared)
}

/// The folder `to` as seen from the folder `from`. It is absolute only if they are on two drives.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    match way(from, to) {
        (_, 0) => resolved(to),
        (way, _) => way,
    }
}

/// As [`relative`], unless the folders share no more than a top folder such as `/home`, so that
/// the way would spell out an absolute path.
pub fn nearby(from: &Path, to: &Path) -> Option<PathBuf> {
    let (way, shared) = way(from, to);
    (shared > 2 || way.components().all(|part| part == Component::ParentDir)).then_some(way)
}

/// A path with `/` between its parts, which every system reads.
pub fn portable(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The path itself if it is relative, and otherwise its last part. It may be from another system.
pub fn without_root(path: &str) -> String {
    let has_drive = path.chars().nth(1) == Some(':');
    if has_drive || path.starts_with(['/', '\\']) {
        path.rsplit(['/', '\\']).next().unwrap_or_default().into()
    } else {
        path.into()
    }
}
