//! The text of a config, and places in it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16LE, WINDOWS_1252};
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Table};

use super::overrides::{Overrides, parts};
use crate::failure::{Culprit, Failure};

/// The most bytes in a config.
const MAX_SIZE: u64 = 1 << 20;

pub struct Source {
    path: PathBuf,
    text: String,
    overrides: Overrides,
}

impl Source {
    pub fn read(path: &Path, overrides: &Overrides) -> Result<Self, Failure> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_SIZE + 1).read_to_end(&mut bytes))
            .map_err(|cause| Failure::input(format!("cannot read {}: {cause}", path.display())))?;
        if bytes.len() as u64 > MAX_SIZE {
            return Err(Failure::input(format!("{} is too large for a config", path.display()))
                .help("a config is a TOML file of up to 1 MiB; `cotangent init LOG` writes one"));
        }
        // A byte-order mark overrides this guess.
        let encoding: &Encoding = match bytes[..] {
            [_, 0, ..] => UTF_16LE,
            [0, ..] => encoding_rs::UTF_16BE,
            _ if str::from_utf8(&bytes).is_ok() => UTF_8,
            _ => WINDOWS_1252,
        };
        let text = encoding.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { path: path.into(), text, overrides: overrides.clone() })
    }

    pub fn builtin(name: &str, text: &str) -> Self {
        let path = format!("configs/{name}.toml").into();
        Self { path, text: text.into(), overrides: Overrides::default() }
    }

    pub fn table(&self) -> Result<Table, Failure> {
        self.text.parse().map_err(|error: toml::de::Error| {
            let offset = error.span().map(|span| span.start);
            let failure = Failure::input(format!("the config is not TOML: {}", error.message()));
            let before = offset.and_then(|offset| self.text.get(..offset)).unwrap_or("");
            let line = self.text.lines().nth(before.matches('\n').count()).unwrap_or("");
            match failure.at(self.place(offset)) {
                failure if line.contains('\\') => {
                    failure.help("write a Windows path with / or between single quotes")
                }
                failure if line.contains(['“', '”', '„', '‘', '’']) => {
                    failure.help("replace the curly quotes with straight ones")
                }
                failure => failure,
            }
        })
    }

    /// Adds the place of the failure's culprit: a `--set` flag, or a line of the file.
    pub fn locate(&self, failure: Failure) -> Failure {
        let Ok(root) = DeTable::parse(&self.text) else { return failure };
        let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
        let place = match &failure.culprit {
            Some(Culprit::Key(key)) if key.is_empty() => self.place(None),
            Some(Culprit::Key(key)) => {
                self.overrides.that_sets(key).unwrap_or_else(|| self.place(key_offset(&root, key)))
            }
            Some(Culprit::Value(text)) => match value_offset(&root, text) {
                None => self.overrides.that_holds(text).unwrap_or_else(|| self.place(None)),
                offset => self.place(offset),
            },
            None => return failure,
        };
        failure.at(place)
    }

    fn place(&self, offset: Option<usize>) -> String {
        let path = self.path.display();
        let Some(before) = offset.and_then(|offset| self.text.get(..offset)) else {
            return path.to_string();
        };
        let column = before.chars().rev().take_while(|&c| c != '\n').count();
        format!("{path}:{}:{}", before.matches('\n').count() + 1, column + 1)
    }
}

/// Where a key is written, or else the nearest table around it.
fn key_offset(root: &Spanned<DeValue>, key: &str) -> Option<usize> {
    let (mut value, mut offset) = (root, None);
    for part in parts(key) {
        let found = match value.get_ref() {
            DeValue::Table(table) => {
                let entry = table.iter().find(|(name, _)| *name.get_ref() == part);
                entry.map(|(name, value)| (name.span().start, value))
            }
            DeValue::Array(items) => {
                let item = part.parse().ok().and_then(|index: usize| items.get(index));
                item.map(|item| (item.span().start, item))
            }
            _ => None,
        };
        let Some((start, inner)) = found else { break };
        (offset, value) = (Some(start), inner);
    }
    offset
}

fn value_offset(value: &Spanned<DeValue>, text: &str) -> Option<usize> {
    match value.get_ref() {
        DeValue::String(string) => (string == text).then(|| value.span().start),
        DeValue::Array(items) => items.iter().find_map(|item| value_offset(item, text)),
        DeValue::Table(table) => table.values().find_map(|item| value_offset(item, text)),
        _ => None,
    }
}
