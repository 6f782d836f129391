//! The dynamics of a tree, as sums over its links of `Jᵀ I J` and `Jᵀ (I a + V ×* I V)`.
//!
//! Twists are rows `(ω, v)` in each link's own frame (Featherstone, *Rigid Body Dynamics
//! Algorithms*). Entries that the geometry makes zero cost nothing once fused.

use std::sync::LazyLock;

use burn::prelude::*;
use cotangent_core::ops::{columns, cross, dot, matrix, row};
use nalgebra::{Matrix3, Vector3};

use super::{Link, Mechanism, Moments};
use crate::mass::Inertia;
use crate::tensors::{apply, apply_transposed, column, fold, repeated, times, unfold};

/// Row-major `[10, 36]`.
static SPATIAL_BASIS: LazyLock<Vec<f64>> =
    LazyLock::new(|| Moments::spatial_basis().iter().flatten().copied().collect());

/// How one link moves.
struct Frame {
    /// The twist for unit speed of each joint, then the link's twist, its acceleration with no
    /// joint accelerating, and the acceleration that stands in for gravity: `[batch, n + 3, 6]`.
    rows: Tensor<3>,
    /// The potential of a unit mass at the link's origin.
    height: Tensor<2>,
}

impl Frame {
    fn jacobian(&self) -> Tensor<3> {
        self.rows.clone().narrow(1, 0, self.rows.dims()[1] - 3)
    }

    fn counted_back(&self, places: usize) -> Tensor<2> {
        unfold(self.rows.clone().narrow(1, self.rows.dims()[1] - places, 1))
    }

    fn twist(&self) -> Tensor<2> {
        self.counted_back(3)
    }

    fn drift(&self) -> Tensor<2> {
        self.counted_back(2)
    }

    fn lift(&self) -> Tensor<2> {
        self.counted_back(1)
    }

    /// The joint forces that give the link an acceleration.
    fn forces(&self, inertia: &Tensor<2>, acceleration: Tensor<2>) -> Tensor<2> {
        let halves = |x: Tensor<2>| (columns(&x, 0..3), columns(&x, 3..6));
        let (spin, speed) = halves(self.twist());
        let (angular, linear) = halves(self.twist().matmul(inertia.clone()));
        let turning = vec![cross(&spin, &angular) + cross(&speed, &linear), cross(&spin, &linear)];
        apply(&self.jacobian(), &(acceleration.matmul(inertia.clone()) + Tensor::cat(turning, 1)))
    }
}

impl Link {
    /// The link's twist for unit speed of its joint.
    pub(super) fn twist(&self) -> [f64; 6] {
        let [x, y, z] = self.axis;
        if self.revolute { [x, y, z, 0.0, 0.0, 0.0] } else { [0.0, 0.0, 0.0, x, y, z] }
    }

    /// `stretch` multiplies the distance from the parent.
    fn frame(
        &self,
        parent: &Frame,
        q: &Tensor<2>,
        v: &Tensor<2>,
        stretch: Option<Tensor<2>>,
    ) -> Frame {
        let zero = Matrix3::zeros();
        // The matrix that takes a row (ω, v) to (ω A, ω B + v A).
        let operator = |a: Matrix3<f64>, b: Matrix3<f64>| {
            let blocks = [[a, b], [zero, a]];
            let entry = |at: usize| blocks[at / 18][at % 6 / 3][(at / 6 % 3, at % 3)];
            matrix(&(0..36).map(entry).collect::<Vec<_>>(), 6, q)
        };
        let stretched = |x: Tensor<2>| stretch.clone().into_iter().fold(x, Tensor::mul);
        let (axes, axis) = (Matrix3::from(self.axes), Vector3::from(self.axis));
        let offset = stretched(operator(zero, Vector3::from(self.origin).cross_matrix()));
        let rows = parent.rows.clone() + times(parent.rows.clone(), offset);
        let rows = times(rows, operator(axes, zero));
        let up = |lift: Tensor<2>, along: &[f64]| dot(&columns(&lift, 3..6), &row(along, q));
        let mut height = parent.height.clone() + stretched(up(parent.lift(), &self.origin));

        let [gear, shift] = self.mimic.unwrap_or([1.0, 0.0]);
        let position = (column(q, self.coordinate) * gear + shift).unsqueeze_dim::<3>(2);
        let (along, turn) = (axis * axis.transpose(), axis.cross_matrix());
        let generator = if self.revolute { operator(turn, zero) } else { operator(zero, turn) };
        let swept = times(rows.clone(), generator.clone());
        let rows = if self.revolute {
            let across = times(rows.clone(), operator(Matrix3::identity() - along, zero));
            times(rows, operator(along, zero))
                + across * position.clone().cos()
                + swept * position.sin()
        } else {
            let lift = unfold(rows.clone().narrow(1, rows.dims()[1] - 1, 1));
            height = height + up(lift, &self.axis) * unfold(position.clone());
            rows + swept * position
        };

        let carried = Frame { rows, height };
        let (n, speed) = (q.dims()[1], column(v, self.coordinate) * gear);
        let mut own = vec![0.0; 6 * n];
        own[6 * self.coordinate..][..6].copy_from_slice(&self.twist().map(|x| x * gear));
        let added = vec![
            repeated(&own, q),
            row(&self.twist(), q) * speed.clone(),
            carried.twist().matmul(generator) * speed,
            repeated(&[0.0; 6], q),
        ];
        Frame { rows: carried.rows + fold(Tensor::cat(added, 1), n + 3), ..carried }
    }
}

/// A mechanism at a batch of states. Its methods take the links' parameters, `[1, 10 × links]`.
pub struct Motion {
    frames: Vec<Frame>,
}

impl Motion {
    /// `stretches`, `[1, links]`, multiplies each link's distance from its parent.
    pub fn new(
        mechanism: &Mechanism,
        gravity: [f64; 3],
        stretches: Option<Tensor<2>>,
        q: &Tensor<2>,
        v: &Tensor<2>,
    ) -> Self {
        let rows = q.dims()[1] + 3;
        let mut still = vec![0.0; 6 * rows - 3];
        still.extend(gravity.map(|g| -g));
        let base = Frame { rows: fold(repeated(&still, q), rows), height: repeated(&[0.0], q) };
        let mut frames: Vec<Frame> = Vec::new();
        for (index, link) in mechanism.links.iter().enumerate() {
            let stretch = stretches.as_ref().map(|stretches| column(stretches, index));
            let frame = link.frame(link.parent.map_or(&base, |p| &frames[p]), q, v, stretch);
            frames.push(frame);
        }
        Self { frames }
    }

    /// Each link's frame and spatial inertia.
    fn bodies(&self, parameters: &Tensor<2>) -> impl Iterator<Item = (&Frame, Tensor<2>)> {
        let by_link = parameters.clone().reshape([self.frames.len(), 10]);
        let spatial = by_link.matmul(matrix(&SPATIAL_BASIS, 10, parameters));
        let inertia = move |link| spatial.clone().narrow(0, link, 1).reshape([6, 6]);
        self.frames.iter().zip((0..).map(inertia))
    }

    pub fn inertia(&self, parameters: &Tensor<2>) -> Inertia {
        let of_link = |(frame, inertia): (&Frame, Tensor<2>)| {
            let momenta = times(frame.jacobian(), inertia.clone());
            let matrix = momenta.matmul(frame.jacobian().swap_dims(1, 2));
            Inertia::new(matrix, frame.forces(&inertia, frame.drift()))
        };
        self.bodies(parameters).map(of_link).reduce(Inertia::plus).expect("there is a link")
    }

    /// `∇V`
    pub fn weight(&self, parameters: &Tensor<2>) -> Tensor<2> {
        let of_link = |(frame, inertia): (&Frame, Tensor<2>)| {
            apply(&frame.jacobian(), &frame.lift().matmul(inertia))
        };
        self.bodies(parameters).map(of_link).reduce(Tensor::add).expect("there is a link")
    }

    /// `V`, `[batch, 1]`.
    pub fn potential(&self, parameters: &Tensor<2>) -> Tensor<2> {
        let of_link = |(link, frame): (usize, &Frame)| {
            let arms = Tensor::cat(vec![frame.height.clone(), columns(&frame.lift(), 3..6)], 1);
            dot(&arms, &columns(parameters, 10 * link..10 * link + 4))
        };
        self.frames.iter().enumerate().map(of_link).reduce(Tensor::add).expect("there is a link")
    }

    /// For each parameter, the joint forces that a unit of it needs for the joint accelerations.
    pub fn regressors(&self, accelerations: &Tensor<2>) -> Vec<Tensor<2>> {
        let of_link = |frame: &Frame| {
            let total =
                apply_transposed(&frame.jacobian(), accelerations) + frame.drift() + frame.lift();
            let of_unit = |unit: &[f64]| frame.forces(&matrix(unit, 6, &total), total.clone());
            SPATIAL_BASIS.chunks(36).map(of_unit).collect::<Vec<_>>()
        };
        self.frames.iter().flat_map(of_link).collect()
    }
}
