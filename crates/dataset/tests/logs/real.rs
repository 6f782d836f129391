//! Other people's logs.

use crate::support::{fit_in, shared};

const DRONE: &str = r#"
[[state]]
kind = "body"
position = ["x", "y", "z"]
orientation = { w = "qw", x = "qx", y = "qy", z = "qz" }
velocity = ["vx", "vy", "vz"]
angular_velocity = ["wx", "wy", "wz"]
[ports]
actuation = ["m?_*"]
"#;

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn clean_flights_are_read_untouched() {
    let config = format!("data.train = ['nanodrone/*/*.csv']\n{DRONE}");
    let (_, dataset) = fit_in(&shared(), &config).unwrap();
    assert_eq!(dataset.notes, [""; 0]);
    assert_eq!(dataset.warnings, [""; 0]);
    assert_eq!((dataset.step, dataset.runs.len()), (0.01, 15));
    assert_eq!(dataset.runs[0].state(1)[..3], [0.04296, 0.01901, 0.55228]);
    assert_eq!(dataset.runs[0].ports(1), [1800.8, 1945.0, 1997.3, 1781.9]);
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn logs_of_mixed_periods_take_the_slowest() {
    let config = r#"
        data.train = ["double_pendulum/train/*.csv"]
        state = [{ kind = "revolute", position = ["pos*"], velocity = ["vel*"] }]
        ports.actuation = ["tau*"]"#;
    let (_, dataset) = fit_in(&shared(), config).unwrap();
    assert_eq!((dataset.step, dataset.runs.len()), (0.005, 5), "{:?}", dataset.notes);
    assert_eq!(dataset.warnings, [""; 0]);
    assert!(dataset.notes.iter().all(|note| note.contains("resampled")), "{:#?}", dataset.notes);
}
