use std::fmt;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = DataError> = std::result::Result<T, E>;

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

    /// The message without the file.
    pub(crate) fn cause(&self) -> String {
        let column = self.0.column.as_deref().map(|name| format!("column {}: ", quoted(name)));
        column.unwrap_or_default() + &self.0.cause
    }

    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            cause: cause.into(),
            path: None,
            place: None,
            column: None,
            help: None,
            config_value: None,
        }))
    }

    pub(crate) fn config(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, cause)
    }

    pub(crate) fn format(cause: impl Into<String>) -> Self {
        Self::new(ErrorKind::Format, cause)
    }

    pub(crate) fn io(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Io, error.to_string())
    }

    pub(crate) fn in_file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.path.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// Adds a place inside the file, such as "line 12".
    pub(crate) fn at(mut self, place: impl Into<String>) -> Self {
        self.0.place = Some(place.into());
        self
    }

    pub(crate) fn in_column(mut self, name: &str) -> Self {
        self.0.column = Some(name.to_owned());
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn blaming(mut self, config_value: &str) -> Self {
        self.0.config_value = Some(config_value.to_owned());
        self
    }
}

/// Text from a file, cut short and without control characters, so that a terminal can show it.
pub(crate) fn printable(text: &str) -> String {
    const LONGEST: usize = 80;
    let shown = text.chars().take(LONGEST).map(|c| if c.is_control() { '\u{fffd}' } else { c });
    shown.chain(text.chars().nth(LONGEST).map(|_| '…')).collect()
}

/// [`printable`] text in quotes.
pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text))
}

/// `"a", "b" and "c"`, cut short after a screenful.
pub(crate) fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    const MOST: usize = 24;
    let mut names: Vec<String> = names.into_iter().map(|name| quoted(name.as_ref())).collect();
    if names.len() > MOST {
        let more = names.len() - MOST + 1;
        names.truncate(MOST - 1);
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        None => "none".into(),
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}

/// `1 row` or `2 rows`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number to four significant digits, for people to read.
pub(crate) fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    if short == 0.0 || (1e-4..1e7).contains(&short.abs()) {
        (short + 0.0).to_string()
    } else {
        format!("{short:e}")
    }
}
