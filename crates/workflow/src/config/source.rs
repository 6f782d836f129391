//! The text of a config, and places in it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use cotangent_files::text_reader;
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Table};

use super::decode::parts;
use super::overrides::Overrides;
use crate::error::{Culprit, Error};

/// The most bytes in a config.
const MAX_SIZE: u64 = 1 << 20;

#[derive(Clone)]
pub struct Source {
    file: Option<PathBuf>,
    text: String,
    overrides: Overrides,
}

impl Source {
    pub fn read(path: &Path, overrides: &Overrides) -> Result<Self, Error> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| text_reader(file, None)?.take(MAX_SIZE + 4).read_to_string(&mut text))
            .map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))?;
        if text.len() as u64 > MAX_SIZE {
            return Err(Error::input(format!("{} is too large for a config", path.display()))
                .help("a config is a TOML file of up to 1 MiB; `cotangent init LOG` writes one"));
        }
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { file: Some(path.into()), text, overrides: overrides.clone() })
    }

    pub fn from_text(text: &str, overrides: &Overrides) -> Self {
        Self { file: None, text: text.into(), overrides: overrides.clone() }
    }

    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn table(&self) -> Result<Table, Error> {
        self.text.parse().map_err(|error: toml::de::Error| {
            let offset = error.span().map(|span| span.start);
            let error = Error::input(format!("the config is not TOML: {}", error.message()));
            let before = offset.and_then(|offset| self.text.get(..offset)).unwrap_or("");
            let line = self.text.lines().nth(before.matches('\n').count()).unwrap_or("");
            match error.at(self.place(offset)) {
                error if self.text.contains('\0') => error.help("save it as UTF-8"),
                error if line.contains('\\') => {
                    error.help("write a Windows path with / or between single quotes")
                }
                error if line.contains(['“', '”', '„', '‘', '’']) => {
                    error.help("replace the curly quotes with straight ones")
                }
                error => error,
            }
        })
    }

    /// Adds the place of the error's culprit: a `--set` flag, or a line of the file.
    pub fn locate(&self, error: Error) -> Error {
        let Ok(root) = DeTable::parse(&self.text) else { return error };
        let root = Spanned::new(0..0, DeValue::Table(root.into_inner()));
        let place = match error.culprit() {
            Some(Culprit::Key(key)) if key.is_empty() => self.place(None),
            Some(Culprit::Key(key)) => {
                self.overrides.that_sets(key).unwrap_or_else(|| self.place(key_offset(&root, key)))
            }
            Some(Culprit::Value(text)) => match value_offset(&root, text) {
                None => self.overrides.that_holds(text).unwrap_or_else(|| self.place(None)),
                offset => self.place(offset),
            },
            None => return error,
        };
        error.at(place)
    }

    fn place(&self, offset: Option<usize>) -> String {
        let path = self.file().unwrap_or(Path::new("the config")).display();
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
