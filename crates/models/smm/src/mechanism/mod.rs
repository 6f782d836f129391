//! A fixed-base tree of rigid links.

mod chain;
mod inertia;
mod mapping;
mod motion;
mod robot;
mod urdf;
mod xml;

use cotangent_core::ModelError;
use serde::{Deserialize, Serialize};

pub use self::chain::build_chain;
pub use self::inertia::{LINK_PARAMETERS, LinkPriors, Moments, about_joint};
pub use self::motion::Motion;
pub use self::urdf::{locate, read_urdf};
use crate::joints::Joints;

const MOST_LINKS: usize = 128;

/// The geometry of a fixed-base tree and the given values of its parameters, in SI units.
///
/// Links on fixed and locked joints are merged into their parents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mechanism {
    /// Parents come before their children.
    pub(crate) links: Vec<Link>,
}

/// A moving link and the joint that carries it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Link {
    pub name: String,
    pub joint: String,
    /// `None` for the base.
    pub parent: Option<usize>,
    /// The joint's place among the state's joints.
    pub coordinate: usize,
    /// For a joint that follows another: its position is `mimic[0] q + mimic[1]`.
    pub mimic: Option<[f64; 2]>,
    pub revolute: bool,
    /// A unit vector in the link's frame.
    pub axis: [f64; 3],
    /// The link's origin in its parent's frame, with the joint at zero.
    pub origin: [f64; 3],
    /// The link's axes in its parent's frame, one after another, with the joint at zero.
    pub axes: [[f64; 3]; 3],
    /// Mass, first moment, and inertia about the link's origin, as in [`LINK_PARAMETERS`].
    pub inertia: [f64; 10],
    pub damping: f64,
    pub friction: f64,
}

impl Link {
    /// The joint's speed for each unit of its coordinate's.
    fn gear(&self) -> f64 {
        self.mimic.map_or(1.0, |[gear, _]| gear)
    }
}

impl Mechanism {
    /// Checks a description that may come from a file.
    pub(crate) fn check(&self, joints: &Joints) -> Result<(), ModelError> {
        let cause = format!("has {} moving links, and the limit is {MOST_LINKS}", self.links.len());
        ModelError::check(self.links.len() <= MOST_LINKS, "urdf", cause)?;
        for (index, link) in self.links.iter().enumerate() {
            let numbers = (link.inertia.iter().chain(link.axes.as_flattened()))
                .chain(link.axis.iter().chain(&link.origin))
                .chain(link.mimic.iter().flatten())
                .chain([&link.damping, &link.friction]);
            let cause = format!("link \"{}\" or its joint has a number out of range", link.name);
            ModelError::check(numbers.into_iter().all(|x| x.abs() < 1e12), "urdf", cause)?;
            let placed = link.parent.is_none_or(|p| p < index) && link.coordinate < joints.count();
            let cause = format!("link \"{}\" has no place in the tree", link.name);
            ModelError::check(placed, "mechanism", cause)?;
        }
        for (coordinate, column) in joints.names.iter().enumerate() {
            let moves = self.leaders().any(|link| link.coordinate == coordinate);
            ModelError::check(moves, "mechanism", format!("has no joint for \"{column}\""))?;
        }
        Ok(())
    }

    /// The links whose joints follow no other.
    pub(crate) fn leaders(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| link.mimic.is_none())
    }

    pub(crate) fn coordinate_of(&self, joint: &str) -> Option<usize> {
        self.leaders().find(|link| link.joint == joint).map(|link| link.coordinate)
    }

    /// The name of the joint at a place among the state's joints.
    pub fn joint_at(&self, coordinate: usize) -> Option<&str> {
        self.leaders().find(|link| link.coordinate == coordinate).map(|link| link.joint.as_str())
    }

    /// Whether a whole turn of a coordinate leaves the mechanism as it was.
    pub(crate) fn repeats(&self, coordinate: usize) -> bool {
        let mut moved = self.links.iter().filter(|link| link.coordinate == coordinate);
        moved.all(|link| link.revolute && link.gear().fract() == 0.0)
    }
}
