//! Our errors as the exceptions of `cotangent.errors`.

use cotangent_control::ControlError;
use cotangent_workflow::{Error, ErrorKind};
use pyo3::{PyErr, import_exception};

import_exception!(cotangent.errors, CotangentError);
import_exception!(cotangent.errors, DivergedError);
import_exception!(cotangent.errors, InputError);
import_exception!(cotangent.errors, ProtectedError);
import_exception!(cotangent.errors, UnreachableError);

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::Input => InputError::new_err(message),
        ErrorKind::Protected => ProtectedError::new_err(message),
        ErrorKind::Diverged => DivergedError::new_err(message),
        ErrorKind::Unreachable { distance, closest } => {
            UnreachableError::new_err((message, *distance, closest.clone()))
        }
        _ => CotangentError::new_err(message),
    }
}

/// A controller's error in its own words, where `workflow` would name a flag of `plan`.
pub fn of_controller(error: ControlError) -> Error {
    match error {
        ControlError::Invalid { .. } => Error::input(error),
        ControlError::Diverged => Error::new(ErrorKind::Diverged, error),
        _ => error.into(),
    }
}
