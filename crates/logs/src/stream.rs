//! Logs that are several streams, each with its own clock.

use std::ops::Range;

use crate::header::{Header, Heading};
use crate::names::wildcard_match;
use crate::wording::{listed, quoted};
use crate::{DataError, ErrorKind, Result};

/// A topic of a recording, or one table of a folder.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stream {
    /// Its name, with which those of its columns start.
    pub name: String,
    /// The type of its messages, such as `sensor_msgs/JointState`. A table has its name here.
    pub kind: String,
    /// Its place among the log's columns.
    pub columns: Range<usize>,
    /// For a table, its own header. Its time is then one of its columns, and it has no [`Times`].
    pub table: Option<Header>,
}

/// When each message of a topic was sent and received.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Times {
    /// The recorder's clock, in ns.
    pub recorded: Vec<i64>,
    /// The sender's clock in ns, with 0 for a message without a stamp. It is empty if none has one.
    pub stamps: Vec<i64>,
    /// The message's place in the file, among those that were loaded from any topic.
    pub order: Vec<u32>,
}

impl Header {
    /// The stream that a column belongs to, and the column's place in it.
    pub fn stream_of(&self, column: usize) -> Option<(usize, usize)> {
        let index = self.streams.partition_point(|stream| stream.columns.end <= column);
        Some((index, column - self.streams.get(index)?.columns.start))
    }

    /// Adds a stream. Its columns get its name in front, and keep their own as an alias.
    pub(crate) fn add_stream(&mut self, mut stream: Stream, columns: Vec<Heading>) {
        let first = self.columns.len();
        stream.columns = first..first + columns.len();
        for column in columns {
            let qualified = |name: &str| format!("{}.{name}", stream.name);
            let by_joint = column.named_by.and(column.alias.as_deref()).map(qualified);
            self.columns.push(Heading {
                name: qualified(&column.name),
                alias: by_joint.or_else(|| Some(column.name.clone())),
                named_by: column.named_by.map(|index| first + index),
                ..column
            });
        }
        self.streams.push(stream);
    }
}

/// Which of the streams are named in `picked`, a list with commas that may hold wildcards.
pub(crate) fn pick(names: &[&str], picked: Option<&str>) -> Result<Vec<bool>> {
    let mut chosen = vec![picked.is_none(); names.len()];
    for pattern in picked.iter().flat_map(|picked| picked.split(',')).map(str::trim) {
        let covers = |name: &str| {
            let name = name.trim_start_matches('/');
            let pattern = pattern.trim_start_matches('/');
            wildcard_match(pattern, name) || wildcard_match(&format!("{pattern}.*"), name)
        };
        if !names.iter().any(|name| covers(name)) {
            return Err(DataError::new(
                ErrorKind::Column,
                format!("no stream {}", quoted(pattern)),
            )
            .with_help(format!("the log has {}", listed(names))));
        }
        chosen.iter_mut().zip(names).for_each(|(chosen, name)| *chosen |= covers(name));
    }
    Ok(chosen)
}
