use std::fmt::Write;
use std::path::{Path, PathBuf};

use cotangent_dataset::{
    DataConfig, DataError, Dataset, Log, PortsConfig, Proposal, Reader, StateConfig, Summary,
    find_logs, inspect, propose,
};
use serde::Deserialize;
use tempfile::TempDir;

#[derive(Deserialize)]
pub struct Config {
    #[serde(default)]
    pub data: DataConfig,
    #[serde(default)]
    pub state: Vec<StateConfig>,
    #[serde(default)]
    pub ports: PortsConfig,
}

pub const PENDULUM: &str = r#"
state = [{ kind = "revolute", position = ["theta"], velocity = ["omega"] }]
ports.actuation = ["tau"]
"#;

pub fn shared() -> PathBuf {
    std::env::var("COTANGENT_DATA").expect("COTANGENT_DATA is set").into()
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs/fixtures")
}

/// The angle, its rate and the torque of the motion that most test logs hold.
pub fn swing(t: f64) -> [f64; 3] {
    [(2.0 * t).sin(), 2.0 * (2.0 * t).cos(), (5.0 * t).cos()]
}

/// A header, and then the line that `row` makes of each number up to `count`.
pub fn lines(header: &str, count: usize, mut row: impl FnMut(usize) -> String) -> String {
    (0..count).fold(header.to_owned(), |mut text, k| {
        writeln!(text, "{}", row(k)).unwrap();
        text
    })
}

/// `swing` at 50 Hz, with the cells of each row put together by `row`.
pub fn swing_with(
    header: &str,
    count: usize,
    mut row: impl FnMut(usize, [f64; 4]) -> String,
) -> String {
    lines(header, count, |k| {
        let t = k as f64 / 50.0;
        let [theta, omega, tau] = swing(t);
        row(k, [t, theta, omega, tau])
    })
}

pub fn joined(values: &[f64], separator: &str) -> String {
    values.iter().map(f64::to_string).collect::<Vec<_>>().join(separator)
}

pub fn swing_csv(count: usize) -> String {
    swing_with("t,theta,omega,tau\n", count, |_, row| joined(&row, ","))
}

/// A log in a folder that lasts as long as the first value.
pub fn saved(bytes: impl AsRef<[u8]>) -> (TempDir, Log) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("log.csv");
    std::fs::write(&path, bytes).unwrap();
    (folder, Log::new(path))
}

/// Reads the training logs of a config in a folder.
pub fn fit_in(folder: &Path, config: &str) -> Result<(Reader, Dataset), DataError> {
    let config: Config = toml::from_str(config).unwrap();
    Reader::fit(&config.data, &config.state, &config.ports, &find_logs(&config.data.train, folder)?)
}

pub fn proposal(folder: &Path, logs: &str) -> Result<Proposal, DataError> {
    propose(&find_logs(&[logs.into()], folder)?, &DataConfig::default())
}

/// Reads logs under the config that was proposed for them.
pub fn read_proposed(folder: &Path, logs: &str, found: &Proposal) -> Dataset {
    let state: Vec<_> = found.state.iter().map(|block| block.config.clone()).collect();
    let logs = find_logs(&[logs.into()], folder).unwrap();
    Reader::fit(&found.data.config, &state, &found.ports.config, &logs).unwrap().1
}

pub fn fit(bytes: impl AsRef<[u8]>, config: &str) -> Result<(Reader, Dataset), DataError> {
    fit_in(saved(bytes).0.path(), &format!("data.train = ['log.csv']\n{config}"))
}

/// Reads a pendulum's log with further lines of config.
pub fn pendulum(bytes: impl AsRef<[u8]>, more: &str) -> Result<Dataset, DataError> {
    fit(bytes, &format!("{more}\n{PENDULUM}")).map(|(_, dataset)| dataset)
}

pub fn summary(bytes: impl AsRef<[u8]>) -> Summary {
    inspect(&saved(bytes).1, &DataConfig::default()).unwrap()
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

/// The largest error of each state entry against a motion, whose time starts with the first run.
pub fn state_errors(dataset: &Dataset, truth: impl Fn(f64) -> Vec<f64>) -> Vec<f64> {
    let (start, mut errors) =
        (dataset.runs[0].time(0), vec![0.0_f64; dataset.system.state_width()]);
    for run in &dataset.runs {
        for k in 0..run.len() {
            let t = run.time(0) - start + k as f64 * dataset.step;
            for ((error, found), wanted) in errors.iter_mut().zip(run.state(k)).zip(truth(t)) {
                assert!(found.is_finite());
                *error = error.max((found - wanted).abs());
            }
        }
    }
    errors
}

pub fn swing_error(dataset: &Dataset) -> f64 {
    state_errors(dataset, |t| swing(t).into()).into_iter().fold(0.0, f64::max)
}

/// Why a dataset is not `rows` samples of `swing` at 50 Hz, if it is not.
pub fn differs_from_swing(
    dataset: Result<Dataset, DataError>,
    rows: usize,
    tolerance: f64,
) -> Option<String> {
    let dataset = match dataset {
        Ok(dataset) => dataset,
        Err(error) => return Some(error.to_string()),
    };
    let samples = dataset
        .runs
        .iter()
        .flat_map(|run| (0..run.len()).map(move |k| [run.state(k), run.ports(k)].concat()));
    let samples: Vec<Vec<f64>> = samples.collect();
    // The last torque acts on nothing, and may be missing.
    let wrong = |&k: &usize| {
        let pairs =
            samples[k].iter().zip(swing(k as f64 / 50.0)).take(if k + 1 == rows { 2 } else { 3 });
        pairs.into_iter().any(|(found, wanted)| (found - wanted).abs() > tolerance)
    };
    let wrong = (0..samples.len()).find(wrong);
    (dataset.step != 0.02 || samples.len() != rows || wrong.is_some()).then(|| {
        format!(
            "{} samples at {} s, first wrong {wrong:?}, {:?}",
            samples.len(),
            dataset.step,
            dataset.notes
        )
    })
}
