use burn::prelude::*;
use cotangent_core::ops::columns;
use cotangent_core::{
    Architecture, Init, Mlp, ModelError, Normalisation, Plant, Recipe, Transitions,
};
use serde::{Deserialize, Serialize};

use crate::Hnn;
use crate::expression::Expression;
use crate::method::Method;
use crate::scales::Scales;

/// The shape of the learned Hamiltonian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Form {
    /// `½ |A p|² + V(q)`: a constant mass matrix.
    Separable,
    /// `½ pᵀ M(q)⁻¹ p + V(q)`: a mass matrix that depends on the position, as an arm's does.
    Mechanical,
    /// `½ |A p|² + U(q, p)`: any Hamiltonian. It needs logged momenta.
    General,
    /// `½ pᵀ R(q)⁻¹ p + V(q)` with `Rᵢⱼ = mᵢⱼ Pᵢ Pⱼ`: a chain of spherical pendulums.
    Chain,
}

/// The method that steps Hamilton's equations. See [`integrators`](crate::integrators).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Integrator {
    /// Explicit Euler, of order 1. On spheres it leaves the manifold.
    #[serde(alias = "explicit_euler")]
    Euler,
    /// The classical Runge–Kutta method, of order 4. On spheres it leaves the manifold.
    Rk4,
    /// Störmer–Verlet, of order 2 and symplectic, for the separable form.
    #[serde(alias = "stormer_verlet", alias = "stormer-verlet", alias = "leapfrog")]
    Verlet,
    /// The implicit midpoint rule, of order 2 and symplectic, on flat space.
    #[serde(alias = "implicit_midpoint", alias = "implicit-midpoint")]
    Midpoint,
    /// Lie–Euler, of order 1, on spheres.
    #[serde(alias = "lie-euler")]
    LieEuler,
    /// The commutator-free Lie group method of order 4, on spheres.
    Cf4,
    /// RATTLE, of order 2 and symplectic, for the chain form.
    Rattle,
}

/// The friction that is learned beside the Hamiltonian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Dissipation {
    /// None: without ports the learned flow keeps the learned energy.
    None,
    /// `−D v` with a positive semi-definite matrix `D`.
    Viscous,
    /// That, and smoothed Coulomb friction on each joint.
    Coulomb,
}

/// How the ports `u` give the force `B u`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Input {
    /// `B` is constant, as for motors at the joints.
    Constant,
    /// `B` is a network of the position, as for a force at the end of an arm.
    Varying,
}

/// Settings of [`Hnn`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HnnConfig {
    /// Default: chain on spheres; separable for prismatic joints alone or a single joint, whose
    /// mass matrix is constant; and otherwise mechanical.
    pub form: Option<Form>,
    /// Default: CF4 on spheres, and otherwise RK4.
    pub integrator: Option<Integrator>,
    /// Integrator steps in each model step. Default: 1 to 4, enough for the momenta to change by
    /// at most a quarter in each. More bring the learned `H` nearer the true one, and cost time.
    pub substeps: Option<usize>,
    /// Iterations of midpoint's and RATTLE's implicit equation. Default 8. More suit longer steps.
    pub iterations: usize,
    /// Hidden layers of each network. Default 1. More fit finer detail and train more slowly.
    pub layers: usize,
    /// Units in each hidden layer. Default 32. More fit finer detail and overfit sooner.
    pub width: usize,
    /// Whether each network has a linear path beside it, and the potential a quadratic one too.
    /// Default true. They extrapolate better than `tanh` layers.
    pub skip: bool,
    /// Default: none for momenta without ports; Coulomb for joints with ports; otherwise viscous.
    pub dissipation: Option<Dissipation>,
    /// Default: varying on spheres and with contact forces, and otherwise constant.
    pub input: Option<Input>,
    /// A quantity that the motion is known to keep, as a formula in the state's columns, such as
    /// `"q1^2 + p1^2"`. Training penalises its change in a step. Default: none.
    pub first_integral: Option<String>,
    /// The weight of that penalty. At 1, a change of the integral costs as much as an error of the
    /// state of the same size relative to its spread. Default 100. More enforces it more strictly.
    pub first_integral_weight: f64,
}

cotangent_core::builders!(new HnnConfig {
    with_form(form: Option<Form>),
    with_integrator(integrator: Option<Integrator>),
    with_substeps(substeps: Option<usize>),
    with_iterations(iterations: usize),
    with_layers(layers: usize),
    with_width(width: usize),
    with_skip(skip: bool),
    with_dissipation(dissipation: Option<Dissipation>),
    with_input(input: Option<Input>),
    with_first_integral(first_integral: Option<String>),
    with_first_integral_weight(first_integral_weight: f64),
});

impl Default for HnnConfig {
    fn default() -> Self {
        Self {
            form: None,
            integrator: None,
            substeps: None,
            iterations: 8,
            layers: 1,
            width: 32,
            skip: true,
            dissipation: None,
            input: None,
            first_integral: None,
            first_integral_weight: 100.0,
        }
    }
}

impl HnnConfig {
    pub(crate) fn network(&self, inputs: usize, outputs: usize, init: &mut Init) -> Mlp {
        let net = Mlp::new(inputs, &vec![self.width; self.layers], outputs, 0.1, init)
            .with_offsets(1.0, init);
        if self.skip { net.with_skip(init) } else { net }
    }

    fn integral(&self, plant: &Plant) -> Result<Option<Expression>, ModelError> {
        let parsed =
            self.first_integral.as_ref().map(|text| Expression::parse(text, &plant.system));
        parsed.transpose().map_err(|cause| ModelError { key: "first_integral", cause })
    }
}

impl Architecture for HnnConfig {
    type Model = Hnn;

    fn recipe(&self) -> Recipe {
        Recipe::PreciseDescent
    }

    fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
        // `init` reports a formula that cannot be read.
        let integral = self.integral(plant).ok().flatten().map(|it| it.value(&data.state));
        let integral: Tensor<2> = integral.unwrap_or(columns(&data.state, 0..1).zeros_like());
        Scales::normalisation(plant, data, integral)
    }

    fn init(
        &self,
        plant: &Plant,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<Hnn, ModelError> {
        cotangent_sympnet::PhasePoint::check_system(&plant.system)?;
        let method = Method::choose(self, &plant.system)?;
        let (size, ports) = (plant.system.state_width() / 2, plant.system.port_width());
        ModelError::check_size(self.layers, self.width, self.width.max(size * (size + ports)))?;
        ModelError::check_weight("first_integral_weight", self.first_integral_weight)?;
        let integral = self.integral(plant)?;
        ModelError::check(
            integral.is_none() || normalisation.input.mean.last().is_none_or(|x| x.is_finite()),
            "first_integral",
            "is not finite on the training data",
        )?;
        let scales = Scales::new(plant, normalisation)?;
        Ok(Hnn::new(self, plant, method, scales, integral, init))
    }
}
