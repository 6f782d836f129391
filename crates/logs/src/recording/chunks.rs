//! Which parts of a file of chunks need reading.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use super::streams::Streams;

/// The survey of a larger file looks at about so many bytes, spread evenly over it.
pub(super) const SURVEYED_BYTES: u64 = 32 << 20;
/// It also looks at each topic's first chunks.
const FIRST_CHUNKS: usize = 3;

/// What a file's index says of a chunk.
pub(super) struct Chunk<'a> {
    pub bytes: Range<u64>,
    /// Its size when unpacked.
    pub size: u64,
    /// The topics that it has messages of; none if the index does not tell.
    pub topics: Vec<&'a str>,
}

/// The parts of `whole` that are left without the chunks that hold nothing wanted.
pub(super) fn parts_to_read(
    whole: Range<u64>,
    mut chunks: Vec<Chunk>,
    streams: &Streams,
) -> Vec<Range<u64>> {
    chunks.sort_by_key(|chunk| chunk.bytes.start);
    let size = chunks.iter().fold(0_u64, |size, chunk| size.saturating_add(chunk.size));
    let stride = size.div_ceil(SURVEYED_BYTES).max(1);
    let (mut parts, mut start, mut seen) = (Vec::new(), whole.start, HashMap::new());
    for (chunk, index) in chunks.iter().zip(0_u64..) {
        let mut is_needed = chunk.topics.is_empty();
        for &topic in &chunk.topics {
            let earlier = seen.entry(topic).or_insert(0);
            let is_sampled = *earlier < FIRST_CHUNKS || index.is_multiple_of(stride);
            is_needed |= if streams.is_survey() { is_sampled } else { streams.wants(topic) };
            *earlier += 1;
        }
        let Range { start: from, end: to } = chunk.bytes;
        if !is_needed && start <= from && from < to && to <= whole.end {
            parts.push(start..from);
            start = to;
        }
    }
    parts.push(start..whole.end);
    parts.retain(|part| !part.is_empty());
    parts
}

/// The length of a file without the zeros that a loss of power leaves at its end.
pub(super) fn written_length(file: &mut File) -> io::Result<u64> {
    const BLOCK: u64 = 1 << 16;
    const MOST_ZEROS: u64 = 256 << 20;
    let size = file.metadata()?.len();
    let (mut end, mut block) = (size, Vec::new());
    while end > 0 && size - end < MOST_ZEROS {
        let start = file.seek(SeekFrom::Start(end.saturating_sub(BLOCK)))?;
        block.clear();
        file.by_ref().take(end - start).read_to_end(&mut block)?;
        if let Some(last) = block.iter().rposition(|byte| *byte != 0) {
            return Ok(start + last as u64 + 1);
        }
        end = start;
    }
    Ok(end)
}
