//! Parquet, NumPy, MATLAB and Excel files, as `fixtures/make.py` wrote them.

use cotangent_dataset::{DataError, Dataset, find_logs};

use crate::support::*;

fn read(file: &str, more: &str) -> Result<Dataset, DataError> {
    fit_in(&fixtures(), &format!("data.train = ['{file}']\n{more}\n{PENDULUM}"))
        .map(|(_, dataset)| dataset)
}

#[test]
fn every_format_gives_the_same_samples() {
    let state = "data.rename = { 'state[0]' = 'theta', 'state[1]' = 'omega' }";
    let four = "data.columns = ['t', 'theta', 'omega', 'tau']";
    let three = "data.columns = ['theta', 'omega', 'tau']";
    let cases = [
        ("snappy.parquet", "", 1),
        ("single.parquet", "", 1),
        ("dates.parquet", "", 1),
        ("durations.parquet", "", 1),
        ("lists.parquet", state, 1),
        ("plain.npy", four, 1),
        ("across.npy", four, 1),
        ("records.npy", "", 1),
        ("named.npz", state, 1),
        ("stacked.npz", state, 2),
        ("cells.mat#Y_a", three, 3),
        ("structure.mat", "", 1),
        ("structure.mat#log", "", 1),
        ("rate.mat", &format!("{three}\ndata.rate = 'Hertz'"), 1),
        ("book.xlsx", "", 1),
        ("book.xlsx#log", "", 1),
    ];
    for (file, more, runs) in cases {
        let dataset = read(file, more).unwrap_or_else(|error| panic!("{file}: {error}"));
        assert_eq!(dataset.runs.len(), runs, "{file}");
        let tolerance = if file == "single.parquet" { 2e-7 } else { 1e-14 };
        assert_eq!(differs_from_swing(Ok(dataset), 60, tolerance), None, "{file}");
    }
}

#[test]
fn one_config_reads_each_picked_variable_with_its_own_time() {
    let config = "data.train = ['cells.mat#Y_a']\nstate = [{ kind = 'revolute', position = ['Y_a[0]'], velocity = ['Y_a[1]'] }]";
    let (reader, _) = fit_in(&fixtures(), config).unwrap();
    let other = reader.read(&find_logs(&["cells.mat#Y_b".into()], &fixtures()).unwrap()).unwrap();
    assert_eq!((other.runs.len(), other.runs[0].len(), other.runs[0].time(0)), (1, 40, 0.4));
    assert!((other.runs[0].state(0)[0] - swing(0.4)[0]).abs() < 1e-14);
}

#[test]
fn what_cannot_be_read_says_what_to_do() {
    assert_has(refusal(read("pickled.npy", "")), &["pickled", "never loaded"]);
    assert_has(refusal(read("cells.mat#Y", "")), &["no variable \"Y\"", "\"Y_a\""]);
    assert_has(refusal(read("book.xlsx#data", "")), &["no sheet \"data\"", "\"log\""]);
    assert_has(
        refusal(read("rate.mat", "data.columns = ['theta', 'omega', 'tau']")),
        &["data.rate", "\"Hertz\""],
    );
    let foreign: [(&[u8], &str); 8] = [
        (b"#ROSBAG V2.0\n", "ROS bag file is damaged or cut short"),
        (b"\x89MCAP0\r\n", "cut off before its first message"),
        (b"ULog\x01\x12\x35\x01", "cut off before its first message"),
        (b"\x89HDF\r\n\x1a\n", "HDF5 file is damaged"),
        (b"MATLAB 7.3 MAT-file", "MAT file is damaged"),
        (b"\x80\x04\x95", "pickle"),
        (b"{\"t\": \"a\"}", "JSON"),
        (b"\x7fELF\x02\x01\x01\0\0\0", "binary"),
    ];
    for (bytes, advice) in foreign {
        assert_has(refusal(pendulum(bytes, "")), &["log.csv", advice]);
    }
}

#[test]
fn sizes_that_a_file_only_claims_are_refused_at_once() {
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (9000000000, 4), }\n";
    let npy = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    assert_has(refusal(pendulum(npy, "")), &["limit", "unpacked"]);
    let mut npz = std::fs::read(fixtures().join("named.npz")).unwrap();
    let entry = npz.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    npz[entry + 24..entry + 28].copy_from_slice(&0xf000_0000_u32.to_le_bytes());
    assert_has(refusal(pendulum(npz, "")), &["limit", "unpacked"]);
}
