//! TOML tables as typed settings, with errors that name the key.

use serde::de::DeserializeOwned;
use toml::Table;

use crate::error::Error;

/// The parts of a dotted key, in which `state[0]` is the same as `state.0`.
pub fn parts(key: &str) -> Vec<String> {
    let plain = |part: &str| -> Vec<String> {
        part.split(['.', '[', ']'])
            .map(str::trim)
            .filter(|p| !p.is_empty())
            .map(Into::into)
            .collect()
    };
    // What lies between quotes is one part, whatever it holds.
    let pieces = key.split('"').enumerate();
    pieces
        .flat_map(|(i, piece)| if i % 2 == 0 { plain(piece) } else { vec![piece.into()] })
        .collect()
}

/// Reads a table into a type. A `first` that is not empty replaces the first part of an error's key.
///
/// # Errors
/// If a key is unknown, missing or of the wrong type.
pub fn decode<T: DeserializeOwned>(table: Table, first: &str) -> Result<T, Error> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let mut parts = parts(&error.path().to_string());
        if !first.is_empty() {
            parts.splice(..parts.len().min(1), [first.to_owned()]);
        }
        let (key, message) = (parts.join("."), error.inner().message());
        // serde quotes the name at fault and then the names that it knows.
        let mut names = message.split('`').skip(1).step_by(2);
        let error = if message.starts_with("unknown field") {
            let (name, known) = (names.next().unwrap_or(""), names.collect::<Vec<_>>());
            let distance = |known: &&&str| strsim::damerau_levenshtein(name, known);
            let near = known.iter().filter(|known| distance(known) <= 2).min_by_key(distance);
            Error::input(format!("unknown key \"{key}\"")).help(match near {
                Some(near) => format!("did you mean \"{near}\"?"),
                None => format!("the keys here are {}", known.join(", ")),
            })
        } else if message.starts_with("missing field") {
            let missing = parts.iter().map(String::as_str).chain(names.next());
            Error::input(format!("\"{}\" is missing", missing.collect::<Vec<_>>().join(".")))
        } else {
            Error::input(format!("{key}: {message}"))
        };
        error.about(key)
    })
}
