//! Why a step of the workflow could not finish.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use cotangent::{ModelError, StoreError};
use cotangent_control::ControlError;
use cotangent_dataset::DataError;
use cotangent_dataset::simulate::SimulateError;
use cotangent_export::ExportError;
use cotangent_train::TrainError;

/// What sort of thing went wrong.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A config, a log, a stored model or an argument is at fault.
    Input,
    /// An output would replace a file that must stay.
    Protected,
    /// The [`Context`](crate::Context)'s stop flag was raised.
    Interrupted,
    /// Training or every rollout diverged.
    Diverged,
    /// No motion reaches the goal.
    Unreachable {
        /// How far from the goal the best motion ends.
        distance: f64,
        /// The state in which it ends.
        closest: Vec<f64>,
    },
    /// The GPU was lost or ran out of memory.
    Device,
    /// Anything else, such as a full disk.
    Other,
}

/// The part of a config that an error is about.
#[derive(Clone, Debug)]
pub(crate) enum Culprit {
    /// A dotted key.
    Key(String),
    /// A string somewhere among the values.
    Value(String),
}

/// What went wrong, where, and what to do next. It is displayed as all three.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    culprit: Option<Culprit>,
    place: Option<String>,
    help: Option<String>,
}

impl Error {
    /// An error with no place and no advice.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { kind, message, culprit: None, place: None, help: None }))
    }

    /// A fault in what the user gave.
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// A fault of no particular kind.
    pub fn other(message: impl Display) -> Self {
        Self::new(ErrorKind::Other, message)
    }

    /// A file that could not be written. A path that cannot be one is the user's input.
    pub fn writing(path: &Path, cause: &io::Error) -> Self {
        use io::ErrorKind::*;
        let message = format!("cannot write {}: {cause}", path.display());
        match cause.kind() {
            NotFound | NotADirectory | IsADirectory | AlreadyExists | PermissionDenied => {
                Self::input(message)
            }
            _ => Self::other(message),
        }
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Whether the user can mend it by giving other input.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.kind(), ErrorKind::Input | ErrorKind::Protected)
    }

    /// The cause alone, without the place and the advice.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Adds the next action.
    #[must_use]
    pub fn help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Adds the place, such as `file:line:column`.
    pub(crate) fn at(mut self, place: impl Display) -> Self {
        self.0.place = Some(place.to_string());
        self
    }

    /// Marks the config key that is at fault, so that its place can be looked up.
    pub(crate) fn about(mut self, key: impl Display) -> Self {
        self.0.culprit = Some(Culprit::Key(key.to_string()));
        self
    }

    pub(crate) fn culprit(&self) -> Option<&Culprit> {
        self.0.culprit.as_ref()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())?;
        self.0.place.iter().try_for_each(|place| write!(f, "\n  --> {place}"))?;
        self.0.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// The same as [`Display`], since this is what `main` prints of an error that it returns.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<DataError> for Error {
    fn from(cause: DataError) -> Self {
        let mut error = Self::input(&cause);
        let value = cause.config_value().map(|value| Culprit::Value(value.into()));
        error.0.culprit = cause.config_key().map(|key| Culprit::Key(key.into())).or(value);
        error.0.help = cause.help();
        error
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::input(&error).about(format!("model.{}", error.key))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match &error {
            StoreError::Write { path, cause } => Self::writing(path, cause),
            StoreError::Read { .. } => {
                Self::input(error).help("a model is the directory that `cotangent fit` wrote")
            }
            StoreError::Damaged { .. } => {
                Self::input(error).help("copy the model directory again, or fit it again")
            }
            StoreError::OtherType { .. } => Self::input(error).help(
                "only a program that has the module's type can open it, with `Trained::open_as`",
            ),
            _ => Self::input(error),
        }
    }
}

impl From<TrainError> for Error {
    fn from(error: TrainError) -> Self {
        match error {
            TrainError::Setting { key, .. } => Self::input(&error).about(format!("train.{key}")),
            TrainError::Model(error) => error.into(),
            TrainError::Write { path, cause } => Self::writing(&path, &cause),
            TrainError::Resume { .. } => Self::input(error).help("--force starts afresh"),
            TrainError::Device(_) => Self::new(ErrorKind::Device, error)
                .help("add --device cpu, with --resume to go on from a fit's last checkpoint"),
            TrainError::Interrupted => Self::new(ErrorKind::Interrupted, error)
                .help("the same command with --resume goes on from here"),
            _ => Self::input(error),
        }
    }
}

impl From<SimulateError> for Error {
    fn from(error: SimulateError) -> Self {
        match error {
            SimulateError::Option { .. } => Self::input(format!("--{error}")),
            SimulateError::Diverged { .. } => Self::other(error),
            _ => Self::input(error),
        }
    }
}

impl From<ExportError> for Error {
    fn from(error: ExportError) -> Self {
        Self::other(error).help("--format safetensors works for every model")
    }
}

impl From<ControlError> for Error {
    fn from(error: ControlError) -> Self {
        match error {
            ControlError::Invalid { what, cause } => {
                let flag = match what {
                    "the start" => "--from",
                    "the goal" => "--to",
                    "the bounds" => "--bounds",
                    "the duration" => "--duration",
                    "the contact" => "--contact",
                    "the limits" => "--limits",
                    "the reference" => "--track",
                    other => other,
                };
                Self::input(format!("{flag} {cause}"))
            }
            ControlError::Unreachable { distance, ref closest, .. } => {
                let kind = ErrorKind::Unreachable { distance, closest: closest.clone() };
                Self::new(kind, error).help(
                    "allow a longer --duration, wider --bounds or more --guesses; no plan was written",
                )
            }
            ControlError::NoActuation => Self::input(error),
            _ => Self::other(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_device_is_not_bad_input() {
        let error = Error::from(TrainError::Device("the GPU failed".into()));
        assert!(error.to_string().contains("--resume") && !error.is_bad_input());
    }
}
