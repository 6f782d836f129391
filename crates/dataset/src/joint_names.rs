//! Following a joint by its name through logs that number their joints differently.

use std::collections::BTreeMap;

use cotangent_logs::wording::{listed, quoted};
use cotangent_logs::{DataError, ErrorKind, Header, Result, Table};

use crate::layout::{Layout, Origin};

/// The layout's numbered columns, each with the name that has its joint in it.
pub(crate) fn of(layout: &Layout, header: &Header) -> BTreeMap<String, String> {
    let named = |origin: &Origin| {
        let Origin::Column(name, _) = origin else { return None };
        let heading = &header.columns[header.find(name).ok()??];
        let alias = heading.named_by.and(heading.alias.clone())?;
        (alias != *name).then(|| (name.clone(), alias))
    };
    layout.origins.iter().filter_map(named).collect()
}

/// A column by its joint's name where the log names its joints, and otherwise by its own.
pub(crate) fn find(header: &Header, name: &str, known: &BTreeMap<String, String>) -> Result<usize> {
    let names_joints = header.columns.iter().any(|column| column.named_by.is_some());
    header.require(known.get(name).filter(|_| names_joints).map_or(name, String::as_str))
}

/// Refuses a column of names, loaded as labels, that holds more than one.
pub(crate) fn require_one(header: &Header, table: &mut Table, index: usize) -> Result<()> {
    let (table, place) = table.holder(header, index);
    let column = &table.columns[place];
    let Some(row) = column.values.iter().position(|label| *label > 0.0) else { return Ok(()) };
    let cause = format!(
        "the joint's name changes from {} to {}",
        quoted(&column.labels[0]),
        listed(&column.labels[1..])
    );
    Err(DataError::new(ErrorKind::Cell, cause)
        .at(table.places.of(row))
        .in_column(&header.columns[index].name)
        .with_help("several nodes may publish on this topic: export the messages of one of them"))
}
