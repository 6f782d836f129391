//! Reads the part of MJCF that describes a tree: bodies, joints, inertias, shapes and their defaults.

mod geoms;
mod settings;

use nalgebra::{Matrix3, Vector3};

use self::settings::{Settings, Styled};
use super::check_size;
use super::robot::{Body, Frame, Inertial, Joint, JointKind, Mimic, Robot};
use super::xml::{Cursor, Element};
use crate::mechanism::Moments;

const WORLD: &str = "world";
/// These add bodies or joints from elsewhere, so a model that has one would be read in part.
const UNREAD: [&str; 6] = ["include", "attach", "replicate", "frame", "composite", "flexcomp"];

/// An error is a phrase that follows the file's name.
pub fn parse(text: &str) -> Result<Robot, String> {
    let (settings, mut cursor) = (Settings::read(text)?, Cursor::new(text));
    let root = cursor.root()?;
    let robot = Robot { name: root.text("model")?.unwrap_or_default(), ..Robot::default() };
    let mut parser = Parser { cursor, settings, robot };
    parser.robot.links.insert(WORLD.into(), Body::default());
    let mut couplings = Vec::new();
    while let Some(section) = parser.child_of(&root)? {
        while let Some(child) = parser.child_of(&section)? {
            match (section.name(), child.name()) {
                ("worldbody", "body") => parser.body(&child, WORLD, None)?,
                ("equality", "joint") => couplings.push(child),
                ("equality", "connect" | "weld") => {
                    return Err(child.flaw("closes a loop, and only a tree is supported"));
                }
                _ => {}
            }
        }
    }
    couplings.iter().try_for_each(|coupling| parser.couple(coupling))?;
    Ok(parser.robot)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    settings: Settings<'a>,
    robot: Robot,
}

impl<'a> Parser<'a> {
    fn child_of(&mut self, parent: &Element) -> Result<Option<Element<'a>>, String> {
        match self.cursor.child_of(parent)? {
            Some(child) if UNREAD.contains(&child.name()) => Err(child.flaw(
                "is not read: give the robot's own file, or the one that MuJoCo's mj_saveLastXML writes",
            )),
            child => Ok(child),
        }
    }

    /// Adds a body and its subtree. Its link has its origin on the body's last joint.
    fn body(
        &mut self,
        body: &Element<'a>,
        parent: &str,
        class: Option<&str>,
    ) -> Result<(), String> {
        let class = body.text("childclass")?.or(class.map(String::from));
        let class = class.as_deref();
        let name = body.text("name")?.unwrap_or_else(|| self.robot.unused_name("body"));
        if self.robot.links.insert(name.clone(), Body::default()).is_some() {
            return Err(body.flaw(format!("has the name \"{name}\" a second time")));
        }
        check_size(&self.robot, body)?;
        // Joints may be listed after the children, so those are read in the body's own frame.
        let (mut joints, mut geoms, mut inertial) = (Vec::new(), Vec::new(), None);
        let first_below = self.robot.joints.len();
        while let Some(child) = self.child_of(body)? {
            match child.name() {
                "body" => self.body(&child, &name, class)?,
                "joint" | "freejoint" => joints.push(self.settings.styled(&child, class)?),
                "geom" => geoms.push(self.settings.styled(&child, class)?),
                "inertial" => inertial = Some(self.inertial(&child)?),
                _ => {}
            }
        }
        let below = first_below..self.robot.joints.len();

        let mut origin = self.settings.frame(&Styled::plain(body))?;
        let (mut carrier, mut anchor) = (parent.to_owned(), Vector3::zeros());
        if joints.is_empty() {
            let joint = self.robot.unused_name(&format!("{name}_mount"));
            self.robot.joints.push(Joint::fixed(&joint, parent, &name, origin));
        }
        for (index, joint) in joints.iter().enumerate() {
            let place = joint.numbers("pos")?.map_or(Vector3::zeros(), Vector3::from);
            let child = match index + 1 == joints.len() {
                true => name.clone(),
                false => self.robot.unused_name(&format!("{name}_gimbal")),
            };
            self.robot.links.entry(child.clone()).or_default();
            let frame = origin.then(&Frame::at(place - anchor));
            let joint = self.joint(joint, [&carrier, &child], frame)?;
            self.robot.joints.push(joint);
            (carrier, anchor, origin) = (child, place, Frame::default());
        }

        let weighs = self.settings.weighs_geoms.unwrap_or(inertial.is_none());
        let (mut shapes, of_geoms) = geoms::read(&geoms, &self.settings, weighs)?;
        let moments = inertial.filter(|_| of_geoms.mass() == 0.0).unwrap_or(of_geoms);
        shapes.iter_mut().for_each(|shape| shape.origin.position -= anchor);
        let children = self.robot.joints[below].iter_mut().filter(|joint| joint.parent == name);
        children.for_each(|joint| joint.origin.position -= anchor);
        let inertial = Inertial::default().with(&moments.moved(-anchor));
        self.robot.links.insert(name, Body { inertial, shapes });
        Ok(())
    }

    fn inertial(&self, inertial: &Element<'a>) -> Result<Moments, String> {
        let inertia = match (inertial.numbers("diaginertia")?, inertial.numbers("fullinertia")?) {
            (_, Some([xx, yy, zz, xy, xz, yz])) => Matrix3::new(xx, xy, xz, xy, yy, yz, xz, yz, zz),
            (diagonal, None) => Matrix3::from_diagonal(&diagonal.unwrap_or([0.0; 3]).into()),
        };
        let origin = self.settings.frame(&Styled::plain(inertial))?;
        Ok(Inertial { origin, mass: inertial.required_number("mass")?, inertia }.moments())
    }

    fn joint(
        &self,
        joint: &Styled,
        [parent, child]: [&str; 2],
        origin: Frame,
    ) -> Result<Joint, String> {
        let name = joint.own.text("name")?;
        let name = name.unwrap_or_else(|| self.robot.unused_name(&format!("{child}_joint")));
        let mut made = Joint { line: joint.own.line, ..Joint::fixed(&name, parent, child, origin) };
        let kind = if joint.own.name() == "freejoint" {
            Some("free".into())
        } else {
            joint.text("type")?
        };
        let unit;
        (made.kind, unit) = match kind.as_deref().unwrap_or("hinge") {
            "hinge" => (JointKind::Revolute, self.settings.angle),
            "slide" => (JointKind::Prismatic, 1.0),
            "free" => return Ok(Joint { kind: JointKind::Floating, ..made }),
            other => {
                let cause =
                    format!("is a {other} joint; only hinge, slide and free ones are supported");
                return Err(joint.own.flaw(cause));
            }
        };
        made.axis = joint.numbers("axis")?.map_or(Vector3::z(), Vector3::from);
        made.damping = joint.number("damping")?.unwrap_or(0.0);
        made.friction = joint.number("frictionloss")?.unwrap_or(0.0);
        made.rotor = joint.number("armature")?.filter(|rotor| *rotor > 0.0);
        let is_limited = joint.text("limited")?.is_none_or(|limited| limited != "false");
        let range =
            joint.numbers::<2>("range")?.filter(|[lower, upper]| is_limited && lower < upper);
        made.range = range.map(|range| range.map(|end| end * unit));
        // The file shows the robot with the joint at `ref`, and a link's frame is the one at zero.
        let back = made.axis.normalize() * (-joint.number("ref")?.unwrap_or(0.0) * unit);
        if back.norm() > 0.0 {
            made.origin = made.origin.then(&match made.kind {
                JointKind::Revolute => {
                    Frame { rotation: nalgebra::Rotation3::new(back), ..Frame::default() }
                }
                _ => Frame::at(back),
            });
        }
        Ok(made)
    }

    fn couple(&mut self, coupling: &Element) -> Result<(), String> {
        let follower = coupling.required_text("joint1")?;
        let listed = coupling.text("polycoef")?.unwrap_or("0 1".into());
        let terms: Result<Vec<f64>, _> = listed.split_whitespace().map(str::parse).collect();
        let (offset, multiplier) = match terms.as_deref() {
            Ok([offset, multiplier, higher @ ..]) if higher.iter().all(|&term| term == 0.0) => {
                (*offset, *multiplier)
            }
            _ => return Err(coupling.flaw("has a polycoef that is not linear")),
        };
        let joint = self.robot.joints.iter_mut().find(|joint| joint.name == follower);
        let joint = joint.ok_or_else(|| coupling.flaw(format!("names no joint \"{follower}\"")))?;
        joint.mimic = Some(Mimic { leader: coupling.required_text("joint2")?, multiplier, offset });
        Ok(())
    }
}
