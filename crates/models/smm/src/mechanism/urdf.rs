//! A mechanism from a URDF file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use cotangent_core::ModelError;
use cotangent_files::UnsetVariable;
use nalgebra::{Matrix3, Vector3};

use super::mapping::{is_revolute, map_joints};
use super::robot::{Inertial, Joint, JointKind, Pose, Robot};
use super::{Link, MOST_LINKS, Mechanism, Moments, xml};
use crate::joints::Joints;

/// The path with each `${NAME}` replaced by that environment variable, relative to `base`.
pub fn locate(path: &str, base: &Path) -> Result<PathBuf, UnsetVariable> {
    Ok(base.join(cotangent_files::expand(path, str::to_owned)?))
}

pub fn read_urdf(
    path: &str,
    base: &Path,
    given: &BTreeMap<String, String>,
    columns: &Joints,
) -> Result<Mechanism, ModelError> {
    let path = locate(path, base)
        .map_err(|unset| ModelError { key: "urdf", cause: format!("\"{path}\": {unset}") })?;
    let refusal = |cause| ModelError { key: "urdf", cause: format!("{} {cause}", path.display()) };
    let text = xml::read_text(&path).map_err(refusal)?;
    let robot = Robot::parse(&text).map_err(refusal)?;
    let ordered = in_tree_order(&robot).map_err(refusal)?;
    let movable = |joint: &&Joint| joint.kind != JointKind::Fixed && joint.mimic.is_none();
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
        if !children.insert(joint.child.as_str()) {
            return Err(format!(
                "is not a tree: link \"{}\" has two parents (line {})",
                joint.child, joint.line
            ));
        }
        below.entry(&joint.parent).or_default().push(joint);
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
        pending.extend(below.get(joint.child.as_str()).into_iter().flatten().rev().copied());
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
        let axes = self.axes * pose.rotation.matrix();
        // A quarter turn should leave exact zeros, which cost nothing once fused.
        let axes = axes.map(|x| if x.abs() < 1e-9 { 0.0 } else { x });
        Self { axes, origin: self.origin + self.axes * pose.position, ..self }
    }

    fn holding(self, inertial: &Inertial) -> Moments {
        let place = self.then(&inertial.origin);
        let about_centre = Moments::about_centre(inertial.mass, inertial.inertia);
        about_centre.turned(&place.axes).moved(place.origin)
    }
}

/// The joint that moves this one through any chain of mimics, with the multiplier and the offset.
fn leader<'a>(
    joint: &'a Joint,
    by_name: &HashMap<&String, &'a Joint>,
) -> Result<(&'a String, [f64; 2]), String> {
    let (mut current, mut multiplier, mut offset) = (joint, 1.0, 0.0);
    for _ in 0..=MOST_LINKS {
        let Some(mimic) = &current.mimic else { return Ok((&current.name, [multiplier, offset])) };
        offset += multiplier * mimic.offset;
        multiplier *= mimic.multiplier;
        current = by_name.get(&mimic.leader).ok_or_else(|| {
            let Joint { name, line, .. } = current;
            format!("has no joint \"{}\" for \"{name}\" to mimic (line {line})", mimic.leader)
        })?;
    }
    Err(format!(
        "has joint \"{}\" (line {}) mimic a loop of joints, or a chain of more than {MOST_LINKS}",
        joint.name, joint.line
    ))
}

fn assemble(robot: &Robot, ordered: &[&Joint], mapped: &[&Joint]) -> Result<Mechanism, String> {
    let by_name: HashMap<_, _> = ordered.iter().map(|&joint| (&joint.name, joint)).collect();
    let mut places: HashMap<&String, Place> = HashMap::new();
    let mut bodies: Vec<(Link, Moments)> = Vec::new();
    for joint in ordered {
        let Joint { name, child, line, .. } = joint;
        let parent = places.get(&joint.parent).copied().unwrap_or(Place::on(None));
        let mut place = parent.then(&joint.origin);
        let (leader, [multiplier, offset]) = leader(joint, &by_name)?;
        let coordinate = mapped.iter().position(|mapped| mapped.name == *leader);
        if let Some(coordinate) = coordinate.filter(|_| joint.kind != JointKind::Fixed) {
            if bodies.len() == MOST_LINKS {
                return Err(format!(
                    "passes the limit of {MOST_LINKS} moving links at line {line}"
                ));
            }
            let no_axis = || format!("gives joint \"{name}\" an axis of length zero (line {line})");
            let link = Link {
                name: child.clone(),
                joint: name.clone(),
                parent: place.carrier,
                coordinate,
                mimic: joint.mimic.as_ref().map(|_| [multiplier, offset]),
                revolute: is_revolute(joint),
                axis: joint.axis.try_normalize(1e-12).ok_or_else(no_axis)?.into(),
                origin: place.origin.into(),
                axes: place.axes.into(),
                inertia: [0.0; 10],
                damping: joint.damping.max(0.0),
                friction: joint.friction.max(0.0),
            };
            place = Place::on(Some(bodies.len()));
            bodies.push((link, Moments::default()));
        } else if joint.kind != JointKind::Fixed && offset != 0.0 {
            return Err(format!(
                "has joint \"{name}\" follow \"{leader}\" at an offset, and that one has no column"
            ));
        }
        let undefined = || {
            format!("does not define \"{child}\", the child link of joint \"{name}\" (line {line})")
        };
        let inertial = robot.links.get(child).ok_or_else(undefined)?;
        if inertial.mass < 0.0 {
            return Err(format!("gives link \"{child}\" the mass {}", inertial.mass));
        }
        if let Some(carrier) = place.carrier {
            bodies[carrier].1 = bodies[carrier].1.plus(place.holding(inertial));
        }
        places.insert(child, place);
    }
    let weighed = |(link, moments): (Link, Moments)| Link { inertia: moments.parameters(), ..link };
    Ok(Mechanism { links: bodies.into_iter().map(weighed).collect() })
}
