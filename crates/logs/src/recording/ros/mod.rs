//! The messages of a topic, whichever kind of file they come from.

mod cursor;
mod decode;
mod definition;
mod json;
mod standard;

use std::borrow::Cow;
use std::io::Read;

use cursor::{Cursor, MISMATCH};
use decode::Walk;
use definition::Definition;

use super::fields::LONGEST_ARRAY;
use super::streams::Streams;
use crate::error::Result;
use crate::limits;
use crate::packed::ZSTD;
use crate::wording::quoted;

/// Why a message cannot be decoded.
type Fault = &'static str;

const TRANSFORM_LISTS: [&str; 2] = ["tf2_msgs/TFMessage", "tf/tfMessage"];
const TRANSFORM: &str = "geometry_msgs/TransformStamped";

enum Encoding {
    Ros1(Definition),
    Cdr(Definition),
    Json,
    /// Why the messages cannot be decoded.
    Unknown(String),
}

pub(super) struct Topic {
    name: String,
    kind: String,
    encoding: Encoding,
}

/// Whether a field that lists text gives names to the items of the arrays after it.
fn lists_names(field: &str) -> bool {
    field.ends_with("name") || field.ends_with("names")
}

/// Whether names tell items apart.
fn are_distinct(names: &[&[u8]]) -> bool {
    let is_new = |at: usize| !names[at].is_empty() && !names[..at].contains(&names[at]);
    names.len() <= LONGEST_ARRAY && (0..names.len()).all(is_new)
}

impl Topic {
    /// `definition` is the text of the type's `.msg` files, or empty if the log does not hold it.
    pub fn new(name: &str, kind: &str, encoding: &str, definition: &[u8]) -> Self {
        let kind = kind.replace("/msg/", "/");
        let parse =
            |is_ros1| Definition::parse(&kind, &String::from_utf8_lossy(definition), is_ros1);
        let encoding = match encoding {
            "ros1" => parse(true).map(Encoding::Ros1),
            "cdr" => parse(false).map(Encoding::Cdr),
            "json" => Ok(Encoding::Json),
            other => Err(format!("messages in {} are not decoded", quoted(other))),
        };
        Self { name: name.to_owned(), kind, encoding: encoding.unwrap_or_else(Encoding::Unknown) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Adds a message that was recorded at a time in ns.
    pub fn read(&self, data: &[u8], recorded: i64, streams: &mut Streams) -> Result<()> {
        if !streams.wants(&self.name) {
            return Ok(());
        }
        let data = match &self.encoding {
            Encoding::Unknown(cause) => return streams.reject(&self.name, cause),
            Encoding::Cdr(_) if data.starts_with(ZSTD) => unpack(data).map(Cow::Owned),
            _ => Ok(Cow::Borrowed(data)),
        };
        let outcome = match &data {
            Ok(data) => self.decode(data, recorded, streams)?,
            Err(fault) => Err(*fault),
        };
        outcome.or_else(|fault| streams.reject(&self.name, fault))
    }

    fn decode(
        &self,
        data: &[u8],
        recorded: i64,
        streams: &mut Streams,
    ) -> Result<Result<(), Fault>> {
        let binary = match &self.encoding {
            Encoding::Ros1(definition) => Some((definition, Cursor::ros1(data))),
            Encoding::Cdr(definition) => match Cursor::cdr(data) {
                Ok(cursor) => Some((definition, cursor)),
                Err(fault) => return Ok(Err(fault)),
            },
            _ => None,
        };
        if let Some((definition, cursor)) = binary
            && TRANSFORM_LISTS.contains(&&*self.kind)
        {
            return self.transforms(Walk::new(definition, cursor), recorded, streams);
        }
        let Some(stream) = streams.find(&self.name, &self.name, &self.kind)? else {
            return Ok(Ok(()));
        };
        let fields = streams.fields(stream);
        let stamp = match binary {
            Some((definition, cursor)) => Walk::new(definition, cursor).whole(fields),
            None => json::read(data, fields),
        };
        match stamp {
            Ok(stamp) => streams.end_message(stream, recorded, stamp).map(Ok),
            Err(fault) => Ok(Err(fault)),
        }
    }

    /// Each pair of frames in `/tf` is a stream of its own, with its own stamps.
    fn transforms(
        &self,
        mut walk: Walk,
        recorded: i64,
        streams: &mut Streams,
    ) -> Result<Result<(), Fault>> {
        let Ok(count) = walk.cursor.count() else { return Ok(Err(MISMATCH)) };
        for _ in 0..count {
            let Ok(frames) = walk.cursor.frames() else { return Ok(Err(MISMATCH)) };
            let [parent, child] = frames.map(String::from_utf8_lossy);
            let [parent, child] = [&parent, &child].map(|frame| frame.trim_start_matches('/'));
            let name = format!("{}.{parent}.{child}", self.name);
            let stream = streams.find(&name, &self.name, TRANSFORM)?;
            match (walk.item(stream.map(|stream| streams.fields(stream))), stream) {
                (Ok(stamp), Some(stream)) => streams.end_message(stream, recorded, stamp)?,
                (Ok(_), None) => {}
                (Err(fault), _) => return Ok(Err(fault)),
            }
        }
        Ok(Ok(()))
    }
}

/// `rosbag2` can compress each message by itself.
fn unpack(data: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    let decoder = zstd::Decoder::with_buffer(data);
    let read =
        decoder.and_then(|decoder| decoder.take(limits::MESSAGE.most).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|_| "its compression is damaged")
}
