//! Files of every format as tables of named columns.
//!
//! Reading takes two steps, so that only the columns in use are ever held: [`open`] gives the
//! [`Header`], and [`Sheet::load`] the columns that were given a [`Role`].

mod array;
mod arrays;
mod binary;
mod cell;
mod column;
mod format;
mod guard;
mod matlab;
mod numpy;
mod parquet;
mod text;
mod xlsx;

use serde::Serialize;

pub(crate) use column::{Column, Role};
pub(crate) use format::open;

use crate::DataConfig;
use crate::error::{DataError, ErrorKind, Result, counted, listed};
use crate::units::split_unit;

/// How many rows a [`Heading`] shows.
pub(crate) const PREVIEW: usize = 200;

/// Something that was recognised and not stated, with the `[data]` key that overrides it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Guess {
    /// The key.
    pub key: &'static str,
    /// What was chosen.
    pub value: String,
    /// Whether it rests on so little that `fit` mentions it too.
    #[serde(skip)]
    pub(crate) bold: bool,
}

/// What is known of a column before it is loaded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Heading {
    pub name: String,
    /// Another name that the file gives it, on a second header line or with its structure.
    pub alias: Option<String>,
    /// The unit, where it is stated apart from the name.
    pub unit: Option<String>,
    /// The first values, with NaN for anything but a number or a date.
    pub preview: Vec<f64>,
    /// Whether the cells are dates or times of day, which are loaded as seconds.
    pub dates: bool,
}

impl Heading {
    pub fn unit(&self) -> Option<&str> {
        self.unit.as_deref().or(split_unit(&self.name).1).filter(|unit| !unit.is_empty())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    pub format: &'static str,
    pub columns: Vec<Heading>,
    /// Whether the names come from the file or the config, and not from counting.
    pub named: bool,
    /// Whether the columns are those of one array, whose own name then does not matter.
    pub one_array: bool,
    /// Seconds per row or frame, where the file states it.
    pub period: Option<f64>,
    /// Named single numbers, one of which may be the rate.
    pub scalars: Vec<(String, f64)>,
    /// Variables or sheets that are not part of the table.
    pub left_out: Vec<String>,
    pub guesses: Vec<Guess>,
}

impl Header {
    pub fn guess(&mut self, key: &'static str, value: impl ToString) {
        self.guesses.retain(|guess| guess.key != key);
        self.guesses.push(Guess { key, value: value.to_string(), bold: false });
    }

    /// Marks the latest guess as [`bold`](Guess::bold).
    pub fn flag_guess(&mut self) {
        self.guesses.last_mut().into_iter().for_each(|guess| guess.bold = true);
    }

    /// Applies `data.columns` and `data.rename`.
    fn name_columns(&mut self, options: &DataConfig) -> Result<()> {
        let given = &options.columns;
        // A log that has the names already, in whatever order, needs no others.
        let known = |name: &String| matches!(self.find(name), Ok(Some(_)));
        if !(given.is_empty() || self.named && given.iter().all(known)) {
            // The time variable that was found beside an array comes last and keeps its name.
            let beside = self.one_array && given.len() + 1 == self.columns.len();
            if given.len() != self.columns.len() && !beside {
                let (given, found) = (counted(given.len(), "name"), self.columns.len());
                let cause = format!("data.columns has {given}, and the file has {found} columns");
                let names = listed(self.columns.iter().map(|column| &column.name));
                return Err(DataError::new(ErrorKind::Column, cause)
                    .with_help(format!("the file has {names}")));
            }
            for (column, name) in self.columns.iter_mut().zip(given) {
                column.rename(name);
            }
            self.named = true;
        }
        let mut renamed = Vec::new();
        for (old, new) in &options.rename {
            renamed.extend(self.find(old)?.map(|index| (index, new)));
        }
        for (_, new) in &renamed {
            for column in self.columns.iter_mut().filter(|column| column.name == **new) {
                column.rename(&format!("{new}.original"));
            }
        }
        for (index, new) in renamed {
            self.columns[index].rename(new);
        }
        Ok(())
    }
}

impl Heading {
    fn rename(&mut self, name: &str) {
        self.unit = split_unit(name).1.or(self.unit()).map(str::to_owned);
        self.name = name.to_owned();
    }
}

type Loader = Box<dyn FnOnce(&[Option<Role>]) -> Result<Table>>;

/// A table that is not loaded yet.
pub(crate) struct Sheet {
    pub header: Header,
    loader: Loader,
}

impl Sheet {
    /// Loads the columns that have a role, and leaves the others empty.
    pub fn load(self, roles: &[Option<Role>]) -> Result<(Header, Table)> {
        Ok((self.header, (self.loader)(roles)?))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Table {
    pub rows: usize,
    /// One for each heading.
    pub columns: Vec<Column>,
    /// The cell or slice that each row is from, where those are runs.
    pub parts: Vec<f64>,
    pub places: Places,
    /// Rows that were left out, and why.
    pub warnings: Vec<String>,
}

/// Where in the file each row is.
#[derive(Debug, Default)]
pub(crate) struct Places {
    /// What a person counts to find a row. Default: "row".
    noun: Option<&'static str>,
    /// Rows and their numbers, wherever a number is not one more than the one before.
    jumps: Vec<(usize, usize)>,
}

impl Places {
    fn number(&self, row: usize) -> usize {
        match self.jumps.partition_point(|jump| jump.0 <= row).checked_sub(1) {
            Some(last) => self.jumps[last].1 + row - self.jumps[last].0,
            None => row + 1,
        }
    }

    /// Records the number of the row after all those marked so far.
    fn mark(&mut self, row: usize, number: usize) {
        let (last_row, last_number) = self.jumps.last().copied().unwrap_or((0, 1));
        if last_number + row - last_row != number {
            self.jumps.push((row, number));
        }
    }

    pub fn of(&self, row: usize) -> String {
        format!("{} {}", self.noun.unwrap_or("row"), self.number(row))
    }
}
