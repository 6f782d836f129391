//! Other people's logs.

use cotangent_dataset::{DataConfig, Setting, find_logs, inspect, propose};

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

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn wild_files_read_as_listed() {
    let listed = [
        ("tracker_balltoss.txt", 22, Some("t"), 1.0 / 30.0),
        ("vernier_format2.txt", 2757, Some("Zeit"), 0.02),
        ("phyphox_semicolon.csv", 312, Some("Time (s)"), 9.92e-3),
        ("rostopic_odom.csv", 100, Some("time"), 27.1e-3),
        ("euroc_groundtruth.csv", 1000, Some("timestamp"), 5e-3),
        ("motive_rigid_bodies.csv", 500, Some("Time (Seconds)"), 0.01),
        ("vicon_trajectories.csv", 100, Some("Frame"), 0.01),
        ("labview.lvm", 2000, None, 0.977e-3),
        ("matlab_pendulum.mat", 30_000, None, 1e-3),
        ("kuka_measurements.npz", 400, Some("times"), 5e-3),
    ];
    for (file, rows, time, period) in listed {
        let mut options = DataConfig::default();
        options.rate = file.ends_with(".mat").then(|| Setting::Name("ActualRate".into()));
        let found = inspect(&find_logs(&[format!("wild/{file}")], &shared()).unwrap()[0], &options)
            .unwrap();
        assert_eq!(
            (found.rows, found.runs, found.time_column.as_deref()),
            (rows, 1, time),
            "{file}"
        );
        assert!(
            (found.period_s.unwrap() / period - 1.0).abs() < 2e-3,
            "{file}: {:?}",
            found.period_s
        );
        assert_eq!(found.warnings, [""; 0], "{file}");
    }
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn proposals_name_the_right_columns() {
    let cases = [
        ("double_pendulum/train/*.csv", "pos1 pos2 vel1 vel2 | tau1 tau2 |"),
        (
            "double_pendulum/test/elbow_over.csv",
            "pos_meas1 pos_meas2 vel_meas1 vel_meas2 | tau_meas1 tau_meas2 |",
        ),
        ("nanodrone/train/*1.csv", "x y z vx vy vz wx wy wz | m1_rads m2_rads m3_rads m4_rads |"),
        ("free_pendulum/*.mat#Y_vad", "Y_vad[0] Y_vad[1] Y_vad[2] Y_vad[3] | |"),
    ];
    for (pattern, wanted) in cases {
        let found =
            propose(&find_logs(&[pattern.into()], &shared()).unwrap(), &DataConfig::default())
                .unwrap();
        let state = found
            .state
            .iter()
            .flat_map(|b| [&b.config.position, &b.config.velocity, &b.config.angular_velocity]);
        let (bar, ports) = (vec!["|".to_owned()], &found.ports.config);
        let names: Vec<&str> = state
            .chain([&bar, &ports.actuation, &bar, &ports.contact])
            .flatten()
            .map(String::as_str)
            .collect();
        assert_eq!(names.join(" "), wanted);
        assert_eq!(found.data.doubts, [""; 0]);
    }
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn joints_that_move_alike_keep_their_own_velocities() {
    let logs = find_logs(&["wild/kuka_measurements.npz".into()], &shared()).unwrap();
    let found = propose(&logs, &DataConfig::default()).unwrap();
    let wanted: Vec<String> = (0..7).map(|k| format!("velocities[{k}]")).collect();
    assert_eq!(found.state[0].config.velocity, wanted);
}
