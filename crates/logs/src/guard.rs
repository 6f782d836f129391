//! Calls into other people's parsers, some of which panic on a damaged file.

use std::cell::Cell;
use std::error::Error;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::error::{DataError, Result};
use crate::wording::printable;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `parse`, and reports its failure, panics included, as damage to a file of a format.
///
/// The panic hook is wrapped once so that it stays silent for these panics, and these only.
pub(crate) fn library<T>(
    format: &str,
    parse: impl FnOnce() -> Result<T, Box<dyn Error>>,
) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                previous(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    GUARDED.set(outer);
    match outcome {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(explain(format, error)),
        Err(_) => Err(damaged(format, "its parts contradict each other")),
    }
}

/// An error of ours as it is, and anyone else's as damage.
pub(crate) fn explain(format: &str, error: Box<dyn Error>) -> DataError {
    error
        .downcast::<DataError>()
        .map_or_else(|other| damaged(format, &other.to_string()), |own| *own)
}

pub(crate) fn damaged(format: &str, cause: &str) -> DataError {
    DataError::format(format!("this {format} file is damaged or cut short: {}", printable(cause)))
        .with_help("copy or export it again")
}
