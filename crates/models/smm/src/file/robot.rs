//! A robot as its file describes it, before it is matched with a log.

use std::collections::{HashMap, HashSet};

use nalgebra::{Matrix3, Rotation3, Vector3};

use crate::mechanism::Moments;

#[derive(Clone, Default)]
pub struct Robot {
    pub name: String,
    pub links: HashMap<String, Body>,
    pub joints: Vec<Joint>,
}

#[derive(Clone, Default)]
pub struct Body {
    pub inertial: Inertial,
    pub shapes: Vec<Shape>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Inertial {
    /// The frame at the centre of mass.
    pub origin: Frame,
    pub mass: f64,
    pub inertia: Matrix3<f64>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Frame {
    pub position: Vector3<f64>,
    pub rotation: Rotation3<f64>,
}

#[derive(Clone)]
pub struct Shape {
    pub origin: Frame,
    pub geometry: Geometry,
    /// Otherwise it is only drawn.
    pub collides: bool,
}

/// Lengths are whole ones, and lie along z.
#[derive(Clone)]
pub enum Geometry {
    Sphere { radius: f64 },
    Box { sides: [f64; 3] },
    Cylinder { radius: f64, length: f64 },
    Capsule { radius: f64, length: f64 },
    Mesh { file: String, scale: [f64; 3] },
}

#[derive(Clone)]
pub struct Joint {
    pub name: String,
    pub line: usize,
    pub kind: JointKind,
    pub parent: String,
    pub child: String,
    pub origin: Frame,
    pub axis: Vector3<f64>,
    pub damping: f64,
    pub friction: f64,
    pub rotor: Option<f64>,
    pub range: Option<[f64; 2]>,
    pub mimic: Option<Mimic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JointKind {
    Revolute,
    Prismatic,
    Fixed,
    Floating,
}

/// The position of a joint that follows another is `multiplier × leader + offset`.
#[derive(Clone)]
pub struct Mimic {
    pub leader: String,
    pub multiplier: f64,
    pub offset: f64,
}

impl Frame {
    /// A frame that is given in this one, as seen from where this one is given.
    pub fn then(&self, other: &Self) -> Self {
        let position = self.position + self.rotation * other.position;
        Self { position, rotation: self.rotation * other.rotation }
    }

    pub fn at(position: Vector3<f64>) -> Self {
        Self { position, rotation: Rotation3::identity() }
    }
}

impl Inertial {
    /// In the link's frame.
    pub fn moments(&self) -> Moments {
        let about_centre = Moments::about_centre(self.mass, self.inertia);
        about_centre.turned(self.origin.rotation.matrix()).moved(self.origin.position)
    }

    /// Other moments, written in the same axes.
    pub fn with(&self, moments: &Moments) -> Self {
        let ((position, inertia), axes) = (moments.centred(), self.origin.rotation.matrix());
        let origin = Frame { position, ..self.origin };
        Self { origin, mass: moments.mass(), inertia: axes.transpose() * inertia * axes }
    }
}

impl Joint {
    pub fn fixed(name: &str, parent: &str, child: &str, origin: Frame) -> Self {
        Self {
            name: name.into(),
            line: 0,
            kind: JointKind::Fixed,
            parent: parent.into(),
            child: child.into(),
            origin,
            axis: Vector3::z(),
            damping: 0.0,
            friction: 0.0,
            rotor: None,
            range: None,
            mimic: None,
        }
    }

    pub fn has_axis(&self) -> bool {
        matches!(self.kind, JointKind::Revolute | JointKind::Prismatic)
    }
}

impl Robot {
    /// A name that no link and no joint has, as near to the wanted one as may be.
    pub fn unused_name(&self, wanted: &str) -> String {
        let is_free = |name: &String| {
            !self.links.contains_key(name) && self.joints.iter().all(|joint| joint.name != *name)
        };
        let numbered = (2..).map(|number| format!("{wanted}{number}"));
        [wanted.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }

    /// The joints, depth first from the one link that is nobody's child.
    pub fn in_tree_order(&self) -> Result<Vec<&Joint>, String> {
        let mut children = HashSet::new();
        let mut below: HashMap<&str, Vec<&Joint>> = HashMap::new();
        for joint in &self.joints {
            if !children.insert(joint.child.as_str()) {
                return Err(format!(
                    "is not a tree: link \"{}\" has two parents (line {})",
                    joint.child, joint.line
                ));
            }
            below.entry(&joint.parent).or_default().push(joint);
        }
        let mut roots: Vec<_> =
            below.keys().copied().filter(|link| !children.contains(link)).collect();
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
        if ordered.len() < self.joints.len() {
            return Err("is not a tree: some of its joints form a loop".into());
        }
        Ok(ordered)
    }
}
