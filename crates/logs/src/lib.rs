//! Log files as tables of named columns: text, Parquet, NumPy, MAT, HDF5 and xlsx.
//!
//! Reading takes two steps, so that only the columns in use are ever held. [`open`] gives a
//! [`Sheet`] with the file's [`Header`], and [`Sheet::load`] reads the columns that were given a
//! [`Role`] into a [`Table`]. What the columns mean is left to the caller.
//!
//! ```
//! use cotangent_logs::{Log, ReadOptions, Role, open};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("log.csv");
//! std::fs::write(&path, "t;angle [°]\n0,0;1,5\n0,1;2,5\n")?;
//! let sheet = open(&Log::new(path), &ReadOptions::default())?;
//! let (header, table) = sheet.load(&[None, Some(Role::Number)])?;
//! assert_eq!(header.columns[1].unit(), Some("°"));
//! assert_eq!(table.columns[1].values, [1.5, 2.5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod array;
mod arrays;
mod binary;
mod cell;
mod column;
mod error;
mod find;
mod format;
mod guard;
mod hdf5;
mod header;
mod joints;
pub mod limits;
mod matlab;
pub mod memory;
pub mod names;
mod numpy;
mod options;
mod parquet;
mod rename;
mod table;
mod text;
pub mod units;
mod values;
pub mod wording;
mod xlsx;

pub use column::{Column, Role};
pub use error::{DataError, ErrorKind, Result};
pub use find::{Log, find_logs};
pub use format::open;
pub use header::{Guess, Header, Heading};
pub use options::ReadOptions;
pub use table::{Places, Sheet, Table};
