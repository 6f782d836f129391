use burn::prelude::*;
use cotangent_core::ScaledChart;
use cotangent_core::ops::{columns, with_zeros};
use cotangent_sympnet::PhasePoint;

/// The symmetry-reduced section: `(Q, P) = (b, 0)` for standardised features `b`.
///
/// The standardised increments are the first entries of `(Q⁺ − b) / h`, and `P` is the fibre.
#[derive(Clone, Debug)]
pub(crate) struct ReducedSection {
    pub chart: ScaledChart,
}

impl ReducedSection {
    pub fn new(chart: ScaledChart) -> Self {
        Self { chart }
    }

    /// Every increment needs an entry of `Q`, so few features are padded with zeros.
    pub fn half_dim(&self) -> usize {
        self.chart.feature_width().max(self.chart.increment_width())
    }

    pub fn lift(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> PhasePoint {
        let padding = self.half_dim() - self.chart.feature_width();
        let q = with_zeros(self.chart.features(state, ports), padding);
        PhasePoint { p: q.zeros_like(), q }
    }

    /// The next state and the fibres.
    pub fn project(
        &self,
        state: &Tensor<2>,
        start: PhasePoint,
        end: PhasePoint,
        h: f64,
    ) -> (Tensor<2>, Tensor<2>) {
        let increments = columns(&(end.q - start.q), 0..self.chart.increment_width()) * h.recip();
        (self.chart.advance(state, increments), end.p)
    }
}
