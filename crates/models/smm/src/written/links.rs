//! A model's parameters, shared out among the links and joints of its prior.

use cotangent_core::ModelError;
use cotangent_core::ops::{in_f64, values};
use nalgebra::{Matrix3, Rotation3, Vector3};

use crate::analytic::host;
use crate::file::robot::{Body, Frame, Inertial, Joint, JointKind, Robot};
use crate::mechanism::{Link, Moments, PAYLOAD, Place, assemble, places};
use crate::{Mechanism, Smm, file};

/// A parameter has not been changed if it is within this share of its link's size.
const SAME: f64 = 1e-6;

fn is_same(a: &[f64], b: &[f64]) -> bool {
    let size = a.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= SAME * size)
}

/// The robot of a file, if it is the one that a model was built from.
pub fn checked(text: &str, model: &Smm, mechanism: &Mechanism) -> Result<Robot, ModelError> {
    let refusal = |cause| ModelError { key: "urdf", cause: format!("the file {cause}") };
    let robot = file::parse(text).map_err(refusal)?;
    let again = assemble(&robot, model.config(), &model.setup.plant.system, refusal)?;
    let is_alike = |(a, b): (&Link, &Link)| {
        let numbers = |link: &Link| {
            [&link.inertia[..], &link.origin, &link.axis, link.axes.as_flattened()].concat()
        };
        (&a.name, &a.joint, a.parent) == (&b.name, &b.joint, b.parent)
            && is_same(&numbers(a), &numbers(b))
    };
    let (own, theirs) = (&mechanism.links, &again.links);
    let is_kept = own.len() == theirs.len() && own.iter().zip(theirs).all(is_alike);
    ModelError::check(is_kept, "urdf", "the file has changed since the fit")?;
    Ok(robot)
}

/// A robot that has the mechanism's links and no others.
pub fn plain_robot(mechanism: &Mechanism) -> Robot {
    let mut robot = Robot { name: "mechanism".into(), ..Robot::default() };
    for link in &mechanism.links {
        let inertial = Inertial::default().with(&Moments::of_parameters(&link.inertia));
        robot.links.insert(link.name.clone(), Body { inertial, shapes: Vec::new() });
    }
    let world = robot.unused_name("world");
    for link in &mechanism.links {
        let parent = link.parent.map_or(&world, |parent| &mechanism.links[parent].name);
        let rotation = Rotation3::from_matrix_unchecked(Matrix3::from(link.axes));
        let origin = Frame { position: link.origin.into(), rotation };
        let kind = if link.revolute { JointKind::Revolute } else { JointKind::Prismatic };
        let joint = Joint::fixed(&link.joint, parent, &link.name, origin);
        robot.joints.push(Joint { kind, axis: link.axis.into(), ..joint });
    }
    robot.links.insert(world, Body::default());
    robot
}

/// The robot with the model's values, and remarks on what else had to change.
pub fn identified(given: &Robot, model: &Smm, mechanism: &Mechanism) -> (Robot, Vec<String>) {
    let (mut robot, mut remarks, mut repaired) = (given.clone(), Vec::new(), Vec::new());
    let placed = places(&given.in_tree_order().unwrap_or_default(), mechanism);
    for (name, _) in &placed {
        let Some(Body { inertial, .. }) = robot.links.get_mut(*name) else { continue };
        if inertial.mass > 0.0 && !inertial.moments().is_possible() {
            *inertial = inertial.with(&inertial.moments().solid());
            repaired.push(*name);
        }
    }
    if !repaired.is_empty() {
        remarks
            .push(format!("the impossible inertia of {} has been repaired", repaired.join(", ")));
    }

    for (index, (link, body)) in mechanism.links.iter().zip(model.bodies()).enumerate() {
        let is_payload = model.config().payload.is_some() && index + 1 == mechanism.links.len();
        if let Some(carrier) = model.config().payload.as_ref().filter(|_| is_payload) {
            let name = robot.unused_name(PAYLOAD);
            let inertial = Inertial::default().with(&body.solid());
            robot.links.insert(name.clone(), Body { inertial, shapes: Vec::new() });
            let joint = robot.unused_name(&format!("{name}_joint"));
            robot.joints.push(Joint::fixed(&joint, carrier, &name, Frame::default()));
        } else if !is_same(&link.inertia, &body.parameters()) {
            let carried =
                placed.iter().filter(|part| part.1.carrier == Some(index) && part.0 != link.name);
            remarks.extend(share_out(&mut robot, &link.name, body, carried.copied().collect()));
        }
    }
    set_joints(&mut robot, model, mechanism, &placed);
    (robot, remarks)
}

/// Gives a moving link all of `whole` that the links fixed to it do not have. Where that leaves it
/// no possible body, those are made lighter, and a remark says so.
fn share_out(
    robot: &mut Robot,
    name: &str,
    whole: Moments,
    carried: Vec<(&str, Place)>,
) -> Option<String> {
    let of_part = |(name, place): &(&str, Place)| {
        Some(place.holding(robot.links.get(*name)?.inertial.moments()))
    };
    let others = carried.iter().filter_map(of_part).fold(Moments::default(), Moments::plus);
    let rest = |share: f64| whole.plus(others.scaled(-share));
    let is_body = |share: &f64| rest(*share).mass() > 0.0 && rest(*share).is_possible();
    let share = [1.0, 0.75, 0.5, 0.25, 0.1, 0.01].into_iter().find(is_body).unwrap_or(0.0);
    let own = &mut robot.links.entry(name.into()).or_default().inertial;
    *own = own.with(&rest(share).solid());

    let mut lightened = Vec::new();
    for (part, _) in carried.into_iter().filter(|_| share < 1.0) {
        let Some(body) = robot.links.get_mut(part).filter(|body| body.inertial.mass > 0.0) else {
            continue;
        };
        (body.inertial.mass, body.inertial.inertia) =
            (body.inertial.mass * share, body.inertial.inertia * share);
        lightened.push(part);
    }
    let (percent, parts) = (100.0 * share, lightened.join(", "));
    (!lightened.is_empty()).then(|| {
        format!("{name} has taken over all but {percent} % of {parts}, as it would otherwise be no possible body")
    })
}

fn set_joints(robot: &mut Robot, model: &Smm, mechanism: &Mechanism, placed: &[(&str, Place)]) {
    let analytic = in_f64(&model.analytic);
    let physical = analytic.physical(&host(&[0.0]));
    let [rotors, viscous, coulomb, stretches] =
        [physical.rotor, physical.viscous, physical.coulomb, analytic.stretches()]
            .map(|all| all.map(values));
    for (index, link) in mechanism.links.iter().enumerate().filter(|(_, link)| !link.is_rigid()) {
        let Some(joint) = robot.joints.iter_mut().find(|joint| joint.name == link.joint) else {
            continue;
        };
        // The model has the friction of a joint that follows another in that other's.
        let own = |all: &Option<Vec<f64>>| {
            all.as_ref().filter(|_| link.mimic.is_none()).map_or(0.0, |all| all[link.coordinate])
        };
        (joint.rotor, joint.damping, joint.friction) =
            (Some(own(&rotors)), own(&viscous), own(&coulomb));
        let parent =
            placed.iter().find(|part| part.0 == joint.parent).filter(|_| link.parent.is_some());
        if let Some((stretches, (_, parent))) = stretches.as_ref().zip(parent) {
            joint.origin.position +=
                parent.axes.transpose() * Vector3::from(link.origin) * (stretches[index] - 1.0);
        }
    }
}
