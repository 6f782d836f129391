//! A mechanism from a URDF file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use cotangent_core::ModelError;
use nalgebra::{Matrix3, Rotation3, Vector3};
use urdf_rs::{Inertial, Joint, JointType, Pose, Robot};

use super::mapping::{is_revolute, map_joints};
use super::{Link, Mechanism, Moments, xml};
use crate::joints::Joints;

pub fn read_urdf(
    path: &str,
    base: &Path,
    given: &BTreeMap<String, String>,
    columns: &Joints,
) -> Result<Mechanism, ModelError> {
    let path = xml::locate(path, base).map_err(|cause| ModelError { key: "urdf", cause })?;
    let refusal = |cause| ModelError { key: "urdf", cause: format!("{} {cause}", path.display()) };
    let robot = urdf_rs::read_from_string(&xml::read(&path).map_err(refusal)?)
        .map_err(|error| refusal(format!("is not a valid URDF: {error}")))?;
    let ordered = in_tree_order(&robot).map_err(refusal)?;
    let movable = |joint: &&Joint| joint.joint_type != JointType::Fixed && joint.mimic.is_none();
    let movable: Vec<_> = ordered.iter().copied().filter(movable).collect();
    let mapped = map_joints(&movable, given, columns)
        .map_err(|cause| ModelError { key: "joints", cause })?;
    let mechanism = assemble(&robot, &ordered, &mapped).map_err(refusal)?;
    mechanism.check(columns)?;
    Ok(mechanism)
}

/// The joints, depth first from the one link that is nobody's child.
fn in_tree_order(robot: &Robot) -> Result<Vec<&Joint>, String> {
    let mut children = HashSet::new();
    let mut below: HashMap<&str, Vec<&Joint>> = HashMap::new();
    for joint in &robot.joints {
        if let JointType::Floating | JointType::Planar | JointType::Spherical = joint.joint_type {
            return Err(format!(
                "has the {} joint \"{}\"; only revolute, continuous, prismatic and fixed joints \
                 on a fixed base are supported",
                format!("{:?}", joint.joint_type).to_lowercase(),
                joint.name
            ));
        }
        if !children.insert(joint.child.link.as_str()) {
            return Err(format!("is not a tree: link \"{}\" has two parents", joint.child.link));
        }
        below.entry(&joint.parent.link).or_default().push(joint);
    }
    let mut roots: Vec<_> = below.keys().copied().filter(|link| !children.contains(link)).collect();
    roots.sort_unstable();
    let [root] = roots[..] else {
        return Err(format!("is not one tree of joints: its base links are {roots:?}"));
    };
    let (mut ordered, mut pending) = (Vec::new(), Vec::new());
    pending.extend(below[root].iter().rev().copied());
    while let Some(joint) = pending.pop() {
        ordered.push(joint);
        pending.extend(below.get(joint.child.link.as_str()).into_iter().flatten().rev().copied());
    }
    if ordered.len() < robot.joints.len() {
        return Err("is not a tree: some of its joints form a loop".into());
    }
    Ok(ordered)
}

/// Where a URDF link lies in the frame of the moving link that carries it, or of the base.
#[derive(Clone, Copy)]
struct Place {
    carrier: Option<usize>,
    axes: Matrix3<f64>,
    origin: Vector3<f64>,
}

impl Place {
    fn on(carrier: Option<usize>) -> Self {
        Self { carrier, axes: Matrix3::identity(), origin: Vector3::zeros() }
    }

    fn then(self, pose: &Pose) -> Self {
        let [roll, pitch, yaw] = *pose.rpy;
        let axes = self.axes * Rotation3::from_euler_angles(roll, pitch, yaw).matrix();
        // A quarter turn should leave exact zeros, which cost nothing once fused.
        let axes = axes.map(|x| if x.abs() < 1e-9 { 0.0 } else { x });
        Self { axes, origin: self.origin + self.axes * Vector3::from(*pose.xyz), ..self }
    }

    fn holding(self, inertial: &Inertial) -> Moments {
        let (place, i) = (self.then(&inertial.origin), &inertial.inertia);
        let inertia = Matrix3::new(i.ixx, i.ixy, i.ixz, i.ixy, i.iyy, i.iyz, i.ixz, i.iyz, i.izz);
        Moments::about_centre(inertial.mass.value, inertia).turned(&place.axes).moved(place.origin)
    }
}

/// The joint that moves this one through any chain of mimics, with the multiplier and the offset.
fn leader<'a>(joint: &'a Joint, all: &[&'a Joint]) -> Result<(&'a String, [f64; 2]), String> {
    let (mut current, mut multiplier, mut offset) = (joint, 1.0, 0.0);
    for _ in 0..=all.len() {
        let Some(mimic) = &current.mimic else { return Ok((&current.name, [multiplier, offset])) };
        offset += multiplier * mimic.offset.unwrap_or(0.0);
        multiplier *= mimic.multiplier.unwrap_or(1.0);
        current = all.iter().find(|other| other.name == mimic.joint).ok_or_else(|| {
            format!("has no joint \"{}\" for \"{}\" to mimic", mimic.joint, current.name)
        })?;
    }
    Err(format!("has joint \"{}\" mimic a loop of joints", joint.name))
}

fn assemble(robot: &Robot, ordered: &[&Joint], mapped: &[&Joint]) -> Result<Mechanism, String> {
    let inertials: HashMap<_, _> = robot.links.iter().map(|l| (&l.name, &l.inertial)).collect();
    let mut places: HashMap<&String, Place> = HashMap::new();
    let mut bodies: Vec<(Link, Moments)> = Vec::new();
    for joint in ordered {
        let (name, child) = (&joint.name, &joint.child.link);
        let parent = places.get(&joint.parent.link).copied().unwrap_or(Place::on(None));
        let mut place = parent.then(&joint.origin);
        let (leader, [multiplier, offset]) = leader(joint, ordered)?;
        let coordinate = mapped.iter().position(|mapped| mapped.name == *leader);
        if let Some(coordinate) = coordinate.filter(|_| joint.joint_type != JointType::Fixed) {
            let axis = Vector3::from(*joint.axis.xyz).try_normalize(1e-12);
            let dynamics = joint.dynamics.clone().unwrap_or_default();
            let link = Link {
                name: child.clone(),
                joint: name.clone(),
                parent: place.carrier,
                coordinate,
                mimic: joint.mimic.as_ref().map(|_| [multiplier, offset]),
                revolute: is_revolute(joint),
                axis: axis.ok_or(format!("gives joint \"{name}\" an axis of length zero"))?.into(),
                origin: place.origin.into(),
                axes: place.axes.into(),
                inertia: [0.0; 10],
                damping: dynamics.damping.max(0.0),
                friction: dynamics.friction.max(0.0),
            };
            place = Place::on(Some(bodies.len()));
            bodies.push((link, Moments::default()));
        } else if joint.joint_type != JointType::Fixed && offset != 0.0 {
            return Err(format!(
                "has joint \"{name}\" follow \"{leader}\" at an offset, and that one has no column"
            ));
        }
        let undefined =
            || format!("does not define \"{child}\", the child link of joint \"{name}\"");
        let inertial = inertials.get(child).ok_or_else(undefined)?;
        if inertial.mass.value < 0.0 {
            return Err(format!("gives link \"{child}\" the mass {}", inertial.mass.value));
        }
        if let Some(carrier) = place.carrier {
            bodies[carrier].1 = bodies[carrier].1.plus(place.holding(inertial));
        }
        places.insert(child, place);
    }
    let weighed = |(link, moments): (Link, Moments)| Link { inertia: moments.parameters(), ..link };
    Ok(Mechanism { links: bodies.into_iter().map(weighed).collect() })
}
