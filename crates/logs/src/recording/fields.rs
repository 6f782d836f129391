//! The fields of one stream as a tree, which grows in the survey and is filled when it is loaded.

use crate::column::{Column, Extent, Role};
use crate::error::Result;
use crate::header::Heading;
use crate::stream::Times;
use crate::table::Table;
use crate::{limits, memory};

/// Longer arrays, such as images and scans, do not become columns.
pub(super) const LONGEST_ARRAY: usize = 256;
/// The most fields of a stream, counting those that only hold others.
pub(super) const MOST_FIELDS: usize = 4096;
/// Rows for which memory is asked at a time.
const BATCH: usize = 1024;

/// A field's place in the tree.
pub(super) type Node = usize;
/// The message itself.
pub(super) const ROOT: Node = 0;

/// What tells a field from its siblings.
#[derive(Clone, Copy)]
pub(super) enum Key<'a> {
    Field(&'a [u8]),
    /// An item of an array that the message names, as it does a joint.
    Named(&'a [u8]),
    Index(usize),
}

#[derive(Default)]
struct Branch {
    name: Box<[u8]>,
    index: Option<usize>,
    is_named_item: bool,
    children: Vec<Node>,
    holds_number: bool,
    /// Whether it or a field beneath it is loaded.
    is_wanted: bool,
    /// Its place among the loaded columns.
    slot: Option<usize>,
}

impl Branch {
    #[inline]
    fn has(&self, key: Key) -> bool {
        match key {
            Key::Field(name) | Key::Named(name) => self.index.is_none() && *self.name == *name,
            Key::Index(index) => self.index == Some(index),
        }
    }
}

/// A column that is loaded.
struct Slot {
    /// Its place among the stream's columns.
    column: usize,
    /// `None` if only the extent is wanted.
    values: Option<Vec<f64>>,
    extent: Extent,
}

pub(super) struct Fields {
    tree: Vec<Branch>,
    grows: bool,
    /// The fields that are columns, each with those above it.
    paths: Vec<Vec<Node>>,
    slots: Vec<Slot>,
    times: Times,
    /// The messages so far.
    pub rows: usize,
}

impl Fields {
    pub fn new() -> Self {
        let (tree, times) = (vec![Branch::default()], Times::default());
        Self { tree, grows: true, paths: Vec::new(), slots: Vec::new(), times, rows: 0 }
    }

    /// A field of `parent`, unless nothing in it is wanted. `place` is where it usually stands.
    #[inline]
    pub fn child(&mut self, parent: Node, place: usize, key: Key) -> Option<Node> {
        let children = &self.tree[parent].children;
        let is_it = |node: &&Node| self.tree[**node].has(key);
        match children.get(place).filter(is_it).or_else(|| children.iter().find(is_it)) {
            Some(&node) => (self.grows || self.tree[node].is_wanted).then_some(node),
            None if self.grows && !self.is_full() => Some(self.add(parent, key)),
            None => None,
        }
    }

    fn add(&mut self, parent: Node, key: Key) -> Node {
        let (name, index) = match key {
            Key::Field(name) | Key::Named(name) => (name.into(), None),
            Key::Index(index) => (Box::default(), Some(index)),
        };
        let (node, is_named_item) = (self.tree.len(), matches!(key, Key::Named(_)));
        self.tree.push(Branch { name, index, is_named_item, ..Branch::default() });
        self.tree[parent].children.push(node);
        node
    }

    pub fn is_full(&self) -> bool {
        self.tree.len() >= MOST_FIELDS
    }

    /// Gives a field its value in the current message.
    #[inline]
    pub fn set(&mut self, node: Node, value: f64) {
        let branch = &mut self.tree[node];
        branch.holds_number = true;
        let Some(slot) = branch.slot.filter(|_| value.is_finite()) else { return };
        let slot = &mut self.slots[slot];
        match &mut slot.values {
            Some(values) => {
                values.resize(self.rows, f64::NAN);
                values.push(value);
            }
            None => slot.extent.add(value),
        }
    }

    /// Gives a value to a field of the message itself.
    pub fn set_field(&mut self, place: usize, name: &str, value: f64) {
        if let Some(node) = self.child(ROOT, place, Key::Field(name.as_bytes())) {
            self.set(node, value);
        }
    }

    /// Ends the current message. `stamp` is 0 if it has none.
    pub fn end_message(&mut self, recorded: i64, stamp: i64, order: u32) -> Result<()> {
        if !self.grows {
            if self.rows.is_multiple_of(BATCH) {
                self.make_room()?;
            }
            self.times.recorded.push(recorded);
            self.times.order.push(order);
            if stamp != 0 {
                self.times.stamps.resize(self.rows, 0);
                self.times.stamps.push(stamp);
            }
        }
        self.rows += 1;
        Ok(())
    }

    fn make_room(&mut self) -> Result<()> {
        limits::check_table(self.rows + 1, self.held_columns())?;
        for values in self.slots.iter_mut().filter_map(|slot| slot.values.as_mut()) {
            memory::grow(values, self.rows + BATCH + 1 - values.len())?;
        }
        memory::grow(&mut self.times.recorded, BATCH)?;
        memory::grow(&mut self.times.order, BATCH)?;
        let stamped = self.times.stamps.len();
        memory::grow(&mut self.times.stamps, self.rows + BATCH - stamped)
    }

    /// The columns whose values are kept.
    pub fn held_columns(&self) -> usize {
        self.slots.iter().filter(|slot| slot.values.is_some()).count()
    }

    pub fn is_wanted(&self) -> bool {
        self.grows || !self.slots.is_empty()
    }

    pub fn width(&self) -> usize {
        self.paths.len()
    }

    /// Ends the survey, and gives the columns that it found.
    pub fn headings(&mut self) -> Vec<Heading> {
        (self.grows, self.rows) = (false, 0);
        let mut pending = vec![vec![ROOT]];
        while let Some(path) = pending.pop() {
            let branch = &self.tree[path[path.len() - 1]];
            pending
                .extend(branch.children.iter().rev().map(|child| [&path[..], &[*child]].concat()));
            if branch.holds_number {
                self.paths.push(path);
            }
        }
        self.paths.iter().map(|path| self.heading(path)).collect()
    }

    fn heading(&self, path: &[Node]) -> Heading {
        let mut name = String::new();
        for branch in path[1..].iter().map(|&node| &self.tree[node]) {
            name += &match branch.index {
                Some(index) => format!("[{index}]"),
                None => format!(".{}", String::from_utf8_lossy(&branch.name)),
            };
        }
        // What looks like a unit at the end of a joint's name is none.
        let unit = self.tree[path[path.len() - 1]].is_named_item.then(String::new);
        let name = if name.is_empty() { "value" } else { name.strip_prefix('.').unwrap_or(&name) };
        Heading { name: name.to_owned(), unit, ..Heading::default() }
    }

    /// Has the columns with a role loaded from now on.
    pub fn want(&mut self, roles: &[Option<Role>]) {
        for (column, (path, role)) in self.paths.iter().zip(roles).enumerate() {
            let Some(role) = role else { continue };
            path.iter().for_each(|&node| self.tree[node].is_wanted = true);
            self.tree[path[path.len() - 1]].slot = Some(self.slots.len());
            let values = (*role != Role::Extent).then(Vec::new);
            self.slots.push(Slot { column, values, extent: Extent::default() });
        }
    }

    pub fn into_table(mut self) -> Table {
        let mut columns = vec![Column::default(); self.paths.len()];
        for Slot { column, values, extent } in self.slots {
            columns[column].extent = extent;
            if let Some(mut values) = values {
                values.resize(self.rows, f64::NAN);
                values.shrink_to_fit();
                columns[column].values = values;
            }
        }
        if !self.times.stamps.is_empty() {
            self.times.stamps.resize(self.rows, 0);
        }
        Table { rows: self.rows, columns, times: self.times, ..Table::default() }
    }
}
