//! HDF5 files. Groups become dotted names.

use std::error::Error;
use std::path::Path;
use std::rc::Rc;

use hdf5_pure::{DType, Dataset, File, Group};

use crate::array::Array;
use crate::arrays::{Variable, Variables};
use crate::error::DataError;
use crate::values::{Kind, Values};
use crate::{guard, limits, memory};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Groups can hold themselves.
const DEEPEST: usize = 16;
/// The bytes of a value once it is read.
const WIDTH: usize = 8;

#[derive(Default)]
struct Walk {
    found: Variables,
    visited: usize,
    unpacked: u64,
}

pub(crate) fn read(path: &Path) -> std::result::Result<Variables, DataError> {
    guard::library("HDF5", || {
        let mut walk = Walk::default();
        walk.group(&File::open_streaming(path)?.root(), "", 0)?;
        Ok(walk.found)
    })
}

impl Walk {
    fn group(&mut self, group: &Group, prefix: &str, depth: usize) -> Result<()> {
        let (datasets, groups) = (group.datasets()?, group.groups()?);
        self.visited += datasets.len() + groups.len();
        limits::COLUMNS.check(self.visited)?;
        for name in datasets {
            self.dataset(&group.dataset(&name)?, format!("{prefix}{name}"))?;
        }
        for name in groups.iter().filter(|_| depth < DEEPEST) {
            self.group(&group.group(name)?, &format!("{prefix}{name}."), depth + 1)?;
        }
        Ok(())
    }

    fn dataset(&mut self, dataset: &Dataset, name: String) -> Result<()> {
        let shape = dataset.shape()?;
        shape.iter().try_for_each(|&length| limits::ROWS.check(length))?;
        let size = shape.iter().fold(WIDTH as u64, |size, length| size.saturating_mul(*length));
        let kind = match dataset.dtype()? {
            _ if size == 0 => Err("no values"),
            DType::F32 | DType::F64 => Ok(Kind::Float),
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => Ok(Kind::Signed),
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => Ok(Kind::Unsigned),
            DType::String | DType::VariableLengthString => Err("text"),
            _ => Err("records or an unusual type"),
        };
        let kind = match kind {
            Ok(kind) => kind,
            Err(what) => {
                self.found.unusable.push((name, what));
                return Ok(());
            }
        };
        self.unpacked = self.unpacked.saturating_add(size);
        limits::UNPACKED.check(self.unpacked)?;
        // The file's bytes, their values and this copy are held at once.
        memory::require(3 * size as usize)?;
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
        if bytes.len() / width != size as usize / WIDTH {
            return Err("a dataset's values do not fill its shape".into());
        }
        let values = Values {
            bytes: Rc::new(bytes),
            start: 0,
            record_size: width,
            items_per_record: 1,
            width,
            kind,
            big_endian: false,
        };
        let shape: Vec<_> = shape.iter().map(|&length| length as usize).collect();
        self.found.arrays.push(Variable { name, runs: vec![Array::new(values, &shape, false)] });
        Ok(())
    }
}
