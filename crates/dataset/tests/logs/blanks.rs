//! Blank rows in a log without time stamps.

use cotangent_dataset::Dataset;

use crate::support::*;

const ROWS: usize = 200;
const HEADER: &str = "theta,omega,tau\n";

fn read(text: &str) -> Dataset {
    pendulum(text, "data.rate = 50").unwrap()
}

/// A log with `blank` in place of the given rows.
fn without(lost: &[usize], blank: &str) -> String {
    swing_with(
        HEADER,
        ROWS,
        |k, row| if lost.contains(&k) { blank.into() } else { joined(&row[1..], ",") },
    )
}

#[test]
fn a_blank_row_is_a_missing_sample() {
    let lost = [20, 61, 62, 130];
    let texts = [
        without(&lost, ""),
        without(&lost, ",,"),
        without(&lost, "  "),
        without(&lost, "--,--,--"),
        without(&lost, "\"\",\"\",\"\""),
        without(&lost, "").replace(',', " "),
        without(&lost, "").replace('\n', "\r\r\n"),
        without(&lost, "").replace('\n', "\n\n"),
        without(&lost, ",,").replace('\n', "\n,,\n"),
    ];
    for text in texts {
        let dataset = read(&text);
        assert_eq!((dataset.runs.len(), dataset.runs[0].len()), (1, ROWS));
        assert!(swing_error(&dataset) < 1e-5);
        assert_has(dataset.warnings.concat(), &["4 missing samples"]);
    }
    assert_has(read(&without(&lost, "")).warnings.concat(), &["above line 23"]);
    let spliced = without(&lost, "x").replace("x\n", "");
    assert!(swing_error(&read(&spliced)) > 0.1);
}

#[test]
fn a_long_blank_stretch_splits_the_run() {
    let dataset = read(&without(&Vec::from_iter(100..120), ""));
    let pieces: Vec<_> = dataset.runs.iter().map(|run| (run.time(0), run.len())).collect();
    assert_eq!(pieces, [(0.0, 100), (2.4, 80)]);
}

#[test]
fn blank_lines_that_are_layout_change_nothing() {
    let clean = without(&[], "");
    let before_row = |insert: &str| {
        swing_with(HEADER, ROWS, |k, row| {
            format!("{}{}", if k == 70 { insert } else { "" }, joined(&row[1..], ","))
        })
    };
    let texts = [
        clean.replace('\n', "\n\n"),
        clean.replace('\n', "\n\n\n"),
        clean.replace('\n', "\r\r\n"),
        clean.replace('\n', "\n\r"),
        clean.replace('\n', "\r\n,,\r\n"),
        format!("\n\n{}\n,,\n\n", clean.replacen('\n', "\n\n,,\n", 1)),
        before_row("\n# second half\n\n"),
        before_row(&format!("\n{HEADER}")),
        swing_with("theta,omega,tau,note\n", ROWS, |k, row| {
            format!("{},{}", joined(&row[1..], ","), if k % 9 == 0 { "\"a\n\nb\"" } else { "c" })
        }),
    ];
    for (case, text) in texts.iter().enumerate() {
        let dataset = read(text);
        assert_eq!(dataset.warnings, [""; 0], "{case}");
        assert_eq!(differs_from_swing(Ok(dataset), ROWS, 0.0), None, "{case}");
    }
}

#[test]
fn blank_rows_between_runs_belong_to_neither() {
    let text = swing_with("run,theta,omega,tau\n", ROWS, |k, row| match k {
        150 => String::new(),
        _ => format!(
            "{}{},{}",
            if k == 100 { "\n,,,\n" } else { "" },
            k / 100,
            joined(&row[1..], ",")
        ),
    });
    let dataset = read(&text);
    assert_eq!(dataset.runs.iter().map(|run| run.len()).collect::<Vec<_>>(), [100, 100]);
    assert_has(dataset.warnings.concat(), &["1 missing sample,"]);
    assert_eq!(dataset.runs[1].state(99)[0], swing(199.0 / 50.0)[0]);
}
