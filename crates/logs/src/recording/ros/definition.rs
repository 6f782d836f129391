//! The layout of a message, from the text of its `.msg` files.

use std::collections::HashMap;

use super::standard;
use crate::binary::Number;
use crate::wording::quoted;

/// A type that holds itself reaches this depth.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Item {
    Number(Number),
    Text,
    WideText,
    /// A time or a duration.
    Time,
    /// A message, by its place among the definition's types.
    Message(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    One,
    Fixed(usize),
    /// The message states it.
    Stated,
}

pub(super) struct Field {
    pub name: String,
    pub item: Item,
    pub count: Count,
}

pub(super) struct Definition {
    /// The fields of each type. The message's own type is the last.
    pub types: Vec<Vec<Field>>,
    /// Whether a field `timestamp` is the stamp in µs, as in PX4's messages.
    pub has_timestamp: bool,
}

struct Parser<'a> {
    /// The lines of each type that the text defines.
    sections: HashMap<String, Vec<&'a str>>,
    places: HashMap<String, usize>,
    types: Vec<Vec<Field>>,
    is_ros1: bool,
}

impl Definition {
    /// `text` has the fields of `kind`, and then those of each type in it under a line `MSG: NAME`.
    pub fn parse(kind: &str, text: &str, is_ros1: bool) -> Result<Self, String> {
        let mut sections = HashMap::new();
        let mut current = kind.to_owned();
        if !text.trim().is_empty() || is_ros1 {
            sections.insert(current.clone(), Vec::new());
        }
        for line in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
            if let Some(name) = line.strip_prefix("MSG:") {
                current = name.trim().replace("/msg/", "/");
                sections.insert(current.clone(), Vec::new());
            } else if !line.is_empty() && !line.starts_with("==") {
                sections.entry(current.clone()).or_default().push(line);
            }
        }
        let mut parser = Parser { sections, places: HashMap::new(), types: Vec::new(), is_ros1 };
        parser.message(kind, 0)?;
        Ok(Self { types: parser.types, has_timestamp: kind.starts_with("px4_msgs/") })
    }
}

impl Parser<'_> {
    fn message(&mut self, kind: &str, depth: usize) -> Result<usize, String> {
        if let Some(&place) = self.places.get(kind) {
            return Ok(place);
        } else if depth > DEEPEST {
            return Err(format!("the type {} holds itself", quoted(kind)));
        }
        let known = || standard::fields(kind).filter(|_| !self.is_ros1);
        let lines = self.sections.get(kind).cloned().or_else(known);
        let lines =
            lines.ok_or_else(|| format!("the log does not define the type {}", quoted(kind)))?;
        let package = kind.split('/').next().unwrap_or_default();
        let mut fields = Vec::new();
        for line in lines {
            fields.extend(self.field(line, package, depth)?);
        }
        self.places.insert(kind.to_owned(), self.types.len());
        self.types.push(fields);
        Ok(self.types.len() - 1)
    }

    /// The field that a line declares, or none if it is a constant.
    fn field(&mut self, line: &str, package: &str, depth: usize) -> Result<Option<Field>, String> {
        let faulty = || format!("the definition of its type has the line {}", quoted(line));
        let (kind, rest) = line.split_once(char::is_whitespace).ok_or_else(faulty)?;
        let rest = rest.trim_start();
        let end = rest.find(|c: char| c.is_whitespace() || c == '=').unwrap_or(rest.len());
        if rest[end..].trim_start().starts_with('=') {
            return Ok(None);
        }
        let (kind, count) = match kind.strip_suffix(']').and_then(|kind| kind.split_once('[')) {
            None => (kind, Count::One),
            Some((kind, bound)) if bound.is_empty() || bound.starts_with("<=") => {
                (kind, Count::Stated)
            }
            Some((kind, length)) => (kind, Count::Fixed(length.parse().map_err(|_| faulty())?)),
        };
        let kind = kind.split("<=").next().unwrap_or_default().replace("/msg/", "/");
        let item = match (self.primitive(&kind), kind.as_str()) {
            (Some(item), _) => item,
            (_, "Header") => Item::Message(self.message("std_msgs/Header", depth + 1)?),
            _ if kind.contains('/') => Item::Message(self.message(&kind, depth + 1)?),
            _ => Item::Message(self.message(&format!("{package}/{kind}"), depth + 1)?),
        };
        Ok(Some(Field { name: rest[..end].to_owned(), item, count }))
    }

    fn primitive(&self, kind: &str) -> Option<Item> {
        Some(Item::Number(match kind {
            "string" => return Some(Item::Text),
            "wstring" => return Some(Item::WideText),
            "time" | "duration" | "builtin_interfaces/Time" | "builtin_interfaces/Duration" => {
                return Some(Item::Time);
            }
            "byte" if self.is_ros1 => Number::Signed(1),
            "bool" | "byte" | "char" | "uint8" => Number::Unsigned(1),
            "uint16" => Number::Unsigned(2),
            "uint32" => Number::Unsigned(4),
            "uint64" => Number::Unsigned(8),
            "int8" => Number::Signed(1),
            "int16" => Number::Signed(2),
            "int32" => Number::Signed(4),
            "int64" => Number::Signed(8),
            "float32" => Number::Single,
            "float64" => Number::Double,
            _ => return None,
        }))
    }
}
