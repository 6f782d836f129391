//! The streams that some logs have, and how far each of their columns moves.

use std::collections::HashMap;

use cotangent_logs::{Extent, Header, Result, Role, Stream};

use crate::streams::extents;
use crate::{DataConfig, Keep, Log, Orientation};

/// Columns that number events, so that their extent does not tell which occur.
const EVENTS: &str = "EV.Id";

pub(super) struct Catalogue {
    /// That of the first log.
    pub header: Header,
    /// The columns that have a value in every log.
    extents: HashMap<String, Extent>,
    /// ArduPilot's events in any log.
    pub events: Vec<f64>,
    pub notes: Vec<String>,
}

/// A type's name without its package, as both `VehicleAttitude` and `vehicle_attitude` give it.
fn plain(kind: &str) -> String {
    kind.rsplit('/').next().unwrap_or_default().replace('_', "").to_lowercase()
}

impl Catalogue {
    /// Reads the logs, unless the first is a plain table.
    pub fn read(logs: &[Log], options: &DataConfig) -> Result<Option<Self>> {
        let mut catalogue: Option<Self> = None;
        for log in logs {
            let in_log = |error: cotangent_logs::DataError| error.in_file(log.to_string());
            let sheet = options.open(log).map_err(in_log)?;
            if catalogue.is_none()
                && sheet.header.streams.is_empty()
                && sheet.header.format != "lerobot"
            {
                return Ok(None);
            }
            let (header, mut table, found) = extents(sheet).map_err(in_log)?;
            table.notes.extend(header.unread_notes().filter(|_| catalogue.is_none()));
            let names = header.columns.iter().map(|column| column.name.clone());
            let own: HashMap<_, _> =
                names.zip(found).filter(|(_, extent)| extent.count > 0).collect();
            let events = if own.contains_key(EVENTS) {
                events(log, options).map_err(in_log)?
            } else {
                Vec::new()
            };
            let first =
                || Self { header, extents: own.clone(), events: Vec::new(), notes: Vec::new() };
            let all = catalogue.get_or_insert_with(first);
            all.extents.retain(|name, extent| {
                own.get(name)
                    .map(|other| [other.min, other.max].map(|end| extent.add(end)))
                    .is_some()
            });
            all.events.extend(events);
            all.notes.extend(table.notes.iter().map(|note| format!("{log}: {note}")));
        }
        Ok(catalogue)
    }

    /// The streams of some types, in the order of those.
    pub fn of_kinds(&self, kinds: &str) -> impl Iterator<Item = &Stream> {
        let kinds: Vec<String> = kinds.split(' ').map(plain).collect();
        kinds.into_iter().flat_map(move |kind| {
            let is_it = move |stream: &&Stream| {
                plain(&stream.kind) == kind && self.columns(stream).next().is_some()
            };
            self.header.streams.iter().filter(is_it)
        })
    }

    /// The columns of a stream that every log has.
    pub fn columns(&self, stream: &Stream) -> impl Iterator<Item = &str> {
        self.all_columns(stream.columns.clone())
    }

    pub fn all_columns(&self, places: std::ops::Range<usize>) -> impl Iterator<Item = &str> {
        let names = self.header.columns[places].iter().map(|column| column.name.as_str());
        names.filter(|name| self.extents.contains_key(*name))
    }

    pub fn extent(&self, column: &str) -> Option<Extent> {
        self.extents.get(column).copied()
    }

    /// The distance between a column's least and greatest value.
    pub fn travel(&self, column: &str) -> f64 {
        self.extent(column).map_or(0.0, |extent| extent.max - extent.min)
    }

    pub fn varies(&self, column: &str) -> bool {
        self.travel(column) > 0.0
    }

    /// The number of a stream's messages in the first log.
    pub fn messages(&self, stream: &Stream) -> usize {
        let counts = self.columns(stream).filter_map(|column| self.extent(column));
        counts.map(|extent| extent.count).max().unwrap_or(0)
    }

    /// The columns of some fields, which are parted by spaces, if the stream has all.
    pub fn fields(&self, stream: &Stream, prefix: &str, fields: &str) -> Option<Vec<String>> {
        let column = |field| Some(format!("{}.{prefix}{field}", stream.name));
        let known = |field| column(field).filter(|name| self.extents.contains_key(name));
        fields.split(' ').map(known).collect()
    }

    /// As [`fields`](Self::fields), if any of them varies.
    pub fn moving(&self, stream: &Stream, prefix: &str, fields: &str) -> Option<Vec<String>> {
        self.fields(stream, prefix, fields)
            .filter(|names| names.iter().any(|name| self.varies(name)))
    }

    /// The moving fields of the first stream that has them, of some types and their fields.
    pub fn first_moving(&self, choices: &[(&str, &str)]) -> Option<Vec<String>> {
        choices.iter().find_map(|(kinds, fields)| {
            self.of_kinds(kinds).find_map(|stream| self.moving(stream, "", fields))
        })
    }

    /// A stream's columns that vary, and whose field starts in some way.
    pub fn varying(&self, stream: &Stream, start: &str) -> Vec<String> {
        let start = format!("{}.{start}", stream.name);
        let columns =
            self.columns(stream).filter(|name| name.starts_with(&start) && self.varies(name));
        columns.map(str::to_owned).collect()
    }

    /// The rule that a field of some type's first stream has a value.
    pub fn rule(&self, kind: &str, field: &str, value: i64) -> Option<Keep> {
        let column =
            self.of_kinds(kind).find_map(|stream| self.fields(stream, "", field))?.pop()?;
        Some(Keep { column, from: vec![value], until: Vec::new() })
    }
}

/// A quaternion from its columns, with the scalar first.
pub(super) fn orientation(names: Vec<String>) -> Option<Orientation> {
    let [w, x, y, z] = names.try_into().ok()?;
    Some(Orientation { w, x, y, z })
}

fn events(log: &Log, options: &DataConfig) -> Result<Vec<f64>> {
    let sheet = options.open(log)?;
    let (index, mut roles) =
        (sheet.header.require(EVENTS)?, vec![None; sheet.header.columns.len()]);
    roles[index] = Some(Role::Number);
    let (header, mut table) = sheet.load(&roles)?;
    let (holder, place) = table.holder(&header, index);
    Ok(std::mem::take(&mut holder.columns[place].values))
}
