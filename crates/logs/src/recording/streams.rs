//! The streams of a recording, as its messages come.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::fields::{Fields, MOST_FIELDS};
use crate::column::Role;
use crate::error::{DataError, ErrorKind, Result};
use crate::header::Header;
use crate::limits;
use crate::stream::{Stream, pick};
use crate::table::Table;
use crate::wording::{CUT_OFF, printable, quoted};

struct Entry {
    name: String,
    /// What the file calls it. One topic gives several streams if it has instances or frames.
    topic: String,
    kind: String,
    fields: Fields,
}

#[derive(Default)]
pub(super) struct Streams {
    entries: Vec<Entry>,
    by_name: HashMap<String, usize>,
    /// The entries that the header lists, in its order.
    listed: Vec<usize>,
    /// The topics that are loaded; `None` during the survey.
    wanted: Option<HashSet<String>>,
    /// Topics with messages that cannot be decoded, and why.
    unread: BTreeMap<String, String>,
    /// The name of the current file, if there are several.
    part: Option<String>,
    messages: u32,
    notes: Vec<String>,
    warnings: Vec<String>,
}

impl Streams {
    pub fn start_file(&mut self, part: Option<String>) {
        self.part = part;
    }

    pub fn is_survey(&self) -> bool {
        self.wanted.is_none()
    }

    pub fn wants(&self, topic: &str) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.contains(topic))
    }

    /// The place of a stream, unless it is not wanted.
    pub fn find(&mut self, name: &str, topic: &str, kind: &str) -> Result<Option<usize>> {
        if let Some(&index) = self.by_name.get(name) {
            return Ok(self.entries[index].fields.is_wanted().then_some(index));
        } else if !self.is_survey() {
            return Ok(None);
        }
        limits::STREAMS.check(self.entries.len() + 1)?;
        self.by_name.insert(name.to_owned(), self.entries.len());
        let [name, topic, kind] = [name, topic, kind].map(str::to_owned);
        self.entries.push(Entry { name, topic, kind, fields: Fields::new() });
        Ok(Some(self.entries.len() - 1))
    }

    /// As [`find`](Self::find), for one of several devices that write a topic. The first has the
    /// topic's name, and the next has `_1` after it.
    pub fn find_instance(&mut self, topic: &str, instance: i64) -> Result<Option<usize>> {
        match instance {
            0 => self.find(topic, topic, topic),
            _ => self.find(&format!("{topic}_{instance}"), topic, topic),
        }
    }

    pub fn fields(&mut self, stream: usize) -> &mut Fields {
        &mut self.entries[stream].fields
    }

    /// Ends a stream's current message. The times are in ns, and `stamp` is 0 if there is none.
    pub fn end_message(&mut self, stream: usize, recorded: i64, stamp: i64) -> Result<()> {
        self.messages = self.messages.saturating_add(1);
        if self.messages.is_multiple_of(1 << 16) && !self.is_survey() {
            let values = |entry: &Entry| entry.fields.rows * (entry.fields.held_columns() + 1);
            limits::VALUES.check(self.entries.iter().map(values).sum::<usize>())?;
        }
        self.entries[stream].fields.end_message(recorded, stamp, self.messages)
    }

    /// Reports a message that cannot be decoded. That is an error if its topic's values are used.
    pub fn reject(&mut self, topic: &str, cause: &str) -> Result<()> {
        if self.unread.contains_key(topic) {
            return Ok(());
        }
        let is_used = |entry: &&Entry| entry.topic == topic && entry.fields.held_columns() > 0;
        if let Some(entry) = self.entries.iter().find(is_used) {
            return Err(DataError::format(printable(cause))
                .at(format!("message {} of {}", entry.fields.rows + 1, quoted(topic)))
                .with_help("if the log is damaged, copy it again"));
        }
        self.unread.insert(topic.to_owned(), cause.to_owned());
        Ok(())
    }

    fn about_file(&self, remark: String) -> String {
        self.part.iter().fold(remark, |remark, part| format!("{part}: {remark}"))
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(self.about_file(note));
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(self.about_file(warning));
    }

    /// Notes that the recorder never finished the file.
    pub fn note_cut(&mut self) {
        self.note(CUT_OFF.into());
    }

    /// Ends the survey.
    pub fn header(&mut self, format: &'static str, picked: Option<&str>) -> Result<Header> {
        let mut header = Header { format, named: true, ..Header::default() };
        let names: Vec<&str> = self.entries.iter().map(|entry| &*entry.name).collect();
        let chosen = pick(&names, picked)?;
        let mut order: Vec<usize> = (0..names.len()).collect();
        order.sort_by_key(|&index| names[index]);
        for index in order {
            let Entry { name, topic, kind, fields } = &mut self.entries[index];
            let (is_read, columns) = (fields.rows > 0, fields.headings());
            if !is_read || !chosen[index] {
                continue;
            } else if columns.is_empty() {
                header.left_out.push(name.clone());
                continue;
            }
            self.unread.remove(topic);
            if fields.is_full() {
                let cause = format!("it has over {MOST_FIELDS} fields, and only those are read");
                self.unread.insert(name.clone(), cause);
            }
            let stream = Stream { name: name.clone(), kind: kind.clone(), ..Stream::default() };
            header.add_stream(stream, columns);
            limits::FIELDS.check(header.columns.len())?;
            self.listed.push(index);
        }
        header.unread = std::mem::take(&mut self.unread).into_iter().collect();
        if header.streams.is_empty() {
            return Err(self.without_messages(&header));
        }
        Ok(header)
    }

    fn without_messages(&self, header: &Header) -> DataError {
        let cause = match header.unread.first() {
            Some((topic, why)) => format!("no topic can be read; {}: {why}", quoted(topic)),
            None if !header.left_out.is_empty() => "none of its topics holds a number".into(),
            None if self.notes.is_empty() && self.warnings.is_empty() => {
                "it has no messages".into()
            }
            None => "it is damaged or cut off before its first message".into(),
        };
        DataError::new(ErrorKind::TooLittle, cause)
    }

    /// Starts loading, with a role or none for each of the header's columns.
    pub fn want(&mut self, mut roles: &[Option<Role>]) {
        let mut wanted = HashSet::new();
        for &index in &self.listed {
            let Entry { topic, fields, .. } = &mut self.entries[index];
            fields.want(roles.split_off(..fields.width()).unwrap_or_default());
            wanted.extend(fields.is_wanted().then(|| topic.clone()));
        }
        (self.wanted, self.messages) = (Some(wanted), 0);
        self.notes.clear();
        self.warnings.clear();
    }

    pub fn into_table(mut self) -> Table {
        let take = |&index: &usize| {
            std::mem::replace(&mut self.entries[index].fields, Fields::new()).into_table()
        };
        let streams: Vec<Table> = self.listed.iter().map(take).collect();
        let rejected = self.unread.iter().map(|(topic, cause)| {
            format!("some messages of {} are left out: {}", quoted(topic), printable(cause))
        });
        self.warnings.extend(rejected);
        let rows = streams.iter().map(|stream| stream.rows).sum();
        Table { rows, streams, notes: self.notes, warnings: self.warnings, ..Table::default() }
    }
}
