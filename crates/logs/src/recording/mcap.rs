//! MCAP, with messages in ROS 1's encoding, in CDR or in JSON.

use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use mcap::records::{Record, SchemaHeader, op};
use mcap::sans_io::{
    LinearReadEvent, LinearReader, LinearReaderOptions, SummaryReadEvent, SummaryReader,
    SummaryReaderOptions,
};
use mcap::{MAGIC, McapError, Summary};

use super::chunks::{Chunk, parts_to_read, written_length};
use super::ros::Topic;
use super::streams::Streams;
use crate::binary::word;
use crate::error::DataError;
use crate::{guard, limits};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Bytes read at a time.
const BLOCK: u64 = 1 << 17;
/// A message has its channel, a number, the time of recording and that of publishing.
const MESSAGE_HEADER: usize = 22;

#[derive(Default)]
struct Channels {
    schemas: HashMap<u16, (SchemaHeader, Vec<u8>)>,
    topics: HashMap<u16, Topic>,
}

pub(super) fn scan(path: &Path, streams: &mut Streams) -> std::result::Result<(), DataError> {
    guard::library("MCAP", || {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut ending = Vec::new();
        file.seek(SeekFrom::Start(size.saturating_sub(MAGIC.len() as u64)))?;
        file.read_to_end(&mut ending)?;
        let is_finished = ending == MAGIC && size > 2 * MAGIC.len() as u64;
        // The messages can be read without the summary, so a damaged one does no harm.
        let summary = is_finished.then(|| read_summary(&mut file, size).ok()).flatten().flatten();
        let summary = summary.unwrap_or_default();
        let end = if is_finished { size } else { written_length(&mut file)? };
        let parts = parts_to_read(0..end, chunks(&summary), streams);
        match Channels::of(&summary).read(&mut file, parts, streams) {
            Err(error) if is_finished || !is_cut(&*error) => {
                let place = format!("before byte {}", file.stream_position()?);
                Err(guard::explain("MCAP", error).near(place).into())
            }
            _ if is_finished => Ok(()),
            _ => {
                streams.note_cut();
                Ok(())
            }
        }
    })
}

/// Whether an error is what the end of an unfinished file gives.
fn is_cut(error: &(dyn Error + 'static)) -> bool {
    use McapError::{ChunkTooLarge, UnexpectedEoc, UnexpectedEof};
    matches!(error.downcast_ref(), Some(UnexpectedEof | UnexpectedEoc | ChunkTooLarge(_)))
}

fn read_summary(file: &mut File, size: u64) -> Result<Option<Summary>> {
    let options = SummaryReaderOptions::default().with_file_size(size);
    let mut reader = SummaryReader::new_with_options(options);
    while let Some(event) = reader.next_event() {
        match event? {
            SummaryReadEvent::ReadRequest(count) => {
                let read = file.read(reader.insert(count.min(BLOCK as usize)))?;
                reader.notify_read(read);
            }
            SummaryReadEvent::SeekRequest(to) => reader.notify_seeked(file.seek(to)?),
        }
    }
    Ok(reader.finish())
}

fn chunks(summary: &Summary) -> Vec<Chunk<'_>> {
    let topic = |id| summary.channels.get(id).map(|channel| channel.topic.as_str());
    let chunks = summary.chunk_indexes.iter().map(|index| {
        let start = index.chunk_start_offset;
        let length = index.chunk_length.saturating_add(index.message_index_length);
        let topics: Option<_> = index.message_index_offsets.keys().map(topic).collect();
        let bytes = start..start.saturating_add(length);
        Chunk { bytes, size: index.uncompressed_size, topics: topics.unwrap_or_default() }
    });
    chunks.collect()
}

fn topic(name: &str, encoding: &str, schema: Option<(&str, &str, &[u8])>) -> Topic {
    let (kind, language, text) = schema.unwrap_or_default();
    let definition = ["ros1msg", "ros2msg"].contains(&language).then_some(text);
    Topic::new(name, kind, encoding, definition.unwrap_or_default())
}

impl Channels {
    fn of(summary: &Summary) -> Self {
        let mut channels = Self::default();
        for (&id, schema) in &summary.schemas {
            let (name, encoding) = (schema.name.clone(), schema.encoding.clone());
            channels
                .schemas
                .insert(id, (SchemaHeader { id, name, encoding }, schema.data.to_vec()));
        }
        for (&id, channel) in &summary.channels {
            let schema = channel.schema.as_ref().map(|s| (&*s.name, &*s.encoding, &*s.data));
            channels.topics.insert(id, topic(&channel.topic, &channel.message_encoding, schema));
        }
        channels
    }

    /// Reads some parts of the file as if they were all of it.
    fn read(
        &mut self,
        file: &mut File,
        parts: Vec<Range<u64>>,
        streams: &mut Streams,
    ) -> Result<()> {
        let options = LinearReaderOptions::default()
            .with_validate_chunk_crcs(true)
            .with_record_length_limit(limits::MESSAGE.most as usize);
        let mut reader = LinearReader::new_with_options(options);
        let mut blocks = parts.into_iter().flat_map(|part| {
            let starts = part.clone().step_by(BLOCK as usize);
            starts.map(move |start| (start, BLOCK.min(part.end - start) as usize))
        });
        while let Some(event) = reader.next_event() {
            match event {
                Ok(LinearReadEvent::ReadRequest(_)) => {
                    let mut read = 0;
                    if let Some((start, length)) = blocks.next() {
                        file.seek(SeekFrom::Start(start))?;
                        file.read_exact(reader.insert(length))?;
                        read = length;
                    }
                    reader.notify_read(read);
                }
                Ok(LinearReadEvent::Record { opcode: op::DATA_END, .. }) => break,
                Ok(LinearReadEvent::Record { opcode, data }) => {
                    self.record(opcode, data, streams)?
                }
                Err(McapError::RecordTooLarge { len, .. }) => limits::MESSAGE.check(len)?,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn record(&mut self, opcode: u8, body: &[u8], streams: &mut Streams) -> Result<()> {
        match opcode {
            op::MESSAGE => {
                let (header, data) =
                    body.split_at_checked(MESSAGE_HEADER).ok_or("a message has no header")?;
                let channel = word(&header[..2], false) as u16;
                let topic = self.topics.get(&channel).ok_or("a message has no channel")?;
                topic.read(data, word(&header[6..14], false) as i64, streams)?;
            }
            op::SCHEMA | op::CHANNEL => match mcap::parse_record(opcode, body)? {
                Record::Schema { header, data } => {
                    self.schemas.insert(header.id, (header, data.into_owned()));
                }
                Record::Channel(channel) => {
                    let schema = self.schemas.get(&channel.schema_id);
                    let schema = schema.map(|(own, text)| (&*own.name, &*own.encoding, &text[..]));
                    let new = || topic(&channel.topic, &channel.message_encoding, schema);
                    self.topics.entry(channel.id).or_insert_with(new);
                }
                _ => {}
            },
            0 => return Err("a record has no type".into()),
            _ => {}
        }
        Ok(())
    }
}
