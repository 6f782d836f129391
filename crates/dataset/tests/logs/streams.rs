//! One table for each stream, clocks that start again, and `data.keep`.

use std::path::Path;

use cotangent_dataset::{DataConfig, DataError, Dataset, Log, inspect};
use tempfile::TempDir;

use crate::support::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("logs")).unwrap();
    for (name, text) in files {
        std::fs::write(folder.path().join("logs").join(name), text).unwrap();
    }
    folder
}

/// 4 s of `swing` at 50 Hz.
fn joints() -> String {
    swing_with("t,theta,omega\n", 200, |_, row| joined(&row[..3], ","))
}

/// Command `k` at each of some times.
fn commands(times: impl Iterator<Item = f64>) -> String {
    times.enumerate().fold("time,tau\n".into(), |text, (k, t)| text + &format!("{t},{k}\n"))
}

fn steady() -> String {
    commands((0..400).map(|k| f64::from(k) / 100.0))
}

fn read(base: &Path, logs: &str, more: &str) -> Result<Dataset, DataError> {
    fit_in(base, &format!("data.train = ['{logs}']\n{more}\n{PENDULUM}"))
        .map(|(_, dataset)| dataset)
}

#[test]
fn a_folder_and_its_files_give_one_log() {
    let base =
        folder(&[("joints.csv", &joints()), ("drive.csv", &steady()), ("notes.txt", "none")]);
    for (logs, sources) in [("logs", 1), ("logs/*.csv", 2)] {
        let dataset = read(base.path(), logs, "").unwrap();
        assert_eq!(
            (dataset.runs.len(), dataset.runs[0].len(), dataset.sources.len()),
            (1, 200, sources)
        );
        assert!(swing_error(&dataset) < 1e-12 && (dataset.runs[0].ports(7)[0] - 14.5).abs() < 1e-9);
        let found = proposal(base.path(), logs).unwrap();
        assert_eq!(found.state[0].config.velocity, ["joints.omega"]);
        assert_eq!(found.data.doubts.concat().contains("\"notes\" is left out"), logs == "logs");
        assert_eq!(found.ports.config.actuation, ["drive.tau"]);
        assert_eq!(
            read_proposed(base.path(), logs, &found).runs[0].ports(7),
            dataset.runs[0].ports(7)
        );
    }
    let found = inspect(&Log::new(base.path().join("logs")), &DataConfig::default()).unwrap();
    let rates: Vec<_> = found.streams.iter().map(|own| own.rate_hz.unwrap().round()).collect();
    assert_eq!(rates, [100.0, 50.0]);
}

#[test]
fn several_logs_in_one_folder_stay_apart() {
    let (joints, drive) = (joints(), steady());
    for names in [
        ["a_joints", "a_drive", "b_joints", "b_drive"],
        ["joints_1", "drive_1", "joints_2", "drive_2"],
    ] {
        let names = names.map(|name| format!("{name}.csv"));
        let files: Vec<_> =
            names.iter().map(String::as_str).zip([&*joints, &drive].repeat(2)).collect();
        let base = folder(&files);
        for logs in ["logs", "logs/*.csv"] {
            let found = proposal(base.path(), logs).unwrap();
            assert_eq!(found.ports.config.actuation, ["drive.tau"]);
            assert_eq!(read_proposed(base.path(), logs, &found).runs.len(), 2, "{names:?}");
        }
    }
}

#[test]
fn runs_are_not_taken_for_streams() {
    let renamed = swing_csv(50).replace("theta,omega,tau", "q,dq,u");
    let base = folder(&[("a.csv", &swing_csv(50)), ("b.csv", &renamed)]);
    assert_has(refusal(read(base.path(), "logs/*.csv", "")), &["b.csv", "no column \"theta\""]);
    let base = folder(&[("a.csv", &swing_csv(50)), ("b.csv", &swing_csv(60))]);
    assert_has(refusal(read(base.path(), "logs", "")), &["same columns", "logs/*.csv"]);
}

#[test]
fn a_command_on_change_holds_and_a_steady_one_that_pauses_is_unknown() {
    let base = folder(&[
        ("joints.csv", &joints()),
        ("drive.csv", &commands([0.1, 0.11, 0.5, 3.0].into_iter())),
    ]);
    let dataset = read(base.path(), "logs", "").unwrap();
    let [run] = &dataset.runs[..] else { panic!("{:?}", dataset.notes) };
    assert_eq!((run.len(), run.time(0)), (195, 0.1));
    assert!((run.ports(0)[0] - 0.5).abs() < 1e-9);
    assert_eq!([1, 144, 145, 194].map(|k| run.ports(k)[0]), [1.0, 2.0, 3.0, 3.0]);

    let paused = commands((0..100).chain(300..400).map(|k| f64::from(k) / 100.0));
    let base = folder(&[("joints.csv", &joints()), ("drive.csv", &paused)]);
    let dataset = read(base.path(), "logs", "").unwrap();
    let spans: Vec<_> = dataset.runs.iter().map(|run| (run.time(0), run.len())).collect();
    assert_eq!(spans, [(0.0, 51), (3.0, 50)]);

    let later = commands((0..400).map(|k| 100.0 + f64::from(k) / 100.0));
    let base = folder(&[("joints.csv", &joints()), ("drive.csv", &later)]);
    assert_has(
        refusal(read(base.path(), "logs", "")),
        &["\"drive\" and \"joints\"", "no time in common"],
    );
}

#[test]
fn a_delay_and_a_crop_move_a_held_command_exactly() {
    let base = folder(&[("joints.csv", &joints()), ("drive.csv", &steady())]);
    let dataset = read(base.path(), "logs", "data.delay = 0.01\ndata.crop.from = 1").unwrap();
    assert!((dataset.runs[0].ports(0)[0] - 99.5).abs() < 1e-9);
}

#[test]
fn a_clock_that_starts_again_starts_a_run() {
    let again = |text: String| text.clone() + text.split_once('\n').unwrap().1;
    let dataset = pendulum(again(swing_csv(50)), "").unwrap();
    assert_eq!((dataset.runs.len(), dataset.runs[1].len()), (2, 50));
    assert_has(dataset.warnings.concat(), &["starts again 1 time", "line 52"]);
    let base = folder(&[("joints.csv", &again(joints())), ("drive.csv", &again(steady()))]);
    assert_eq!(read(base.path(), "logs", "").unwrap().runs.len(), 2);
    let base = folder(&[("joints.csv", &again(joints())), ("drive.csv", &steady())]);
    assert_has(refusal(read(base.path(), "logs", "")), &["do not start again at the same places"]);
}

#[test]
fn keep_and_split_at_cut_a_table_by_a_mode() {
    let text = swing_with("t,theta,omega,tau,mode\n", 100, |k, row| {
        joined(&row, ",") + &format!(",{}", k / 20)
    });
    let lengths = |rule: &str| {
        let dataset = pendulum(&text, &format!("data.keep = [{{ column = 'mode', {rule} }}]"))?;
        Ok(dataset.runs.iter().map(|run| run.len()).collect::<Vec<_>>())
    };
    assert_eq!(lengths("from = [1, 3]").unwrap(), [20, 20]);
    assert_eq!(lengths("from = [1], until = [4]").unwrap(), [60]);
    let split = pendulum(&text, "data.split_at = ['mode']").unwrap();
    assert_eq!(split.runs.iter().map(|run| run.len()).collect::<Vec<_>>(), [20; 5]);
    assert_has(refusal(lengths("from = [7]")), &["data.keep leaves none", "\"mode\""]);
}
