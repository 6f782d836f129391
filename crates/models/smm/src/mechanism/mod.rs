//! A tree of rigid links, on a fixed or a floating base.

mod assembly;
mod chain;
mod inertia;
mod mapping;
mod motion;
mod pose;
mod sites;
mod survey;
mod tree;
pub mod vectors;

use cotangent_core::ModelError;
use serde::{Deserialize, Serialize};

pub use self::assembly::{Place, assemble, places};
pub use self::chain::build_chain;
pub use self::inertia::{LINK_PARAMETERS, LinkPriors, Moments, about_joint};
pub use self::pose::{IDENTITY, Pose};
pub use self::sites::{Load, loads};
pub use self::survey::{Survey, survey};
pub use self::tree::Tree;
use crate::joints::Joints;

/// The name of the link that stands for a payload.
pub const PAYLOAD: &str = "payload";
const MOST_LINKS: usize = 128;
const MOST_SITES: usize = 32;

/// The geometry of a tree and the given values of its parameters, in SI units.
///
/// Links on fixed and locked joints are merged into their parents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mechanism {
    /// Parents come before their children.
    pub(crate) links: Vec<Link>,
    /// Whether the first link is a base that moves freely.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) floating: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sites: Vec<Site>,
    /// The ranges of the joints that have one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
    /// The links of the file whose inertia no body can have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub impossible: Vec<String>,
}

/// A point or a ball on a link, at which the world touches it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Site {
    /// The link of the file that it belongs to.
    pub name: String,
    /// The moving link that carries it, and its frame in that link's.
    pub link: usize,
    pub position: [f64; 3],
    pub axes: [[f64; 3]; 3],
    pub radius: f64,
}

/// The positions between which a joint is free.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limit {
    /// The joint's place among the state's joints.
    pub coordinate: usize,
    /// The least position.
    pub lower: f64,
    /// The greatest.
    pub upper: f64,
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
    /// For a joint that follows another: its position is `mimic[0] q + mimic[1]`. A floating
    /// base and a payload have no joint of their own, and both numbers are zero.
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotor: Option<f64>,
}

impl Link {
    /// A link without mass that is fixed at a place.
    pub fn rigid(name: &str, place: Place) -> Self {
        Self {
            name: name.into(),
            joint: name.into(),
            parent: place.carrier,
            coordinate: 0,
            mimic: Some([0.0; 2]),
            revolute: true,
            axis: [1.0, 0.0, 0.0],
            origin: place.origin.into(),
            axes: place.axes.into(),
            inertia: [0.0; 10],
            damping: 0.0,
            friction: 0.0,
            rotor: None,
        }
    }

    pub fn is_rigid(&self) -> bool {
        self.mimic == Some([0.0; 2])
    }

    /// The link's twist `(ω, v)` for unit speed of its joint.
    fn twist(&self) -> [f64; 6] {
        let [x, y, z] = self.axis;
        if self.revolute { [x, y, z, 0.0, 0.0, 0.0] } else { [0.0, 0.0, 0.0, x, y, z] }
    }

    /// The joint's speed for each unit of its coordinate's.
    fn gear(&self) -> f64 {
        self.mimic.map_or(1.0, |[gear, _]| gear)
    }
}

impl Mechanism {
    pub(crate) fn of(links: Vec<Link>) -> Self {
        let (sites, limits, impossible) = Default::default();
        Self { links, floating: false, sites, limits, impossible }
    }

    /// Checks a description that may come from a file.
    pub(crate) fn check(&self, joints: &Joints) -> Result<(), ModelError> {
        let cause = format!("has {} moving links, and the limit is {MOST_LINKS}", self.links.len());
        ModelError::check(self.links.len() <= MOST_LINKS, "urdf", cause)?;
        for (index, link) in self.links.iter().enumerate() {
            let numbers = (link.inertia.iter().chain(link.axes.as_flattened()))
                .chain(link.axis.iter().chain(&link.origin))
                .chain(link.mimic.iter().flatten().chain(&link.rotor))
                .chain([&link.damping, &link.friction]);
            let cause = format!("link \"{}\" or its joint has a number out of range", link.name);
            ModelError::check(numbers.into_iter().all(|x| x.abs() < 1e12), "urdf", cause)?;
            let placed = link.parent.is_none_or(|p| p < index) && link.coordinate < joints.count();
            let cause = format!("link \"{}\" has no place in the tree", link.name);
            ModelError::check(placed, "mechanism", cause)?;
        }
        for (coordinate, column) in joints.names.iter().enumerate() {
            let moves = self.leaders().filter(|link| link.coordinate == coordinate).count() == 1;
            ModelError::check(moves, "mechanism", format!("has no joint for \"{column}\""))?;
        }
        for site in &self.sites {
            let mut numbers = site.position.iter().chain(site.axes.as_flattened());
            let is_sound = numbers.all(|x| x.abs() < 1e12) && (0.0..1e12).contains(&site.radius);
            let cause = format!("the contact at \"{}\" has no place in the tree", site.name);
            ModelError::check(is_sound && site.link < self.links.len(), "mechanism", cause)?;
        }
        let cause =
            format!("has {} points of contact, and the limit is {MOST_SITES}", self.sites.len());
        ModelError::check(self.sites.len() <= MOST_SITES, "contact.links", cause)?;
        let is_range =
            |limit: &Limit| limit.coordinate < joints.count() && limit.lower < limit.upper;
        ModelError::check(
            self.limits.iter().all(is_range),
            "mechanism",
            "has a limit that is no range",
        )?;
        let cause = "floats exactly if the state has a body block";
        ModelError::check(self.floating == joints.base.is_some(), "mechanism", cause)
    }

    /// The links whose joints follow no other.
    pub(crate) fn leaders(&self) -> impl DoubleEndedIterator<Item = &Link> {
        self.links.iter().filter(|link| link.mimic.is_none())
    }

    pub(crate) fn coordinate_of(&self, joint: &str) -> Option<usize> {
        self.leaders().find(|link| link.joint == joint).map(|link| link.coordinate)
    }

    /// The name of the joint at a place among the state's joints.
    pub fn joint_at(&self, coordinate: usize) -> Option<&str> {
        self.leaders().find(|link| link.coordinate == coordinate).map(|link| link.joint.as_str())
    }

    /// Whether feet or loads have been placed on it.
    pub fn has_sites(&self) -> bool {
        !self.sites.is_empty()
    }

    /// The links that they are on.
    pub fn site_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.sites.iter().map(|site| site.name.as_str()).collect();
        names.dedup();
        names
    }

    /// Takes them off.
    pub fn remove_sites(&mut self) {
        self.sites.clear();
    }

    /// The name of the joint that moves a link, or else the link's own.
    pub fn joint_of<'a>(&'a self, link: &'a str) -> &'a str {
        self.links.iter().find(|own| own.name == link).map_or(link, |own| &own.joint)
    }

    /// Whether a whole turn of a coordinate leaves the mechanism as it was.
    pub(crate) fn repeats(&self, coordinate: usize) -> bool {
        let mut moved = self.links.iter().filter(|link| link.coordinate == coordinate);
        moved.all(|link| link.revolute && link.gear().fract() == 0.0)
    }
}
