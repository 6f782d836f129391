//! Recordings of messages: ULog, ArduPilot's logs, ROS bags and MCAP.
//!
//! A format only walks its file and hands each message to [`Streams`]. That is done twice: a survey
//! finds the streams and their fields, and loading keeps the values of those that have a role.

mod bag;
mod chunks;
mod dataflash;
mod fields;
mod frames;
mod mcap;
mod ros;
mod sqlite;
mod streams;
mod ulog;

use std::path::Path;

use streams::Streams;

use crate::column::Role;
use crate::error::Result;
use crate::packed::Unpacked;
use crate::table::Sheet;

/// A format of recordings.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    name: &'static str,
    magic: &'static [u8],
    scan: fn(&Path, &mut Streams) -> Result<()>,
}

const FORMATS: [Format; 5] = [
    Format { name: "ulog", magic: ulog::MAGIC, scan: ulog::scan },
    Format { name: "ardupilot", magic: b"\xa3\x95\x80", scan: dataflash::scan },
    Format { name: "ros1", magic: bag::MAGIC, scan: bag::scan },
    Format { name: "mcap", magic: b"\x89MCAP", scan: mcap::scan },
    Format { name: "ros2", magic: b"SQLite format 3", scan: sqlite::scan },
];

impl Format {
    /// The format of a file that starts with these bytes.
    pub fn of(start: &[u8]) -> Option<Self> {
        FORMATS.into_iter().find(|format| start.starts_with(format.magic))
    }
}

/// The streams of a recording, which may be split over several files.
pub(crate) fn open(files: Vec<(Unpacked, Format)>, picked: Option<&str>) -> Result<Sheet> {
    let format = files.first().map_or("", |(_, format)| format.name);
    let scan = move |streams: &mut Streams| {
        files.iter().try_for_each(|(file, format)| {
            let part = (files.len() > 1).then(|| file.name());
            streams.start_file(part.clone());
            (format.scan)(file.path(), streams).map_err(|error| error.within(part))
        })
    };
    let mut streams = Streams::default();
    scan(&mut streams)?;
    let header = streams.header(format, picked)?;
    let loader = move |roles: &[Option<Role>]| {
        streams.want(roles);
        scan(&mut streams)?;
        Ok(streams.into_table())
    };
    Ok(Sheet { header, loader: Box::new(loader) })
}
