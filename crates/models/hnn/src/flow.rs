//! Joins a learned energy, the forces and an integrator into a step.

use burn::prelude::*;
use cotangent_core::integrate::Tableau;

use crate::energy::Energy;
use crate::force::Forces;
use crate::integrators::{cf4, implicit_midpoint, lie_euler, rattle, runge_kutta, stormer_verlet};
use crate::mass::Kinetic;
use crate::method::Method;
use crate::{Constraint, Integrator, PhasePoint};

/// The learned equations of motion while the ports are held.
pub(crate) struct Flow<'a> {
    pub energy: Energy<'a>,
    pub forces: Option<&'a Forces>,
    pub ports: Option<Tensor<2>>,
    pub constraint: Option<&'a dyn Constraint>,
    pub method: Method,
}

impl Flow<'_> {
    /// `(q', p')`.
    pub fn field(&self, point: &PhasePoint) -> PhasePoint {
        let gradient = self.gradient(point);
        match self.constraint {
            Some(constraint) => constraint.field(point, gradient),
            None => PhasePoint { q: gradient.p, p: -gradient.q },
        }
    }

    /// `z⁺ − z` for one step of the integrator.
    pub fn increment(&self, point: &PhasePoint, h: f64) -> PhasePoint {
        let (field, gradient) = (|z: &_| self.field(z), |z: &_| self.gradient(z));
        match self.method.integrator {
            Integrator::Euler => runge_kutta(&Tableau::EULER, point, h, field),
            Integrator::Rk4 => runge_kutta(&Tableau::RK4, point, h, field),
            Integrator::Midpoint => implicit_midpoint(point, h, self.method.iterations, field),
            Integrator::LieEuler => lie_euler(point, h, gradient),
            Integrator::Cf4 => cf4(point, h, gradient),
            Integrator::Verlet | Integrator::Rattle => {
                let Some(forces) = self.forces else { return self.leapfrog(point, h) };
                // Strang splitting keeps the order.
                let first = self.kick(forces, point, h / 2.0);
                let most = first.clone() + self.leapfrog(&(point.clone() + first), h);
                most.clone() + self.kick(forces, &(point.clone() + most), h / 2.0)
            }
        }
    }

    /// `(∂H/∂q − F, ∂H/∂p)`.
    fn gradient(&self, point: &PhasePoint) -> PhasePoint {
        let gradient = self.energy.gradient(point);
        let Some(forces) = self.forces else { return gradient };
        let velocity = self.tangent(&point.q, gradient.p.clone());
        let force = forces.at(&point.q, &velocity, self.ports.as_ref(), self.energy.scales);
        PhasePoint { q: gradient.q - force, p: gradient.p }
    }

    /// Störmer–Verlet or RATTLE on the Hamiltonian alone.
    fn leapfrog(&self, point: &PhasePoint, h: f64) -> PhasePoint {
        let slope = |q: &_| self.energy.slope(q);
        match &self.energy.kinetic {
            Kinetic::Chain(mass) => rattle(point, h, self.method.iterations, mass, slope),
            Kinetic::Constant(inverse) => {
                stormer_verlet(point, h, |p| p.clone().matmul(inverse.clone()), slope)
            }
            Kinetic::Varying(..) => unreachable!("`Method::check` refuses this pairing"),
        }
    }

    /// The forces alone at fixed positions, by the explicit midpoint rule.
    fn kick(&self, forces: &Forces, point: &PhasePoint, h: f64) -> PhasePoint {
        let q = &point.q;
        let force = |p: Tensor<2>| {
            let velocity = self.energy.kinetic.velocity(&PhasePoint { q: q.clone(), p });
            self.tangent(q, forces.at(q, &velocity, self.ports.as_ref(), self.energy.scales))
        };
        let halfway = point.p.clone() + force(point.p.clone()) * (h / 2.0);
        PhasePoint { q: q.zeros_like(), p: force(halfway) * h }
    }

    fn tangent(&self, q: &Tensor<2>, vector: Tensor<2>) -> Tensor<2> {
        self.constraint.iter().fold(vector, |vector, constraint| constraint.project(q, &vector))
    }
}
