//! Bad input is refused with its place and its cause.

use cotangent_dataset::{ErrorKind, Reader};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::support::*;

fn with_line(number: usize, line: &str) -> String {
    let text = swing_csv(30);
    let mut lines: Vec<&str> = text.lines().collect();
    lines[number - 1] = line;
    lines.join("\n")
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    let cases = [
        (2, "0,oops,2,1", "line 2, column \"theta\": \"oops\" is not a number"),
        (12, "0.2,0.4,1.8,1..2", "line 12, column \"tau\": \"1..2\""),
        (31, "0.58,0.9,err,1", "line 31, column \"omega\""),
        (12, "late,0.4,1.8,1", "line 12, column \"t\": \"late\""),
        (3, "watchdog reset", "line 3"),
        (12, "0.1,0.4,1.8,1", "line 12, column \"t\": time runs backwards, from 0.18 to 0.1"),
        (12, "0.2,0.4,1.8,1,0.22,0.4", "line 12: it has 6 cells"),
        (25, "0.46,0.8,1.2,\"1", "line 25: a quote opens"),
    ];
    for (number, line, message) in cases {
        assert_has(refusal(pendulum(with_line(number, line), "")), &["log.csv", message]);
    }
    let restarts = pendulum(with_line(12, "0,0.4,1.8,1"), "data.run = 'trial'");
    assert_has(refusal(restarts), &["backwards", "no column \"trial\""]);
    let short = pendulum(with_line(12, "0.2,1.8,1"), "").unwrap();
    assert_has(short.warnings.concat(), &["1 row with too few cells", "line 12"]);
    assert!(swing_error(&short) < 1e-5);
}

#[test]
fn a_missing_or_ambiguous_column_points_into_the_config() {
    let error = pendulum(with_line(1, "t,theta,omega_1,tau"), "").unwrap_err();
    assert_eq!((error.kind(), error.config_value()), (ErrorKind::Column, Some("omega")));
    assert_has(refusal::<()>(Err(error)), &["no column \"omega\"", "\"omega_1\""]);
    let twice = swing_with("t,theta (rad),Theta (deg),omega,tau\n", 9, |_, [t, q, v, u]| {
        joined(&[t, q, 0.0, v, u], ",")
    });
    assert!(pendulum(&twice, "").is_ok());
    assert_has(refusal(pendulum(twice.replace("Theta", "theta"), "")), &["could be any of"]);
    for key in ["run = 'trial'", "time = 'trial'", "scale.trial = 2", "units.trial = 'deg'"] {
        assert_has(
            refusal(pendulum(swing_csv(9), &format!("data.{key}"))),
            &["no column \"trial\""],
        );
    }
    assert_has(
        refusal(pendulum(with_line(1, "t,theta (mm),omega,tau"), "")),
        &["\"mm\"", "an angle"],
    );
    assert_has(refusal(pendulum(swing_csv(9).replace('.', ","), "")), &["line"]);
}

#[test]
fn too_little_says_what_is_missing() {
    let still = lines("t,theta,omega,tau\n", 50, |k| format!("{},0.5,0,0", k as f64 / 50.0));
    let blank = lines("t,theta,omega,tau\n", 50, |k| format!("{},{k},,0", k as f64 / 50.0));
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let noisy = lines("t,theta,omega,tau\n", 200, |k| {
        format!("{},{},0,0", k as f64 / 50.0, random.random_range(0.499..0.501))
    });
    let cases = [
        ("", "empty"),
        (&noisy, "only noise"),
        (&swing_csv(0), "no rows"),
        (&swing_csv(1), "one row"),
        (&still, "no motion"),
        (&blank, "blank"),
    ];
    for (text, message) in cases {
        let error = pendulum(text, "").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TooLittle, "{error}");
        assert_has(error.to_string(), &["log.csv", message]);
    }
    // A fitted reader takes what could not be learnt from.
    let (reader, _) = fit(swing_csv(50), PENDULUM).unwrap();
    for (text, samples) in [(still, 50), (swing_csv(2), 2)] {
        let (_folder, log) = saved(text);
        assert_eq!(reader.read(&[log]).unwrap().runs[0].len(), samples);
    }
}

#[test]
fn limits_are_refused_by_name() {
    assert_has(
        refusal(pendulum("1".repeat(18 << 20), "")),
        &["line 1", "limit", "bytes in a line"],
    );
    let wide = lines(&lines("", 17_000, |k| format!("c{k}")).replace('\n', ","), 3, |_| {
        format!("\n{}", "1,".repeat(17_000))
    });
    assert_has(refusal(pendulum(wide, "")), &["limit", "columns"]);
    assert_has(refusal(pendulum(swing_csv(9), "data.step = 1e-9")), &["too far from the step"]);
    let slow = lines("t (s),theta,omega,tau\n", 3, |k| format!("{},{k},0,0", k));
    let sparse = slow + "1e9,3,0,0\n1000000001,4,0,0\n";
    assert_has(
        refusal(pendulum(sparse, "data.step = 1\ndata.max_gap = 1e10")),
        &["resampled to 1 s", "limit", "data.step"],
    );
    assert_has(refusal(pendulum(swing_csv(9), "data.step = -1")), &["data.step", "positive"]);
}

#[test]
fn the_stored_reader_of_the_first_release_still_loads() {
    let stored = r#"{"options":{"train":["log.csv"],"validation":[],"test":{},"scale":{"tau":2.0},"delay":0.0},
        "state":[{"kind":"revolute","position":["theta"],"velocity":["omega"]}],
        "ports":{"actuation":["tau"],"contact":[]},"step":0.02,"header_units":{}}"#;
    let (reader, _) = fit(
        swing_csv(9),
        &format!("data.scale.tau = 2\ndata.delay = 0\n{}", PENDULUM.replace("\"tau\"", "'ta?'")),
    )
    .unwrap();
    assert_eq!(serde_json::from_str::<Reader>(stored).unwrap(), reader);
    assert_eq!(
        serde_json::from_value::<Reader>(serde_json::to_value(&reader).unwrap()).unwrap(),
        reader
    );
}
