//! The kinds of file that cotangent writes, and how each is recognised.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::ledger::Entry;

/// A signature lies within this many bytes of a file's start.
const SIGNATURE_OFFSET: usize = 16;

/// One kind of output. Only a file of the same form is replaced without being asked.
#[derive(Clone)]
pub struct Form {
    /// Its name in the ledger. The files of a model directory have fixed names, and are not entered.
    pub(super) name: Option<&'static str>,
    /// What such a file starts with. It decides where the ledger has no entry.
    signature: Option<Vec<u8>>,
}

impl Form {
    /// The signature of a model in one file.
    pub const SAFETENSORS: &str = "{\"__metadata__\":{\"cotangent\"";

    /// A file whose path the user gives.
    pub fn named(name: &'static str, signature: impl AsRef<[u8]>) -> Self {
        Self { name: Some(name), ..Self::fixed(signature) }
    }

    /// The same for a file that looks like any other of its format.
    pub fn unmarked(name: &'static str) -> Self {
        Self { name: Some(name), signature: None }
    }

    /// A file with a fixed name in a directory of cotangent's.
    pub fn fixed(signature: impl AsRef<[u8]>) -> Self {
        Self { name: None, signature: Some(signature.as_ref().into()) }
    }

    /// A report.
    pub fn page() -> Self {
        Self::fixed(cotangent_report::Page::START)
    }

    /// Whether cotangent wrote the file in this form, and no one has changed it as far as is known.
    pub fn describes(&self, path: &Path) -> bool {
        match self.name.and_then(|name| Some((name, Entry::find(path)?))) {
            Some((name, entered)) => Entry::of(path, name).is_ok_and(|found| found == entered),
            None => self.signature.as_ref().is_some_and(|signature| starts_with(path, signature)),
        }
    }
}

fn starts_with(path: &Path, signature: &[u8]) -> bool {
    let (mut start, length) = (Vec::new(), (SIGNATURE_OFFSET + signature.len()) as u64);
    let read = File::open(path).and_then(|file| file.take(length).read_to_end(&mut start));
    read.is_ok() && start.windows(signature.len()).any(|part| part == signature)
}
