//! A mechanism's geometry as the constant tables from which its motion is computed.
//!
//! The *speeds* are a floating base's linear and angular velocity, in world axes, and then the
//! joints' velocities. The *axes* are the base's six, and then one for each link.

use nalgebra::{Matrix3, Vector3};

use super::vectors::Sums;
use super::{Link, Mechanism, Site};

#[derive(Clone, Debug)]
pub struct Tree {
    /// The speeds of the base: 6 or 0.
    pub base: usize,
    pub parents: Vec<Option<usize>>,
    /// Each link's joint is at `gear × q + shift` for the position `q` of its coordinate.
    pub coordinates: Vec<usize>,
    pub gears: Vec<f64>,
    pub shifts: Vec<f64>,
    /// The three terms of each link's rotation in its parent, `A + B cos q + C sin q`, row-major.
    pub rotation: [Vec<f64>; 3],
    /// Its origin in its parent, and how that moves with its joint.
    pub offsets: Vec<f64>,
    pub slides: Vec<f64>,
    /// Its joint's twist in its own frame.
    pub twists: Vec<f64>,
    /// 1 for a link that nothing turns from below. Its subtree is measured from its own origin, since
    /// a cart far from zero would otherwise cost precision.
    pub anchored: Vec<f64>,
    /// For each axis, its place among the speeds and its gear.
    pub speeds: Vec<usize>,
    pub axis_gears: Vec<f64>,
    /// Row-major `[axes, speeds]`: the same as a matrix.
    pub gearing: Vec<f64>,
    /// Row-major `[links, axes]`: 1 where the axis moves the link.
    pub moves: Vec<f64>,
    /// Row-major `[axes, axes]`: 1 where the first carries the second.
    pub carries: Vec<f64>,
    /// For each link, the sum over the links that carry it, and over the axes that move it.
    pub over_ancestors: Sums,
    pub over_axes: Sums,
    /// For each axis, the sum over the links that it moves, and over the sites that it moves.
    pub over_subtrees: Sums,
    pub over_sites: Sums,
    /// The speeds from the tips to the base, in which order a mass matrix keeps its zeros.
    pub elimination: Vec<usize>,
    pub sites: Vec<Site>,
}

fn rotation_terms(link: &Link) -> [Matrix3<f64>; 3] {
    let (axes, axis) = (Matrix3::from(link.axes), Vector3::from(link.axis));
    let along = axis * axis.transpose();
    if link.revolute && !link.is_rigid() {
        [along, Matrix3::identity() - along, axis.cross_matrix()].map(|term| axes * term)
    } else {
        [axes, Matrix3::zeros(), Matrix3::zeros()]
    }
}

impl Tree {
    pub fn new(mechanism: &Mechanism) -> Self {
        let Mechanism { links, sites, .. } = mechanism;
        let (count, base) = (links.len(), if mechanism.floating { 6 } else { 0 });
        let (axes, width) = (base + count, base + mechanism.leaders().count());
        let lineage = |link: usize| std::iter::successors(Some(link), |&at| links[at].parent);
        let is_carried = |link: usize, by: usize| lineage(link).any(|ancestor| ancestor == by);
        let moves = |axis: usize, link: usize| axis < base || is_carried(link, axis - base);
        let carries =
            |axis: usize, other: usize| axis < other && moves(axis, other.saturating_sub(base));
        let table = |rows: usize, columns: usize, entry: &dyn Fn(usize, usize) -> f64| {
            (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect::<Vec<_>>()
        };

        let speeds: Vec<_> = (0..base).chain(links.iter().map(|l| base + l.coordinate)).collect();
        let axis_gears: Vec<_> =
            (0..base).map(|_| 1.0).chain(links.iter().map(Link::gear)).collect();
        let slide = |link: &Link| {
            let along = Matrix3::from(link.axes) * Vector3::from(link.axis);
            <[f64; 3]>::from(along * f64::from(!link.revolute))
        };
        let term = |which: usize| {
            let entries = |link| <[[f64; 3]; 3]>::from(rotation_terms(link)[which].transpose());
            links.iter().flat_map(entries).flatten().collect()
        };
        let is_anchored = |link| lineage(link).skip(1).all(|ancestor| !links[ancestor].revolute);
        let tips_first = mechanism.leaders().rev().map(|link| base + link.coordinate);
        Self {
            base,
            parents: links.iter().map(|link| link.parent).collect(),
            coordinates: links.iter().map(|link| link.coordinate).collect(),
            gears: links.iter().map(Link::gear).collect(),
            shifts: links.iter().map(|link| link.mimic.map_or(0.0, |[_, shift]| shift)).collect(),
            rotation: [0, 1, 2].map(term),
            offsets: links.iter().flat_map(|link| link.origin).collect(),
            slides: links.iter().flat_map(slide).collect(),
            twists: links
                .iter()
                .flat_map(|l| l.twist().map(|x| x * f64::from(!l.is_rigid())))
                .collect(),
            anchored: (0..count).map(|link| f64::from(is_anchored(link))).collect(),
            gearing: table(axes, width, &|axis, k| f64::from(speeds[axis] == k) * axis_gears[axis]),
            moves: table(count, axes, &|link, axis| f64::from(moves(axis, link))),
            carries: table(axes, axes, &|axis, other| f64::from(carries(axis, other))),
            over_ancestors: Sums::new(count, 0..count, is_carried),
            over_axes: Sums::new(count, 0..axes, |link, axis| moves(axis, link)),
            over_subtrees: Sums::new(axes, (0..count).rev(), moves),
            over_sites: Sums::new(axes, 0..sites.len(), |axis, site| moves(axis, sites[site].link)),
            elimination: tips_first.chain((0..base).rev()).collect(),
            sites: sites.clone(),
            speeds,
            axis_gears,
        }
    }

    pub fn links(&self) -> usize {
        self.parents.len()
    }

    pub fn axes(&self) -> usize {
        self.speeds.len()
    }
}
