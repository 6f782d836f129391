//! HDF5 files, and MAT files of version 7.3, which are HDF5. Groups become dotted names.

mod groups;
mod matlab;

use std::collections::HashMap;
use std::error::Error;
use std::path::Path;
use std::rc::Rc;

use hdf5_pure::{DType, Dataset, File, Group};

use crate::array::Array;
use crate::arrays::{Variable, Variables};
use crate::error::DataError;
use crate::options::ReadOptions;
use crate::table::Sheet;
use crate::values::{Kind, Values};
use crate::{guard, limits, memory};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MAGIC: &[u8] = b"\x89HDF\r\n";
/// Where the magic stands in a file that starts with a block of the user's, as MATLAB's do.
const AFTER_USER_BLOCK: usize = 512;
/// Groups can hold themselves.
const DEEPEST: usize = 16;
/// The bytes of a value once it is read.
const WIDTH: usize = 8;
/// Small whole numbers are pictures if they have two axes of this length beside a third.
const PICTURE_SIDE: u64 = 48;

#[derive(Default)]
struct Walk {
    found: Variables,
    /// Where in `found` each name is.
    places: HashMap<String, usize>,
    is_matlab: bool,
    visited: usize,
    unpacked: u64,
}

fn is_matlab(start: &[u8]) -> bool {
    start.starts_with(b"MATLAB 7.3")
}

pub(crate) fn is_hdf5(start: &[u8]) -> bool {
    let has_magic = |at: usize| start.get(at..).is_some_and(|rest| rest.starts_with(MAGIC));
    has_magic(0) || has_magic(AFTER_USER_BLOCK) || is_matlab(start)
}

pub(crate) fn open(
    path: &Path,
    start: &[u8],
    picked: Option<&str>,
    options: &ReadOptions,
) -> std::result::Result<Sheet, DataError> {
    let mut walk = Walk { is_matlab: is_matlab(start), ..Walk::default() };
    guard::library(if walk.is_matlab { "MAT" } else { "HDF5" }, || {
        let root = File::open_streaming(path)?.root();
        if walk.is_matlab { walk.structure(&root, "", 0) } else { walk.group(&root, "", 0) }
    })?;
    groups::sheet(if walk.is_matlab { "mat" } else { "hdf5" }, walk.found, picked, options)
}

impl Walk {
    fn group(&mut self, group: &Group, prefix: &str, depth: usize) -> Result<()> {
        let (datasets, groups) = (group.datasets()?, group.groups()?);
        self.visited += datasets.len() + groups.len();
        limits::COLUMNS.check(self.visited)?;
        for name in datasets {
            self.dataset(&group.dataset(&name)?, &format!("{prefix}{name}"))?;
        }
        for name in groups.iter().filter(|_| depth < DEEPEST) {
            self.group(&group.group(name)?, &format!("{prefix}{name}."), depth + 1)?;
        }
        Ok(())
    }

    fn skip(&mut self, name: &str, what: &'static str) -> Result<()> {
        if self.found.unusable.last().is_none_or(|last| last.0 != name) {
            self.found.unusable.push((name.to_owned(), what));
        }
        Ok(())
    }

    /// Adds a variable, or a further run to the one of that name.
    fn dataset(&mut self, dataset: &Dataset, name: &str) -> Result<()> {
        let shape = dataset.shape()?;
        let size = shape.iter().fold(WIDTH as u64, |size, length| size.saturating_mul(*length));
        let axes = |least: u64| shape.iter().filter(|length| **length >= least).count();
        let kind = match dataset.dtype()? {
            _ if size == 0 => return self.skip(name, "no values"),
            _ if axes(2) > 3 => return self.skip(name, "pictures, or over three axes"),
            DType::U8 | DType::U16 if axes(2) == 3 && axes(PICTURE_SIDE) >= 2 => {
                return self.skip(name, "pictures");
            }
            DType::F32 | DType::F64 => Kind::Float,
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => Kind::Signed,
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => Kind::Unsigned,
            DType::String | DType::VariableLengthString => return self.skip(name, "text"),
            _ => return self.skip(name, "records or an unusual type"),
        };
        shape.iter().try_for_each(|&length| limits::ROWS.check(length))?;
        self.unpacked = self.unpacked.saturating_add(size);
        limits::UNPACKED.check(self.unpacked)?;
        // The file's bytes, their values and this copy are held at once.
        memory::require(3 * size as usize)?;
        let values = read_values(dataset, kind)?;
        if values.bytes.len() / values.width != size as usize / WIDTH {
            return Err("a dataset's values do not fill its shape".into());
        }
        let mut shape: Vec<_> = shape.iter().map(|&length| length as usize).collect();
        if self.is_matlab {
            shape.reverse();
        }
        let variables = &mut self.found.arrays;
        let place = *self.places.entry(name.to_owned()).or_insert_with(|| {
            variables.push(Variable { name: name.to_owned(), runs: Vec::new() });
            variables.len() - 1
        });
        variables[place].runs.push(Array::new(values, &shape, self.is_matlab));
        Ok(limits::COLUMNS.check(variables.len())?)
    }
}

fn read_values(dataset: &Dataset, kind: Kind) -> Result<Values> {
    let (bytes, width): (Vec<u8>, _) = match (kind, dataset.dtype()?) {
        (_, DType::F32) => {
            (dataset.read_f32()?.into_iter().flat_map(f32::to_le_bytes).collect(), 4)
        }
        (Kind::Float, _) => {
            (dataset.read_f64()?.into_iter().flat_map(f64::to_le_bytes).collect(), WIDTH)
        }
        (Kind::Signed, _) => {
            (dataset.read_i64()?.into_iter().flat_map(i64::to_le_bytes).collect(), WIDTH)
        }
        _ => (dataset.read_u64()?.into_iter().flat_map(u64::to_le_bytes).collect(), WIDTH),
    };
    let bytes = Rc::new(bytes);
    Ok(Values {
        bytes,
        start: 0,
        record_size: width,
        items_per_record: 1,
        width,
        kind,
        big_endian: false,
    })
}
