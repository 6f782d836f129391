//! A floating base, between a log's body block and speeds in world axes.

use std::ops::Range;

use burn::prelude::*;
use cotangent_core::ops::{columns, cross, pick, unit};
use cotangent_core::rotation::{compose, exp, to_body, to_world};
use cotangent_core::state::{Body, Frame};

/// The state's body block.
#[derive(Clone, Debug)]
pub struct Base {
    pub body: Body,
    /// Its first entry in the state.
    pub entry: usize,
    /// The joints whose blocks come before it.
    pub joints_before: usize,
}

/// Where a mechanism is.
#[derive(Clone)]
pub struct Stance {
    /// The joints' own positions.
    pub q: Tensor<2>,
    /// A floating base's position and unit quaternion.
    pub base: Option<(Tensor<2>, Tensor<2>)>,
}

impl Stance {
    /// The stance after each speed has acted for as long as it takes to give its `shift`.
    pub fn moved(&self, shift: &Tensor<2>) -> Self {
        let width = shift.dims()[1];
        let base = self.base.as_ref().map(|(position, attitude)| {
            let turned = unit(compose(&exp(columns(shift, 3..6)), attitude));
            (position.clone() + columns(shift, 0..3), turned)
        });
        Self { q: self.q.clone() + columns(shift, width - self.q.dims()[1]..width), base }
    }

    pub fn position(&self) -> Option<&Tensor<2>> {
        self.base.as_ref().map(|base| &base.0)
    }

    pub fn attitude(&self) -> Option<&Tensor<2>> {
        self.base.as_ref().map(|base| &base.1)
    }
}

impl Base {
    pub fn entries(&self) -> Range<usize> {
        self.entry..self.entry + 13
    }

    pub fn block(&self, state: &Tensor<2>) -> Tensor<2> {
        columns(state, self.entries())
    }

    /// Applies `turn` to each half of a twist that the log has in body axes.
    fn reframed(&self, twist: &Tensor<2>, turn: impl Fn(Tensor<2>) -> Tensor<2>) -> Tensor<2> {
        let halves = [(0..3, self.body.velocity_frame), (3..6, self.body.angular_velocity_frame)];
        let half = |(entries, frame)| match frame {
            Frame::World => columns(twist, entries),
            Frame::Body => turn(columns(twist, entries)),
        };
        Tensor::cat(halves.map(half).into(), 1)
    }

    /// The position and the attitude in a state, and the speeds.
    pub fn read(&self, state: &Tensor<2>) -> ((Tensor<2>, Tensor<2>), Tensor<2>) {
        let block = self.block(state);
        let attitude = unit(columns(&block, 3..7));
        let speeds = self.reframed(&columns(&block, 7..13), |half| to_world(&attitude, half));
        ((columns(&block, 0..3), attitude), speeds)
    }

    /// The inverse: the block's 13 entries.
    pub fn write(
        &self,
        (position, attitude): &(Tensor<2>, Tensor<2>),
        speeds: &Tensor<2>,
    ) -> Tensor<2> {
        let twist = self.reframed(speeds, |half| to_body(attitude, half));
        Tensor::cat(vec![position.clone(), attitude.clone(), twist], 1)
    }

    /// What the turning of the body's axes takes from the rate of the logged velocity, in world axes.
    fn carried(&self, speeds: &Tensor<2>) -> Tensor<2> {
        let turning = cross(&columns(speeds, 3..6), &columns(speeds, 0..3));
        let share = f64::from(self.body.velocity_frame == Frame::Body);
        Tensor::cat(vec![turning.clone() * share, turning.zeros_like()], 1)
    }

    /// The rates of the state's velocities, in their order and frames, given those of all speeds.
    pub fn logged_rates(
        &self,
        attitude: &Tensor<2>,
        speeds: &Tensor<2>,
        rates: &Tensor<2>,
    ) -> Tensor<2> {
        let own = columns(rates, 0..6) - self.carried(speeds);
        let own = self.reframed(&own, |half| to_body(attitude, half));
        let (split, width) = (6 + self.joints_before, rates.dims()[1]);
        let order: Vec<_> = (6..split).chain(0..6).chain(split..width).collect();
        pick(&Tensor::cat(vec![own, columns(rates, 6..width)], 1), &order)
    }

    /// The inverse of [`logged_rates`](Self::logged_rates).
    pub fn rates(&self, attitude: &Tensor<2>, speeds: &Tensor<2>, logged: &Tensor<2>) -> Tensor<2> {
        let (before, width) = (self.joints_before, logged.dims()[1]);
        let own = columns(logged, before..before + 6);
        let own = self.reframed(&own, |half| to_world(attitude, half)) + self.carried(speeds);
        let joints: Vec<_> = (0..before).chain(before + 6..width).collect();
        Tensor::cat(vec![own, pick(logged, &joints)], 1)
    }
}
