//! Files that are a plain row of messages, in which reading can resume after damage.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::streams::Streams;
use crate::error::{DataError, Result};
use crate::guard;
use crate::wording::counted;

/// Bytes read at a time.
const BLOCK: usize = 1 << 20;
/// The search for the next message ends after so many bytes.
const LONGEST_SEARCH: u64 = 16 << 20;
/// No message is longer, so a longer rest is more than a cut.
const LONGEST_MESSAGE: u64 = 1 << 17;
/// A file is refused if more than this share of it is damaged.
const MOST_DAMAGE: f64 = 0.1;

pub(super) struct Frames {
    file: File,
    size: u64,
    buffer: Vec<u8>,
    /// Where in the buffer the next message starts.
    start: usize,
    /// Where in the file it does.
    pub position: u64,
    /// The bytes that were passed over since the last message.
    searched: u64,
    /// The start and the length of each damaged stretch.
    damage: Vec<(u64, u64)>,
}

impl Frames {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(DataError::io)?;
        let size = file.metadata().map_err(DataError::io)?.len();
        let (buffer, damage) = (Vec::new(), Vec::new());
        Ok(Self { file, size, buffer, start: 0, position: 0, searched: 0, damage })
    }

    /// What follows: more than any message with the start of the next, unless the file ends first.
    pub fn ahead(&mut self) -> Result<Option<&[u8]>> {
        let held = (self.buffer.len() - self.start) as u64;
        if held < LONGEST_MESSAGE && self.position + held < self.size {
            self.buffer.drain(..std::mem::take(&mut self.start));
            let mut block = self.file.by_ref().take(BLOCK as u64);
            block.read_to_end(&mut self.buffer).map_err(DataError::io)?;
        }
        let ahead = &self.buffer[self.start..];
        Ok((!ahead.is_empty() && self.searched < LONGEST_SEARCH).then_some(ahead))
    }

    /// Whether the last bytes were a message.
    pub fn is_in_step(&self) -> bool {
        self.searched == 0
    }

    /// Moves past a message of some length, or past one byte if none starts here.
    pub fn advance(&mut self, message: Option<usize>) {
        match message {
            Some(_) if self.searched > 0 => {
                self.damage.push((self.position - self.searched, self.searched));
                self.searched = 0;
            }
            Some(_) => {}
            None => self.searched += 1,
        }
        self.start += message.unwrap_or(1);
        self.position += message.unwrap_or(1) as u64;
    }

    /// Says what was not read, and refuses a file of which that is much. `is_unfinished` says
    /// that the messages themselves show a cut.
    pub fn finish(self, format: &str, is_unfinished: bool, streams: &mut Streams) -> Result<()> {
        let end = self.position - self.searched;
        if let Some((first, _)) = self.damage.first() {
            let lost: u64 = self.damage.iter().map(|(_, length)| length).sum();
            if lost as f64 > MOST_DAMAGE * end as f64 {
                let cause = format!("{lost} of its {} bytes are no messages", self.size);
                return Err(guard::damaged(format, &cause).at(format!("byte {first}")));
            }
            let places = counted(self.damage.len(), "place");
            streams.warn(format!(
                "it is damaged in {places}, the first at byte {first}; {lost} bytes are left out"
            ));
        }
        match self.size.saturating_sub(end) {
            0 if !is_unfinished => {}
            0..=LONGEST_MESSAGE => streams.note_cut(),
            rest => streams.warn(format!(
                "it is cut off or damaged at byte {end}, and the {rest} bytes after that are left out"
            )),
        }
        Ok(())
    }
}
