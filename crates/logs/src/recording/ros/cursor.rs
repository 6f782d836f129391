//! The bytes of a message, in ROS 1's encoding or in ROS 2's, which is OMG's CDR.

use super::Fault;
use crate::binary::{Number, word};

pub(super) const MISMATCH: Fault = "its bytes do not match the definition of its type";

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    /// Without CDR's header, since alignment counts from its end.
    bytes: &'a [u8],
    position: usize,
    big_endian: bool,
    /// A number is aligned to its width, or to this if it is less.
    alignment: usize,
}

impl<'a> Cursor<'a> {
    pub fn ros1(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, big_endian: false, alignment: 1 }
    }

    pub fn cdr(bytes: &'a [u8]) -> Result<Self, Fault> {
        let (alignment, kind, bytes) = match bytes {
            [0, kind @ (0 | 1), _, _, bytes @ ..] => (8, kind, bytes),
            // The second version of CDR, for types that cannot be extended.
            [0, kind @ (6 | 7), _, _, bytes @ ..] => (4, kind, bytes),
            _ => return Err("it is not in plain CDR"),
        };
        Ok(Self { bytes, position: 0, big_endian: kind % 2 == 0, alignment })
    }

    pub fn is_cdr(&self) -> bool {
        self.alignment > 1
    }

    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.position
    }

    /// The bytes of so many items of one width.
    #[inline]
    pub fn items(&mut self, count: usize, width: usize) -> Result<&'a [u8], Fault> {
        if count == 0 {
            return Ok(&[]);
        }
        let below = width.min(self.alignment) - 1;
        let start = (self.position + below) & !below;
        let rest = self.bytes.get(start..).ok_or(MISMATCH)?;
        let items = rest.get(..count.saturating_mul(width)).ok_or(MISMATCH)?;
        self.position = start + items.len();
        Ok(items)
    }

    #[inline]
    pub fn value(&self, number: Number, bytes: &[u8]) -> f64 {
        number.read(bytes, self.big_endian)
    }

    /// The length of an array or a text.
    #[inline]
    pub fn count(&mut self) -> Result<usize, Fault> {
        Ok(word(self.items(1, 4)?, self.big_endian) as usize)
    }

    pub fn text(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.count()?;
        let text = self.items(length, 1)?;
        Ok(text.strip_suffix(&[0]).unwrap_or(text))
    }

    /// Seconds and nanoseconds, as nanoseconds.
    pub fn time(&mut self) -> Result<i64, Fault> {
        let (seconds, nanoseconds) = (self.count()? as i32, self.count()? as i32);
        Ok(i64::from(seconds) * 1_000_000_000 + i64::from(nanoseconds))
    }

    /// The parent's and the child's frame of the `TransformStamped` that starts here.
    pub fn frames(mut self) -> Result<[&'a [u8]; 2], Fault> {
        // ROS 1 has a sequence number before the stamp.
        self.items(if self.is_cdr() { 2 } else { 3 }, 4)?;
        Ok([self.text()?, self.text()?])
    }
}
