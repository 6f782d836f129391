//! File plumbing that cotangent's crates share. It knows neither logs nor models.

mod draft;
mod hash;
mod text;
mod variables;

pub use draft::{Draft, discard_drafts, write_atomically};
pub use hash::{sha256, sha256_of_file};
pub use text::{Encoding, TextReader, text_reader};
pub use variables::{UnsetVariable, expand};
