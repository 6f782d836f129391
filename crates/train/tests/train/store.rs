use std::fs;
use std::path::{Path, PathBuf};

use burn::prelude::*;
use cotangent::{MANIFEST, Notes, Persist, StoreError, load, save};
use cotangent_fuse::flatten;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{every_model, shaken, simulated, untrained};

fn files(directory: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(directory).unwrap().map(|e| e.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn every_model_comes_back_whole_and_replaces_the_last() {
    let directory = tempfile::tempdir().unwrap();
    for (system, settings) in every_model() {
        let (plant, split) = simulated(system, 2, 20);
        let model = shaken(untrained(settings, &plant, &split), 0.1);
        save(&model, &directory, &Notes::new()).unwrap();
        let loaded = load(&directory, &Device::flex()).unwrap();
        assert_eq!((flatten(&loaded), loaded.blueprint()), (flatten(&model), model.blueprint()));
        assert_eq!(files(directory.path()).len(), 2);
    }
}

#[test]
fn damaged_files_are_refused_or_harmless() {
    let (directory, mut random) = (tempfile::tempdir().unwrap(), ChaCha8Rng::seed_from_u64(0));
    for (system, settings) in every_model() {
        let (plant, split) = simulated(system, 2, 20);
        save(&untrained(settings, &plant, &split), &directory, &Notes::new()).unwrap();
        for path in files(directory.path()) {
            let whole = fs::read(&path).unwrap();
            for trial in 0..40 {
                let (mut bytes, at) = (whole.clone(), random.random_range(0..whole.len()));
                let digit = (at..whole.len()).find(|&i| whole[i].is_ascii_digit()).unwrap_or(at);
                match trial % 4 {
                    0 => bytes.truncate(at),
                    1 => bytes[at] ^= 1 << random.random_range(0..8),
                    2 => bytes[digit] = b'0',
                    _ => drop(bytes.splice(digit..digit, *b"99999999999")),
                }
                fs::write(&path, &bytes).unwrap();
                match load(&directory, &Device::flex()) {
                    Ok(_) => assert!(trial % 4 > 0 && (path.ends_with(MANIFEST) || bytes == whole)),
                    Err(error) => {
                        assert!(error.to_string().contains(directory.path().to_str().unwrap()));
                    }
                }
            }
            fs::write(&path, whole).unwrap();
        }
    }
}

#[test]
fn a_newer_format_is_said_to_be_newer() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join(MANIFEST), r#"{"format_version": 99, "model": 5}"#).unwrap();
    let error = load(&directory, &Device::flex()).unwrap_err();
    assert!(matches!(error, StoreError::Newer { found: 99, .. }), "{error}");
}

#[test]
fn a_note_cannot_take_one_of_the_formats_keys() {
    let (directory, (plant, split)) = (tempfile::tempdir().unwrap(), simulated("pendulum", 2, 20));
    let model = untrained(serde_json::json!({"linear": {}}), &plant, &split);
    let notes = Notes::from_iter([("model".to_owned(), "mine".into())]);
    assert!(matches!(save(&model, &directory, &notes), Err(StoreError::ReservedNote("model"))));
    assert!(files(directory.path()).is_empty());
}
