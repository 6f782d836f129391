//! HDF5 files, and MAT files of version 7.3, which are HDF5. Groups become dotted names.

mod groups;
mod matlab;
mod types;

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
use crate::values::Values;
use crate::{guard, limits, memory};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MAGIC: &[u8] = b"\x89HDF\r\n";
/// Where the magic stands in a file that starts with a block of the user's, as MATLAB's do.
const AFTER_USER_BLOCK: usize = 512;
/// Groups can hold themselves.
const DEEPEST: usize = 16;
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

    /// Adds a variable for each number in a dataset's elements, or a further run to one of its name.
    fn dataset(&mut self, dataset: &Dataset, name: &str) -> Result<()> {
        let (shape, datatype) = (dataset.shape()?, dataset.datatype()?);
        let record_size = datatype.type_size() as usize;
        let size =
            shape.iter().fold(record_size as u64, |size, length| size.saturating_mul(*length));
        let axes = |least: u64| shape.iter().filter(|length| **length >= least).count();
        match dataset.dtype()? {
            _ if size == 0 => return self.skip(name, "no values"),
            _ if axes(2) > 3 => return self.skip(name, "pictures, or over three axes"),
            DType::U8 | DType::U16 if axes(2) == 3 && axes(PICTURE_SIDE) >= 2 => {
                return self.skip(name, "pictures");
            }
            DType::Compound(_) if self.is_matlab => return self.skip(name, "complex numbers"),
            _ => {}
        }
        let mut bytes = None;
        for leaf in types::leaves(name.to_owned(), 0, &datatype) {
            let (kind, width, big_endian) = match leaf.number {
                Ok(_) if leaf.count == 0 => continue,
                Ok(number) => number,
                Err(what) => {
                    self.skip(&leaf.name, what)?;
                    continue;
                }
            };
            if leaf.offset.saturating_add(leaf.count * width) > record_size {
                return Err("a field lies outside its record".into());
            }
            let bytes = match &bytes {
                Some(bytes) => Rc::clone(bytes),
                None => bytes.insert(self.read(dataset, &shape, size)?).clone(),
            };
            let (start, items_per_record) = (leaf.offset, leaf.count);
            let values =
                Values { bytes, start, record_size, items_per_record, width, kind, big_endian };
            let mut axes: Vec<_> =
                shape.iter().map(|&length| length as usize).chain([leaf.count]).collect();
            if self.is_matlab {
                axes.reverse();
            }
            self.add(leaf.name, Array::new(values, &axes, self.is_matlab))?;
        }
        Ok(())
    }

    fn read(&mut self, dataset: &Dataset, shape: &[u64], size: u64) -> Result<Rc<Vec<u8>>> {
        shape.iter().try_for_each(|&length| limits::ROWS.check(length))?;
        self.unpacked = self.unpacked.saturating_add(size);
        limits::UNPACKED.check(self.unpacked)?;
        // The file's chunks and their values are held at once.
        memory::require(2 * size as usize)?;
        let bytes = dataset.read_raw()?;
        if bytes.len() as u64 != size {
            return Err("a dataset's values do not fill its shape".into());
        }
        Ok(Rc::new(bytes))
    }

    fn add(&mut self, name: String, run: Array) -> Result<()> {
        let variables = &mut self.found.arrays;
        let place = *self.places.entry(name.clone()).or_insert_with(|| {
            variables.push(Variable { name, runs: Vec::new() });
            variables.len() - 1
        });
        variables[place].runs.push(run);
        Ok(limits::COLUMNS.check(variables.len())?)
    }
}
