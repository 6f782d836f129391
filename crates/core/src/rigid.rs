//! The kinematics of one free rigid body, whatever frames its log uses.

use burn::prelude::*;
use cotangent_state::{Body, Frame, Placed};

use crate::ops::{columns, row, unit};
use crate::rotation::{compose, conjugate, exp, log, to_body, to_world};

/// A batch of body states with the linear velocity in world axes and the spin in body axes.
pub(crate) struct Rigid {
    body: Body,
    pub position: Tensor<2>,
    pub attitude: Tensor<2>,
    velocity: Tensor<2>,
    spin: Tensor<2>,
}

impl Rigid {
    pub fn read(body: Body, placed: &Placed, state: &Tensor<2>) -> Self {
        let part = |start: usize, width: usize| columns(state, start..start + width);
        let attitude = part(placed.position.start + 3, 4);
        let (velocity, spin) = (part(placed.velocity.start, 3), part(placed.velocity.start + 3, 3));
        Self {
            body,
            position: part(placed.position.start, 3),
            velocity: match body.velocity_frame {
                Frame::World => velocity,
                Frame::Body => to_world(&attitude, velocity),
            },
            spin: match body.angular_velocity_frame {
                Frame::World => to_body(&attitude, spin),
                Frame::Body => spin,
            },
            attitude,
        }
    }

    /// The block's 13 state entries in the log's frames.
    pub fn write(self) -> Tensor<2> {
        let velocity = match self.body.velocity_frame {
            Frame::World => self.velocity,
            Frame::Body => to_body(&self.attitude, self.velocity),
        };
        let spin = match self.body.angular_velocity_frame {
            Frame::World => to_world(&self.attitude, self.spin),
            Frame::Body => self.spin,
        };
        Tensor::cat(vec![self.position, self.attitude, velocity, spin], 1)
    }

    /// Linear and angular velocity in body axes.
    pub fn twist(&self) -> Tensor<2> {
        Tensor::cat(vec![to_body(&self.attitude, self.velocity.clone()), self.spin.clone()], 1)
    }

    /// The direction against gravity (z without gravity), in body axes.
    pub fn up(&self) -> Tensor<2> {
        to_body(&self.attitude, self.world(self.vertical()))
    }

    /// A fixed horizontal direction, in body axes. With [`Self::up`] it fixes the attitude.
    pub fn north(&self) -> Tensor<2> {
        let up = self.vertical();
        let axis = usize::from(up[0].abs() > 0.7);
        let length = (1.0 - up[axis] * up[axis]).sqrt();
        let level = |i: usize| (f64::from(i == axis) - up[axis] * up[i]) / length;
        to_body(&self.attitude, self.world(std::array::from_fn(level)))
    }

    /// The state after `period`, by the trapezoid rule and the quaternion exponential.
    ///
    /// `change` is the change of the twist without gravity's part, and `correction` a further
    /// displacement and rotation; all are in the body axes at the start.
    pub fn advance(&self, change: &Tensor<2>, correction: Option<Tensor<2>>, period: f64) -> Self {
        let push = to_world(&self.attitude, columns(change, 0..3));
        let velocity = self.velocity.clone() + self.fall(period) + push;
        let spin = self.spin.clone() + columns(change, 3..6);
        let (mut shift, mut turn) = self.drift(&velocity, &spin, period);
        if let Some(correction) = correction {
            shift = shift + to_world(&self.attitude, columns(&correction, 0..3));
            turn = turn + columns(&correction, 3..6);
        }
        let attitude = unit(compose(&self.attitude, &exp(turn)));
        Self { body: self.body, position: self.position.clone() + shift, attitude, velocity, spin }
    }

    /// The change and the correction with which [`Self::advance`] reaches `next`.
    pub fn increments(&self, next: &Self, period: f64) -> (Tensor<2>, Tensor<2>) {
        let push = next.velocity.clone() - self.velocity.clone() - self.fall(period);
        let change = [to_body(&self.attitude, push), next.spin.clone() - self.spin.clone()];
        let (shift, turn) = self.drift(&next.velocity, &next.spin, period);
        let correction = [
            to_body(&self.attitude, next.position.clone() - self.position.clone() - shift),
            log(&compose(&conjugate(&self.attitude), &next.attitude)) - turn,
        ];
        (Tensor::cat(change.into(), 1), Tensor::cat(correction.into(), 1))
    }

    fn drift(&self, velocity: &Tensor<2>, spin: &Tensor<2>, period: f64) -> (Tensor<2>, Tensor<2>) {
        let trapezoid = |a: &Tensor<2>, b: &Tensor<2>| (a.clone() + b.clone()) * (period / 2.0);
        (trapezoid(&self.velocity, velocity), trapezoid(&self.spin, spin))
    }

    fn fall(&self, period: f64) -> Tensor<2> {
        row(&self.body.gravity.map(|g| g * period), &self.position)
    }

    fn vertical(&self) -> [f64; 3] {
        let strength = self.body.gravity.iter().map(|g| g * g).sum::<f64>().sqrt();
        if strength > 0.0 { self.body.gravity.map(|g| -g / strength) } else { [0.0, 0.0, 1.0] }
    }

    fn world(&self, vector: [f64; 3]) -> Tensor<2> {
        row(&vector, &self.position).expand(self.position.dims())
    }
}
