//! PX4's ULog, after the "ULog File Format" page of PX4's manual.
//!
//! `px4-ulog` parses the definitions. The messages are framed here, since it stops at the first
//! damaged one and decodes every topic.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::path::Path;

use px4_ulog::stream_parser::LogParser;
use px4_ulog::stream_parser::model::{FlattenedFieldType as Type, FlattenedFormat};

use super::frames::Frames;
use super::streams::Streams;
use crate::binary::{Number, word};
use crate::error::DataError;
use crate::guard;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(super) const MAGIC: &[u8] = b"ULog\x01\x12\x35";
const FILE_HEADER: usize = 16;
/// A message starts with its size and a letter for its type.
const MESSAGE_HEADER: usize = 3;
/// The body of the message of flags, which ends with three offsets of appended data.
const FLAGS: usize = 40;
/// A writer may leave out the padding at a message's end, or keep it.
const PADDING: usize = 7;

struct Subscription {
    format: FlattenedFormat,
    instance: u8,
}

/// What is known since the file's header.
#[derive(Default)]
struct Session {
    /// Where in the file that header is.
    start: u64,
    flags: Vec<u8>,
    definitions: BTreeMap<String, Vec<u8>>,
    formats: HashMap<String, FlattenedFormat>,
    subscriptions: HashMap<u16, Subscription>,
}

pub(super) fn scan(path: &Path, streams: &mut Streams) -> std::result::Result<(), DataError> {
    let mut frames = Frames::open(path)?;
    guard::library("ULog", || {
        let mut session = Session::default();
        loop {
            let (position, is_in_step) = (frames.position, frames.is_in_step());
            let Some(ahead) = frames.ahead()? else { return Ok(()) };
            let length = if ahead.starts_with(MAGIC) && ahead.len() >= FILE_HEADER {
                session = Session { start: position, ..Session::default() };
                Some(FILE_HEADER)
            } else if let Some(rest) = session.cut_by_appended_data(position, ahead) {
                streams.note_cut();
                Some(rest)
            } else if let Some((kind, body)) = session.frame(ahead, is_in_step) {
                session.read(kind, body, streams)?;
                Some(MESSAGE_HEADER + body.len())
            } else {
                None
            };
            frames.advance(length);
        }
    })?;
    frames.finish("ULog", false, streams)
}

fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    [&(body.len() as u16).to_le_bytes()[..], &[kind], body].concat()
}

impl Session {
    /// After a fault, PX4 appends its report wherever the log ended. Gives the bytes up to there, if
    /// that is inside the next message.
    fn cut_by_appended_data(&self, position: u64, ahead: &[u8]) -> Option<usize> {
        let length = MESSAGE_HEADER as u64 + word(ahead.get(..2)?, false);
        let offsets = self.flags.get(16..FLAGS)?.chunks(8).map(|bytes| word(bytes, false));
        let mut rests = offsets.filter_map(|offset| offset.checked_sub(position - self.start));
        rests
            .find(|rest| (1..length.min(ahead.len() as u64)).contains(rest))
            .map(|rest| rest as usize)
    }

    /// The type and the body of the message that starts here, if one does.
    fn frame<'a>(&self, ahead: &'a [u8], is_in_step: bool) -> Option<(u8, &'a [u8])> {
        let (header, rest) = ahead.split_at_checked(MESSAGE_HEADER)?;
        let (body, next) = rest.split_at_checked(word(&header[..2], false) as usize)?;
        // A message that damage follows may be damaged itself.
        let is_followed = next.get(2).is_none_or(u8::is_ascii_uppercase) || next.starts_with(MAGIC);
        let is_sound = match header[2] {
            b'D' => {
                let id = word(body.get(..2)?, false) as u16;
                let size = usize::from(self.subscriptions.get(&id)?.format.size());
                (size..=size + PADDING).contains(&body.len())
            }
            b'A' if !is_in_step => {
                self.definitions.contains_key(str::from_utf8(body.get(3..)?).ok()?)
            }
            kind => is_in_step && kind.is_ascii_uppercase(),
        };
        (is_sound && is_followed).then_some((header[2], body))
    }

    fn read(&mut self, kind: u8, body: &[u8], streams: &mut Streams) -> Result<()> {
        match (kind, body) {
            (b'B', _) if self.formats.is_empty() => self.flags = body.to_vec(),
            (b'F', _) => {
                let name = body.split(|byte| *byte == b':').next().unwrap_or_default();
                self.definitions.insert(String::from_utf8_lossy(name).into_owned(), body.to_vec());
            }
            (b'A', [instance, low, high, name @ ..]) => {
                if self.formats.len() != self.definitions.len() {
                    self.formats = self.flatten()?;
                }
                if let Some(format) = self.formats.get(&*String::from_utf8_lossy(name)) {
                    let subscription = Subscription { format: format.clone(), instance: *instance };
                    self.subscriptions.insert(u16::from_le_bytes([*low, *high]), subscription);
                }
            }
            (b'D', [low, high, ..]) => {
                self.subscriptions[&u16::from_le_bytes([*low, *high])].read(body, streams)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Has the library lay out every definition, by subscribing to each.
    fn flatten(&self) -> Result<HashMap<String, FlattenedFormat>> {
        let mut bytes = MAGIC.to_vec();
        bytes.resize(FILE_HEADER, 0);
        bytes.extend(message(b'B', if self.flags.is_empty() { &[0; FLAGS] } else { &self.flags }));
        bytes.extend(self.definitions.values().flat_map(|body| message(b'F', body)));
        let numbered = || self.definitions.keys().zip(0..=u16::MAX);
        for (name, id) in numbered() {
            bytes.extend(message(b'A', &[&[0][..], &id.to_le_bytes(), name.as_bytes()].concat()));
        }
        let mut parser = LogParser::default();
        parser.consume_bytes(&bytes).map_err(|error| error.description)?;
        let mut parsed = parser.get_final_data_format();
        let format = |(name, id): (&String, u16)| {
            Some((name.clone(), parsed.get_message_description(id)?.0.clone()))
        };
        Ok(numbered().filter_map(format).collect())
    }
}

impl Subscription {
    fn read(&self, body: &[u8], streams: &mut Streams) -> Result<()> {
        let topic = &self.format.message_name;
        if !streams.wants(topic) {
            return Ok(());
        }
        let Some(clock) = &self.format.timestamp_field else {
            return Ok(streams.reject(topic, "it has no timestamp")?);
        };
        let Some(stream) = streams.find_instance(topic, self.instance.into())? else {
            return Ok(());
        };
        let is_survey = streams.is_survey();
        let fields = streams.fields(stream);
        // Every message of a topic has the same fields.
        if !is_survey || fields.rows == 0 {
            let values = self.format.fields.iter().filter(|field| field.offset != clock.offset);
            let numbers = values.filter_map(|field| Some((field, number(&field.field_type)?)));
            for (place, (field, number)) in numbers.enumerate() {
                let bytes = &body[field.offset.into()..][..number.width()];
                fields.set_field(place, &field.flattened_field_name, number.read(bytes, false));
            }
        }
        let microseconds = clock.parse_timestamp(body) as i64;
        Ok(streams.end_message(stream, microseconds.saturating_mul(1000), 0)?)
    }
}

fn number(kind: &Type) -> Option<Number> {
    Some(match kind {
        Type::Int8 => Number::Signed(1),
        Type::Int16 => Number::Signed(2),
        Type::Int32 => Number::Signed(4),
        Type::Int64 => Number::Signed(8),
        Type::UInt8 | Type::Bool => Number::Unsigned(1),
        Type::UInt16 => Number::Unsigned(2),
        Type::UInt32 => Number::Unsigned(4),
        Type::UInt64 => Number::Unsigned(8),
        Type::Float => Number::Single,
        Type::Double => Number::Double,
        Type::Char => return None,
    })
}
