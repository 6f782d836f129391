use std::io::{Cursor, Write};

use cotangent_logs::{DataError, Header, Log, ReadOptions, Role, Table, open};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// A file with its first columns loaded in the given roles.
pub fn load(
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
    roles: &[Option<Role>],
) -> Result<(Header, Table), DataError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    std::fs::write(&path, bytes).unwrap();
    let sheet = open(&Log::new(path), options)?;
    let mut roles = roles.to_vec();
    roles.resize(sheet.header.columns.len(), None);
    sheet.load(&roles)
}

/// The numbers in a file's second column, under a stated decimal mark or none.
pub fn second_column(
    bytes: impl AsRef<[u8]>,
    decimal: Option<char>,
) -> Result<Vec<f64>, DataError> {
    let options = ReadOptions { decimal, ..ReadOptions::default() };
    let (_, mut table) = load(bytes, &options, &[None, Some(Role::Number)])?;
    Ok(table.columns.remove(1).values)
}

pub fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// An NPY file of a type and a shape, as NumPy writes those.
pub fn npy(kind: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), values].concat()
}

/// The message and the help of the error that a result must be.
#[track_caller]
pub fn refusal<T>(result: Result<T, DataError>) -> String {
    let error = result.err().expect("the log is refused");
    format!("{error}\n{}", error.help().unwrap_or_default())
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, parts: &[&str]) {
    for part in parts {
        assert!(text.as_ref().contains(part), "no {part:?} in:\n{}", text.as_ref());
    }
}
