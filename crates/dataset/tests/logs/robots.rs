//! Bags, MCAP, LeRobot and HDF5, as `fixtures/robots/make.py` wrote them.

use std::path::{Path, PathBuf};

use cotangent_dataset::state::Frame;
use cotangent_dataset::{DataConfig, Dataset, Log, Source, StateKind, find_logs, inspect};

use crate::support::*;

pub const ARM: &str = r#"
ports.actuation = ["/arm_controller/commands.data"]
[[state]]
kind = "revolute"
position = ["/joint_states.position.shoulder", "/joint_states.position.elbow"]
velocity = ["/joint_states.velocity.shoulder", "/joint_states.velocity.elbow"]
"#;
const ARM_FILES: [&str; 6] = [
    "arm_plain.bag",
    "arm_bz2.bag",
    "arm_lz4.bag",
    "arm_cdr.mcap",
    "arm_ros1.mcap",
    "arm_json.mcap",
];

fn robots() -> PathBuf {
    fixtures().join("robots")
}

fn arm(t: f64) -> Vec<f64> {
    vec![(2.0 * t).sin(), (3.0 * t).cos(), 2.0 * (2.0 * t).cos(), -3.0 * (3.0 * t).sin()]
}

/// Checks the arm's samples, and gives their number. Command `k` is given 5 ms before every even row `k`.
#[track_caller]
fn check_arm(dataset: &Dataset, what: &str) -> usize {
    assert_eq!((dataset.step, dataset.runs.len()), (0.02, 1), "{what}: {:?}", dataset.notes);
    let errors = state_errors(dataset, arm);
    assert!(errors.iter().all(|error| *error < 1e-12), "{what}: {errors:?}");
    let run = &dataset.runs[0];
    for k in 0..run.len() - 2 {
        let mean = if k % 2 == 0 { k as f64 } else { k as f64 - 0.5 };
        let is_held = (run.ports(k)[0] - mean).abs() < 1e-9 && run.ports(k)[1] == -run.ports(k)[0];
        assert!(is_held, "{what}, row {k}: {:?}", run.ports(k));
    }
    run.len()
}

fn read(folder: &Path, log: &str, config: &str) -> Dataset {
    let config = format!("data.train = ['{log}']\n{config}");
    fit_in(folder, &config).unwrap_or_else(|error| panic!("{log}: {error}")).1
}

#[test]
fn every_recording_gives_the_same_samples_and_the_same_proposal() {
    for log in ARM_FILES.into_iter().chain(["arm"]) {
        let dataset = read(&robots(), log, ARM);
        assert_eq!(check_arm(&dataset, log), 60);
        assert_eq!((dataset.notes, dataset.warnings), (vec![], vec![]), "{log}");
        let found = proposal(&robots(), log).unwrap();
        assert_eq!(found.system.unwrap(), dataset.system, "{log}");
    }
    let config = "state = [{ kind = 'revolute', position = ['joints.position'], velocity = ['joints.velocity'] }]
        ports.actuation = ['commands.torque']";
    assert_eq!(check_arm(&read(&robots(), "arm.h5", config), "arm.h5"), 60);
}

#[test]
fn inspect_lists_the_streams_and_says_why_one_is_left_out() {
    let found = inspect(&Log::new(robots().join("arm_cdr.mcap")), &DataConfig::default()).unwrap();
    let streams: Vec<_> = found.streams.iter().map(|own| (&*own.name, own.messages)).collect();
    assert_eq!(
        streams,
        [("/arm_controller/commands", 30), ("/camera/image", 3), ("/joint_states", 72)]
    );
    assert!((found.streams[0].rate_hz.unwrap() - 25.0).abs() < 1e-6);
    assert_has(found.to_string(), &["sensor_msgs/JointState", "\"/plan\" is left out", "protobuf"]);
    for (wrong, help) in
        [("/plan.x", "protobuf"), ("/joint_states.elbo", "position.elbow"), ("/odom.x", "streams")]
    {
        let config = format!(
            "data.train = ['arm_cdr.mcap']\nstate = [{{ kind = 'output', columns = ['{wrong}'] }}]"
        );
        assert_has(refusal(fit_in(&robots(), &config)), &["no column", help]);
    }
}

#[test]
fn a_picked_topic_is_found_in_every_chunk_that_has_it() {
    for log in ["arm_bz2.bag", "arm_cdr.mcap"] {
        let picked = find_logs(&[format!("{log}#/camera/image")], &robots()).unwrap();
        let found = inspect(&picked[0], &DataConfig::default()).unwrap();
        assert_eq!((found.streams.len(), found.rows), (1, 3), "{log}");
    }
}

#[test]
fn a_joint_from_another_node_keeps_its_own_stamps() {
    let config =
        ARM.replace("[[state]]", "ports.conditions = ['/joint_states.position.finger']\n[[state]]");
    let dataset = read(&robots(), "arm_plain.bag", &config);
    assert_eq!((dataset.runs[0].len(), dataset.runs[0].ports(3)[2]), (60, 0.01));
}

#[test]
fn a_cut_recording_is_read_up_to_the_cut_with_a_note() {
    for log in ARM_FILES {
        let bytes = std::fs::read(robots().join(log)).unwrap();
        let cut = &bytes[..bytes.len() * 6 / 10];
        for bytes in [cut.to_vec(), [cut, &[0; 5000]].concat()] {
            let dataset = read(saved(bytes).0.path(), "log.csv", ARM);
            assert!((10..60).contains(&check_arm(&dataset, log)), "{log}");
            assert_has(dataset.notes.concat(), &["cut off"]);
        }
    }
    let bytes = std::fs::read(robots().join("arm/arm_2.db3")).unwrap();
    let dataset = read(saved(&bytes[..bytes.len() - 2500]).0.path(), "log.csv", ARM);
    assert!(check_arm(&dataset, "a cut database") > 10);
    assert_has(dataset.notes.concat(), &["cut off"]);
}

#[test]
fn damage_is_an_error_with_its_place() {
    for log in ["arm_cdr.mcap", "arm_ros1.mcap", "arm_bz2.bag"] {
        let mut bytes = std::fs::read(robots().join(log)).unwrap();
        let middle = bytes.len() * 2 / 5;
        bytes[middle..middle + 900].fill(0x55);
        assert_has(refusal(fit(bytes, ARM)), &["log.csv", "damaged"]);
    }
}

#[test]
fn a_simulated_rover_is_put_on_its_own_clock_and_split_at_the_reset() {
    for (log, frame) in [("rover.mcap", Frame::Body), ("rover_world.mcap", Frame::World)] {
        let found = proposal(&robots(), log).unwrap();
        let [body] = &found.state[..] else { panic!("{:?}", found.state) };
        assert_eq!((body.config.kind, body.config.velocity_frame), (StateKind::Body, Some(frame)));
        assert_eq!(found.ports.config.actuation, ["/cmd_vel.linear.x", "/cmd_vel.angular.z"]);
        let dataset = read_proposed(&robots(), log, &found);
        assert_eq!((dataset.step, dataset.runs.len()), (0.05, 2));
        assert_has(dataset.notes.concat(), &["starts again 1 time", "\"/cmd_vel\" is placed on"]);
        for run in &dataset.runs {
            // The command is the speed, at the simulation's time.
            let error = |k: usize| (run.ports(k)[0] - run.state(k)[12]).abs();
            assert!(run.len() == 60 && (0..60).all(|k| error(k) < 1e-4), "{}", error(30));
        }
    }
    let found = proposal(&robots(), "rover.mcap#/tf").unwrap();
    assert_eq!(found.state[0].config.position[0], "/tf.odom.base_link.transform.translation.x");
    assert_has(found.ports.doubts.concat(), &["no topic that looks like a command"]);
}

#[test]
fn a_controllers_report_gives_its_reference_and_never_the_measured_motion() {
    let found = proposal(&robots(), "controlled.mcap").unwrap();
    assert_eq!(
        found.state[0].config.position,
        ["/trajectory_controller/joint_states.position.elbow"]
    );
    assert_eq!(
        found.ports.config.actuation,
        ["/trajectory_controller/state.desired.positions.elbow"]
    );
}

#[test]
fn a_lerobot_folder_gives_its_episodes_by_motor() {
    let found = proposal(&robots(), "lerobot").unwrap();
    let state = &found.state[0].config;
    assert_eq!(state.position, ["observation.state.shoulder", "observation.state.elbow"]);
    assert_eq!(found.ports.config.actuation, ["action.shoulder", "action.elbow"]);
    let dataset = read_proposed(&robots(), "lerobot", &found);
    assert_eq!((dataset.step, dataset.runs.len(), dataset.runs[1].len()), (0.02, 2, 60));
    let (angle, goal) = (dataset.runs[1].state(10)[0], dataset.runs[1].ports(10)[0]);
    assert!((angle - arm(0.2)[0]).abs() < 1e-6 && (goal - angle - 1_f64.to_radians()).abs() < 1e-6);
    assert_eq!(dataset.sources, [Source::of(&robots().join("lerobot")).unwrap()]);
}

#[test]
fn records_the_newer_mat_format_and_every_parquet_codec_are_read() {
    let columns = "data.columns = ['t', 'theta', 'omega', 'tau']";
    let cases = [("swing.mat#log", "", 1), ("swing.mat#runs", columns, 2), ("records.h5", "", 1)];
    let codecs = ["brotli.parquet", "lz4.parquet", "zstd.parquet", "../gzip.parquet"];
    for (log, more, runs) in cases.into_iter().chain(codecs.map(|log| (log, "", 1))) {
        let mut dataset = read(&robots(), log, &format!("{more}\n{PENDULUM}"));
        assert_eq!(dataset.runs.len(), runs, "{log}");
        dataset.runs.drain(..runs - 1);
        assert_eq!(differs_from_swing(Ok(dataset), 60, 1e-14), None, "{log}");
    }
}
