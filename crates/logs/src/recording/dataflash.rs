//! ArduPilot's binary logs, after `LogStructure.h` in ArduPilot's source.
//!
//! `ardupilot-binlog` decodes the fields. The messages are framed here, since its own reader passes
//! over damage without a word.

use std::path::Path;

use ardupilot_binlog::{FieldValue, MessageFormat};

use super::fields::{Key, ROOT};
use super::frames::Frames;
use super::streams::Streams;
use crate::binary::{half, word};
use crate::error::Result;

const MAGIC: [u8; 2] = [0xa3, 0x95];
/// A message starts with the magic and its type.
const HEADER: usize = 3;
/// The type and the length of `FMT`, the message that defines the others.
const DEFINITION: (u8, usize) = (0x80, 89);
/// Messages that describe the log, and not the vehicle's motion.
const DESCRIPTIONS: [&str; 5] = ["FMT", "UNIT", "MULT", "PARM", "FILE"];

/// Numbers of events, with which the message `EV` ends.
const ARMED: u8 = 10;
const DISARMED: u8 = 11;

struct Definition {
    /// Half-precision floats, which the library does not know, are whole numbers in it.
    format: MessageFormat,
    /// The letter of each field's type.
    types: Vec<u8>,
    /// The width in bytes and the nanoseconds per tick of the clock at the message's start.
    clock: Option<(usize, i64)>,
    /// The field that tells several sensors or filters apart.
    instance: Option<usize>,
}

struct Walk {
    definitions: Vec<Option<Definition>>,
    /// The latest time, in ns. Older firmware writes some messages without one.
    time: i64,
    is_armed: bool,
}

pub(super) fn scan(path: &Path, streams: &mut Streams) -> Result<()> {
    let mut frames = Frames::open(path)?;
    let mut walk =
        Walk { definitions: (0..=u8::MAX).map(|_| None).collect(), time: 0, is_armed: false };
    while let Some(ahead) = frames.ahead()? {
        let message = walk.frame(ahead);
        message.iter().try_for_each(|bytes| walk.read(bytes[2], &bytes[HEADER..], streams))?;
        let length = message.map(<[u8]>::len);
        frames.advance(length);
    }
    // The format has no mark for its end, but the logger does not stop while the vehicle is armed.
    frames.finish("ArduPilot", walk.is_armed, streams)
}

fn text(bytes: &[u8]) -> String {
    let written = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(written).trim().to_owned()
}

impl Definition {
    fn parse(body: &[u8]) -> Self {
        let (name, types, labels) = (text(&body[2..6]), text(&body[6..22]), text(&body[22..]));
        let labels: Vec<String> = labels.split(',').map(|label| label.trim().to_owned()).collect();
        let clock = match (labels[0].as_str(), types.bytes().next()) {
            ("TimeUS", Some(b'Q' | b'q')) => Some((8, 1000)),
            ("TimeMS", Some(b'I')) => Some((4, 1_000_000)),
            _ => None,
        };
        // `FMTU` marks the instance too, but not every log has that message.
        let counts = labels.get(1).is_some_and(|label| ["I", "C", "Instance"].contains(&&**label));
        let instance = (counts && types.as_bytes().get(1) == Some(&b'B')).then_some(1);
        let (msg_type, msg_len, format) = (body[0], body[1], types.replace('g', "H"));
        let format = MessageFormat { msg_type, msg_len, name, format, labels: labels.into() };
        Self { format, types: types.into_bytes(), clock, instance }
    }

    fn store(&self, values: &[FieldValue], time: i64, streams: &mut Streams) -> Result<()> {
        let instance = self.instance.and_then(|field| values.get(field)?.as_i64());
        let Some(stream) = streams.find_instance(&self.format.name, instance.unwrap_or(0))? else {
            return Ok(());
        };
        let fields = streams.fields(stream);
        let all = values.iter().zip(&*self.format.labels).zip(&self.types).enumerate();
        let signals =
            all.skip(self.clock.iter().len()).filter(|(at, _)| Some(*at) != self.instance);
        for (place, (_, ((value, label), kind))) in signals.enumerate() {
            let Some(node) = fields.child(ROOT, place, Key::Field(label.as_bytes())) else {
                continue;
            };
            match (value, value.as_f64(), kind) {
                (_, Some(bits), b'g') => fields.set(node, half(bits as u16).into()),
                // A latitude or a longitude.
                (_, Some(number), b'L') => fields.set(node, number / 1e7),
                (_, Some(number), _) => fields.set(node, number),
                (FieldValue::Array(items), ..) => {
                    for (index, item) in items.iter().enumerate() {
                        let own = fields.child(node, index, Key::Index(index));
                        own.into_iter().for_each(|own| fields.set(own, f64::from(*item)));
                    }
                }
                _ => {}
            }
        }
        streams.end_message(stream, time, 0)
    }
}

impl Walk {
    /// The message that starts here, if one does.
    fn frame<'a>(&self, ahead: &'a [u8]) -> Option<&'a [u8]> {
        let kind = *ahead.strip_prefix(&MAGIC)?.first()?;
        let length = match kind == DEFINITION.0 {
            true => DEFINITION.1,
            false => self.definitions[usize::from(kind)].as_ref()?.format.msg_len.into(),
        };
        let (message, next) = ahead.split_at_checked(length)?;
        // A message that damage follows may be damaged itself.
        let is_followed = next.iter().zip(MAGIC).all(|(found, wanted)| *found == wanted);
        (length >= HEADER && is_followed).then_some(message)
    }

    fn read(&mut self, kind: u8, body: &[u8], streams: &mut Streams) -> Result<()> {
        if kind == DEFINITION.0 {
            self.definitions[usize::from(body[0])] = Some(Definition::parse(body));
            return Ok(());
        }
        let Some(definition) = &self.definitions[usize::from(kind)] else { return Ok(()) };
        let name = definition.format.name.as_str();
        if name == "FMTU" {
            self.mark_instance(body);
            return Ok(());
        } else if DESCRIPTIONS.contains(&name) {
            return Ok(());
        }
        if let ("EV", Some(&event @ (ARMED | DISARMED))) = (name, body.last()) {
            self.is_armed = event == ARMED;
        }
        if let Some((width, tick)) = definition.clock.filter(|(width, _)| *width <= body.len()) {
            self.time = (word(&body[..width], false) as i64).saturating_mul(tick);
        }
        if !streams.wants(name) {
            return Ok(());
        }
        match definition.format.decode_fields(body) {
            Ok(values) => definition.store(&values, self.time, streams),
            Err(error) => streams.reject(name, &format!("its definition is faulty: {error}")),
        }
    }

    /// `FMTU` has a time, a type, and a letter for the unit of each of its fields.
    fn mark_instance(&mut self, body: &[u8]) {
        let Some([kind, units @ ..]) = body.get(8..25) else { return };
        if let Some(definition) = &mut self.definitions[usize::from(*kind)] {
            definition.instance =
                units.iter().position(|unit| *unit == b'#').or(definition.instance);
        }
    }
}
