//! PX4's topics, in a ULog, in the tables of `ulog2csv` or as `px4_msgs` in a bag.
//!
//! The world's axes point north, east and down, and the body's forward, right and down. `q` has its
//! scalar first and turns body axes into world axes.

use cotangent_logs::Result;

use super::catalogue::{Catalogue, orientation};
use super::{add_vehicle, keep_flight, lacking};
use crate::StateConfig;
use crate::propose::Proposal;

const TOPICS: &str =
    "vehicle_attitude vehicle_odometry vehicle_local_position vehicle_status sensor_combined";
const ATTITUDES: [(&str, &str); 1] = [("vehicle_attitude vehicle_odometry", "q[0] q[1] q[2] q[3]")];
/// The attitude's own topic had the rates until version 1.9.
const RATES: [(&str, &str); 4] = [
    ("vehicle_angular_velocity", "xyz[0] xyz[1] xyz[2]"),
    ("vehicle_attitude", "rollspeed pitchspeed yawspeed"),
    ("vehicle_odometry", "angular_velocity[0] angular_velocity[1] angular_velocity[2]"),
    ("sensor_combined", "gyro_rad[0] gyro_rad[1] gyro_rad[2]"),
];
const POSITIONS: [[&str; 3]; 2] = [
    ["vehicle_local_position", "x y z", "vx vy vz"],
    [
        "vehicle_odometry",
        "position[0] position[1] position[2]",
        "velocity[0] velocity[1] velocity[2]",
    ],
];
/// The commands, from the nearest to the motors to the furthest.
const COMMANDS: [(&str, &str); 4] = [
    ("actuator_motors actuator_servos", "control["),
    ("actuator_outputs actuator_outputs_1 actuator_outputs_2", "output["),
    ("vehicle_torque_setpoint vehicle_thrust_setpoint", "xyz["),
    ("actuator_controls_0", "control["),
];
/// What counts the jumps that the estimator makes in the state, as when it aligns its heading.
const RESETS: [(&str, &str); 2] = [
    ("vehicle_attitude", "quat_reset_counter"),
    (
        "vehicle_local_position",
        "xy_reset_counter z_reset_counter vxy_reset_counter vz_reset_counter",
    ),
];
/// `vehicle_status.arming_state` of a vehicle that is armed.
const ARMED: i64 = 2;

/// Says whether the logs are PX4's.
pub(super) fn propose(logs: &Catalogue, proposal: &mut Proposal) -> Result<bool> {
    if logs.of_kinds(TOPICS).next().is_none() {
        return Ok(false);
    }
    let attitude = logs.first_moving(&ATTITUDES).and_then(orientation).ok_or_else(|| {
        lacking("it has no attitude that changes", "log vehicle_attitude while the vehicle moves")
    })?;
    let position = POSITIONS.iter().find_map(|[kind, position, velocity]| {
        let stream = logs.of_kinds(kind).next()?;
        // Without a source for it, the estimator holds the horizontal position at zero.
        let position = logs.fields(stream, "", position).filter(|own| logs.varies(&own[0]))?;
        Some([position, logs.fields(stream, "", velocity)?])
    });
    let angular_velocity = logs.first_moving(&RATES).unwrap_or_default();
    let config =
        StateConfig { orientation: Some(attitude), angular_velocity, ..StateConfig::default() };
    add_vehicle(proposal, config, position);

    let varying = |(kinds, start): &(&str, &str)| {
        let columns: Vec<String> =
            logs.of_kinds(kinds).flat_map(|own| logs.varying(own, start)).collect();
        (!columns.is_empty()).then_some(columns)
    };
    proposal.ports.config.actuation = COMMANDS.iter().find_map(varying).ok_or_else(|| {
        let help = "log actuator_motors or actuator_outputs while the vehicle is armed";
        lacking("it has no motor command that changes", help)
    })?;

    if proposal.data.config.split_at.is_empty() {
        let counters = |(kind, fields)| logs.fields(logs.of_kinds(kind).next()?, "", fields);
        proposal.data.config.split_at = RESETS.into_iter().filter_map(counters).flatten().collect();
    }
    let armed = logs.rule("actuator_armed", "armed", 1);
    let armed = armed.or_else(|| logs.rule("vehicle_status", "arming_state", ARMED));
    let airborne =
        ["landed", "ground_contact"].map(|flag| logs.rule("vehicle_land_detected", flag, 0));
    let shows_flight = airborne[0].is_some();
    keep_flight(
        proposal,
        armed.into_iter().chain(airborne.into_iter().flatten()).collect(),
        shows_flight,
    );
    Ok(true)
}
