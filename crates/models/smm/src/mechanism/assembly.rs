//! A mechanism from a robot's description and a log's joints.

use std::collections::HashMap;

use cotangent_core::ModelError;
use cotangent_core::state::System;
use nalgebra::{Matrix3, Vector3};

use super::mapping::{is_revolute, map_joints};
use super::{Limit, Link, MOST_LINKS, Mechanism, Moments, PAYLOAD, sites};
use crate::SmmConfig;
use crate::file::robot::{Frame, Joint, JointKind, Robot};
use crate::joints::Joints;

/// `refusal` makes an error of a phrase that follows the file's name.
pub fn assemble(
    robot: &Robot,
    config: &SmmConfig,
    system: &System,
    refusal: impl Fn(String) -> ModelError,
) -> Result<Mechanism, ModelError> {
    let columns = Joints::new(system, crate::Angles::Relative)?;
    let ordered = robot.in_tree_order().map_err(&refusal)?;
    let base = base_link(&ordered, columns.base.is_some()).map_err(&refusal)?;
    let movable = |joint: &&Joint| joint.has_axis() && joint.mimic.is_none();
    let movable: Vec<_> = ordered.iter().copied().filter(movable).collect();
    let mapped = map_joints(&movable, &config.joints, &columns)
        .map_err(|cause| ModelError { key: "joints", cause })?;
    let mut mechanism = jointed(&ordered, &mapped, base).map_err(&refusal)?;
    let placed = places(&ordered, &mechanism);
    weigh(robot, &ordered, &placed, &mut mechanism).map_err(&refusal)?;
    let limit = |(coordinate, joint): (usize, &&Joint)| {
        joint.range.map(|[lower, upper]| Limit { coordinate, lower, upper })
    };
    mechanism.limits = mapped.iter().enumerate().filter_map(limit).collect();
    mechanism.sites = sites::choose(robot, &placed, &config.contact.links, system, base.is_some())?;
    if let Some(name) = &config.payload {
        let place = sites::moving(&placed, name, "payload")?;
        mechanism.links.push(Link::rigid(PAYLOAD, place));
    }
    mechanism.check(&columns)?;
    Ok(mechanism)
}

/// The link that a state's body block describes: the child of a floating joint, or else the root.
fn base_link<'a>(ordered: &[&'a Joint], floats: bool) -> Result<Option<&'a str>, String> {
    let floating: Vec<_> =
        ordered.iter().filter(|joint| joint.kind == JointKind::Floating).collect();
    let root = ordered[0].parent.as_str();
    match floating[..] {
        [] => Ok(floats.then_some(root)),
        [only] if floats && only.parent == root => Ok(Some(&only.child)),
        [.., last] => Err(format!(
            "has the floating joint \"{}\" at line {}; one such joint is supported, on the root link, and \
             the state then needs a block of kind \"body\"",
            last.name, last.line
        )),
    }
}

/// Where a link of the file lies in the frame of the moving link that carries it, or of the base.
#[derive(Clone, Copy)]
pub struct Place {
    pub carrier: Option<usize>,
    pub axes: Matrix3<f64>,
    pub origin: Vector3<f64>,
}

impl Place {
    fn on(carrier: Option<usize>) -> Self {
        Self { carrier, axes: Matrix3::identity(), origin: Vector3::zeros() }
    }

    pub fn then(self, frame: &Frame) -> Self {
        let axes = self.axes * frame.rotation.matrix();
        // A quarter turn should leave exact zeros, which cost nothing once fused.
        let axes = axes.map(|x| if x.abs() < 1e-9 { 0.0 } else { x });
        Self { axes, origin: self.origin + self.axes * frame.position, ..self }
    }

    /// Moments in this place's frame, as the carrier has them.
    pub fn holding(self, moments: Moments) -> Moments {
        moments.turned(&self.axes).moved(self.origin)
    }
}

/// Every link of the file with its place, parents first.
pub fn places<'a>(ordered: &[&'a Joint], mechanism: &Mechanism) -> Vec<(&'a str, Place)> {
    let moving = |name: &str| {
        let own = mechanism.links.iter().position(|link| link.name == name);
        own.map(|link| Place::on(Some(link)))
    };
    let root = ordered.first().map_or("", |joint| &joint.parent);
    let mut placed = vec![(root, moving(root).unwrap_or(Place::on(None)))];
    let mut by_name: HashMap<_, _> = placed.iter().copied().collect();
    for joint in ordered {
        let place =
            moving(&joint.child).unwrap_or_else(|| by_name[&*joint.parent].then(&joint.origin));
        by_name.insert(&joint.child, place);
        placed.push((&joint.child, place));
    }
    placed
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

/// The moving links, with no mass yet.
fn jointed(ordered: &[&Joint], mapped: &[&Joint], base: Option<&str>) -> Result<Mechanism, String> {
    let by_name: HashMap<_, _> = ordered.iter().map(|&joint| (&joint.name, joint)).collect();
    let mut links = Vec::from_iter(base.map(|name| Link::rigid(name, Place::on(None))));
    let mut places: HashMap<&str, Place> =
        base.map(|name| (name, Place::on(Some(0)))).into_iter().collect();
    for joint in ordered.iter().filter(|joint| joint.kind != JointKind::Floating) {
        let Joint { name, child, line, .. } = joint;
        let parent = places.get(&*joint.parent).copied().unwrap_or(Place::on(None));
        let mut place = parent.then(&joint.origin);
        let (leader, [multiplier, offset]) = leader(joint, &by_name)?;
        let coordinate = mapped.iter().position(|mapped| mapped.name == *leader);
        if let Some(coordinate) = coordinate.filter(|_| joint.has_axis()) {
            if links.len() == MOST_LINKS {
                return Err(format!(
                    "passes the limit of {MOST_LINKS} moving links at line {line}"
                ));
            }
            if base.is_some() && place.carrier.is_none() {
                return Err(format!(
                    "has joint \"{name}\" (line {line}) outside its floating base"
                ));
            }
            let no_axis = || format!("gives joint \"{name}\" an axis of length zero (line {line})");
            links.push(Link {
                joint: name.clone(),
                coordinate,
                mimic: joint.mimic.as_ref().map(|_| [multiplier, offset]),
                revolute: is_revolute(joint),
                axis: joint.axis.try_normalize(1e-12).ok_or_else(no_axis)?.into(),
                damping: joint.damping.max(0.0),
                friction: joint.friction.max(0.0),
                rotor: joint.rotor,
                ..Link::rigid(child, place)
            });
            place = Place::on(Some(links.len() - 1));
        } else if joint.has_axis() && offset != 0.0 {
            return Err(format!(
                "has joint \"{name}\" follow \"{leader}\" at an offset, and that one has no column"
            ));
        }
        places.insert(child, place);
    }
    Ok(Mechanism { floating: base.is_some(), ..Mechanism::of(links) })
}

/// Gives each moving link the mass of all that it carries.
fn weigh(
    robot: &Robot,
    ordered: &[&Joint],
    placed: &[(&str, Place)],
    mechanism: &mut Mechanism,
) -> Result<(), String> {
    if let Some(Joint { name, child, line, .. }) =
        ordered.iter().find(|joint| !robot.links.contains_key(&joint.child))
    {
        return Err(format!(
            "does not define \"{child}\", the child link of joint \"{name}\" (line {line})"
        ));
    }
    let mut bodies = vec![Moments::default(); mechanism.links.len()];
    for &(name, place) in placed {
        let Some(inertial) = robot.links.get(name).map(|body| &body.inertial) else { continue };
        if inertial.mass < 0.0 {
            return Err(format!("gives link \"{name}\" the mass {}", inertial.mass));
        }
        let Some(carrier) = place.carrier else { continue };
        let about_centre = Moments::about_centre(inertial.mass, inertial.inertia);
        if !(inertial.mass + inertial.inertia.sum()).is_finite() {
            return Err(format!("gives link \"{name}\" an inertia that is out of range"));
        }
        mechanism.impossible.extend((!about_centre.is_possible()).then(|| name.into()));
        bodies[carrier] = bodies[carrier].plus(place.then(&inertial.origin).holding(about_centre));
    }
    mechanism
        .links
        .iter_mut()
        .zip(bodies)
        .for_each(|(link, body)| link.inertia = body.parameters());
    Ok(())
}
