//! Why a log cannot be read.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::wording::quoted;

/// A value, or why a log cannot give it.
pub type Result<T, E = DataError> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file is missing, or cannot be read or written.
    Io,
    /// The config contradicts itself.
    Config,
    /// A file is damaged, or is not a table.
    Format,
    /// A column is missing or ambiguous.
    Column,
    /// A cell does not hold what its column should.
    Cell,
    /// The time of the rows is unknown, ambiguous or out of order.
    Time,
    /// A stated limit is exceeded.
    Limit,
    /// There are too few rows, or nothing moves.
    TooLittle,
}

/// Why a log cannot be read or written: the place and the cause.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct DataError(Box<Details>);

#[derive(Debug, thiserror::Error)]
struct Details {
    kind: ErrorKind,
    cause: String,
    path: Option<PathBuf>,
    place: Option<String>,
    column: Option<String>,
    help: Option<String>,
    config_value: Option<String>,
    config_key: Option<String>,
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.path.as_ref().map(|path| path.display().to_string());
        let column = self.column.as_deref().map(|name| format!("column {}", quoted(name)));
        let place: Vec<String> = [path, self.place.clone(), column].into_iter().flatten().collect();
        if !place.is_empty() {
            write!(f, "{}: ", place.join(", "))?;
        }
        f.write_str(&self.cause)
    }
}

impl DataError {
    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What to do next.
    pub fn help(&self) -> Option<String> {
        self.0.help.clone()
    }

    /// The string in the config that is at fault, such as the name of a missing column.
    pub fn config_value(&self) -> Option<&str> {
        self.0.config_value.as_deref()
    }

    /// The dotted key of the config that is at fault, such as `data.delay`.
    pub fn config_key(&self) -> Option<&str> {
        self.0.config_key.as_deref()
    }

    /// The message without the file.
    pub fn cause(&self) -> String {
        let column = self.0.column.as_deref().map(|name| format!("column {}: ", quoted(name)));
        column.unwrap_or_default() + &self.0.cause
    }

    /// An error with a cause and no place yet.
    pub fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            cause: cause.into(),
            path: None,
            place: None,
            column: None,
            help: None,
            config_value: None,
            config_key: None,
        }))
    }

    /// An error of the kind [`ErrorKind::Config`].
    pub fn config(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, cause)
    }

    /// An error of the kind [`ErrorKind::Format`].
    pub fn format(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Format, cause)
    }

    /// An error of the kind [`ErrorKind::Io`], or the one that a reader has wrapped in `error`.
    pub fn io(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::new(ErrorKind::Io, error.to_string()))
    }

    /// Adds the file, unless one is named already.
    pub fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.path.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// Adds a place inside the file, such as "line 12".
    pub fn at(mut self, place: impl Into<String>) -> Self {
        self.0.place = Some(place.into());
        self
    }

    /// Adds a place inside the file, unless one is named already.
    pub(crate) fn near(mut self, place: String) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    /// Adds the part of a log that the place is in, such as one file of a folder.
    pub fn within(mut self, part: Option<String>) -> Self {
        let places: Vec<String> = part.into_iter().chain(self.0.place.take()).collect();
        self.0.place = (!places.is_empty()).then(|| places.join(", "));
        self
    }

    /// Adds the column.
    pub fn in_column(mut self, name: &str) -> Self {
        self.0.column = Some(name.to_owned());
        self
    }

    /// Adds what to do next.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Sets [`config_key`](Self::config_key).
    pub fn about(mut self, config_key: impl Into<String>) -> Self {
        self.0.config_key = Some(config_key.into());
        self
    }

    /// Sets [`config_value`](Self::config_value).
    pub fn blaming(mut self, config_value: &str) -> Self {
        self.0.config_value = Some(config_value.to_owned());
        self
    }
}
