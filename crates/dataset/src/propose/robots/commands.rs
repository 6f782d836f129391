//! Choosing the inputs among ROS's topics.

use cotangent_logs::Stream;
use cotangent_logs::wording::listed;

use super::catalogue::Catalogue;
use super::ros::{Joints, LEAST_MESSAGES};
use crate::PortsConfig;
use crate::propose::Proposed;
use crate::propose::inputs::{EFFORT, is_input};
use crate::propose::vocabulary::Words;

/// Words in the name of a topic or a field that says what is wanted.
const WANTED: &str = "cmd command commands commanded target targets goal setpoint setpoints desired \
                      reference ref input inputs action actions";
/// Words at the end of the name of a topic that reports.
const REPORTS: &str = "state states status feedback result";
/// Types that say how fast a base should go.
const SPEEDS: &str = "Twist TwistStamped AckermannDriveStamped AckermannDrive";
/// Types that measure, whatever their fields are called.
const SENSORS: &str =
    "Odometry Imu JointState TransformStamped BatteryState Image CameraInfo LaserScan Log";
const LEGS: &str = "leg hip thigh knee calf ankle haa hfe kfe";
/// Fields that describe a message.
const LAYOUT: &str = "layout covariance stamp timestamp time duration seq";
/// The quantities that command a joint, from the nearest to the mechanics to the furthest.
const QUANTITIES: [&str; 4] =
    ["effort efforts", "position positions", "velocity velocities", "displacements"];

fn last_part(stream: &Stream) -> Words {
    Words::of(stream.name.rsplit('/').next().unwrap_or_default())
}

/// Whether a topic's name says that it commands, and is not only that of a controller's report.
pub(super) fn is_command(stream: &Stream) -> bool {
    let last = last_part(stream);
    last.has(WANTED)
        || !last.has(REPORTS) && (Words::of(&stream.name).has(WANTED) || last.has("trajectory"))
}

/// The topic with the speed that a base is told. Of a chain of filters, the plainest name is the last.
pub(super) fn speed(logs: &Catalogue) -> Option<&Stream> {
    let is_told = |own: &&Stream| is_command(own) || !own.kind.ends_with("TwistStamped");
    let varying =
        logs.of_kinds(SPEEDS).filter(is_told).filter(|own| !logs.varying(own, "").is_empty());
    varying.min_by_key(|own| (!is_command(own), own.name.len()))
}

/// Keeps the columns that pass a test, unless none does.
fn prefer(columns: &mut Vec<String>, test: impl Fn(&str) -> bool) -> bool {
    let any = columns.iter().any(|column| test(column));
    columns.retain(|column| !any || test(column));
    any
}

/// What a topic commands, if its name or its fields say that it does, and how doubtful that is.
fn commanded(logs: &Catalogue, stream: &Stream) -> Option<(usize, Vec<String>)> {
    let field = |column: &str| Words::of(column.get(stream.name.len()..).unwrap_or_default());
    let mut columns = logs.varying(stream, "");
    columns.retain(|column| !field(column).has(LAYOUT));
    let is_of = |kinds: &str| logs.of_kinds(kinds).any(|own| own.name == stream.name);
    // A planned path is not what acts at its time, and a few goals are no stream of commands.
    let is_goal = ["/Pose", "Action"].iter().any(|part| stream.kind.contains(part));
    let is_plan =
        columns.iter().any(|column| column.contains(".points[1]") || column.contains(".poses["))
            || is_goal && logs.messages(stream) < LEAST_MESSAGES;
    let has_only_efforts = is_of("JointState") && logs.varying(stream, "position").is_empty();
    let measures = is_of(SENSORS) && !has_only_efforts || stream.kind.contains("Wrench");
    if is_plan || is_of(SPEEDS) || measures && !is_command(stream) {
        return None;
    }
    let has_wanted = prefer(&mut columns, |column| field(column).has(WANTED));
    if has_wanted || is_of("JointState JointTrajectory JointJog") {
        // The joint's own name comes last, and may hold any word.
        let quantity = |column: &str| Words(field(column).0.into_iter().take(3).collect());
        QUANTITIES.iter().find(|words| prefer(&mut columns, |column| quantity(column).has(words)));
    }
    let is_named = |column: &str| is_input(&field(column)) && field(column).remoteness() != 2;
    let has_named = !stream.kind.contains("Wrench") && prefer(&mut columns, is_named);
    let (topic, last) = (Words::of(&stream.name), last_part(stream));
    let is_drive =
        is_input(&topic) && topic.remoteness() < 2 && !last.is_position() && !last.has(REPORTS);
    let certainty = [is_command(stream), is_drive, has_named].iter().position(|holds| *holds)?;
    let is_effort = Words::of(columns.first()?).has(&format!("{EFFORT} motor motors rotor pwm"));
    Some((2 * certainty + usize::from(!is_effort), columns))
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
    // Only a command to its motors says more about a base than the speed that it is told.
    let is_needed =
        |rank: &usize| !has_efforts && (base.is_none() || *rank <= usize::from(!joints.is_empty()));
    let best = topics.iter().map(|topic| topic.1).min().filter(is_needed);
    let kind = topics.iter().find(|topic| Some(topic.1) == best).map(|topic| topic.0.kind.clone());
    let is_chosen = |topic: &mut (&Stream, usize, _)| {
        Some(topic.1) == best && Some(&topic.0.kind) == kind.as_ref()
    };
    actuation.extend(topics.extract_if(.., is_chosen).flat_map(|topic| topic.2));
    // Beside joints, a body with a told speed is a base that carries them, unless they are its legs.
    let is_legged =
        joints.iter().flat_map(|topic| &topic.names).any(|name| Words::of(name).has(LEGS));
    match base {
        Some((_, _, columns))
            if actuation.is_empty() || has_body && !joints.is_empty() && !is_legged =>
        {
            actuation.extend(columns)
        }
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
