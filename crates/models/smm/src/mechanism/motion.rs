//! The dynamics of a tree, by the recursive Newton–Euler and composite-rigid-body algorithms
//! (Featherstone, *Rigid Body Dynamics Algorithms*, chapters 5 and 6).
//!
//! Everything is in world axes, so each recursion is a sum along the tree, and one tensor operation
//! serves all links.

use burn::prelude::*;
use cotangent_core::ops::{pick, row};

use super::Pose;
use super::inertia::SYMMETRIC;
use super::pose::IDENTITY;
use super::vectors::{composed, crossed, dotted, halves, joined, listed, mapped, spanned};
use crate::mass::Inertia;
use crate::tensors::{scaled, unfold};

/// The places of the six last link parameters in a row-major symmetric matrix.
const UPPER: [usize; 6] = [0, 4, 8, 1, 2, 5];

fn entries(list: Tensor<3>, places: &[usize]) -> Tensor<3> {
    let [batch, count, width] = list.dims();
    pick(&list.reshape([batch * count, width]), places).reshape([batch, count, places.len()])
}

/// Bodies by their mass, first moment and inertia.
struct Bodies {
    mass: Tensor<3>,
    first: Tensor<3>,
    inertia: Tensor<4>,
}

impl Bodies {
    /// `parameters` is `[batch, bodies, 10]`, as in [`LINK_PARAMETERS`](super::LINK_PARAMETERS).
    fn new(parameters: Tensor<3>) -> Self {
        let [batch, count, _] = parameters.dims();
        Self {
            mass: parameters.clone().narrow(2, 0, 1),
            first: parameters.clone().narrow(2, 1, 3),
            inertia: entries(parameters, &SYMMETRIC.map(|at| 4 + at)).reshape([batch, count, 3, 3]),
        }
    }

    fn momenta(&self, twists: &Tensor<3>) -> Tensor<3> {
        let (spin, speed) = halves(twists);
        let angular = mapped(&self.inertia, &spin) + crossed(&self.first, &speed);
        joined(angular, speed * self.mass.clone() - crossed(&self.first, &spin))
    }

    /// `I a + V ×* I V`
    fn wrenches(&self, twists: &Tensor<3>, accelerations: &Tensor<3>) -> Tensor<3> {
        let ((spin, speed), (angular, linear)) = (halves(twists), halves(&self.momenta(twists)));
        let turning = crossed(&spin, &angular) + crossed(&speed, &linear);
        self.momenta(accelerations) + joined(turning, crossed(&spin, &linear))
    }
}

impl Pose {
    /// The links' parameters, `[1, 10 × links]`, in world axes and about their anchors.
    fn placed(&self, parameters: &Tensor<2>) -> Tensor<3> {
        let [batch, links, _] = self.origins.dims();
        let own = Bodies::new(parameters.clone().reshape([1, links, 10]));
        let turned = mapped(&self.rotations, &own.first);
        let first = self.origins.clone() * own.mass.clone() + turned.clone();
        let spread = dotted(&self.origins, &turned) + dotted(&self.origins, &first);
        let inertia = composed(
            &composed(&self.rotations, &own.inertia),
            &self.rotations.clone().swap_dims(2, 3),
        ) - spanned(&turned, &self.origins)
            - spanned(&self.origins, &first);
        let inertia =
            inertia.reshape([batch, links, 9]) + spread * listed(&IDENTITY, 9, &self.like);
        Tensor::cat(vec![own.mass.expand([batch, links, 1]), first, entries(inertia, &UPPER)], 2)
    }

    /// Each axis's twist for some speeds.
    fn along_axes(&self, speeds: &Tensor<2>, gears: &[f64]) -> Tensor<3> {
        self.axes.clone() * scaled(pick(speeds, &self.tree.speeds), gears).unsqueeze_dim(2)
    }

    /// The links' twists, and their accelerations while the speeds are constant. No force depends
    /// on the base's linear velocity, so it is left out.
    fn drift(&self, speeds: &Tensor<2>) -> (Tensor<3>, Tensor<3>) {
        let mut gears = self.tree.axis_gears.clone();
        gears[..self.tree.base / 2].fill(0.0);
        let own = self.along_axes(speeds, &gears);
        let twists = self.tree.over_axes.of(&own);
        let (spin, speed) = halves(&twists);
        let (turn, slide) = halves(&own.narrow(1, self.tree.base, self.tree.links()));
        let added = joined(crossed(&spin, &turn), crossed(&spin, &slide) + crossed(&speed, &turn));
        (twists, self.tree.over_ancestors.of(&added))
    }

    /// The acceleration that stands in for gravity, for each of `count` bodies.
    fn lift(&self, gravity: [f64; 3], count: usize) -> Tensor<3> {
        let twist = [[0.0; 3], gravity.map(|g| -g)].concat();
        listed(&twist, 6, &self.like).expand([self.like.dims()[0], count, 6])
    }

    /// The mass matrix of links with these parameters, and their forces at constant speeds.
    pub fn inertia(&self, parameters: &Tensor<2>, speeds: &Tensor<2>) -> Inertia {
        let (tree, placed) = (&self.tree, self.placed(parameters));
        let momenta = Bodies::new(tree.over_subtrees.of(&placed)).momenta(&self.axes);
        let products = self.axes.clone().matmul(momenta.swap_dims(1, 2));
        let count = tree.axes();
        let same: Vec<_> =
            (0..count * count).map(|at| f64::from(at / count == at % count)).collect();
        let upper = products.clone() * listed(&tree.carries, count, &self.like);
        let of_axes =
            upper.clone() + upper.swap_dims(1, 2) + products * listed(&same, count, &self.like);
        let (twists, drift) = self.drift(speeds);
        let wrenches = Bodies::new(placed).wrenches(&twists, &drift);
        Inertia::new(
            self.geared(self.geared(of_axes).swap_dims(1, 2)),
            self.borne(tree.over_subtrees.of(&wrenches)),
        )
    }

    /// `∇V`
    pub fn weight(&self, parameters: &Tensor<2>, gravity: [f64; 3]) -> Tensor<2> {
        let carried = Bodies::new(self.tree.over_subtrees.of(&self.placed(parameters)));
        self.borne(carried.momenta(&self.lift(gravity, self.tree.axes())))
    }

    /// `V`, `[batch, 1]`, with the base at `position`.
    pub fn potential(
        &self,
        parameters: &Tensor<2>,
        gravity: [f64; 3],
        position: Option<&Tensor<2>>,
    ) -> Tensor<2> {
        let Bodies { mass, first, .. } = Bodies::new(self.placed(parameters));
        let anchors = position.into_iter().fold(self.anchors.clone(), |anchors, position| {
            anchors + position.clone().unsqueeze_dim(1)
        });
        let moment = unfold((first + anchors * mass).sum_dim(1));
        (moment * -row(&gravity, &self.like)).sum_dim(1)
    }

    /// For each link parameter, the forces that a unit of it needs for a motion:
    /// `[batch, 10 × links, speeds]`.
    pub fn regressors(
        &self,
        speeds: &Tensor<2>,
        accelerations: &Tensor<2>,
        gravity: [f64; 3],
    ) -> Tensor<3> {
        let (tree, (twists, drift)) = (&self.tree, self.drift(speeds));
        let (batch, links, axes) = (speeds.dims()[0], tree.links(), tree.axes());
        let driven = tree.over_axes.of(&self.along_axes(accelerations, &tree.axis_gears));
        let total = driven + drift + self.lift(gravity, links);
        let of_unit = |parameter: usize| {
            let units: Vec<_> = (0..10 * links).map(|at| f64::from(at % 10 == parameter)).collect();
            let bodies = Bodies::new(self.placed(&row(&units, &self.like)));
            let wrenches = bodies.wrenches(&twists, &total);
            wrenches.matmul(self.axes.clone().swap_dims(1, 2))
                * listed(&tree.moves, axes, &self.like)
        };
        self.geared(Tensor::cat((0..10).map(of_unit).collect(), 2).reshape([
            batch,
            10 * links,
            axes,
        ]))
    }
}
