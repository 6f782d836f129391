//! ROS 2 bags in SQLite, as `rosbag2` stores them.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use tempfile::{NamedTempFile, TempPath};

use super::chunks::{SURVEYED_BYTES, written_length};
use super::ros::Topic;
use super::streams::Streams;
use crate::binary::word;
use crate::error::DataError;
use crate::guard;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The survey of a large bag looks at its start, and at so many messages of each later topic.
const SURVEYED_MESSAGES: usize = 200;

pub(super) fn scan(path: &Path, streams: &mut Streams) -> std::result::Result<(), DataError> {
    guard::library("SQLite", || {
        let whole_pages = if has_journal(path) { None } else { copy_if_cut(path)? };
        let is_cut = whole_pages.is_some();
        let database = connect(whole_pages.as_deref().unwrap_or(path))?;
        // Without this, SQLite refuses a file that is shorter than its header says.
        database.pragma_update(None, "writable_schema", is_cut)?;
        let topics = topics(&database)?;
        let wanted = topics.iter().filter(|(_, topic)| streams.wants(topic.name()));
        let mut counts: BTreeMap<i64, usize> = wanted.map(|(id, _)| (*id, 0)).collect();
        let mut read = |counts: &mut _, most_bytes, most_messages| {
            let outcome =
                messages(&database, &topics, counts, (most_bytes, most_messages), streams);
            let is_corrupt = |error: &rusqlite::Error| {
                error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt)
            };
            match outcome {
                Err(error) if is_cut && error.downcast_ref().is_some_and(is_corrupt) => Ok(true),
                other => other,
            }
        };
        if !read(&mut counts, SURVEYED_BYTES, usize::MAX)? {
            for (id, _) in counts.into_iter().filter(|(_, count)| *count == 0) {
                read(&mut BTreeMap::from([(id, 0)]), SURVEYED_BYTES, SURVEYED_MESSAGES)?;
            }
        }
        if is_cut {
            streams.note_cut();
        }
        Ok(())
    })
}

/// A copy of the whole pages of a file that has fewer than its header states. SQLite would take the
/// missing part of a page for zeros.
fn copy_if_cut(path: &Path) -> Result<Option<TempPath>> {
    let (mut file, mut header) = (File::open(path)?, [0; 32]);
    file.read_exact(&mut header)?;
    let page = match word(&header[16..18], true) {
        0 | 1 => 1 << 16,
        size => size,
    };
    let (stated, written) = (page * word(&header[28..], true), written_length(&mut file)?);
    if file.metadata()?.len() >= stated && written + page > stated {
        return Ok(None);
    }
    let mut copy = NamedTempFile::new()?;
    file.rewind()?;
    std::io::copy(&mut file.take(written - written % page), &mut copy)?;
    Ok(Some(copy.into_temp_path()))
}

fn has_journal(path: &Path) -> bool {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-wal");
    Path::new(&journal).metadata().is_ok_and(|about| about.len() > 0)
}

/// Opens a bag without writing beside it, unless a crash has left its last messages in a journal.
fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
    let path = std::path::absolute(path)?;
    if has_journal(&path) {
        return Ok(Connection::open_with_flags(path, flags)?);
    }
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
    let address = format!("file:{escaped}?immutable=1");
    Ok(Connection::open_with_flags(address, flags | OpenFlags::SQLITE_OPEN_URI)?)
}

fn topics(database: &Connection) -> Result<HashMap<i64, Topic>> {
    let has_table = |name: &str| {
        let query = "SELECT count(*) > 0 FROM sqlite_master WHERE type = 'table' AND name = ?1";
        database.query_row(query, [name], |row| row.get::<_, bool>(0))
    };
    if !(has_table("topics")? && has_table("messages")?) {
        let help = "export a table: sqlite3 -header -csv FILE 'select * from TABLE' > log.csv";
        let error = DataError::format("it is an SQLite database, and no ROS 2 bag");
        return Err(error.with_help(help).into());
    }
    // Bags have held their types' definitions since ROS 2 Iron.
    let mut definitions: HashMap<String, String> = HashMap::new();
    if has_table("message_definitions")? {
        let mut query = database.prepare(
            "SELECT topic_type, encoded_message_definition FROM message_definitions \
             WHERE encoding = 'ros2msg'",
        )?;
        let rows = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        definitions = rows.collect::<rusqlite::Result<_>>()?;
    }
    let mut query = database.prepare("SELECT id, name, type, serialization_format FROM topics")?;
    let topics = query.query_map([], |row| {
        let (name, kind, encoding): (String, String, String) =
            (row.get(1)?, row.get(2)?, row.get(3)?);
        let definition = definitions.get(&kind).map_or("", String::as_str);
        Ok((row.get(0)?, Topic::new(&name, &kind, &encoding, definition.as_bytes())))
    })?;
    Ok(topics.collect::<rusqlite::Result<_>>()?)
}

/// Reads and counts the messages of some topics. A survey stops after so many bytes or messages.
/// Says whether all were read.
fn messages(
    database: &Connection,
    topics: &HashMap<i64, Topic>,
    counts: &mut BTreeMap<i64, usize>,
    (most_bytes, most_messages): (u64, usize),
    streams: &mut Streams,
) -> Result<bool> {
    let ids: Vec<String> = counts.keys().map(i64::to_string).collect();
    let mut query = database.prepare(&format!(
        "SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({}) ORDER BY id",
        ids.join(",")
    ))?;
    let (mut rows, mut bytes) = (query.query([])?, 0);
    while let Some(row) = rows.next()? {
        let (id, data) = (row.get(0)?, row.get_ref(2)?.as_blob()?);
        topics.get(&id).ok_or("a message has no topic")?.read(data, row.get(1)?, streams)?;
        let count = counts.entry(id).or_default();
        (*count, bytes) = (*count + 1, bytes + data.len() as u64);
        if streams.is_survey() && (bytes > most_bytes || *count >= most_messages) {
            return Ok(false);
        }
    }
    Ok(true)
}
