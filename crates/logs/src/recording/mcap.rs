//! MCAP, with messages in ROS 1's encoding, in CDR or in JSON.
//!
//! The `mcap` crate gives the records, unpacked and with their checksums tested. The few fields that
//! are needed are taken from them here, since its parser allocates whatever length a text claims.

use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use mcap::records::op;
use mcap::sans_io::{LinearReadEvent, LinearReader, LinearReaderOptions};
use mcap::{MAGIC, McapError};

use super::chunks::{Chunk, parts_to_read, written_length};
use super::ros::Topic;
use super::streams::Streams;
use crate::binary::word;
use crate::error::DataError;
use crate::{guard, limits};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Bytes read at a time.
const BLOCK: u64 = 1 << 17;
/// A finished file ends with the summary's place, 12 more bytes, and the magic.
const ENDING: usize = 28;

/// What is left of a record.
struct Body<'a>(&'a [u8]);

impl<'a> Body<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        Ok(self.0.split_off(..count).ok_or("a field is longer than its record")?)
    }

    fn number(&mut self, width: usize) -> Result<u64> {
        Ok(word(self.take(width)?, false))
    }

    /// Bytes with their number in front.
    fn bytes(&mut self) -> Result<&'a [u8]> {
        let count = self.number(4)?;
        self.take(count as usize)
    }

    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }
}

/// What the records so far have defined.
#[derive(Default)]
struct Contents {
    /// Each type's name, and its definition if that is in ROS's language.
    schemas: HashMap<u64, (String, Vec<u8>)>,
    topics: HashMap<u64, Topic>,
    /// From the summary: each chunk's bytes, its size when unpacked, and its channels.
    chunks: Vec<(Range<u64>, u64, Vec<u64>)>,
}

pub(super) fn scan(path: &Path, streams: &mut Streams) -> std::result::Result<(), DataError> {
    guard::library("MCAP", || {
        let mut file = File::open(path)?;
        let (size, start) = (file.metadata()?.len(), MAGIC.len() as u64);
        let mut ending = Vec::new();
        file.seek(SeekFrom::Start(size.saturating_sub(ENDING as u64)))?;
        file.read_to_end(&mut ending)?;
        let is_finished = ending.ends_with(MAGIC) && ending.len() == ENDING;
        let summary = is_finished.then(|| word(&ending[..8], false)..size);
        let mut contents = Contents::default();
        // The messages can be read without the summary, so a damaged one does no harm.
        if let Some(summary) = summary.filter(|bytes| (start..size).contains(&bytes.start))
            && contents.read(&mut file, vec![summary], streams).is_err()
        {
            contents = Contents::default();
        }
        let end = if is_finished { size } else { written_length(&mut file)? };
        let parts = parts_to_read(start..end, contents.indexed_chunks(), streams);
        match contents.read(&mut file, parts, streams) {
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

impl Contents {
    fn indexed_chunks(&self) -> Vec<Chunk<'_>> {
        let chunks = self.chunks.iter().map(|(bytes, size, channels)| {
            let name = |id| self.topics.get(id).map(Topic::name);
            let topics = channels.iter().map(name).collect::<Option<_>>().unwrap_or_default();
            Chunk { bytes: bytes.clone(), size: *size, topics }
        });
        chunks.collect()
    }

    /// Reads the records in some parts of the file, up to the end of its data or of its summary.
    fn read(
        &mut self,
        file: &mut File,
        parts: Vec<Range<u64>>,
        streams: &mut Streams,
    ) -> Result<()> {
        let most = limits::MESSAGE.most;
        let options = LinearReaderOptions::default()
            .with_skip_start_magic(true)
            .with_validate_chunk_crcs(true)
            .with_record_length_limit(most as usize);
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
                Ok(LinearReadEvent::Record { opcode: op::DATA_END | op::FOOTER, .. }) => break,
                Ok(LinearReadEvent::Record { opcode, data }) => {
                    self.record(opcode, Body(data), streams)?
                }
                Err(McapError::RecordTooLarge { len, .. }) => {
                    return Err(
                        format!("a record claims {len} bytes, over the limit of {most}").into()
                    );
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn record(&mut self, opcode: u8, mut body: Body, streams: &mut Streams) -> Result<()> {
        match opcode {
            op::MESSAGE => {
                let topic = self.topics.get(&body.number(2)?).ok_or("a message has no channel")?;
                let (_sequence, recorded, _published) =
                    (body.take(4)?, body.number(8)?, body.take(8)?);
                topic.read(body.0, recorded as i64, streams)?;
            }
            op::SCHEMA => {
                let (id, kind, language) = (body.number(2)?, body.text()?, body.text()?);
                let is_ros = ["ros1msg", "ros2msg"].contains(&&*language);
                let definition = if is_ros { body.bytes()?.to_vec() } else { Vec::new() };
                self.schemas.insert(id, (kind, definition));
            }
            op::CHANNEL => {
                let (id, schema) = (body.number(2)?, body.number(2)?);
                let (name, encoding) = (body.text()?, body.text()?);
                let (kind, definition) = match self.schemas.get(&schema) {
                    Some((kind, definition)) => (kind.as_str(), &definition[..]),
                    None if schema == 0 => Default::default(),
                    None => return Err("a channel has no schema".into()),
                };
                self.topics.insert(id, Topic::new(&name, kind, &encoding, definition));
            }
            op::CHUNK_INDEX => {
                let (_times, start, length) = (body.take(16)?, body.number(8)?, body.number(8)?);
                let channels = body.bytes()?.chunks_exact(10).map(|entry| word(&entry[..2], false));
                let end = start.saturating_add(length).saturating_add(body.number(8)?);
                let (_codec, _packed_size, size) = (body.bytes()?, body.take(8)?, body.number(8)?);
                self.chunks.push((start..end, size, channels.collect()));
            }
            0 => return Err("a record has no type".into()),
            _ => {}
        }
        Ok(())
    }
}
