//! MAT files of level 5 (`-v6` and `-v7`), after MathWorks' "MAT-File Format".
//!
//! The elements are walked here, and not by a library, so that every length is checked and
//! unpacking is bounded. Structures become dotted names, and cells and structure arrays runs.

use std::collections::HashMap;
use std::io::Read;
use std::rc::Rc;

use flate2::read::ZlibDecoder;

use crate::array::Array;
use crate::arrays::{Variable, Variables};
use crate::binary::word;
use crate::error::{DataError, Result};
use crate::values::{Kind, Values};
use crate::{guard, limits, memory};

const HEADER: usize = 128;
const MATRIX: u64 = 14;
const COMPRESSED: u64 = 15;
/// Enough of a variable for its class and its shape.
const OPENING: u64 = 512;
const DEEPEST: usize = 16;
const COMPLEX_FLAG: u64 = 0x800;

pub(crate) fn is_mat_file(start: &[u8]) -> bool {
    start.starts_with(b"MATLAB 5.0 MAT")
        || matches!(start.get(124..HEADER), Some(b"\0\x01IM" | b"\x01\0MI"))
}

fn damaged(cause: &str) -> DataError {
    guard::damaged("MAT", cause)
}

pub(crate) fn read(bytes: &[u8]) -> Result<Variables> {
    let (header, mut rest) =
        bytes.split_at_checked(HEADER).ok_or_else(|| damaged("it has no header"))?;
    let mut walk = Walk {
        big_endian: header.ends_with(b"MI"),
        found: Variables::default(),
        places: HashMap::new(),
        arrays: 0,
    };
    let mut unpacked = 0;
    while !rest.iter().all(|byte| *byte == 0) {
        let (mut kind, mut body) = walk.element(&mut rest)?;
        let mut inflated;
        if kind == COMPRESSED {
            let mut stream = ZlibDecoder::new(body);
            let mut tag = [0; 8];
            stream.read_exact(&mut tag).map_err(|error| damaged(&error.to_string()))?;
            let size = word(&tag[4..], walk.big_endian);
            unpacked += size;
            limits::UNPACKED.check(unpacked)?;
            inflated = memory::for_inflating(size, body.len() as u64)?;
            let mut inflate = |count: u64, to: &mut Vec<u8>| {
                let read = stream.by_ref().take(count).read_to_end(to);
                read.map_err(|error| damaged(&error.to_string()))
            };
            let opening = inflate(size.min(OPENING), &mut inflated)? as u64;
            walk.check_shape(&inflated)?;
            // Reading past the end has the checksum tested.
            inflate(size + 8 - opening, &mut inflated)?;
            (kind, body) = (word(&tag[..4], walk.big_endian), &inflated);
        }
        if kind != MATRIX {
            return Err(damaged("an element is no variable"));
        }
        walk.matrix(body, None, 0)?;
    }
    Ok(walk.found)
}

struct Walk {
    big_endian: bool,
    found: Variables,
    /// Where in `found` each name is.
    places: HashMap<String, usize>,
    arrays: usize,
}

impl Walk {
    /// Takes the next element's type and bytes off `rest`.
    fn element<'a>(&self, rest: &mut &'a [u8]) -> Result<(u64, &'a [u8])> {
        let short = || damaged("an element is longer than what holds it");
        let (tag, after) = rest.split_at_checked(8).ok_or_else(short)?;
        let kind = word(&tag[..4], self.big_endian);
        if kind >> 16 != 0 {
            // Up to four bytes share the tag.
            *rest = after;
            return Ok((kind & 0xffff, tag.get(4..4 + (kind >> 16) as usize).ok_or_else(short)?));
        }
        let size = word(&tag[4..], self.big_endian) as usize;
        let body = after.get(..size).ok_or_else(short)?;
        *rest = after
            .get(if kind == COMPRESSED { size } else { size.next_multiple_of(8) }..)
            .unwrap_or_default();
        Ok((kind, body))
    }

    fn words(&self, rest: &mut &[u8]) -> Result<Vec<u64>> {
        Ok(self
            .element(rest)?
            .1
            .chunks_exact(4)
            .take(64)
            .map(|bytes| word(bytes, self.big_endian))
            .collect())
    }

    /// Refuses a variable that is over the limit on rows, from its first bytes.
    fn check_shape(&self, mut opening: &[u8]) -> Result<()> {
        let class = self.words(&mut opening).ok().and_then(|flags| Some(flags.first()? & 0xff));
        if !matches!(class, Some(6..=15)) {
            return Ok(());
        }
        let shape = self.words(&mut opening).unwrap_or_default();
        shape.into_iter().try_for_each(|length| limits::ROWS.check(length))
    }

    fn skip(&mut self, name: &str, what: &'static str) -> Result<()> {
        if self.found.unusable.last().is_none_or(|last| last.0 != name) {
            self.found.unusable.push((name.to_owned(), what));
        }
        Ok(())
    }

    /// `path` is the name of the cell or field that the matrix is in.
    fn matrix(&mut self, mut body: &[u8], path: Option<&str>, depth: usize) -> Result<()> {
        self.arrays += 1;
        limits::ARRAYS.check(self.arrays)?;
        if body.is_empty() || depth > DEEPEST {
            return Ok(());
        }
        let flags =
            *self.words(&mut body)?.first().ok_or_else(|| damaged("a variable has no class"))?;
        let class = flags & 0xff;
        // An opaque object has its name where others have their shape.
        let shape = if class == 17 { Vec::new() } else { self.words(&mut body)? };
        let own = text(self.element(&mut body)?.1);
        let name = path.unwrap_or(&own);
        let count = shape.iter().try_fold(1_u64, |count, length| count.checked_mul(*length));
        let count = count.ok_or_else(|| damaged("a variable's shape is impossible"))?;
        match class {
            // MATLAB keeps the insides of objects in a variable without a name.
            _ if count == 0 || name.is_empty() => Ok(()),
            1 => (0..count).try_for_each(|_| {
                let (_, cell) = self.element(&mut body)?;
                self.matrix(cell, Some(name), depth + 1)
            }),
            2 => self.structure(body, name, count, depth),
            4 => self.skip(name, "text"),
            5 => self.skip(name, "a sparse matrix"),
            6..=15 if flags & COMPLEX_FLAG != 0 => self.skip(name, "complex numbers"),
            6..=15 => self.numbers(body, name, &shape, count),
            _ => self.skip(name, "a MATLAB object, such as a table or a timeseries"),
        }
    }

    fn structure(&mut self, mut body: &[u8], name: &str, count: u64, depth: usize) -> Result<()> {
        let width = self.words(&mut body)?.first().copied().unwrap_or(0).max(1);
        let names = self.element(&mut body)?.1.chunks(width as usize);
        limits::COLUMNS.check(names.len())?;
        let fields: Vec<String> = names.map(text).collect();
        // Simulink's "Structure with time" has an element for each signal, where others have runs.
        let has = |wanted: &str| fields.iter().position(|field| field == wanted);
        let signals = has("values").filter(|_| count > 1 && has("dimensions").is_some());
        let mut taken = Vec::new();
        for element in (1..=count).take_while(|_| !fields.is_empty()) {
            let values = fields.iter().map(|_| Ok(self.element(&mut body)?.1));
            let values = values.collect::<Result<Vec<_>>>()?;
            let Some(signal) = signals else {
                for (field, value) in fields.iter().zip(values) {
                    self.matrix(value, Some(&format!("{name}.{field}")), depth + 1)?;
                }
                continue;
            };
            limits::COLUMNS.check(element)?;
            let label = has("label").and_then(|label| self.characters(values[label]).ok());
            let label = label.filter(|label| !label.is_empty() && !taken.contains(label));
            let parent = name.rfind('.').map_or("", |dot| &name[..=dot]);
            let own = label
                .as_ref()
                .map_or(format!("{name}{element}"), |label| format!("{parent}{label}"));
            taken.extend(label);
            self.matrix(values[signal], Some(&own), depth + 1)?;
        }
        Ok(())
    }

    /// The text of a matrix of characters, which take one byte or two.
    fn characters(&self, mut body: &[u8]) -> Result<String> {
        // Its class, its shape and its name come first.
        (0..3).try_for_each(|_| self.element(&mut body).map(drop))?;
        Ok(match self.element(&mut body)? {
            (4 | 17, bytes) => {
                let units = bytes.chunks_exact(2).map(|unit| word(unit, self.big_endian) as u16);
                String::from_utf16_lossy(&units.take(255).collect::<Vec<_>>())
            }
            (_, bytes) => String::from_utf8_lossy(&bytes[..bytes.len().min(255)]).into_owned(),
        })
    }

    fn numbers(&mut self, mut body: &[u8], name: &str, shape: &[u64], count: u64) -> Result<()> {
        // Whatever the class, MATLAB stores the values in the smallest type that holds them.
        let (kind, bytes) = self.element(&mut body)?;
        let size = match kind {
            1 | 2 => 1,
            3 | 4 => 2,
            5..=7 => 4,
            9 | 12 | 13 => 8,
            _ => return Err(damaged("a variable's numbers have no known type")),
        };
        if (bytes.len() / size) as u64 != count {
            return Err(damaged("a variable's values do not fill its shape"));
        }
        let kind = match kind {
            7 | 9 => Kind::Float,
            1 | 3 | 5 | 12 => Kind::Signed,
            _ => Kind::Unsigned,
        };
        let mut own = Vec::new();
        memory::reserve(&mut own, bytes.len())?;
        own.extend_from_slice(bytes);
        let values = Values {
            bytes: Rc::new(own),
            start: 0,
            record_size: size,
            items_per_record: 1,
            width: size,
            kind,
            big_endian: self.big_endian,
        };
        let shape: Vec<usize> = shape.iter().map(|&length| length as usize).collect();
        let variables = &mut self.found.arrays;
        let place = *self.places.entry(name.to_owned()).or_insert_with(|| {
            variables.push(Variable { name: name.to_owned(), runs: Vec::new() });
            variables.len() - 1
        });
        variables[place].runs.push(Array::new(values, &shape, true));
        limits::COLUMNS.check(variables.len())
    }
}

/// A name, which MATLAB keeps under 64 characters and pads with zeros.
fn text(bytes: &[u8]) -> String {
    bytes.iter().take(255).take_while(|byte| **byte != 0).map(|&byte| char::from(byte)).collect()
}
