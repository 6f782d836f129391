//! Files that are compressed with gzip or zstd.

use std::io::Write;

use cotangent_logs::{ReadOptions, Role};
use flate2::write::GzEncoder;

use crate::support::*;

fn packed(bytes: &[u8]) -> [Vec<u8>; 2] {
    let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.include_checksum(true).unwrap();
    zstd.write_all(bytes).unwrap();
    [gzip.finish().unwrap(), zstd.finish().unwrap()]
}

fn values(count: u32) -> Vec<f64> {
    (0..count).map(|row| f64::from(1_000_000 + row * 7919 % 100_003)).collect()
}

fn text(count: u32) -> String {
    let rows = values(count).into_iter().enumerate().map(|(row, value)| format!("{row},{value}\n"));
    "t,x\n".to_owned() + &rows.collect::<String>()
}

#[test]
fn text_and_arrays_are_unpacked() {
    let numbers: Vec<u8> =
        values(30).iter().flat_map(|value| [0.0, *value]).flat_map(f64::to_le_bytes).collect();
    for plain in [text(30).into_bytes(), npy("<f8", "(30, 2)", &numbers)] {
        for bytes in packed(&plain) {
            assert_eq!(second_column(bytes, None).unwrap(), values(30));
        }
    }
}

#[test]
fn a_cut_stream_gives_its_whole_rows_and_a_damaged_one_an_error() {
    for mut bytes in packed(text(40_000).as_bytes()) {
        let middle = bytes.len() / 2;
        let roles = [None, Some(Role::Number)];
        let (_, table) = load(&bytes[..middle], &ReadOptions::default(), &roles).unwrap();
        assert!(table.rows > 5000 && table.columns[1].values == values(table.rows as u32));
        assert_has(table.notes.concat(), &["cut off"]);
        let end = bytes.len() - 3;
        bytes[end] ^= 1;
        assert_has(refusal(second_column(bytes, None)), &["damaged"]);
    }
}
