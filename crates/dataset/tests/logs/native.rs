//! Other people's robot logs. `scripts/check_robot_logs.py` compares all of their values.

use cotangent_dataset::{DataConfig, Log, inspect};

use crate::support::*;

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn streams_have_the_messages_and_ranges_that_their_usual_readers_give() {
    // From pyulog, pymavlink and rosbags.
    let cases = [
        ("px4_sitl_flight.ulg", "vehicle_local_position", 313, "z", [-2.16, 0.42]),
        ("px4_cubeorange.ulg", "actuator_outputs_1", 65, "output[1]", [1500.0, 1500.0]),
        ("ardupilot_copter.bin", "ATT", 1505, "Pitch", [-41.01, 33.29]),
        ("ros1_joint_states.bag", "/joint_states", 988, "position.panda_joint4", [-2.28, -2.28]),
        ("nav2_turtlebot.mcap", "/tf.odom.base_link", 2639, "transform.rotation.x", [0.0, 0.0]),
        ("ros2_tf_example", "/tf.odom.base_footprint", 517, "transform.translation.z", [0.0, 0.0]),
    ];
    for (log, stream, messages, field, range) in cases {
        let found =
            inspect(&Log::new(shared().join("native").join(log)), &DataConfig::default()).unwrap();
        assert_eq!(found.streams.iter().find(|own| own.name == stream).unwrap().messages, messages);
        let signal =
            found.signals.iter().find(|own| own.name == format!("{stream}.{field}")).unwrap();
        assert_eq!(
            [signal.min, signal.max].map(|end| (100.0 * end.unwrap()).round() / 100.0),
            range
        );
        assert_eq!(found.warnings, [""; 0], "{log}");
        assert_eq!(found.notes.concat().contains("cut off"), log.ends_with(".bin"), "{log}");
    }
}

#[test]
#[ignore = "needs COTANGENT_DATA"]
fn proposals_follow_the_conventions() {
    let base = shared().join("native");
    let cases = [
        ("px4_sitl_flight.ulg", "vehicle_local_position.x", "actuator_motors.control[0]", 4),
        ("ardupilot_copter.bin", "EKF1.PN", "RCOU.Ch1", 4),
        ("lerobot_so101", "observation.state.shoulder_pan.pos", "action.shoulder_pan.pos", 6),
    ];
    for (log, position, command, count) in cases {
        let found = proposal(&base, log).unwrap();
        let actuation = &found.ports.config.actuation;
        assert_eq!(
            (&*found.state[0].config.position[0], &*actuation[0], actuation.len()),
            (position, command, count)
        );
    }
    assert_has(refusal(proposal(&base, "ros1_joint_states.bag")), &["no motion", "/joint_states"]);
}
