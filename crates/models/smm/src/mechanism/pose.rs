//! Where a tree's links are, in world axes, and how its joints move them.

use std::sync::Arc;

use burn::prelude::*;
use cotangent_core::ops::{matrix, pick, row};
use cotangent_core::rotation::to_world;

use super::Tree;
use super::vectors::{composed, crossed, halves, items, joined, listed, mapped};
use crate::tensors::{repeated, scaled, times, unfold};

pub const IDENTITY: [f64; 9] = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];

/// A tree at a batch of positions.
pub struct Pose {
    pub(super) tree: Arc<Tree>,
    /// Any tensor with the batch's rows.
    pub(super) like: Tensor<2>,
    /// The base's rotation, `[batch, 1, 3, 3]`, and each link's, `[batch, links, 3, 3]`.
    pub attitude: Tensor<4>,
    pub(super) rotations: Tensor<4>,
    /// Each link's origin from its anchor, and that anchor from the base: `[batch, links, 3]`.
    pub(super) origins: Tensor<3>,
    pub(super) anchors: Tensor<3>,
    /// Each axis's twist `(ω, v)` at the anchor for a unit of its speed, `[batch, axes, 6]`.
    pub(super) axes: Tensor<3>,
}

impl Pose {
    /// `stretches`, `[1, links]`, multiplies each link's distance from its parent.
    pub fn new(
        tree: &Arc<Tree>,
        stretches: Option<Tensor<2>>,
        attitude: Option<&Tensor<2>>,
        q: &Tensor<2>,
    ) -> Self {
        let (batch, links) = (q.dims()[0], tree.links());
        let positions = scaled(pick(q, &tree.coordinates), &tree.gears) + row(&tree.shifts, q);
        let positions = positions.unsqueeze_dim::<3>(2);
        let [fixed, by_cosine, by_sine] = tree.rotation.each_ref().map(|term| listed(term, 9, q));
        let own = by_cosine * positions.clone().cos() + by_sine * positions.clone().sin() + fixed;
        let own = own.reshape([batch, links, 3, 3]);

        let directions = IDENTITY.chunks(3).map(|unit| {
            let unit = repeated(unit, q);
            attitude.map_or(unit.clone(), |attitude| to_world(attitude, unit))
        });
        let attitude =
            Tensor::cat(directions.collect(), 1).reshape([batch, 1, 3, 3]).swap_dims(2, 3);
        let (mut rotations, mut below) = (Vec::<Tensor<4>>::new(), Vec::new());
        for (link, parent) in tree.parents.iter().enumerate() {
            let carrier = parent.map_or(&attitude, |parent| &rotations[parent]).clone();
            rotations.push(composed(&carrier, &own.clone().narrow(1, link, 1)));
            below.push(carrier);
        }
        let rotations = Tensor::cat(rotations, 1);

        let offsets = stretches
            .into_iter()
            .fold(listed(&tree.offsets, 3, q), |offsets, by| offsets * by.unsqueeze_dim(2));
        let steps = listed(&tree.slides, 3, q) * positions + offsets;
        let steps = mapped(&Tensor::cat(below, 1), &steps);
        let anchored = listed(&tree.anchored, 1, q);
        let origins = tree.over_ancestors.of(&(steps.clone() * (1.0 - anchored.clone())));
        let anchors = tree.over_ancestors.of(&(steps * anchored));

        let (spins, slides) = halves(&listed(&tree.twists, 6, q));
        let spins = mapped(&rotations, &spins);
        let mut axes =
            joined(spins.clone(), crossed(&origins, &spins) + mapped(&rotations, &slides));
        if tree.base > 0 {
            let twists: Vec<_> = (0..36).map(|at| f64::from((at / 6 + 3) % 6 == at % 6)).collect();
            axes = Tensor::cat(vec![listed(&twists, 6, q).expand([batch, 6, 6]), axes], 1);
        }
        Self { tree: tree.clone(), like: q.clone(), attitude, rotations, origins, anchors, axes }
    }

    /// Rows with an entry for each axis, as forces on the speeds.
    pub(super) fn geared(&self, rows: Tensor<3>) -> Tensor<3> {
        times(rows, matrix(&self.tree.gearing, self.tree.axes(), &self.like))
    }

    /// The forces on the speeds, given the wrench `[batch, axes, 6]` that each axis bears.
    pub(super) fn borne(&self, wrenches: Tensor<3>) -> Tensor<2> {
        unfold(self.geared((wrenches * self.axes.clone()).sum_dim(2).swap_dims(1, 2)))
    }

    fn site_links(&self) -> Vec<usize> {
        self.tree.sites.iter().map(|site| site.link).collect()
    }

    /// Each site's rotation, `[batch, sites, 3, 3]`.
    pub fn site_rotations(&self) -> Tensor<4> {
        let own: Vec<_> = self.tree.sites.iter().flat_map(|site| site.axes).flatten().collect();
        let own = row(&own, &self.like).reshape([1, self.tree.sites.len(), 3, 3]).swap_dims(2, 3);
        composed(&items(&self.rotations, &self.site_links()), &own)
    }

    /// Each site's centre from its anchor, `[batch, sites, 3]`.
    pub fn site_centres(&self) -> Tensor<3> {
        let own: Vec<_> = self.tree.sites.iter().flat_map(|site| site.position).collect();
        let links = self.site_links();
        mapped(&items(&self.rotations, &links), &listed(&own, 3, &self.like))
            + items(&self.origins, &links)
    }

    /// Those anchors from the base.
    pub fn site_anchors(&self) -> Tensor<3> {
        items(&self.anchors, &self.site_links())
    }

    /// The forces on the speeds from a torque and a force at a point on each site's link, all in
    /// world axes.
    pub fn loaded(&self, points: &Tensor<3>, torques: Tensor<3>, forces: Tensor<3>) -> Tensor<2> {
        self.borne(self.tree.over_sites.of(&joined(crossed(points, &forces) + torques, forces)))
    }

    /// The velocity of such points for a unit of each speed, `[batch, sites, 3, speeds]`.
    pub fn jacobians(&self, points: &Tensor<3>) -> Tensor<4> {
        let ([batch, sites, _], axes) = (points.dims(), self.tree.axes());
        let (spins, slides) = halves(&self.axes);
        let shape = [batch, sites, axes, 3];
        let spins = spins.unsqueeze_dim::<4>(1).expand(shape);
        let swept = spins.cross(points.clone().unsqueeze_dim::<4>(2).expand(shape), 3);
        let moves = items(&listed(&self.tree.moves, axes, &self.like), &self.site_links());
        let each = (swept + slides.unsqueeze_dim(1)) * moves.unsqueeze_dim(3);
        let rows = self.geared(each.swap_dims(2, 3).reshape([batch, 3 * sites, axes]));
        let width = rows.dims()[2];
        rows.reshape([batch, sites, 3, width])
    }
}
