//! CSV with a header.

use std::path::Path;

use super::cell::Decimal;
use super::{Column, Header, Heading, PREVIEW, Role, Sheet, Table};
use crate::error::{DataError, Result};

pub(super) fn open(path: &Path) -> Result<Sheet> {
    let failed = |error: csv::Error| DataError::format(error.to_string());
    let mut reader = csv::Reader::from_path(path).map_err(failed)?;
    let names = reader.headers().map_err(failed)?.clone();
    let mut columns = Column::for_roles(&vec![Some(Role::Time); names.len()]);
    let mut table = Table::default();
    for record in reader.byte_records() {
        let record = record.map_err(failed)?;
        table.places.noun = Some("line");
        table.places.mark(table.rows, record.position().map_or(0, |at| at.line() as usize));
        table.rows += 1;
        columns.iter_mut().zip(&record).for_each(|(c, cell)| c.push_text(cell, Decimal::Point));
    }
    let heading = |(name, column): (&str, &Column)| Heading {
        name: name.trim().to_owned(),
        preview: column.values.iter().take(PREVIEW).copied().collect(),
        ..Heading::default()
    };
    let headings = names.iter().zip(&columns).map(heading).collect();
    let header = Header { format: "text", columns: headings, named: true, ..Header::default() };
    Ok(Sheet { header, loader: Box::new(move |_| Ok(Table { columns, ..table })) })
}
