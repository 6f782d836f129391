use std::sync::Arc;

use burn::prelude::*;
use cotangent_core::{Dynamics, Init, ModelError, Origin, Plant, Step, SymplecticMap};

use crate::energy::Energy;
use crate::expression::Expression;
use crate::flow::Flow;
use crate::force::Forces;
use crate::integrators::in_substeps;
use crate::mass::Mass;
use crate::method::{Method, check_count};
use crate::scales::Scales;
use crate::surface::Surface;
use crate::{Constraint, Form, HnnConfig, Integrator, PhasePoint, Spheres};

/// The default substeps keep the relative change of the momenta in each below this.
const TURN_PER_SUBSTEP: f64 = 0.25;

/// A Hamiltonian network: `q' = ∂H/∂p`, `p' = −∂H/∂q + F(q, q', u)` and an integrator.
///
/// A state with velocities is turned into momenta by the learned mass matrix before the step, and
/// back after it.
#[derive(Module, Debug)]
pub struct Hnn {
    mass: Mass,
    surface: Surface,
    forces: Option<Forces>,
    #[module(skip)]
    setup: Setup,
}

/// All of an [`Hnn`] but its weights.
#[derive(Clone, Debug)]
struct Setup {
    plant: Plant,
    method: Method,
    substeps: usize,
    scales: Scales,
    constraint: Option<Arc<dyn Constraint>>,
    /// The first integral, and the factor that turns its change into a residual.
    integral: Option<(Expression, f64)>,
}

impl Hnn {
    pub(crate) fn new(
        config: &HnnConfig,
        plant: &Plant,
        method: Method,
        scales: Scales,
        integral: Option<Expression>,
        init: &mut Init,
    ) -> Self {
        let momenta = if method.form == Form::General { scales.mass.len() } else { 0 };
        let enough = ((scales.turn / TURN_PER_SUBSTEP).ceil() as usize).clamp(1, 4);
        let weight = config.first_integral_weight / plant.system.state_width() as f64;
        let gain = weight.sqrt() / (scales.integral * scales.turn);
        Self {
            mass: Mass::new(method.form, &scales, config, init),
            surface: Surface::new(scales.features.width() + momenta, config, init),
            forces: Forces::new(method.dissipation, method.input, &scales, config, init),
            setup: Setup {
                plant: plant.clone(),
                method,
                substeps: config.substeps.unwrap_or(enough),
                scales,
                constraint: method.spheres.then(|| Arc::new(Spheres) as _),
                integral: integral.filter(|_| gain > 0.0).map(|integral| (integral, gain)),
            },
        }
    }

    /// The model with its positions held to a manifold of your own, for training and prediction.
    ///
    /// The state must be flat blocks of ambient coordinates with their tangent momenta, and the
    /// integrator Euler or RK4, which keep the constraint only to their order.
    pub fn with_constraint(
        mut self,
        constraint: impl Constraint + 'static,
    ) -> Result<Self, ModelError> {
        let method = &self.setup.method;
        let cause = "a constraint of your own needs flat blocks with momenta";
        ModelError::check(method.momenta && !method.spheres, "kind", cause)?;
        self.setup.constraint = Some(Arc::new(constraint));
        self.checked()
    }

    /// The same learned equations, stepped over another `period` (in s) by another integrator.
    pub fn with_stepping(
        mut self,
        period: f64,
        integrator: Integrator,
        substeps: usize,
    ) -> Result<Self, ModelError> {
        let cause = format!("needs a positive period, not {period}");
        ModelError::check(period > 0.0 && period.is_finite(), "kind", cause)?;
        check_count("substeps", substeps)?;
        let setup = &mut self.setup;
        (setup.plant.period, setup.method.integrator) = (period, integrator);
        setup.substeps = substeps;
        self.checked()
    }

    fn checked(self) -> Result<Self, ModelError> {
        let Setup { method, constraint, .. } = &self.setup;
        method.check()?;
        let explicit = matches!(method.integrator, Integrator::Euler | Integrator::Rk4);
        ModelError::check(
            explicit || method.spheres || constraint.is_none(),
            "integrator",
            "only \"euler\" and \"rk4\" follow a constraint that is given by its projector",
        )?;
        Ok(self)
    }

    /// The learned `H` at states `[batch, state_width]`, `[batch, 1]`.
    ///
    /// Motion fixes it only up to a constant and, where the log has velocities, a positive factor.
    pub fn hamiltonian(&self, state: Tensor<2>) -> Tensor<2> {
        let flow = self.flow(None);
        flow.energy.value(&self.point(&flow, &state))
    }

    /// The learned `(q', p')` at a point of phase space, whose `p` holds momenta even where the log
    /// has velocities.
    pub fn field(&self, point: &PhasePoint, ports: Option<Tensor<2>>) -> PhasePoint {
        self.flow(ports).field(point)
    }

    fn flow(&self, ports: Option<Tensor<2>>) -> Flow<'_> {
        let Setup { method, scales, constraint, .. } = &self.setup;
        let (kinetic, general) = (self.mass.kinetic(scales), method.form == Form::General);
        Flow {
            energy: Energy { kinetic, surface: &self.surface, scales, general },
            forces: self.forces.as_ref(),
            ports,
            constraint: constraint.as_deref(),
            method: *method,
        }
    }

    fn point(&self, flow: &Flow, state: &Tensor<2>) -> PhasePoint {
        let mut point = PhasePoint::of_state(&self.setup.plant.system, state);
        // These methods would keep whatever distance from the manifold noise gave the start.
        if matches!(
            flow.method.integrator,
            Integrator::LieEuler | Integrator::Cf4 | Integrator::Rattle
        ) {
            point = Spheres.nearest(&point);
        }
        if !flow.method.momenta {
            point.p = flow.energy.kinetic.momentum(&point.q, point.p);
        }
        point
    }

    fn advance(&self, flow: &Flow, point: &PhasePoint) -> PhasePoint {
        in_substeps(point, self.setup.plant.period, self.setup.substeps, |z, h| {
            flow.increment(z, h)
        })
    }
}

impl Dynamics for Hnn {
    fn plant(&self) -> &Plant {
        &self.setup.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let flow = self.flow(ports);
        let mut end = self.advance(&flow, &self.point(&flow, &state));
        if !flow.method.momenta {
            end.p = flow.energy.kinetic.velocity(&end);
        }
        end.into_state(&self.setup.plant.system)
    }

    fn training_step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Step {
        let next = self.step(state.clone(), ports);
        let change = |(integral, gain): &(Expression, f64)| {
            (integral.value(&next) - integral.value(&state)) * *gain
        };
        Step { residuals: self.setup.integral.as_ref().map(change), next }
    }

    fn origin(&self) -> Origin {
        self.setup.scales.features.origin(&self.setup.plant.system)
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        // A constraint of the user's own is written in the log's coordinates.
        if self.setup.constraint.is_some() && !self.setup.method.spheres {
            return None;
        }
        let mut moved = self.clone();
        let Setup { scales, integral, .. } = &mut moved.setup;
        scales.features = scales.features.measured_from(datum);
        if let Some((integral, _)) = integral {
            *integral = integral.measured_from(datum);
        }
        Some(moved)
    }

    fn energy(&self, state: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.hamiltonian(state))
    }

    fn symplectic_map(&self) -> Option<&dyn SymplecticMap> {
        let flat =
            matches!(self.setup.method.integrator, Integrator::Verlet | Integrator::Midpoint);
        (flat && self.forces.is_none()).then_some(self)
    }
}

/// The step in positions and momenta, without friction and ports.
impl SymplecticMap for Hnn {
    fn lift(&self, state: Tensor<2>, _ports: Option<Tensor<2>>) -> Tensor<2> {
        self.point(&self.flow(None), &state).join()
    }

    fn apply(&self, point: Tensor<2>) -> Tensor<2> {
        self.advance(&Flow { forces: None, ..self.flow(None) }, &PhasePoint::split(&point)).join()
    }
}
