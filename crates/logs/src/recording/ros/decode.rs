//! From the bytes of a ROS message to the values of its fields.

use super::cursor::{Cursor, MISMATCH};
use super::definition::{Count, Definition, Field, Item};
use super::{Fault, are_distinct, lists_names};
use crate::binary::Number;
use crate::recording::fields::{Fields, Key, LONGEST_ARRAY, Node, ROOT};

/// CDR may pad a message's end.
const PADDING: usize = 7;

/// Where a field stands, which tells whether a time in it is the message's stamp.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Top,
    Header,
    Deeper,
}

/// A field that is kept, with the tree that it is in.
type Target<'a> = Option<(&'a mut Fields, Node)>;

fn child<'a>(target: &'a mut Target, place: usize, key: Key) -> Target<'a> {
    let (fields, parent) = target.as_mut()?;
    let node = fields.child(*parent, place, key)?;
    Some((fields, node))
}

fn set(target: Target, value: f64) {
    if let Some((fields, node)) = target {
        fields.set(node, value);
    }
}

fn key<'a>(names: &[&'a [u8]], index: usize) -> Key<'a> {
    names.get(index).map_or(Key::Index(index), |name| Key::Named(name))
}

pub(super) struct Walk<'a> {
    definition: &'a Definition,
    pub cursor: Cursor<'a>,
    stamp: i64,
    /// Types without fields take no bytes, so the work is bounded by a count.
    steps_left: usize,
}

impl<'a> Walk<'a> {
    pub fn new(definition: &'a Definition, cursor: Cursor<'a>) -> Self {
        Self { definition, cursor, stamp: 0, steps_left: 1024 + 8 * cursor.remaining() }
    }

    /// Decodes the message, and gives its stamp in ns, or 0.
    pub fn whole(mut self, fields: &mut Fields) -> Result<i64, Fault> {
        self.message(self.definition.types.len() - 1, Some((fields, ROOT)), &[], Level::Top)?;
        let padding = if self.cursor.is_cdr() { PADDING } else { 0 };
        if self.cursor.remaining() > padding { Err(MISMATCH) } else { Ok(self.stamp) }
    }

    /// Decodes the next item of a message that is one array, and gives its stamp.
    pub fn item(&mut self, fields: Option<&mut Fields>) -> Result<i64, Fault> {
        let own = self.definition.types.last().and_then(|own| own.first());
        let Some(Item::Message(kind)) = own.map(|field| field.item) else { return Err(MISMATCH) };
        self.message(kind, fields.map(|fields| (fields, ROOT)), &[], Level::Top)?;
        Ok(self.stamp)
    }

    /// `outer_names` are those that a message around this one has listed.
    fn message(
        &mut self,
        kind: usize,
        mut target: Target,
        outer_names: &[&'a [u8]],
        level: Level,
    ) -> Result<(), Fault> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(MISMATCH)?;
        let fields = &self.definition.types[kind];
        if fields.is_empty() && self.cursor.is_cdr() {
            self.cursor.items(1, 1)?;
        }
        let mut own_names = None;
        for (place, field) in fields.iter().enumerate() {
            let is_kept = target.is_some();
            let mut own = child(&mut target, place, Key::Field(field.name.as_bytes()));
            let names = own_names.as_deref().unwrap_or(outer_names);
            let count = match field.count {
                Count::One => {
                    self.single(field, own, names, level)?;
                    continue;
                }
                Count::Fixed(count) => count,
                Count::Stated => self.cursor.count()?,
            };
            if count > LONGEST_ARRAY {
                own = None;
            }
            if field.item == Item::Text
                && is_kept
                && count <= LONGEST_ARRAY
                && lists_names(&field.name)
            {
                let listed =
                    (0..count).map(|_| self.cursor.text()).collect::<Result<Vec<_>, _>>()?;
                own_names = Some(if are_distinct(&listed) { listed } else { Vec::new() });
            } else {
                self.array(field, count, own, names)?;
            }
        }
        Ok(())
    }

    fn single(
        &mut self,
        field: &Field,
        target: Target,
        names: &[&'a [u8]],
        level: Level,
    ) -> Result<(), Fault> {
        match (field.item, level, field.name.as_str()) {
            (Item::Message(kind), Level::Top, "header") => {
                self.message(kind, None, &[], Level::Header)?
            }
            (Item::Time, Level::Top | Level::Header, "stamp") => self.stamp = self.cursor.time()?,
            (Item::Number(number), Level::Top, "timestamp") if self.definition.has_timestamp => {
                let bytes = self.cursor.items(1, number.width())?;
                self.stamp = (self.cursor.value(number, bytes) as i64).saturating_mul(1000);
            }
            _ => self.value(field.item, target, names)?,
        }
        Ok(())
    }

    fn value(&mut self, item: Item, target: Target, names: &[&'a [u8]]) -> Result<(), Fault> {
        match item {
            Item::Number(number) => {
                let bytes = self.cursor.items(1, number.width())?;
                set(target, self.cursor.value(number, bytes));
            }
            Item::Text => drop(self.cursor.text()?),
            Item::WideText => {
                let length = self.cursor.count()?;
                self.cursor.items(length, 4)?;
            }
            Item::Time => set(target, self.cursor.time()? as f64 / 1e9),
            Item::Message(kind) => self.message(kind, target, names, Level::Deeper)?,
        }
        Ok(())
    }

    fn array(
        &mut self,
        field: &Field,
        count: usize,
        mut target: Target,
        names: &[&'a [u8]],
    ) -> Result<(), Fault> {
        let is_stated = field.count == Count::Stated;
        let Item::Number(number) = field.item else {
            // A trajectory has as many points as joints only by chance.
            let is_named = is_stated && count == names.len() && field.name != "points";
            let (own, inner) = if is_named { (names, &[][..]) } else { (&[][..], names) };
            return (0..count).try_for_each(|index| {
                self.value(field.item, child(&mut target, index, key(own, index)), inner)
            });
        };
        let bytes = self.cursor.items(count, number.width())?;
        // Bytes of any number are a picture or a packet, even where they are few.
        let is_blob = is_stated && number == Number::Unsigned(1) && field.name == "data";
        if target.is_some() && !is_blob {
            let names = if is_stated && count <= names.len() { names } else { &[] };
            for (index, bytes) in bytes.chunks_exact(number.width()).enumerate() {
                set(child(&mut target, index, key(names, index)), self.cursor.value(number, bytes));
            }
        }
        Ok(())
    }
}
