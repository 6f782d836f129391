use burn::module::Param;
use burn::prelude::*;
use cotangent_core::linalg::Cholesky;
use cotangent_core::ops::columns;
use cotangent_core::{Dynamics, Init, Origin, Plant, SymplecticMap};

use crate::canonical::Canonical;
use crate::{PhasePoint, SympNet};

/// A [`SympNet`] used directly on `(q, p)`, for a conservative system without ports.
///
/// The step is a symplectic map of the logged positions and momenta. Where the log has velocities,
/// the momenta are taken to be `M v` for a constant, learned `M`. Angles are treated as points of
/// a line, so the model knows nothing of turns that the training data did not make.
#[derive(Module, Debug)]
pub struct SympNetModel {
    net: SympNet,
    /// The factor of `M`: the logarithms of its diagonal, and the entries below that.
    mass: Option<Param<Tensor<2>>>,
    #[module(skip)]
    canonical: Canonical,
    #[module(skip)]
    flow_time: f64,
    #[module(skip)]
    spline_penalty: f64,
}

impl SympNetModel {
    pub(crate) fn new(
        net: SympNet,
        canonical: Canonical,
        flow_time: f64,
        spline_penalty: f64,
        init: &Init,
    ) -> Self {
        let system = &canonical.plant.system;
        let half_dim = system.state_width() / 2;
        // With one degree of freedom the mass only rescales the area.
        let velocities = half_dim > 1 && system.blocks().any(|placed| !placed.block.momentum);
        let mass = velocities.then(|| init.zeros([1, half_dim * (half_dim + 1) / 2]));
        Self { net, mass, canonical, flow_time, spline_penalty }
    }

    /// `M⁻¹ p`, if there is a mass matrix.
    fn velocity(&self, p: Tensor<2>) -> Tensor<2> {
        let Some(mass) = &self.mass else { return p };
        Cholesky::from_factor(p.dims()[1], |i, j| factor(mass, i, j)).solve(p)
    }

    fn point(&self, state: &Tensor<2>) -> PhasePoint {
        let PhasePoint { q, p } = self.canonical.point(state);
        let Some(mass) = &self.mass else { return PhasePoint { q, p } };
        let size = q.dims()[1];
        let entry = |i, j| if j <= i { factor(mass, i, j) } else { factor(mass, 0, 0) * 0.0 };
        let entries = (0..size * size).map(|at| entry(at / size, at % size));
        let lower = Tensor::cat(entries.collect(), 1).reshape([size, size]);
        PhasePoint { q, p: p.matmul(lower.clone().matmul(lower.transpose())) }
    }
}

/// Entry `(i, j)`, `i ≥ j`, of the mass matrix's factor, `[1, 1]`.
fn factor(mass: &Param<Tensor<2>>, i: usize, j: usize) -> Tensor<2> {
    let at = i * (i + 1) / 2 + j;
    let entry = columns(&mass.val(), at..at + 1);
    if i == j { entry.exp() } else { entry }
}

impl Dynamics for SympNetModel {
    fn plant(&self) -> &Plant {
        &self.canonical.plant
    }

    fn step(&self, state: Tensor<2>, _ports: Option<Tensor<2>>) -> Tensor<2> {
        let start = self.point(&state);
        let PhasePoint { q, p } = self.net.forward(start.clone(), self.flow_time) - start;
        self.canonical.moved(state, PhasePoint { q, p: self.velocity(p) })
    }

    fn weight_penalty(&self) -> Option<Tensor<1>> {
        Some(self.net.spline_penalty()? * self.spline_penalty)
    }

    fn origin(&self) -> Origin {
        self.canonical.origin()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        Some(Self { canonical: self.canonical.measured_from(datum), ..self.clone() })
    }

    fn symplectic_map(&self) -> Option<&dyn SymplecticMap> {
        Some(self)
    }
}

impl SymplecticMap for SympNetModel {
    fn lift(&self, state: Tensor<2>, _ports: Option<Tensor<2>>) -> Tensor<2> {
        self.point(&state).join()
    }

    fn apply(&self, point: Tensor<2>) -> Tensor<2> {
        self.net.forward(PhasePoint::split(&point), self.flow_time).join()
    }
}
