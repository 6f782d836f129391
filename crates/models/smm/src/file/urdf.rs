//! Reads the elements of a URDF that bear on its dynamics, and its shapes and limits.
//!
//! All others are passed over unread, and a shape or a limit that has a flaw is left out.

use nalgebra::{Matrix3, Quaternion, Rotation3, UnitQuaternion, Vector3};

use super::check_size;
use super::robot::{Body, Frame, Geometry, Inertial, Joint, JointKind, Mimic, Robot, Shape};
use super::xml::{Cursor, Element};

/// An error is a phrase that follows the file's name.
pub fn parse(cursor: Cursor, root: &Element) -> Result<Robot, String> {
    let version = root.text("version")?.and_then(|text| text.trim().parse::<f64>().ok());
    let has_quaternions = version.is_some_and(|version| version >= 1.1);
    Parser { cursor, has_quaternions }.robot(root)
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
                Some(place) if found[place].is_some() && child.name() == "limit" => {}
                Some(place) if found[place].is_some() => return Err(repeated(&child, parent)),
                Some(place) => found[place] = Some(child),
                None => {}
            }
        }
        Ok(found)
    }

    fn robot(&mut self, root: &Element) -> Result<Robot, String> {
        let name = root.text("name").ok().flatten().unwrap_or_default();
        let mut robot = Robot { name, ..Robot::default() };
        while let Some(element) = self.child_of(root)? {
            match element.name() {
                "link" => {
                    robot.links.insert(element.required_text("name")?, self.link(&element)?);
                }
                "joint" => robot.joints.push(self.joint(&element)?),
                _ => {}
            }
            check_size(&robot, &element)?;
        }
        Ok(robot)
    }

    /// A link without `<inertial>` has no mass.
    fn link(&mut self, link: &Element) -> Result<Body, String> {
        let (mut inertial, mut shapes) = (None, Vec::new());
        while let Some(child) = self.child_of(link)? {
            match child.name() {
                "inertial" if inertial.is_some() => return Err(repeated(&child, link)),
                "inertial" => inertial = Some(self.inertial(&child)?),
                "visual" | "collision" => shapes.extend(self.shape(&child)?),
                _ => {}
            }
        }
        Ok(Body { inertial: inertial.unwrap_or_default(), shapes })
    }

    fn shape(&mut self, shape: &Element) -> Result<Option<Shape>, String> {
        let (mut origin, mut found) = (None, None);
        while let Some(child) = self.cursor.child_of(shape)? {
            match child.name() {
                "origin" => origin = Some(child),
                "geometry" => found = self.cursor.child_of(&child)?.as_ref().and_then(geometry),
                _ => {}
            }
        }
        let (origin, collides) = (self.pose(origin).ok(), shape.name() == "collision");
        Ok(origin.zip(found).map(|(origin, geometry)| Shape { origin, geometry, collides }))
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
        let names = ["parent", "child", "origin", "axis", "dynamics", "mimic", "limit"];
        let [parent, child, origin, axis, dynamics, mimic, limit] = self.children(joint, names)?;
        let is_limited = joint.required_text("type")? != "continuous";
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
            rotor: None,
            range: limit.as_ref().filter(|_| is_limited).and_then(range),
            mimic: mimic.as_ref().map(Mimic::parse).transpose()?,
            name,
        })
    }

    fn pose(&self, origin: Option<Element>) -> Result<Frame, String> {
        let Some(origin) = origin else { return Ok(Frame::default()) };
        let quaternion = if self.has_quaternions { origin.numbers("quat_xyzw")? } else { None };
        let rotation = match (origin.numbers("rpy")?, quaternion) {
            (Some(_), Some(_)) => return Err(origin.flaw("has both rpy and quat_xyzw")),
            (Some([roll, pitch, yaw]), None) => Rotation3::from_euler_angles(roll, pitch, yaw),
            (None, Some([x, y, z, w])) => UnitQuaternion::try_new(Quaternion::new(w, x, y, z), 0.0)
                .map_or(Rotation3::identity(), UnitQuaternion::to_rotation_matrix),
            (None, None) => Rotation3::identity(),
        };
        Ok(Frame { position: origin.numbers("xyz")?.unwrap_or([0.0; 3]).into(), rotation })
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

fn range(limit: &Element) -> Option<[f64; 2]> {
    let [lower, upper] = ["lower", "upper"].map(|key| limit.number(key).ok());
    let [lower, upper] = [lower?, upper?].map(|end| end.unwrap_or(0.0));
    (lower < upper && upper - lower < 1e9).then_some([lower, upper])
}

fn geometry(element: &Element) -> Option<Geometry> {
    let is_size = |size: &f64| (1e-9..1e9).contains(size);
    let size = |key| element.number(key).ok().flatten().filter(is_size);
    Some(match element.name() {
        "sphere" => Geometry::Sphere { radius: size("radius")? },
        "cylinder" => Geometry::Cylinder { radius: size("radius")?, length: size("length")? },
        "capsule" => Geometry::Capsule { radius: size("radius")?, length: size("length")? },
        "box" => Geometry::Box {
            sides: element.numbers("size").ok()?.filter(|sides| sides.iter().all(is_size))?,
        },
        "mesh" => Geometry::Mesh {
            file: element.required_text("filename").ok()?,
            scale: element.numbers("scale").ok()?.unwrap_or([1.0; 3]),
        },
        _ => return None,
    })
}

fn kind_of(joint: &Element, name: &str) -> Result<JointKind, String> {
    match joint.required_text("type")?.as_str() {
        "revolute" | "continuous" => Ok(JointKind::Revolute),
        "prismatic" => Ok(JointKind::Prismatic),
        "fixed" => Ok(JointKind::Fixed),
        "floating" => Ok(JointKind::Floating),
        other => Err(format!(
            "has the {other} joint \"{name}\" at line {}; only revolute, continuous, prismatic, \
             fixed and floating joints are supported",
            joint.line
        )),
    }
}

fn repeated(child: &Element, parent: &Element) -> String {
    child.flaw(format!("appears twice in one <{}>", parent.name()))
}
