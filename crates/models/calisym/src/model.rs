use burn::prelude::*;
use cotangent_core::{Dynamics, Origin, Plant, Step, SymplecticMap};
use cotangent_sympnet::{PhasePoint, RidgeNet};

use crate::CaLiSymConfig;
use crate::plain::PlainSection;
use crate::reduced::ReducedSection;

/// The way into the lifted phase space and back.
#[derive(Clone, Debug)]
pub(crate) enum Section {
    Reduced(ReducedSection),
    Plain(PlainSection),
}

impl Section {
    pub fn half_dim(&self) -> usize {
        match self {
            Self::Reduced(section) => section.half_dim(),
            Self::Plain(section) => section.half_dim(),
        }
    }

    fn lift(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> PhasePoint {
        match self {
            Self::Reduced(section) => section.lift(state, ports),
            Self::Plain(section) => section.lift(state, ports),
        }
    }
}

/// The model `x⁺ = Π(Φ(σ(x, e)))`: a section `σ`, a SympNet `Φ` and a projection `Π`.
#[derive(Module, Debug)]
pub struct CaLiSym {
    net: RidgeNet,
    #[module(skip)]
    section: Section,
    #[module(skip)]
    config: CaLiSymConfig,
}

impl CaLiSym {
    pub(crate) fn new(net: RidgeNet, section: Section, config: CaLiSymConfig) -> Self {
        Self { net, section, config }
    }

    /// The next state, and the fibres that the projection drops.
    fn advance(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> (Tensor<2>, Tensor<2>) {
        let h = self.config.flow_time;
        let start = self.section.lift(state, ports);
        let end = self.net.forward(start.clone(), h);
        match &self.section {
            Section::Reduced(section) => section.project(state, start, end, h),
            Section::Plain(section) => section.project(state, &start, &end),
        }
    }
}

impl Dynamics for CaLiSym {
    fn plant(&self) -> &Plant {
        match &self.section {
            Section::Reduced(section) => section.chart.plant(),
            Section::Plain(section) => &section.plant,
        }
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.advance(&state, ports).0
    }

    fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        let (next, fibres) = self.advance(&state, ports);
        let gain = (self.config.section_weight / self.section.half_dim() as f64).sqrt();
        Step { next, residuals: (gain > 0.0).then(|| fibres * gain) }
    }

    fn weight_penalty(&self) -> Option<Tensor<1>> {
        Some(self.net.spline_penalty()? * self.config.spline_penalty)
    }

    fn origin(&self) -> Origin {
        match &self.section {
            Section::Reduced(section) => section.chart.origin(),
            Section::Plain(section) => section.origin(),
        }
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        let section = match &self.section {
            Section::Reduced(section) => {
                Section::Reduced(ReducedSection::new(section.chart.measured_from(datum)))
            }
            Section::Plain(section) => Section::Plain(section.measured_from(datum)),
        };
        Some(Self { section, ..self.clone() })
    }

    fn symplectic_map(&self) -> Option<&dyn SymplecticMap> {
        Some(self)
    }
}

impl SymplecticMap for CaLiSym {
    fn lift(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        self.section.lift(&state, ports).join()
    }

    fn apply(&self, point: Tensor<2>) -> Tensor<2> {
        self.net.forward(PhasePoint::split(&point), self.config.flow_time).join()
    }
}
