//! Telling which tables are the streams of one log, and which are logs of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::find::Log;
use crate::folder::{Folder, table_stem};
use crate::options::ReadOptions;
use crate::tables::{MARKS, are_alike, sample_signals};

/// The logs, with a folder of tables that holds several of them replaced by those.
pub fn split_folders(logs: &[Log], options: &ReadOptions) -> Vec<Log> {
    let split = |log: &Log| {
        let Some(Folder::Tables(files)) = Folder::of(&log.path).filter(|_| log.members.is_empty())
        else {
            return vec![log.clone()];
        };
        let part = |members| Log { members, ..log.clone() };
        match sessions(&files, options) {
            Some(sessions) => sessions.into_iter().map(part).collect(),
            None => vec![log.clone()],
        }
    };
    logs.iter().flat_map(split).collect()
}

/// The logs, with tables that lie in one folder and have no signal in common joined as streams.
pub fn gather_streams(logs: &[Log], options: &ReadOptions) -> Vec<Log> {
    let is_table = |log: &Log| {
        log.variable.is_none() && log.members.is_empty() && table_stem(&log.path).is_some()
    };
    let mut folders: BTreeMap<Option<&Path>, Vec<PathBuf>> = BTreeMap::new();
    for log in logs.iter().filter(|log| is_table(log)) {
        folders.entry(log.path.parent()).or_default().push(log.path.clone());
    }
    let groups = |files: Vec<PathBuf>| match sessions(&files, options) {
        Some(sessions) => sessions,
        None if have_nothing_in_common(&files, options) => vec![files],
        None => Vec::new(),
    };
    let groups: Vec<Vec<PathBuf>> = folders.into_values().flat_map(groups).collect();
    let gathered = |log: &Log| match groups.iter().find(|group| group.contains(&log.path)) {
        Some(group) => {
            (group[0] == log.path).then(|| Log { members: group.clone(), ..log.clone() })
        }
        None => Some(log.clone()),
    };
    logs.iter().filter_map(gathered).collect()
}

fn have_nothing_in_common(files: &[PathBuf], options: &ReadOptions) -> bool {
    let are_apart = |all: Vec<BTreeSet<String>>| {
        !all[0].iter().any(|name| all.iter().all(|signals| signals.contains(name)))
    };
    files.len() > 1 && sample_signals(files, options).is_some_and(are_apart)
}

/// Tables as several logs with the same streams, if their names and their columns say so. The log
/// is named either before the stream, as in `day1_joints.csv`, or after it, as in `joints_1.csv`.
fn sessions(files: &[PathBuf], options: &ReadOptions) -> Option<Vec<Vec<PathBuf>>> {
    let stems: Vec<String> = files.iter().map(|path| table_stem(path)).collect::<Option<_>>()?;
    let words = stems.iter().map(|stem| stem.matches(MARKS).count()).min()?;
    let cuts = (0..words).flat_map(|count| [(count, false), (count, true)]);
    cuts.into_iter().find_map(|(count, is_after)| {
        let mut logs: BTreeMap<&str, BTreeMap<&str, PathBuf>> = BTreeMap::new();
        for (stem, path) in stems.iter().zip(files) {
            let mut marks = stem.match_indices(MARKS).map(|(at, _)| at);
            let at = if is_after { marks.nth_back(count) } else { marks.nth(count) }?;
            let (head, tail) = stem.split_at(at);
            let (log, stream) = if is_after { (tail, head) } else { (head, tail) };
            logs.entry(log).or_default().insert(stream, path.clone());
        }
        let largest = logs.values().max_by_key(|streams| streams.len())?;
        let is_everywhere = |stream: &&&str| logs.values().all(|log| log.contains_key(**stream));
        let shared: Vec<&&str> = largest.keys().filter(is_everywhere).collect();
        if logs.len() < 2 || shared.len() < 2 || 2 * shared.len() <= largest.len() {
            return None;
        }
        let one_log: Vec<PathBuf> = largest.values().cloned().collect();
        let one_stream: Vec<PathBuf> = logs.values().map(|log| log[*shared[0]].clone()).collect();
        (have_nothing_in_common(&one_log, options) && are_alike(&one_stream, options))
            .then(|| logs.into_values().map(|log| log.into_values().collect()).collect())
    })
}
