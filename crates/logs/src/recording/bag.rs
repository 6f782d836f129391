//! ROS 1 bags, after the ROS wiki's "Bags/Format/2.0".
//!
//! The records are walked here, because the `rosbag` crate needs the index that a crash leaves out.

use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::chunks::{Chunk, parts_to_read, written_length};
use super::ros::Topic;
use super::streams::Streams;
use crate::binary::word;
use crate::error::DataError;
use crate::{guard, limits};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(super) const MAGIC: &[u8] = b"#ROSBAG V2.0\n";
const MESSAGE: u64 = 2;
const CHUNK: u64 = 5;
const CHUNK_INFO: u64 = 6;
const CONNECTION: u64 = 7;
const LONGEST_HEADER: u64 = 1 << 20;
/// Bytes read at a time.
const BLOCK: usize = 1 << 17;

/// A list of `name=value`, each with its length in front.
struct Header(Vec<u8>);

impl Header {
    /// The header of the next record and the length of its data, unless the input has ended.
    fn next(input: &mut dyn BufRead) -> Result<Option<(Self, u64)>> {
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let length = |input: &mut dyn BufRead| -> io::Result<u64> {
            let mut bytes = [0; 4];
            input.read_exact(&mut bytes).map(|()| word(&bytes, false))
        };
        let size = length(input)?;
        if size > LONGEST_HEADER {
            return Err("a record has no header".into());
        }
        Ok(Some((Self(take(input, size)?), length(input)?)))
    }

    fn field(&self, name: &str) -> Result<&[u8]> {
        let mut rest = &self.0[..];
        while let Some((length, after)) = rest.split_at_checked(4)
            && let Some((field, after)) = after.split_at_checked(word(length, false) as usize)
        {
            if let Some([b'=', value @ ..]) = field.strip_prefix(name.as_bytes()) {
                return Ok(value);
            }
            rest = after;
        }
        Err(format!("a record has no field `{name}`").into())
    }

    fn number(&self, name: &str) -> Result<u64> {
        Ok(word(self.field(name)?, false))
    }
}

fn cut() -> Box<dyn Error> {
    io::Error::new(ErrorKind::UnexpectedEof, "a record is longer than what holds it").into()
}

fn take(input: &mut dyn BufRead, size: u64) -> Result<Vec<u8>> {
    limits::MESSAGE.check(size)?;
    let mut bytes = Vec::with_capacity(BLOCK.min(size as usize));
    if input.take(size).read_to_end(&mut bytes)? as u64 == size { Ok(bytes) } else { Err(cut()) }
}

fn skip(input: &mut dyn BufRead, mut size: u64) -> Result<()> {
    while size > 0 {
        let held = size.min(input.fill_buf()?.len() as u64);
        if held == 0 {
            return Err(cut());
        }
        input.consume(held as usize);
        size -= held;
    }
    Ok(())
}

#[derive(Default)]
struct Bag {
    topics: HashMap<u64, Topic>,
    /// From the index: where each chunk starts, and its connections.
    chunks: Vec<(u64, Vec<u64>)>,
}

pub(super) fn scan(path: &Path, streams: &mut Streams) -> std::result::Result<(), DataError> {
    guard::library("ROS bag", || {
        let mut file = File::open(path)?;
        let (size, start) = (file.metadata()?.len(), MAGIC.len() as u64);
        let (header, _) = Header::next(&mut part(&mut file, start..size)?)?.ok_or_else(cut)?;
        if header.field("encryptor").is_ok_and(|name| !name.ends_with(b"NoEncryptor")) {
            let error = DataError::format("it is an encrypted ROS bag");
            return Err(error.with_help("run rosbag decrypt").into());
        }
        // The recorder writes the index last, and only then says where it is.
        let written = written_length(&mut file)?;
        let index = Some(header.number("index_pos")?).filter(|at| (start..=written).contains(at));
        let mut bag = Bag::default();
        if let Some(index) = index
            && bag.records(&mut part(&mut file, index..size)?, false, streams).is_err()
        {
            bag = Bag::default();
        }
        let end = index.unwrap_or(written);
        for bytes in parts_to_read(start..end, bag.indexed_chunks(end), streams) {
            let mut input = part(&mut file, bytes.clone())?;
            let Err(error) = bag.records(&mut input, false, streams) else { continue };
            let kind = error.downcast_ref().map(io::Error::kind);
            if index.is_some() || kind != Some(ErrorKind::UnexpectedEof) {
                let place = format!("before byte {}", bytes.end - input.limit());
                return Err(guard::explain("ROS bag", error).near(place).into());
            }
        }
        if index.is_none() {
            streams.note_cut();
        }
        Ok(())
    })
}

fn part(file: &mut File, bytes: Range<u64>) -> io::Result<io::Take<BufReader<&mut File>>> {
    file.seek(SeekFrom::Start(bytes.start))?;
    Ok(BufReader::with_capacity(BLOCK, file).take(bytes.end.saturating_sub(bytes.start)))
}

impl Bag {
    /// The chunks that the index lists, each with all up to the next one.
    fn indexed_chunks(&mut self, end: u64) -> Vec<Chunk<'_>> {
        self.chunks.sort();
        let ends = self.chunks.iter().skip(1).map(|(start, _)| *start).chain([end]);
        let chunks = self.chunks.iter().zip(ends).map(|((start, connections), end)| {
            let name = |id| self.topics.get(id).map(Topic::name);
            let topics = connections.iter().map(name).collect::<Option<_>>().unwrap_or_default();
            Chunk { bytes: *start..end, size: end.saturating_sub(*start), topics }
        });
        chunks.collect()
    }

    fn records(
        &mut self,
        input: &mut dyn BufRead,
        in_chunk: bool,
        streams: &mut Streams,
    ) -> Result<()> {
        while let Some((header, size)) = Header::next(input)? {
            match header.number("op")? {
                MESSAGE => {
                    let topic = self.topics.get(&header.number("conn")?);
                    let topic = topic.ok_or("a message has no connection")?;
                    if !streams.wants(topic.name()) {
                        skip(input, size)?;
                        continue;
                    }
                    let time = header.number("time")?;
                    let recorded = (time & 0xffff_ffff) * 1_000_000_000 + (time >> 32);
                    topic.read(&take(input, size)?, recorded as i64, streams)?;
                }
                CONNECTION => {
                    let about = Header(take(input, size)?);
                    let name = String::from_utf8_lossy(header.field("topic")?);
                    let kind = String::from_utf8_lossy(about.field("type")?);
                    let definition = about.field("message_definition")?;
                    let new = || Topic::new(&name, &kind, "ros1", definition);
                    self.topics.entry(header.number("conn")?).or_insert_with(new);
                }
                CHUNK if !in_chunk => self.chunk(&header, input.take(size), streams)?,
                CHUNK_INFO => {
                    let counts = take(input, size)?;
                    let connections = counts.chunks_exact(8).map(|pair| word(&pair[..4], false));
                    self.chunks.push((header.number("chunk_pos")?, connections.collect()));
                }
                _ => skip(input, size)?,
            }
        }
        Ok(())
    }

    fn chunk(
        &mut self,
        header: &Header,
        mut packed: io::Take<&mut (dyn BufRead + '_)>,
        streams: &mut Streams,
    ) -> Result<()> {
        let size = header.number("size")?;
        // The last chunk of an unfinished bag still has no size. Unless it is compressed, its
        // records are then read as the file's own.
        let is_open = packed.limit() == 0;
        let unpacked: Box<dyn BufRead> = match header.field("compression")? {
            b"none" => Box::new(&mut packed),
            b"bz2" | b"lz4" if is_open => return Err(cut()),
            b"bz2" => Box::new(BufReader::new(bzip2::bufread::BzDecoder::new(&mut packed))),
            b"lz4" => Box::new(BufReader::new(lz4::Decoder::new(&mut packed)?)),
            _ => return Err("a chunk has an unknown compression".into()),
        };
        // Reading past the end has the checksum tested.
        let mut bounded = unpacked.take(size.saturating_add(1));
        self.records(&mut bounded, true, streams)?;
        if bounded.limit() != 1 {
            return Err(cut());
        }
        drop(bounded);
        let rest = packed.limit();
        skip(&mut packed, rest)
    }
}
