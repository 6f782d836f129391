//! What the user is told when a command cannot finish, and the exit code.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use cotangent::{ModelError, StoreError};
use cotangent_dataset::DataError;
use cotangent_train::TrainError;

/// The part of a config that an error is about.
#[derive(Clone, Debug)]
pub enum Culprit {
    /// A dotted key.
    Key(String),
    /// A string somewhere among the values.
    Value(String),
}

#[derive(Debug)]
pub struct Failure {
    message: String,
    bad_input: bool,
    pub culprit: Option<Culprit>,
    place: Option<String>,
    help: Option<String>,
}

impl Failure {
    /// A fault in what the user gave: exit code 2.
    pub fn input(message: impl Display) -> Self {
        Self { bad_input: true, ..Self::other(message) }
    }

    /// Any other fault: exit code 1.
    pub fn other(message: impl Display) -> Self {
        let message = message.to_string();
        Self { message, bad_input: false, culprit: None, place: None, help: None }
    }

    /// A file that could not be written. A path that cannot be one is the user's input.
    pub fn writing(path: &Path, cause: &io::Error) -> Self {
        use ErrorKind::*;
        let bad_input = matches!(
            cause.kind(),
            NotFound | NotADirectory | IsADirectory | AlreadyExists | PermissionDenied
        );
        Self { bad_input, ..Self::other(format!("cannot write {}: {cause}", path.display())) }
    }

    /// Adds the next action.
    pub fn help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Adds the place, such as `file:line:column`.
    pub fn at(self, place: impl Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    /// Marks the config key that is at fault, so that its place can be looked up.
    pub fn about(self, key: impl Display) -> Self {
        Self { culprit: Some(Culprit::Key(key.to_string())), ..self }
    }

    pub fn report(self) -> ExitCode {
        let mut text = format!("error: {}\n", self.message);
        text.extend(self.place.map(|place| format!("  --> {place}\n")));
        text.extend(self.help.map(|help| format!("  help: {help}\n")));
        // There is nowhere left to report that the report failed.
        let _ = io::stderr().write_all(text.as_bytes());
        ExitCode::from(1 + u8::from(self.bad_input))
    }
}

impl From<DataError> for Failure {
    fn from(error: DataError) -> Self {
        let culprit = error.config_value().map(|value| Culprit::Value(value.into()));
        Self { culprit, help: error.help(), ..Self::input(&error) }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::input(&error).about(format!("model.{}", error.key))
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match &error {
            StoreError::Write { path, cause } => Self::writing(path, cause),
            StoreError::Read { .. } => {
                Self::input(error).help("a model is the directory that `cotangent fit` wrote")
            }
            StoreError::Damaged { .. } => {
                Self::input(error).help("copy the model directory again, or fit it again")
            }
            _ => Self::input(error),
        }
    }
}

impl From<TrainError> for Failure {
    fn from(error: TrainError) -> Self {
        match error {
            TrainError::Setting { key, .. } => Self::input(&error).about(format!("train.{key}")),
            TrainError::Model(error) => error.into(),
            TrainError::Store(error) => error.into(),
            TrainError::Resume { .. } => Self::input(error).help("--force starts afresh"),
            TrainError::Device(_) => Self::other(error)
                .help("add --device cpu, with --resume to go on from a fit's last checkpoint"),
            TrainError::Interrupted => {
                Self::other(error).help("the same command with --resume goes on from here")
            }
            _ => Self::input(error),
        }
    }
}
