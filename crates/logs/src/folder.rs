//! Folders that are one log: a ROS 2 bag, a LeRobot data set, or one table for each stream.

use std::path::{Path, PathBuf};

use crate::error::{DataError, ErrorKind, Result};
use crate::options::ReadOptions;
use crate::packed::{Content, Unpacked, file_name};
use crate::recording::{self, Format};
use crate::table::Sheet;
use crate::{lerobot, tables};

const PACKED: [&str; 3] = [".gz", ".zst", ".zstd"];
const BAGS: [&str; 2] = [".db3", ".mcap"];
const TABLES: [&str; 4] = [".csv", ".tsv", ".txt", ".parquet"];

/// What a folder holds, with its files in order.
pub(crate) enum Folder {
    Bag(Vec<PathBuf>),
    LeRobot(Vec<PathBuf>),
    Tables(Vec<PathBuf>),
}

/// A file's name without one of some endings, and without that of a compression.
fn stem(path: &Path, endings: &[&str]) -> Option<String> {
    let without = |name: &str, endings: &[&str]| {
        let found = endings.iter().find(|ending| name.to_ascii_lowercase().ends_with(**ending))?;
        Some(name[..name.len() - found.len()].to_owned())
    };
    let name = path.file_name()?.to_string_lossy();
    without(&without(&name, &PACKED).unwrap_or(name.to_string()), endings)
}

/// The name of a table's file without its ending, if it has such an ending.
pub(crate) fn table_stem(path: &Path) -> Option<String> {
    stem(path, &TABLES)
}

/// What is in a folder and not hidden. Numbers in names count up, so `_2` comes before `_10`.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = shown.map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let digits = |run: &[u8]| if run[0].is_ascii_digit() { run.len() } else { 0 };
        runs.map(|run| (digits(run), run.to_vec())).collect::<Vec<_>>()
    });
    paths
}

impl Folder {
    pub fn of(folder: &Path) -> Option<Self> {
        if folder.join(lerobot::INFO).is_file() {
            return Some(Self::LeRobot(lerobot::data_files(folder)));
        }
        let mut files = entries(folder);
        files.retain(|path| path.is_file());
        let mut bags: Vec<PathBuf> =
            files.extract_if(.., |path| stem(path, &BAGS).is_some()).collect();
        // Playing a compressed bag leaves an unpacked copy beside each file.
        bags.dedup_by_key(|path| stem(path, &BAGS));
        files.retain(|path| table_stem(path).is_some());
        match (bags.is_empty(), files.is_empty()) {
            (false, _) => Some(Self::Bag(bags)),
            (_, false) => Some(Self::Tables(files)),
            _ => None,
        }
    }
}

/// The files that a log is read from: the file itself, or those of a folder.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    match Folder::of(path) {
        Some(Folder::Bag(files) | Folder::Tables(files)) => files,
        Some(Folder::LeRobot(files)) => [vec![path.join(lerobot::INFO)], files].concat(),
        None => vec![path.into()],
    }
}

pub(crate) fn open(folder: &Path, picked: Option<&str>, options: &ReadOptions) -> Result<Sheet> {
    let no_log = |cause: &str| {
        DataError::new(ErrorKind::Io, cause).with_help("name the files in it, as in \"logs/*.csv\"")
    };
    match Folder::of(folder) {
        Some(Folder::Bag(files)) => recording::open(bag_parts(&files)?, picked),
        Some(Folder::LeRobot(_)) if picked.is_some() => {
            Err(DataError::format("a LeRobot data set is one table, so `#` picks nothing in it"))
        }
        Some(Folder::LeRobot(files)) => lerobot::open(folder, files, options),
        Some(Folder::Tables(files)) if !tables::are_alike(&files, options) => {
            tables::open(&files, picked, options)
        }
        Some(Folder::Tables(_)) => Err(no_log(
            "it is a folder whose tables have the same columns, so they are not the streams of one log",
        )),
        None => Err(no_log("it is a folder, and holds no ROS 2 bag, LeRobot data set or tables")),
    }
}

fn bag_parts(files: &[PathBuf]) -> Result<Vec<(Unpacked, Format)>> {
    let part = |path: &PathBuf| {
        let format = Format::of(&Content::open(path)?.start()?);
        let format = format.ok_or_else(|| DataError::format("it is no part of a bag"))?;
        Ok((Unpacked::of(path)?, format))
    };
    // A recorder that crashes may leave the next file empty.
    let written = files.iter().filter(|path| path.metadata().is_ok_and(|about| about.len() > 0));
    written.map(|path| part(path).map_err(|e: DataError| e.within(Some(file_name(path))))).collect()
}
