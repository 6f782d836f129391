//! Choosing the inputs among ROS's topics.

use cotangent_logs::Stream;
use cotangent_logs::wording::listed;

use super::catalogue::Catalogue;
use super::ros::{Joints, LEAST_MESSAGES};
use crate::PortsConfig;
use crate::propose::Proposed;
use crate::propose::inputs::{EFFORT, is_input};
use crate::propose::vocabulary::Words;

/// Words in the name of a topic that says what is wanted.
const WANTED: &str = "cmd command commands commanded target targets goal setpoint setpoints desired reference \
                      ref input inputs action actions trajectory";
/// Types that say how fast a base should go.
const SPEEDS: &str = "Twist TwistStamped AckermannDriveStamped AckermannDrive";
/// Types that measure, whatever their fields are called.
const SENSORS: &str =
    "Odometry Imu JointState TransformStamped BatteryState Image CameraInfo LaserScan Log";
/// Fields that describe a message.
const LAYOUT: &str = "layout covariance stamp timestamp time duration seq";
/// The quantities that command a joint, from the nearest to the mechanics to the furthest.
const QUANTITIES: [&str; 4] =
    ["effort efforts", "position positions", "velocity velocities", "displacements"];

pub(super) fn is_command(stream: &Stream) -> bool {
    Words::of(&stream.name).has(WANTED)
}

/// The topic with the speed that a base is told. Of a chain of filters, the plainest name is the last.
pub(super) fn speed(logs: &Catalogue) -> Option<&Stream> {
    let is_told = |own: &&Stream| is_command(own) || !own.kind.ends_with("TwistStamped");
    let varying =
        logs.of_kinds(SPEEDS).filter(is_told).filter(|own| !logs.varying(own, "").is_empty());
    varying.min_by_key(|own| (!is_command(own), own.name.len()))
}

/// What a topic commands, if its name or its fields say that it does, and how near that is to the
/// mechanics, with 0 for the nearest.
fn commanded(logs: &Catalogue, stream: &Stream) -> Option<(usize, Vec<String>)> {
    let field = |column: &str| Words::of(column.get(stream.name.len()..).unwrap_or_default());
    let mut columns = logs.varying(stream, "");
    columns.retain(|column| !field(column).has(LAYOUT));
    let is_of = |kinds: &str| logs.of_kinds(kinds).any(|own| own.name == stream.name);
    // A planned path is not what acts at its time, and a single goal is no stream of commands.
    let is_plan =
        columns.iter().any(|column| column.contains(".points[1]") || column.contains(".poses["))
            || stream.kind.contains("/Pose") && logs.messages(stream) < LEAST_MESSAGES;
    if is_plan || is_of(SPEEDS) || is_of(SENSORS) && !is_command(stream) {
        return None;
    } else if is_of("JointState JointTrajectory JointJog") {
        let quantity = QUANTITIES.iter().find(|words| {
            columns.iter().any(|column| {
                field(column).0.iter().take(3).any(|own| words.split(' ').any(|word| word == own))
            })
        })?;
        columns.retain(|column| {
            field(column).0.iter().take(3).any(|own| quantity.split(' ').any(|word| word == own))
        });
    }
    let is_named = |column: &String| is_input(&field(column)) && field(column).remoteness() != 2;
    let topic = Words::of(&stream.name);
    // A wrench that is no command is a sensor's.
    let is_drive = is_command(stream)
        || is_input(&topic) && topic.remoteness() < 2 && !stream.kind.contains("Wrench");
    if columns.iter().any(is_named) && !stream.kind.contains("Wrench") || !is_drive {
        columns.retain(|column| is_named(column) && !stream.kind.contains("Wrench"));
    }
    let is_effort = Words::of(columns.first()?).has(&format!("{EFFORT} motor motors rotor pwm"));
    Some((2 * usize::from(!is_drive) + usize::from(!is_effort), columns))
}

/// Measured efforts, or else the topics of commands, or else the speed that a base is told.
pub(super) fn find(logs: &Catalogue, joints: &[Joints], has_body: bool) -> Proposed<PortsConfig> {
    let efforts =
        joints.iter().flat_map(|topic| topic.names.iter().map(|name| topic.column("effort", name)));
    let mut actuation: Vec<String> = efforts.filter(|column| logs.varies(column)).collect();
    let mut topics: Vec<(&Stream, usize, Vec<String>)> = Vec::new();
    for stream in &logs.header.streams {
        topics.extend(commanded(logs, stream).map(|(rank, columns)| (stream, rank, columns)));
    }
    let base = speed(logs).map(|stream| (stream, 1, logs.varying(stream, "")));
    let has_efforts = !actuation.is_empty();
    let best = topics.iter().chain(&base).map(|topic| topic.1).min().filter(|_| !has_efforts);
    let kind = topics.iter().find(|topic| Some(topic.1) == best).map(|topic| topic.0.kind.clone());
    let is_chosen = |topic: &mut (&Stream, usize, _)| {
        Some(topic.1) == best && Some(&topic.0.kind) == kind.as_ref()
    };
    actuation.extend(topics.extract_if(.., is_chosen).flat_map(|topic| topic.2));
    // Joints' efforts move a body only if it stands on them, and then no speed is needed.
    let drives_base = actuation.is_empty() || has_body && !joints.is_empty() && !has_efforts;
    match base {
        Some((_, _, columns)) if drives_base => actuation.extend(columns),
        base => topics.extend(base),
    }
    let mut doubts = Vec::new();
    if actuation.is_empty() {
        doubts.push("the log has no effort and no topic that looks like a command, so the system is taken to move freely; a model of a driven machine needs its commands".into());
    } else if !has_efforts {
        doubts.push(
            "the log has no measured efforts, so the commands are chosen by their topics' names"
                .into(),
        );
    }
    if !topics.is_empty() {
        let names = listed(topics.iter().map(|topic| &topic.0.name));
        doubts.push(format!(
            "{names} could be inputs too; the nearest to the mechanics are preferred"
        ));
    }
    Proposed { config: PortsConfig { actuation, ..PortsConfig::default() }, doubts }
}
