//! Messages in JSON, whose fields are named as those of a ROS message are.

use serde_json::Value;

use super::{Fault, are_distinct, lists_names};
use crate::recording::fields::{Fields, Key, LONGEST_ARRAY, Node, ROOT};

/// Decodes a message, and gives its stamp in ns, or 0.
pub(super) fn read(data: &[u8], fields: &mut Fields) -> Result<i64, Fault> {
    let parsed = serde_json::from_slice(data).or_else(|_| {
        // Python writes these words for numbers that JSON does not have.
        let text = String::from_utf8_lossy(data).into_owned();
        let words = ["-Infinity", "Infinity", "NaN"];
        serde_json::from_str(&words.iter().fold(text, |text, word| text.replace(word, "null")))
    });
    let mut message: Value = parsed.map_err(|_| "it is not valid JSON")?;
    let mut stamp = 0;
    for (field, path) in
        [("header", "/header/stamp"), ("stamp", "/stamp"), ("timestamp", "/timestamp")]
    {
        if let Some(found) = message.pointer(path).and_then(nanoseconds) {
            (stamp, message[field]) = (found, Value::Null);
        }
    }
    walk(&message, ROOT, &[], fields);
    Ok(stamp)
}

/// A time as ROS 1, ROS 2 and Foxglove write it.
fn nanoseconds(time: &Value) -> Option<i64> {
    let part = |names: &[&str]| names.iter().find_map(|name| time.get(name)?.as_i64());
    let (seconds, rest) = (part(&["sec", "secs"])?, part(&["nanosec", "nsec", "nsecs"])?);
    seconds.checked_mul(1_000_000_000)?.checked_add(rest)
}

fn names(list: &Value) -> Option<Vec<&[u8]>> {
    let names = list.as_array()?.iter().map(|name| name.as_str().map(str::as_bytes));
    names.collect::<Option<Vec<_>>>().filter(|names| are_distinct(names))
}

fn walk(value: &Value, node: Node, outer_names: &[&[u8]], fields: &mut Fields) {
    match value {
        Value::Number(number) => fields.set(node, number.as_f64().unwrap_or(f64::NAN)),
        Value::Bool(flag) => fields.set(node, f64::from(*flag)),
        Value::Array(items) if items.len() <= LONGEST_ARRAY => {
            let is_named = items.len() <= outer_names.len() && !items.iter().any(Value::is_object);
            for (index, item) in items.iter().enumerate() {
                let key = if is_named { Key::Named(outer_names[index]) } else { Key::Index(index) };
                if let Some(child) = fields.child(node, index, key) {
                    walk(item, child, if is_named { &[] } else { outer_names }, fields);
                }
            }
        }
        Value::Object(members) => {
            let own_names = members
                .iter()
                .filter(|(name, _)| lists_names(name))
                .find_map(|(_, list)| names(list));
            for (place, (name, member)) in members.iter().enumerate() {
                if let Some(child) = fields.child(node, place, Key::Field(name.as_bytes())) {
                    walk(member, child, own_names.as_deref().unwrap_or(outer_names), fields);
                }
            }
        }
        _ => {}
    }
}
