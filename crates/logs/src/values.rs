//! The items of an array, kept as the file has them and decoded only when a column is loaded.

use std::rc::Rc;

use crate::binary::{half, word};
use crate::cell::{Decimal, Exact};
use crate::column::Column;

/// What an item's bytes mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Float,
    Signed,
    Unsigned,
    /// A date or a duration, in so many ticks a second.
    Ticks(i64),
    Utf8,
    Utf32,
}

impl Kind {
    /// Whether items of so many bytes can be decoded.
    pub fn has_width(self, width: usize) -> bool {
        match self {
            Self::Float => matches!(width, 2 | 4 | 8),
            Self::Signed | Self::Unsigned | Self::Ticks(_) => (1..=8).contains(&width),
            Self::Utf8 | Self::Utf32 => true,
        }
    }
}

/// Items that lie in records of equal size. A plain array has one item in each record.
pub(crate) struct Values {
    pub bytes: Rc<Vec<u8>>,
    /// Where the first item starts.
    pub start: usize,
    pub record_size: usize,
    pub items_per_record: usize,
    /// The bytes of an item.
    pub width: usize,
    pub kind: Kind,
    pub big_endian: bool,
}

impl Values {
    /// Adds an item to a column. `decimal` is the mark of numbers that are stored as text.
    pub fn push(&self, index: usize, decimal: Decimal, column: &mut Column) {
        let (record, place) = (index / self.items_per_record, index % self.items_per_record);
        let start = self.start + record * self.record_size + place * self.width;
        let item = &self.bytes[start..start + self.width];
        let bits = || word(item, self.big_endian);
        let signed = || {
            let spare = 64 - 8 * self.width;
            (bits() << spare) as i64 >> spare
        };
        let mut push_ticks = |ticks: i64, per_second: i64| match ticks {
            // NumPy's "not a time".
            i64::MIN => column.push_blank(),
            _ => column.push_exact(Exact::from_ticks(ticks, per_second)),
        };
        match (self.kind, self.width) {
            (Kind::Signed, _) => push_ticks(signed(), 1),
            (Kind::Unsigned, _) => push_ticks(bits().try_into().unwrap_or(i64::MIN), 1),
            (Kind::Ticks(per_second), _) => push_ticks(signed(), per_second),
            (Kind::Float, 2) => column.push_single(half(bits() as u16)),
            (Kind::Float, 4) => column.push_single(f32::from_bits(bits() as u32)),
            (Kind::Float, _) => column.push_number(f64::from_bits(bits())),
            (Kind::Utf8, _) => {
                let end = item.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
                column.push_text(&item[..end], decimal);
            }
            (Kind::Utf32, _) => {
                let codes = item.chunks_exact(4).map(|code| word(code, self.big_endian) as u32);
                let text: String = codes.filter_map(char::from_u32).collect();
                column.push_text(text.trim_end_matches('\0').as_bytes(), decimal);
            }
        }
    }
}
