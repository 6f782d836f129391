//! A table before and after it is loaded.

use crate::column::{Column, Role};
use crate::error::Result;
use crate::header::Header;
use crate::stream::Times;
use crate::{limits, memory};

type Loader = Box<dyn FnOnce(&[Option<Role>]) -> Result<Table>>;

/// A table that is not loaded yet.
pub struct Sheet {
    /// Its columns.
    pub header: Header,
    pub(crate) loader: Loader,
}

impl Sheet {
    /// Loads the columns that have a role, and leaves the others empty.
    ///
    /// # Errors
    /// If the file is damaged, a number is ambiguous, or the table is over a limit.
    ///
    /// # Panics
    /// If `roles` does not have one entry for each column.
    pub fn load(self, roles: &[Option<Role>]) -> Result<(Header, Table)> {
        assert_eq!(roles.len(), self.header.columns.len(), "each column has an entry in `roles`");
        if !self.header.streams.is_empty() {
            return Ok((self.header, (self.loader)(roles)?));
        }
        let held = |role| if role == Role::Extent { Role::Number } else { role };
        let mut table =
            (self.loader)(&roles.iter().map(|role| role.map(held)).collect::<Vec<_>>())?;
        let columns = table.columns.iter_mut().zip(roles);
        for (column, _) in columns.filter(|(_, role)| **role == Some(Role::Extent)) {
            let numbers = std::mem::take(&mut column.values).into_iter().filter(|v| !v.is_nan());
            numbers.for_each(|value| column.extent.add(value));
        }
        Ok((self.header, table))
    }
}

/// The loaded columns of a log.
#[derive(Debug, Default)]
pub struct Table {
    /// The number of rows of data.
    pub rows: usize,
    /// One for each heading, unless the log has streams.
    pub columns: Vec<Column>,
    /// The cell or slice that each row is from, where those are runs.
    pub parts: Vec<f64>,
    /// Where in the file each row is.
    pub places: Places,
    /// In a table without a [`Role::Time`] column, the rows that follow blank ones, each with the
    /// number of samples that those stand for. Blank rows that are only layout are not listed.
    pub missing_before: Vec<(usize, usize)>,
    /// Rows that were left out, and why.
    pub warnings: Vec<String>,
    /// What is unusual about the file, and loses nothing that it holds.
    pub notes: Vec<String>,
    /// One for each of the header's streams. A stream in which no column has a role is empty.
    pub streams: Vec<Table>,
    /// The time of each row, if this is a topic of a recording.
    pub times: Times,
}

impl Table {
    /// The table that holds one of the header's columns, and the column's place in it.
    pub fn holder(&mut self, header: &Header, column: usize) -> (&mut Self, usize) {
        match header.stream_of(column) {
            Some((stream, place)) => (&mut self.streams[stream], place),
            None => (self, column),
        }
    }

    /// A table with memory set aside for the columns that have a role, if it is within the limits.
    pub(crate) fn with_room(rows: usize, roles: &[Option<Role>]) -> Result<Self> {
        let used = roles.iter().flatten().count();
        limits::check_table(rows, used)?;
        let mut columns = Column::for_roles(roles);
        for (column, _) in columns.iter_mut().zip(roles).filter(|(_, role)| role.is_some()) {
            memory::reserve(&mut column.values, rows)?;
        }
        memory::require_workspace(rows, used)?;
        Ok(Self { rows, columns, ..Self::default() })
    }
}

/// Where in the file each row is.
#[derive(Debug, Default)]
pub struct Places {
    /// What a person counts to find a row. Default: "row".
    pub(crate) noun: Option<&'static str>,
    /// Rows and their numbers, wherever a number is not one more than the one before.
    pub(crate) jumps: Vec<(usize, usize)>,
}

impl Places {
    pub(crate) fn number(&self, row: usize) -> usize {
        match self.jumps.partition_point(|jump| jump.0 <= row).checked_sub(1) {
            Some(last) => self.jumps[last].1 + row - self.jumps[last].0,
            None => row + 1,
        }
    }

    /// Records the number of the row after all those marked so far.
    pub(crate) fn mark(&mut self, row: usize, number: usize) {
        let (last_row, last_number) = self.jumps.last().copied().unwrap_or((0, 1));
        if last_number + row - last_row != number {
            self.jumps.push((row, number));
        }
    }

    /// The place of a row for a message, such as "line 12".
    pub fn of(&self, row: usize) -> String {
        format!("{} {}", self.noun.unwrap_or("row"), self.number(row))
    }
}
