//! NPY and NPZ files. Pickled arrays are never loaded.

use std::ops::Range;
use std::rc::Rc;

use npyz::{DType, Endianness, NpyHeader, Order, TimeUnits, TypeChar, TypeStr};

use crate::archive::{self, Archive};
use crate::array::Array;
use crate::arrays::{Variable, Variables};
use crate::error::{DataError, Result};
use crate::values::{Kind, Values};
use crate::{guard, limits};

/// NumPy's own bound on a header is 10 kB; this leaves room for many named fields.
const LONGEST_HEADER: usize = 1 << 18;

pub(crate) fn read_npz(archive: &mut Archive, names: &[String]) -> Result<Variables> {
    limits::COLUMNS.check(names.len())?;
    let mut all = Variables::default();
    for (index, name) in names.iter().enumerate() {
        let Some(name) = name.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX"))
        else {
            continue;
        };
        // An array that is over a limit is refused before it is unpacked.
        read_header(&archive::peek(archive, index, 12 + LONGEST_HEADER)?)?;
        let found = read_npy(archive::unpacked(archive, index)?, name)?;
        all.arrays.extend(found.arrays);
        all.unusable.extend(found.unusable);
    }
    Ok(all)
}

fn damaged(cause: &str) -> DataError {
    guard::damaged("NumPy", cause)
}

/// The header at the start of `bytes`, and where the values start.
fn read_header(bytes: &[u8]) -> Result<(NpyHeader, usize)> {
    let length = match *bytes {
        [_, _, _, _, _, _, 1, _, a, b, ..] => usize::from(u16::from_le_bytes([a, b])),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]) as usize,
        _ => return Err(damaged("it has no header")),
    };
    // The parser of Python literals recurses, and backtracks, on every bracket.
    let nesting = bytes.iter().skip(10).take(length).scan(0_i32, |depth, byte| {
        *depth =
            (*depth + i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte))).max(0);
        Some(*depth)
    });
    if length > LONGEST_HEADER.min(bytes.len()) || nesting.max() > Some(8) {
        return Err(damaged("its header is too long or too deep"));
    }
    let mut data = bytes;
    let header = guard::library("NumPy", || Ok(NpyHeader::from_reader(&mut data)?))?;
    let record_size = header.dtype().num_bytes().unwrap_or(0) as u64;
    let total = header.shape().iter().try_fold(record_size, |total, n| total.checked_mul(*n));
    limits::UNPACKED.check(total.ok_or_else(|| damaged("its shape is impossible"))?)?;
    header.shape().iter().try_for_each(|&length| limits::ROWS.check(length))?;
    Ok((header, bytes.len() - data.len()))
}

pub(crate) fn read_npy(bytes: Vec<u8>, name: &str) -> Result<Variables> {
    let (header, start) = read_header(&bytes)?;
    let bytes = Rc::new(bytes);
    let mut found = Variables::default();
    let shown = if name.is_empty() { "the array" } else { name };
    let Some(size) = header.dtype().num_bytes().filter(|_| !header.uses_pickled_array()) else {
        found.unusable.push((shown.into(), "pickled Python objects, which are never loaded"));
        return Ok(found);
    };
    let total = header.shape().iter().fold(size, |total, length| total * *length as usize);
    if bytes.len() - start < total {
        return Err(damaged("it has fewer values than its shape says"));
    }
    if total == 0 {
        found.unusable.push((shown.into(), "no values"));
        return Ok(found);
    }
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let by_columns = header.order() == Order::Fortran;
    for (name, place, dtype) in leaves(name.into(), 0, header.dtype()) {
        let (count, dtype) = match dtype {
            DType::Array(count, inner) if !by_columns => (count as usize, *inner),
            other => (1, other),
        };
        let DType::Plain(plain) = dtype else {
            found.unusable.push((name, "a matrix or several records in each row"));
            continue;
        };
        let Some(width) = place.len().checked_div(count).filter(|width| *width > 0) else {
            continue;
        };
        let big_endian = plain.endianness() == Endianness::Big;
        match kind_of(&plain).filter(|kind| kind.has_width(width)) {
            Some(kind) => {
                let values = Values {
                    bytes: bytes.clone(),
                    start: start + place.start,
                    record_size: size,
                    items_per_record: count,
                    width,
                    kind,
                    big_endian,
                };
                let array = Array::new(values, &[&shape[..], &[count]].concat(), by_columns);
                found.arrays.push(Variable { name, runs: vec![array] });
            }
            None if plain.type_char() == TypeChar::RawData => {}
            None => found.unusable.push((
                if name.is_empty() { shown.into() } else { name },
                "complex numbers or an unusual type",
            )),
        }
    }
    Ok(found)
}

/// The fields of a record and of the records within it, each with its dotted name and its bytes.
fn leaves(name: String, mut offset: usize, dtype: DType) -> Vec<(String, Range<usize>, DType)> {
    let DType::Record(fields) = dtype else {
        return vec![(name, offset..offset + dtype.num_bytes().unwrap_or(0), dtype)];
    };
    let mut all = Vec::new();
    for field in fields {
        let size = field.dtype.num_bytes().unwrap_or(0);
        let name = if name.is_empty() { field.name } else { format!("{name}.{}", field.name) };
        all.extend(leaves(name, offset, field.dtype));
        offset += size;
    }
    all
}

fn kind_of(plain: &TypeStr) -> Option<Kind> {
    Some(match plain.type_char() {
        TypeChar::Float => Kind::Float,
        TypeChar::Int => Kind::Signed,
        TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
        TypeChar::DateTime | TypeChar::TimeDelta => Kind::Ticks(match plain.time_units()? {
            TimeUnits::Second => 1,
            TimeUnits::Millisecond => 1_000,
            TimeUnits::Microsecond => 1_000_000,
            TimeUnits::Nanosecond => 1_000_000_000,
            _ => return None,
        }),
        TypeChar::ByteStr => Kind::Utf8,
        TypeChar::UnicodeStr => Kind::Utf32,
        _ => return None,
    })
}
