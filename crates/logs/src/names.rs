//! Finding the columns that a config names.

use std::collections::BTreeMap;

use crate::error::{DataError, ErrorKind, Result};
use crate::header::{Header, Heading};
use crate::units::split_unit;
use crate::wording::{listed, quoted};

/// A name in small letters, with single spaces.
pub fn folded(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// A name [`folded`], without its unit and without a comment mark before it.
pub fn stem(name: &str) -> String {
    folded(split_unit(name).0.trim_start_matches(['#', '%']))
}

/// Whether a pattern, in which only `*` and `?` are special, covers a name.
pub(crate) fn wildcard_match(pattern: &str, name: &str) -> bool {
    let mut glob = String::new();
    for c in pattern.chars() {
        match c {
            '*' if glob.ends_with('*') => {}
            '[' | ']' => glob.extend(['[', c, ']']),
            _ => glob.push(c),
        }
    }
    glob::Pattern::new(&glob).is_ok_and(|glob| glob.matches(name))
}

/// The array and the index in a name such as `positions[3]`.
fn split_index(name: &str) -> Option<(&str, usize)> {
    let (array, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    Some((array, index.parse().ok()?))
}

impl Header {
    /// The columns that pass the first of several ever looser tests that any column passes.
    fn best(&self, tests: &[&dyn Fn(&str) -> bool]) -> Vec<usize> {
        let passing = |(test, alias): (&&dyn Fn(&str) -> bool, bool)| -> Vec<usize> {
            let passes = |column: &Heading| {
                if alias { column.alias.as_deref().is_some_and(test) } else { test(&column.name) }
            };
            (0..self.columns.len()).filter(|&index| passes(&self.columns[index])).collect()
        };
        let tries = tests.iter().flat_map(|test| [(test, false), (test, true)]);
        tries.map(passing).find(|found| !found.is_empty()).unwrap_or_default()
    }

    fn candidates(&self, wanted: &str) -> Vec<usize> {
        let (wanted_folded, wanted_stem) = (folded(wanted), stem(wanted));
        let index = |name| split_index(name).map(|(_, index)| index);
        self.best(&[
            &|name| name == wanted.trim(),
            &|name| split_unit(name).0 == wanted.trim(),
            &|name| folded(name) == wanted_folded,
            &|name| stem(name) == wanted_folded,
            // `q_m` and `q_s` may be two signals, so only a bracketed unit stands in for another.
            &|name| {
                let bracketed = |name: &str| name.trim_end().ends_with([')', ']']);
                let same = bracketed(name) || bracketed(wanted) || folded(name) == wanted_stem;
                same && stem(name) == wanted_stem
            },
            // One config reads `file.mat#train` and `file.mat#test`.
            &|name| {
                let at = split_index(name).map(|(_, index)| index);
                self.one_array && at.is_some() && at == index(wanted)
            },
        ])
    }

    /// The column of a name, whatever its case, surrounding space and unit, if there is one.
    ///
    /// # Errors
    /// If several columns match equally well.
    pub fn find(&self, wanted: &str) -> Result<Option<usize>> {
        match self.candidates(wanted)[..] {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            ref several => {
                let names = listed(several.iter().map(|&index| &self.columns[index].name));
                let cause = format!("{} could be any of the columns {names}", quoted(wanted));
                let help = "write the name in full, or name every column with data.columns";
                Err(DataError::new(ErrorKind::Column, cause).with_help(help).blaming(wanted))
            }
        }
    }

    /// As [`find`](Self::find), for a column that must exist.
    ///
    /// # Errors
    /// If no column matches, or several do.
    pub fn require(&self, wanted: &str) -> Result<usize> {
        self.find(wanted)?.ok_or_else(|| self.missing(wanted))
    }

    /// The columns of a name, a wildcard or a whole array, in the file's order.
    pub fn select(&self, pattern: &str) -> Vec<usize> {
        let (named, loose) = (self.candidates(pattern), folded(pattern));
        if !named.is_empty() {
            return named;
        }
        self.best(&[
            &|name| wildcard_match(pattern, name) || wildcard_match(pattern, split_unit(name).0),
            &|name| wildcard_match(&loose, &folded(name)) || wildcard_match(&loose, &stem(name)),
            &|name| split_index(name).is_some_and(|(array, _)| folded(array) == loose),
        ])
    }

    /// A list of names with its wildcards and arrays written out.
    ///
    /// # Errors
    /// If a pattern matches nothing, or a plain name is ambiguous.
    pub fn expand(&self, patterns: &[String]) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for pattern in patterns {
            if self.find(pattern)?.is_some() {
                names.push(pattern.clone());
                continue;
            }
            let found = self.select(pattern);
            if found.is_empty() {
                return Err(self.missing(pattern));
            }
            names.extend(found.into_iter().map(|index| self.columns[index].name.clone()));
        }
        Ok(names)
    }

    /// The value of a per-column setting for each column. A plain name outranks a wildcard.
    pub fn by_column<'a, T>(&self, setting: &'a BTreeMap<String, T>) -> Vec<Option<&'a T>> {
        let mut patterns: Vec<_> = setting.iter().collect();
        patterns.sort_by_key(|(pattern, _)| (!pattern.contains(['*', '?']), pattern.len()));
        let mut values = vec![None; self.columns.len()];
        for (pattern, value) in patterns {
            self.select(pattern).into_iter().for_each(|index| values[index] = Some(value));
        }
        values
    }

    /// The error for a column that does not exist, with the names that come close.
    pub fn missing(&self, wanted: &str) -> DataError {
        let names = || self.columns.iter().map(|column| column.name.as_str());
        let likeness = |name: &str| strsim::jaro_winkler(&stem(name), &stem(wanted));
        let mut near: Vec<&str> = names().filter(|name| likeness(name) > 0.8).collect();
        near.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
        let mut help = if !self.named {
            format!("the file names no columns: use {}, or set data.columns", listed(names()))
        } else if near.is_empty() {
            format!("the file has {}", listed(names()))
        } else {
            format!("the file has {}", listed(near.into_iter().take(4)))
        };
        if !self.left_out.is_empty() {
            help += &format!(
                "; apart from this table are {}, which FILE#NAME picks",
                listed(&self.left_out)
            );
        }
        let is_in =
            |stream: &str| wanted.strip_prefix(stream).is_some_and(|rest| rest.starts_with('.'));
        if let Some((name, why)) = self.unread.iter().find(|(name, _)| is_in(name)) {
            help = format!("{} is left out: {why}", quoted(name));
        } else if let Some(stream) = self.streams.iter().find(|stream| is_in(&stream.name)) {
            let own = self.columns[stream.columns.clone()].iter();
            let fields = own.filter_map(|column| column.name.strip_prefix(&stream.name)?.get(1..));
            help = format!("{} has {}", quoted(&stream.name), listed(fields));
        } else if !self.streams.is_empty() {
            let streams = listed(self.streams.iter().map(|stream| &stream.name));
            help = format!("a column is named STREAM.FIELD, and the log has the streams {streams}");
        }
        DataError::new(ErrorKind::Column, format!("no column {}", quoted(wanted)))
            .with_help(help)
            .blaming(wanted)
    }
}
