//! Tables that are the streams of one log, as `ulog2csv` and `rostopic echo -p` write them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::column::Role;
use crate::error::{DataError, ErrorKind, Result};
use crate::find::Log;
use crate::folder::table_stem;
use crate::header::Header;
use crate::names::stem;
use crate::options::ReadOptions;
use crate::packed::file_name;
use crate::stream::{Stream, pick};
use crate::table::{Sheet, Table};
use crate::{format, limits};

/// What parts the words of a file's name.
pub(crate) const MARKS: [char; 4] = ['_', '-', '.', ' '];
/// Words with which PX4's topics start. A few exported topics may all share one.
const PX4_FAMILIES: [&str; 4] = ["vehicle_", "actuator_", "sensor_", "estimator_"];

type Opener = Box<dyn FnOnce() -> Result<Sheet>>;

/// One table of several.
pub(crate) struct Member {
    pub name: String,
    /// What a message calls it.
    pub place: String,
    pub header: Header,
    pub open: Opener,
}

/// Whether a column is one that any stream may have, as its clock is.
fn is_bookkeeping(name: &str) -> bool {
    const WORDS: &str = "t sec secs nsec nsecs nanosec seq frame index run episode trial zeit";
    let is_listed = |word: &str| WORDS.split(' ').any(|known| known == word);
    name.contains("time") || name.contains("stamp") || name.split(MARKS).any(is_listed)
}

/// The names of a table's signals.
pub(crate) fn signals(header: &Header) -> BTreeSet<String> {
    let names = header.columns.iter().map(|column| stem(&column.name));
    names.filter(|name| !is_bookkeeping(name)).collect()
}

/// The signals of the first, the middle and the last file, or nothing if one cannot be read.
pub(crate) fn sample_signals(
    files: &[PathBuf],
    options: &ReadOptions,
) -> Option<Vec<BTreeSet<String>>> {
    let places = BTreeSet::from([0, files.len() / 2, files.len().checked_sub(1)?]);
    let of = |at: usize| Some(signals(&format::open(&Log::new(&files[at]), options).ok()?.header));
    places.into_iter().map(of).collect()
}

/// Whether several tables have the same signals, as the runs of one machine do.
pub(crate) fn are_alike(files: &[PathBuf], options: &ReadOptions) -> bool {
    let alike = |all: Vec<BTreeSet<String>>| all.iter().all(|signals| *signals == all[0]);
    files.len() > 1 && sample_signals(files, options).is_some_and(alike)
}

/// The files' names without the words at either end that they all share.
fn stream_names(files: &[PathBuf]) -> Vec<String> {
    let stems: Vec<String> =
        files.iter().map(|path| table_stem(path).unwrap_or_default()).collect();
    let [first, _, ..] = &stems[..] else { return stems };
    let shared = |has: &dyn Fn(&str) -> bool| stems.iter().all(|stem| has(stem));
    let prefixes = first.match_indices(MARKS).map(|(at, _)| &first[..=at]);
    let prefix = prefixes
        .filter(|prefix| !PX4_FAMILIES.iter().any(|family| prefix.contains(family)))
        .rfind(|prefix| shared(&|stem| stem.len() > prefix.len() && stem.starts_with(prefix)));
    let start = prefix.map_or(0, str::len);
    let mut suffixes = first.match_indices(MARKS).map(|(at, _)| &first[at..]);
    let is_number = |suffix: &&str| !suffix.contains(char::is_alphabetic);
    let suffix = suffixes.find(|suffix| {
        is_number(suffix)
            && shared(&|stem| stem.len() > start + suffix.len() && stem.ends_with(suffix))
    });
    stems
        .iter()
        .map(|stem| stem[start..stem.len() - suffix.map_or(0, str::len)].to_owned())
        .collect()
}

/// Whether a table is as `ulog2csv` writes it: named after a topic and its instance.
fn is_from_ulog(path: &Path, header: &Header) -> bool {
    let stem = table_stem(path).unwrap_or_default();
    let is_instance = |(_, last): (&str, &str)| last.len() == 1 && last.parse::<u8>().is_ok();
    let clock = header.columns.first().filter(|column| column.name == "timestamp");
    stem.rsplit_once('_').is_some_and(is_instance)
        && clock.is_some_and(|clock| clock.preview.iter().all(|stamp| stamp.fract() == 0.0))
}

pub(crate) fn open(
    files: &[PathBuf],
    picked: Option<&str>,
    options: &ReadOptions,
) -> Result<Sheet> {
    limits::STREAMS.check(files.len())?;
    // The config's new names are for the log's columns, and not for each table's.
    let own = ReadOptions { columns: Vec::new(), rename: Default::default(), ..options.clone() };
    let (mut members, mut unread, mut from_px4) = (Vec::new(), Vec::new(), 0);
    for (path, name) in files.iter().zip(stream_names(files)) {
        let (log, own) = (Log::new(path), own.clone());
        let header = match format::open(&log, &own) {
            Ok(sheet) => sheet.header,
            Err(error) if error.kind() == ErrorKind::Config => return Err(error),
            Err(error) => {
                unread.push((name, error.cause()));
                continue;
            }
        };
        from_px4 += usize::from(is_from_ulog(path, &header));
        let open = Box::new(move || format::open(&log, &own));
        members.push(Member { name, place: file_name(path), header, open });
    }
    let has_family =
        |member: &Member| PX4_FAMILIES.iter().any(|word| member.name.starts_with(word));
    if 2 * from_px4 > members.len() && members.iter().any(has_family) {
        // An instance's number may have gone as a shared ending, and a topic may end in one too.
        let is_numbered =
            files.iter().any(|path| table_stem(path).is_some_and(|s| !s.ends_with("_0")));
        for Member { name, header, .. } in &mut members {
            *name = name.strip_suffix("_0").filter(|_| is_numbered).unwrap_or(name).to_owned();
            let clocks = header.columns.iter_mut().filter(|column| column.name == "timestamp");
            clocks.for_each(|clock| clock.unit = Some("us".into()));
        }
    }
    if let ([], Some((name, cause))) = (&members[..], unread.first()) {
        return Err(DataError::format(format!("none of its tables can be read; {name}: {cause}")));
    }
    let mut sheet = combine("tables", members, picked)?;
    sheet.header.unread = unread;
    Ok(sheet)
}

/// The log whose streams are some tables.
pub(crate) fn combine(
    format: &'static str,
    members: Vec<Member>,
    picked: Option<&str>,
) -> Result<Sheet> {
    let mut header = Header { format, named: true, ..Header::default() };
    let chosen = pick(&members.iter().map(|member| &*member.name).collect::<Vec<_>>(), picked)?;
    let mut openers = Vec::new();
    for (member, _) in members.into_iter().zip(chosen).filter(|(_, chosen)| *chosen) {
        let Member { name, place, header: own, open } = member;
        let columns = own.columns.clone();
        openers.push((place, columns.len(), open));
        let stream = Stream { kind: name.clone(), name, table: Some(own), ..Stream::default() };
        header.add_stream(stream, columns);
        limits::FIELDS.check(header.columns.len())?;
    }
    let loader = move |mut roles: &[Option<Role>]| {
        let mut whole = Table::default();
        for (place, width, open) in openers {
            let own = roles.split_off(..width).unwrap_or_default();
            let mut table = load(open, own).map_err(|error| error.within(Some(place.clone())))?;
            whole.notes.extend(table.notes.drain(..).map(|note| format!("{place}: {note}")));
            whole.warnings.extend(table.warnings.drain(..).map(|text| format!("{place}: {text}")));
            whole.rows += table.rows;
            whole.streams.push(table);
        }
        Ok(whole)
    };
    Ok(Sheet { header, loader: Box::new(loader) })
}

fn load(open: Opener, roles: &[Option<Role>]) -> Result<Table> {
    if roles.iter().all(Option::is_none) {
        return Ok(Table::default());
    }
    let sheet = open()?;
    if sheet.header.columns.len() != roles.len() {
        return Err(DataError::format("it changed while it was read"));
    }
    Ok(sheet.load(roles)?.1)
}
