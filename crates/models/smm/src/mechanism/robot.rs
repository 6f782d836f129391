//! The elements of a URDF that bear on its dynamics.
//!
//! All others are passed over unread, so a flaw in a shape or a limit does no harm.

use std::collections::HashMap;

use nalgebra::{Matrix3, Quaternion, Rotation3, UnitQuaternion, Vector3};

use super::xml::{Cursor, Element};

/// The most links in a file, and the most joints. A humanoid with all its sensors has hundreds.
const MOST_PARTS: usize = 4096;

#[derive(Default)]
pub struct Robot {
    /// Each link's mass, by the link's name.
    pub links: HashMap<String, Inertial>,
    pub joints: Vec<Joint>,
}

#[derive(Default)]
pub struct Inertial {
    /// The frame at the centre of mass.
    pub origin: Pose,
    pub mass: f64,
    pub inertia: Matrix3<f64>,
}

#[derive(Default)]
pub struct Pose {
    pub position: Vector3<f64>,
    pub rotation: Rotation3<f64>,
}

pub struct Joint {
    pub name: String,
    pub line: usize,
    pub kind: JointKind,
    pub parent: String,
    pub child: String,
    pub origin: Pose,
    pub axis: Vector3<f64>,
    pub damping: f64,
    pub friction: f64,
    pub mimic: Option<Mimic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JointKind {
    Revolute,
    Prismatic,
    Fixed,
}

/// The position of a joint that follows another is `multiplier × leader + offset`.
pub struct Mimic {
    pub leader: String,
    pub multiplier: f64,
    pub offset: f64,
}

impl Robot {
    /// An error is a phrase that follows the file's name.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut cursor = Cursor::new(text);
        let root = cursor.root()?;
        if root.name() != "robot" {
            return Err(root.flaw("is the outermost element, where a URDF has <robot>"));
        }
        let version = root.text("version")?.and_then(|text| text.trim().parse::<f64>().ok());
        let has_quaternions = version.is_some_and(|version| version >= 1.1);
        Parser { cursor, has_quaternions }.robot(&root)
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    /// `quat_xyzw` came with URDF 1.1. In an older file it is ignored, as it is by ROS.
    has_quaternions: bool,
}

impl<'a> Parser<'a> {
    fn child_of(&mut self, parent: &Element) -> Result<Option<Element<'a>>, String> {
        match self.cursor.child_of(parent)? {
            Some(child) if child.name().starts_with("xacro:") => Err(format!(
                "is a xacro file (line {}): expand it first, with `xacro FILE > robot.urdf`",
                child.line
            )),
            child => Ok(child),
        }
    }

    /// The children that have these names, of which each may appear once.
    fn children<const N: usize>(
        &mut self,
        parent: &Element,
        names: [&str; N],
    ) -> Result<[Option<Element<'a>>; N], String> {
        let mut found = [const { None }; N];
        while let Some(child) = self.child_of(parent)? {
            match names.iter().position(|&name| name == child.name()) {
                Some(place) if found[place].is_some() => return Err(repeated(&child, parent)),
                Some(place) => found[place] = Some(child),
                None => {}
            }
        }
        Ok(found)
    }

    fn robot(&mut self, root: &Element) -> Result<Robot, String> {
        let mut robot = Robot::default();
        while let Some(element) = self.child_of(root)? {
            match element.name() {
                "link" => {
                    robot.links.insert(element.required_text("name")?, self.link(&element)?);
                }
                "joint" => robot.joints.push(self.joint(&element)?),
                _ => {}
            }
            if robot.links.len().max(robot.joints.len()) > MOST_PARTS {
                let (parts, line) = (element.name(), element.line);
                return Err(format!("passes the limit of {MOST_PARTS} {parts}s at line {line}"));
            }
        }
        Ok(robot)
    }

    /// A link without `<inertial>` has no mass.
    fn link(&mut self, link: &Element) -> Result<Inertial, String> {
        let mut inertial = None;
        while let Some(child) = self.child_of(link)? {
            if child.name() == "inertial" && inertial.replace(self.inertial(&child)?).is_some() {
                return Err(repeated(&child, link));
            }
        }
        Ok(inertial.unwrap_or_default())
    }

    fn inertial(&mut self, inertial: &Element) -> Result<Inertial, String> {
        let [origin, mass, inertia] = self.children(inertial, ["origin", "mass", "inertia"])?;
        let mass = mass.ok_or_else(|| inertial.flaw("has no <mass>"))?;
        let inertia = inertia.ok_or_else(|| inertial.flaw("has no <inertia>"))?;
        let [xx, xy, xz, yy, yz, zz] =
            ["ixx", "ixy", "ixz", "iyy", "iyz", "izz"].map(|key| inertia.required_number(key));
        let (xy, xz, yz) = (xy?, xz?, yz?);
        Ok(Inertial {
            origin: self.pose(origin)?,
            mass: mass.required_number("value")?,
            inertia: Matrix3::new(xx?, xy, xz, xy, yy?, yz, xz, yz, zz?),
        })
    }

    fn joint(&mut self, joint: &Element) -> Result<Joint, String> {
        let [parent, child, origin, axis, dynamics, mimic] =
            self.children(joint, ["parent", "child", "origin", "axis", "dynamics", "mimic"])?;
        let name = joint.required_text("name")?;
        let parent = parent.ok_or_else(|| joint.flaw("has no <parent>"))?;
        let child = child.ok_or_else(|| joint.flaw("has no <child>"))?;
        let axis = axis.map_or(Ok(None), |axis| axis.numbers("xyz"))?;
        let resistance = |key| dynamics.as_ref().map_or(Ok(None), |dynamics| dynamics.number(key));
        Ok(Joint {
            line: joint.line,
            kind: kind_of(joint, &name)?,
            parent: parent.required_text("link")?,
            child: child.required_text("link")?,
            origin: self.pose(origin)?,
            axis: axis.map_or(Vector3::x(), Vector3::from),
            damping: resistance("damping")?.unwrap_or(0.0),
            friction: resistance("friction")?.unwrap_or(0.0),
            mimic: mimic.as_ref().map(Mimic::parse).transpose()?,
            name,
        })
    }

    fn pose(&self, origin: Option<Element>) -> Result<Pose, String> {
        let Some(origin) = origin else { return Ok(Pose::default()) };
        let quaternion = if self.has_quaternions { origin.numbers("quat_xyzw")? } else { None };
        let rotation = match (origin.numbers("rpy")?, quaternion) {
            (Some(_), Some(_)) => return Err(origin.flaw("has both rpy and quat_xyzw")),
            (Some([roll, pitch, yaw]), None) => Rotation3::from_euler_angles(roll, pitch, yaw),
            (None, Some([x, y, z, w])) => UnitQuaternion::try_new(Quaternion::new(w, x, y, z), 0.0)
                .map_or(Rotation3::identity(), UnitQuaternion::to_rotation_matrix),
            (None, None) => Rotation3::identity(),
        };
        Ok(Pose { position: origin.numbers("xyz")?.unwrap_or([0.0; 3]).into(), rotation })
    }
}

impl Mimic {
    fn parse(mimic: &Element) -> Result<Self, String> {
        Ok(Self {
            leader: mimic.required_text("joint")?,
            multiplier: mimic.number("multiplier")?.unwrap_or(1.0),
            offset: mimic.number("offset")?.unwrap_or(0.0),
        })
    }
}

fn kind_of(joint: &Element, name: &str) -> Result<JointKind, String> {
    match joint.required_text("type")?.as_str() {
        "revolute" | "continuous" => Ok(JointKind::Revolute),
        "prismatic" => Ok(JointKind::Prismatic),
        "fixed" => Ok(JointKind::Fixed),
        other => Err(format!(
            "has the {other} joint \"{name}\" at line {}; only revolute, continuous, prismatic \
             and fixed joints on a fixed base are supported",
            joint.line
        )),
    }
}

fn repeated(child: &Element, parent: &Element) -> String {
    child.flaw(format!("appears twice in one <{}>", parent.name()))
}
