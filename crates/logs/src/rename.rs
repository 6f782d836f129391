//! Giving columns the names that the options ask for.

use crate::error::{DataError, ErrorKind, Result};
use crate::header::{Header, Heading};
use crate::options::ReadOptions;
use crate::units::split_unit;
use crate::wording::{counted, listed};

impl Header {
    /// Applies `data.columns` and `data.rename`.
    pub(crate) fn name_columns(&mut self, options: &ReadOptions) -> Result<()> {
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
