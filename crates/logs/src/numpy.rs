//! NPY and NPZ files. Pickled arrays are never loaded.

use npyz::{DType, Endianness, NpyHeader, Order, TimeUnits, TypeChar, TypeStr};

use crate::archive::{Archive, unpack};
use crate::array::{Array, Values};
use crate::arrays::{Variable, Variables};
use crate::error::Result;
use crate::{binary, guard, limits};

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
        let mut bytes = Vec::new();
        unpack(archive, index, &mut bytes)?;
        let found = read_npy(&bytes, name)?;
        all.arrays.extend(found.arrays);
        all.unusable.extend(found.unusable);
    }
    Ok(all)
}

pub(crate) fn read_npy(bytes: &[u8], name: &str) -> Result<Variables> {
    let damaged = |cause: &str| guard::damaged("NumPy", cause);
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
    if length > LONGEST_HEADER.min(bytes.len()) || nesting.max() > Some(6) {
        return Err(damaged("its header is too long or too deep"));
    }
    let mut data = bytes;
    let header = guard::library("NumPy", || Ok(NpyHeader::from_reader(&mut data)?))?;
    let mut found = Variables::default();
    let shown = if name.is_empty() { "the array" } else { name };
    let Some(size) = header.dtype().num_bytes().filter(|_| !header.uses_pickled_array()) else {
        found.unusable.push((shown.into(), "pickled Python objects, which are never loaded"));
        return Ok(found);
    };
    let total =
        header.shape().iter().try_fold(size as u64, |total, length| total.checked_mul(*length));
    let total = total.ok_or_else(|| damaged("its shape is impossible"))?;
    limits::UNPACKED.check(total)?;
    let data = data
        .get(..total as usize)
        .ok_or_else(|| damaged("it has fewer values than its shape says"))?;
    if data.is_empty() {
        found.unusable.push((shown.into(), "no values"));
        return Ok(found);
    }
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let by_columns = header.order() == Order::Fortran;
    let fields = match header.dtype() {
        DType::Record(fields) => {
            fields.into_iter().map(|field| (field.name, field.dtype)).collect()
        }
        plain => vec![(String::new(), plain)],
    };
    let mut offset = 0;
    for (field, dtype) in fields {
        let place = offset..offset + dtype.num_bytes().unwrap_or(0);
        offset = place.end;
        let name = [name, &field]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(".");
        let (count, dtype) = match dtype {
            DType::Array(count, inner) if !by_columns => (count as usize, *inner),
            other => (1, other),
        };
        let DType::Plain(kind) = dtype else { continue };
        let Some(width) = place.len().checked_div(count).filter(|width| *width > 0) else {
            continue;
        };
        let items =
            data.chunks_exact(size).flat_map(|record| record[place.clone()].chunks_exact(width));
        match decode(items, &kind) {
            Some(values) => {
                let array = Array::new(values, &[&shape[..], &[count]].concat(), by_columns);
                found.arrays.push(Variable { name, runs: vec![array] });
            }
            None if kind.type_char() == TypeChar::RawData => {}
            None => found.unusable.push((
                if name.is_empty() { shown.into() } else { name },
                "complex numbers or an unusual type",
            )),
        }
    }
    Ok(found)
}

fn decode<'a>(items: impl Iterator<Item = &'a [u8]>, kind: &TypeStr) -> Option<Values> {
    let big = kind.endianness() == Endianness::Big;
    let text = |text: String| text.trim_end_matches('\0').to_owned();
    let size = kind.size_field() as usize;
    match kind.type_char() {
        TypeChar::Float => binary::floats(items, size, big),
        TypeChar::Int => binary::integers(items, size, big, true),
        TypeChar::Uint | TypeChar::Bool => binary::integers(items, size, big, false),
        TypeChar::DateTime | TypeChar::TimeDelta => {
            let per_second = match kind.time_units()? {
                TimeUnits::Second => 1,
                TimeUnits::Millisecond => 1_000,
                TimeUnits::Microsecond => 1_000_000,
                TimeUnits::Nanosecond => 1_000_000_000,
                _ => return None,
            };
            Some(Values::Integers(
                items.map(|item| binary::word(item, big) as i64).collect(),
                Some(per_second),
            ))
        }
        TypeChar::ByteStr => Some(Values::Text(
            items.map(|item| text(String::from_utf8_lossy(item).into())).collect(),
        )),
        TypeChar::UnicodeStr => {
            let chars = |item: &[u8]| {
                item.chunks_exact(4)
                    .filter_map(|c| char::from_u32(binary::word(c, big) as u32))
                    .collect()
            };
            Some(Values::Text(items.map(|item| text(chars(item))).collect()))
        }
        _ => None,
    }
}
