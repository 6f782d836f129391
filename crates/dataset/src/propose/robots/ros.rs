//! ROS's usual messages: joints by their names, and a body in SI units with z up.
//!
//! An `Odometry` has its pose in the world's frame and its twist in the body's.

use cotangent_logs::wording::{listed, quoted, rounded};
use cotangent_logs::{Result, Stream};
use cotangent_state::Frame;

use super::catalogue::{Catalogue, orientation};
use super::{commands, joint_blocks, lacking};
use crate::propose::vocabulary::Words;
use crate::propose::{Proposal, Proposed};
use crate::{StateConfig, StateKind};

/// The types that hold a pose, the best first, with where its position and its attitude are.
const POSES: [(&str, &str, &str); 6] = [
    ("Odometry", "pose.pose.position.", "pose.pose.orientation."),
    ("PoseStamped", "pose.position.", "pose.orientation."),
    ("Pose", "position.", "orientation."),
    ("PoseWithCovarianceStamped", "pose.pose.position.", "pose.pose.orientation."),
    ("Imu", "", "orientation."),
    ("TransformStamped", "transform.translation.", "transform.rotation."),
];
const SLIDING: &str = "slide slider sliding prismatic linear cart rail finger telescope x y z";
const BASE: &str = "base body trunk torso footprint chassis";
/// What moves by less than this is at rest, in rad or m.
const LEAST_TRAVEL: f64 = 1e-3;
/// A stream with fewer messages holds no motion.
pub(super) const LEAST_MESSAGES: usize = 20;

/// The joints of one `JointState` topic that move.
pub(super) struct Joints<'a> {
    pub stream: &'a Stream,
    /// What follows the quantity in each joint's columns, such as `.elbow`.
    pub names: Vec<String>,
}

impl Joints<'_> {
    pub fn column(&self, quantity: &str, joint: &str) -> String {
        format!("{}.{quantity}{joint}", self.stream.name)
    }
}

fn measured<'a>(logs: &'a Catalogue, kinds: &str) -> impl Iterator<Item = &'a Stream> {
    logs.of_kinds(kinds).filter(|own| {
        own.table.is_none() && !commands::is_command(own) && logs.messages(own) >= LEAST_MESSAGES
    })
}

/// The moving joints of each topic, without those that an earlier topic has too.
fn find_joints(logs: &Catalogue) -> Vec<Joints<'_>> {
    let mut topics: Vec<Joints> = Vec::new();
    for stream in measured(logs, "JointState") {
        let start = format!("{}.position", stream.name);
        let moving = logs
            .varying(stream, "position")
            .into_iter()
            .filter(|own| logs.travel(own) >= LEAST_TRAVEL);
        topics.push(Joints {
            stream,
            names: moving.map(|own| own[start.len()..].to_owned()).collect(),
        });
    }
    // A driver's own topic has efforts and a higher rate than one that gathers several.
    topics.sort_by_key(|own| {
        let has_efforts = !logs.varying(own.stream, "effort").is_empty();
        std::cmp::Reverse((has_efforts, logs.messages(own.stream)))
    });
    let mut seen: Vec<String> = Vec::new();
    for topic in &mut topics {
        topic.names.retain(|name| !seen.contains(name));
        seen.extend(topic.names.iter().cloned());
    }
    topics.retain(|topic| !topic.names.is_empty());
    topics
}

fn joint_state(logs: &Catalogue, topic: &Joints) -> Vec<Proposed<StateConfig>> {
    let joint = |name: &String| {
        let words = Words::of(name);
        let position = topic.column("position", name);
        // No finger slides by a quarter of a metre, and `cart_to_pole` is the pole's hinge.
        let turns = words.has("pole hinge revolute wheel roll pitch yaw rot")
            || words.has("finger") && logs.travel(&position) > 0.25;
        let kind =
            if words.has(SLIDING) && !turns { StateKind::Prismatic } else { StateKind::Revolute };
        (kind, position, Some(topic.column("velocity", name)).filter(|own| logs.varies(own)))
    };
    let mut blocks = joint_blocks(topic.names.iter().map(joint).collect());
    let doubt =
        "a JointState does not say which joints turn and which slide, so their names decide";
    blocks[0].doubts.push(doubt.into());
    blocks
}

/// Every moving body, the likeliest first.
fn find_bodies(logs: &Catalogue) -> Vec<(&Stream, StateConfig)> {
    let mut bodies = Vec::new();
    for (kind, position, attitude) in POSES {
        let mut streams: Vec<&Stream> = measured(logs, kind).collect();
        streams.sort_by_key(|own| {
            let child = Words::of(own.name.rsplit('.').next().unwrap_or_default());
            std::cmp::Reverse((child.has(BASE), logs.messages(own)))
        });
        bodies.extend(
            streams.into_iter().filter_map(|own| Some((own, body(logs, own, position, attitude)?))),
        );
    }
    bodies
}

fn body(logs: &Catalogue, stream: &Stream, position: &str, attitude: &str) -> Option<StateConfig> {
    let travels = |names: &Vec<String>| names.iter().any(|name| logs.travel(name) >= LEAST_TRAVEL);
    let position = logs.fields(stream, position, "x y z").filter(travels).unwrap_or_default();
    let attitude = logs
        .fields(stream, attitude, "w x y z")
        .filter(|own| travels(own) || !position.is_empty())?;
    let velocity =
        logs.moving(stream, "twist.twist.linear.", "x y z").filter(|_| !position.is_empty());
    let gyroscope = |own: &Stream| logs.moving(own, "angular_velocity.", "x y z");
    let angular_velocity = logs.moving(stream, "twist.twist.angular.", "x y z");
    let angular_velocity = angular_velocity.or_else(|| gyroscope(stream)).or_else(|| {
        measured(logs, "Imu")
            .filter(|own| logs.messages(own) >= logs.messages(stream))
            .find_map(gyroscope)
    });
    Some(StateConfig {
        kind: StateKind::Body,
        position,
        orientation: orientation(attitude),
        velocity_frame: velocity.as_ref().map(|_| Frame::Body),
        velocity: velocity.unwrap_or_default(),
        angular_velocity: angular_velocity.unwrap_or_default(),
        ..StateConfig::default()
    })
}

/// Says whether the logs hold any of the usual messages of a state.
pub(super) fn propose(logs: &Catalogue, proposal: &mut Proposal) -> Result<bool> {
    let (mut joints, mut bodies) = (find_joints(logs), find_bodies(logs));
    let sources =
        |bodies: &[(&Stream, _)]| bodies.iter().map(|own| own.0.name.clone()).collect::<Vec<_>>();
    let mut others = sources(&bodies);
    // A wheeled base that is told its speed is described by its body, and its wheels follow.
    let is_wheel = |name: &String| Words::of(name).has("wheel wheels caster steering steer");
    if !bodies.is_empty() && commands::speed(logs).is_some() {
        joints.iter_mut().for_each(|topic| topic.names.retain(|name| !is_wheel(name)));
        joints.retain(|topic| !topic.names.is_empty());
    }
    // Beside joints, a pose is more often a tool's, which the joints already give.
    if !joints.is_empty() {
        bodies.retain(|(own, _)| match &own.kind {
            kind if kind.ends_with("Odometry") => true,
            kind if kind.ends_with("TransformStamped") => {
                Words::of(own.name.rsplit('.').next().unwrap_or_default()).has(BASE)
            }
            _ => Words::of(&own.name).has(BASE),
        });
    }
    if let Some((stream, config)) = bodies.first().cloned() {
        others.retain(|name| *name != stream.name);
        let only_turns = format!(
            "{} has no position that changes, so the body only turns",
            quoted(&stream.name)
        );
        let doubts = config.position.is_empty().then_some(only_turns).into_iter().collect();
        proposal.state.push(Proposed { config, doubts });
    }
    proposal.state.extend(joints.iter().flat_map(|topic| joint_state(logs, topic)));
    let Some(first) = proposal.state.first_mut() else { return refuse_rest(logs).map(|()| false) };
    if !others.is_empty() {
        first.doubts.push(format!("the poses in {} move too, and are not used", listed(others)));
    }
    proposal.ports = commands::find(logs, &joints, !bodies.is_empty());
    Ok(true)
}

/// Refuses logs whose joints are at rest.
fn refuse_rest(logs: &Catalogue) -> Result<()> {
    let Some(stream) = measured(logs, "JointState").next() else { return Ok(()) };
    let travel =
        logs.varying(stream, "position").iter().map(|own| logs.travel(own)).fold(0.0, f64::max);
    let (name, travel) = (quoted(&stream.name), rounded(travel));
    let cause =
        format!("there is no motion to learn from: no joint of {name} moves by more than {travel}");
    Err(lacking(cause, "record a log in which the system moves"))
}
