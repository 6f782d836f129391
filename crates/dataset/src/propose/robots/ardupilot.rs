//! ArduPilot's messages.
//!
//! The world's axes point north, east and down, and the body's forward, right and down. Attitudes are
//! yaw, pitch and roll in degrees, and the gyroscopes give rad/s.

use cotangent_logs::Result;

use super::catalogue::Catalogue;
use super::{add_vehicle, keep_flight, lacking};
use crate::propose::Proposal;
use crate::{Euler, Keep, StateConfig};

/// The estimates of the third, the second and the first generation of its Kalman filter.
const FILTERS: &str = "XKF1 NKF1 EKF1";
const ANGLES: &str = "Yaw Pitch Roll";
/// Numbers of the events in `EV`.
const ARMED: i64 = 10;
const DISARMED: i64 = 11;
const LANDED: i64 = 18;
const TOOK_OFF: i64 = 28;

/// Says whether the logs are ArduPilot's.
pub(super) fn propose(logs: &Catalogue, proposal: &mut Proposal) -> Result<bool> {
    let is_named = |name: &str| logs.header.streams.iter().any(|stream| stream.name == name);
    if !["ATT", "RCOU", "XKF1", "NKF1", "EKF1"].into_iter().any(is_named) {
        return Ok(false);
    }
    let filter = logs.of_kinds(FILTERS).find_map(|stream| {
        let position = logs.fields(stream, "", "PN PE PD").filter(|own| logs.varies(&own[0]))?;
        Some((logs.fields(stream, "", ANGLES)?, [position, logs.fields(stream, "", "VN VE VD")?]))
    });
    let (angles, position) = filter.unzip();
    let angles = angles.or_else(|| logs.first_moving(&[("ATT", ANGLES), (FILTERS, ANGLES)]));
    let angles: [String; 3] = angles.and_then(|names| names.try_into().ok()).ok_or_else(|| {
        lacking("it has no attitude that changes", "turn on the attitude in LOG_BITMASK")
    })?;
    for name in &angles {
        proposal.data.config.units.entry(name.clone()).or_insert("deg".into());
    }
    let config = StateConfig {
        euler: Some(Euler { order: "ZYX".into(), angles }),
        angular_velocity: logs.first_moving(&[("IMU GYR", "GyrX GyrY GyrZ")]).unwrap_or_default(),
        ..StateConfig::default()
    };
    add_vehicle(proposal, config, position);

    let outputs = logs.of_kinds("RCOU RCO2 RCO3").flat_map(|stream| logs.varying(stream, "C"));
    proposal.ports.config.actuation = outputs.collect();
    if proposal.ports.config.actuation.is_empty() {
        return Err(lacking(
            "it has no motor command that changes",
            "turn on the RC output in LOG_BITMASK",
        ));
    }
    let doubt =
        "every output that changes is taken, so take out any that drives a gimbal or a light";
    proposal.ports.doubts.push(doubt.into());

    let event = |from: i64, until: &[i64]| {
        let rule = Keep { column: "EV.Id".into(), from: vec![from], until: until.to_vec() };
        logs.events.contains(&(from as f64)).then_some(rule)
    };
    // A plane states whether it flies, and a copter reports taking off and landing.
    let plane = logs.rule("STAT", "isFlying", 1);
    let (rules, shows_flight) = match (plane, event(TOOK_OFF, &[LANDED, DISARMED])) {
        (Some(flying), _) => ([Some(flying), logs.rule("STAT", "Armed", 1)], true),
        (_, Some(flying)) => ([Some(flying), None], true),
        _ => {
            let is_ever = |rule: &Keep| logs.extent(&rule.column).is_some_and(|own| own.max == 1.0);
            let armed = logs.rule("ARM", "ArmState", 1).filter(is_ever);
            ([armed.or_else(|| event(ARMED, &[DISARMED])), None], false)
        }
    };
    keep_flight(proposal, rules.into_iter().flatten().collect(), shows_flight);
    Ok(true)
}
