//! Log files as tables of named columns: text, Parquet, NumPy, MAT, HDF5, xlsx and robot logs.
//!
//! Reading takes two steps, so that only the columns in use are ever held. [`open`] gives a
//! [`Sheet`] with the file's [`Header`], and [`Sheet::load`] reads the columns that were given a
//! [`Role`] into a [`Table`]. What the columns mean is left to the caller.
//!
//! A robot's log is several [`Stream`]s with their own clocks. Its header lists the columns of all,
//! and loading gives one table for each, in [`Table::streams`].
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
mod folder;
mod format;
mod gather;
mod guard;
mod hdf5;
mod header;
mod joints;
mod lerobot;
pub mod limits;
mod matlab;
pub mod memory;
pub mod names;
mod numpy;
mod options;
mod packed;
mod parquet;
mod recording;
mod rename;
mod stream;
mod table;
mod tables;
mod text;
pub mod units;
mod values;
pub mod wording;
mod xlsx;

pub use column::{Column, Extent, Role};
pub use error::{DataError, ErrorKind, Result};
pub use find::{Log, find_logs};
pub use folder::files_of;
pub use format::open;
pub use gather::{gather_streams, split_folders};
pub use header::{Guess, Header, Heading};
pub use options::ReadOptions;
pub use stream::{Stream, Times};
pub use table::{Places, Sheet, Table};
