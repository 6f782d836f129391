//! The module: its weights, how it is built, and one step.

use std::collections::BTreeMap;
use std::sync::Arc;

use burn::prelude::*;
use cotangent_core::integrate::Tableau;
use cotangent_core::machine::Dial;
use cotangent_core::ops::{columns, dot, values};
use cotangent_core::{
    Drive, Dynamics, Init, ModelError, Normalisation, Origin, Plant, Step, with_hidden,
};

use crate::analytic::{Analytic, given_links, host};
use crate::base::Stance;
use crate::contact::Contact;
use crate::field::Moment;
use crate::friction::FrictionLaw;
use crate::joints::Joints;
use crate::learned::{Coordinates, Learned, Role, Signature};
use crate::mechanism::{Pose, Tree};
use crate::scales::Scales;
use crate::setup::Setup;
use crate::tensors::apply;
use crate::{Integrator, Part, SmmConfig};

/// A learned function for each part that has one.
#[derive(Module, Debug)]
pub(crate) struct Functions {
    pub mass: Option<Learned>,
    pub potential: Option<Learned>,
    pub input: Option<Learned>,
    pub force: Option<Learned>,
}

impl Functions {
    fn new(setup: &Setup, role: Role, init: &mut Init) -> Result<Self, ModelError> {
        let (config, signatures) = (&setup.config, setup.signatures());
        let mut new = |index: usize| {
            let part = config.parts()[index].1;
            Learned::new(part, role, &signatures[index], config, &setup.coordinates, init)
        };
        Ok(Self { mass: new(0)?, potential: new(1)?, input: new(2)?, force: new(3)? })
    }
}

/// A structured mechanical model. [`SmmConfig`] builds it.
#[derive(Module, Debug)]
pub struct Smm {
    pub(crate) analytic: Analytic,
    pub(crate) learned: Functions,
    pub(crate) law: FrictionLaw,
    pub(crate) residuals: Functions,
    pub(crate) friction: Option<Learned>,
    pub(crate) contact: Contact,
    #[module(skip)]
    pub(crate) setup: Arc<Setup>,
}

impl Smm {
    pub(crate) fn new(
        config: SmmConfig,
        plant: &Plant,
        joints: Joints,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<Self, ModelError> {
        let n = joints.count();
        let tree = config.mechanism.as_ref().map(|mechanism| Arc::new(Tree::new(mechanism)));
        let given_inertia = |q: &[f64]| {
            let (mechanism, q) = (config.mechanism.as_ref()?, host(q));
            let pose = Pose::new(tree.as_ref()?, None, None, &q);
            let inertia = pose.inertia(&host(&given_links(mechanism)), &joints.with_base(q));
            let diagonal = values(inertia.matrix).into_iter().step_by(joints.base_speeds() + n + 1);
            Some(diagonal.skip(joints.base_speeds()).collect())
        };
        let ports = plant.system.port_width();
        let scales = Scales::new(&config, &joints, ports, normalisation, given_inertia)?;
        let periodic =
            (0..n).map(|j| config.periodic && joints.revolute[j] && config.repeats(j)).collect();
        let setup = Setup {
            coordinates: Coordinates::new(periodic, &scales),
            prior_offset: vec![0.0; n],
            tree: tree
                .filter(|_| config.mass.kind.is_formula() || config.potential.kind.is_formula()),
            loads: config.loads(&plant.system).unwrap_or_default(),
            plant: plant.clone(),
            config,
            joints,
            scales,
        };

        let mut friction = Part::default();
        friction.residual = setup.config.friction.learned;
        let signature = Signature {
            key: "friction.learned",
            outputs: n * (n + 1) / 2,
            extras: n,
            default_degree: 1,
            relative: false,
        };
        let Setup { config, coordinates, .. } = &setup;
        Ok(Self {
            analytic: Analytic::new(&setup, init)?,
            learned: Functions::new(&setup, Role::Main, init)?,
            law: FrictionLaw::new(&setup, init)?,
            residuals: Functions::new(&setup, Role::Residual, init)?,
            friction: Learned::new(
                &friction,
                Role::Residual,
                &signature,
                config,
                coordinates,
                init,
            )?,
            contact: Contact::new(&setup, init)?,
            setup: Arc::new(setup),
        })
    }

    /// The settings with every automatic choice made. They build this model again.
    pub fn config(&self) -> &SmmConfig {
        &self.setup.config
    }

    /// The parameters of friction beyond its viscous and Coulomb coefficients.
    pub fn dials(&self) -> impl Iterator<Item = &Dial> {
        self.law.dials()
    }

    /// Where the mechanism is, and its speeds: a floating base's in world axes, and the joints' own.
    pub(crate) fn phase(&self, state: &Tensor<2>) -> (Stance, Tensor<2>) {
        let joints = &self.setup.joints;
        let (q, second) = joints.split(state);
        let (base, of_base) = joints.base.as_ref().map(|base| base.read(state)).unzip();
        let (stance, second) = (Stance { q: joints.relative(q), base }, joints.relative(second));
        let v =
            if joints.momentum { self.inertia_at(&stance).factor().solve(second) } else { second };
        (stance, Tensor::cat(of_base.into_iter().chain([v]).collect(), 1))
    }

    /// The mass matrix in the joints' own coordinates, `[batch, joints, joints]`. A floating base
    /// adds six first rows and columns: its linear and then its angular velocity, in world axes.
    pub fn mass_matrix(&self, state: &Tensor<2>) -> Tensor<3> {
        self.inertia_at(&self.phase(state).0).matrix
    }

    /// For a mass matrix that is a Fourier series, the series' Cholesky pivots as shares of each
    /// joint's scale, `[batch, joints]`. Where one is under 1e-4 the matrix departs from the series
    /// to stay positive definite.
    #[doc(hidden)]
    pub fn pivots(&self, state: &Tensor<2>) -> Option<Tensor<2>> {
        let pivots = self.inertia_at(&self.phase(state).0).pivots;
        (!pivots.is_empty()).then(|| Tensor::cat(pivots, 1))
    }

    /// The rate of each of the state's velocities, `[batch, velocities]`, while no foot is on the
    /// floor and no joint at a stop.
    pub fn acceleration(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let ((stance, speeds), joints) = (self.phase(state), &self.setup.joints);
        let moment = Moment { ports, deflection: None, factors: &BTreeMap::new() };
        let rates = self.field(&self.analytic.physical(state), &stance, &speeds, &moment);
        match joints.base.as_ref().zip(stance.attitude()) {
            Some((base, attitude)) => base.logged_rates(attitude, &speeds, &rates),
            None => joints.logged(rates),
        }
    }

    /// One step of the classical Runge–Kutta method, from a state that has all its hidden entries.
    fn runge_kutta_step(&self, state: &Tensor<2>, drive: &Drive) -> Tensor<2> {
        let Setup { config, plant, joints, .. } = &*self.setup;
        let (n, physical) = (joints.count(), self.analytic.physical(state));
        let halves = |y: &Tensor<2>| (columns(y, 0..n), columns(y, n..2 * n));
        let deflection =
            |y: &Tensor<2>| self.law.has_hysteresis().then(|| columns(y, 2 * n..3 * n));
        let field = |y: Tensor<2>, share: f64| {
            let (q, v) = halves(&y);
            let (stance, own_v) =
                (Stance { q: joints.relative(q), base: None }, joints.relative(v.clone()));
            let ports = (drive.ports)(share, &joints.join(&y, None));
            let moment = Moment { ports, deflection: deflection(&y), factors: &drive.factors };
            let acceleration = joints.logged(self.field(&physical, &stance, &own_v, &moment));
            let creep = |z| self.law.deflection_rate(&z, &own_v, self.setup.substep());
            let creep = moment.deflection.and_then(creep);
            Tensor::cat([v, acceleration].into_iter().chain(creep).collect(), 1)
        };
        let (q, second) = joints.split(state);
        let v = if joints.momentum { self.phase(state).1 } else { second };
        let start = Tensor::cat([q, v].into_iter().chain(deflection(state)).collect(), 1);
        let substeps = config.substeps.unwrap_or(1);
        let mut end = Tableau::RK4.advance_in_time(start, plant.period, substeps, field);
        let hidden = deflection(&end);
        if joints.momentum {
            let (q, v) = halves(&end);
            let matrix = self.inertia_at(&Stance { q: q.clone(), base: None }).matrix;
            end = Tensor::cat(vec![q, apply(&matrix, &v)], 1);
        }
        Tensor::cat([joints.join(&end, None)].into_iter().chain(hidden).collect(), 1)
    }
}

impl Dynamics for Smm {
    fn plant(&self) -> &Plant {
        &self.setup.plant
    }

    fn step(&self, state: Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let drive = Drive { ports: &|_, _| ports.clone(), factors: BTreeMap::new() };
        self.driven_step(state, &drive).next
    }

    fn driven_step(&self, state: Tensor<2>, drive: &Drive) -> Step {
        let state = with_hidden(self, state);
        let next = match self.setup.config.integrator {
            Integrator::Split => self.split_step(&state, drive),
            Integrator::Auto | Integrator::Rk4 => self.runge_kutta_step(&state, drive),
        };
        Step { next, residuals: None }
    }

    fn driven_inverse(
        &self,
        state: Tensor<2>,
        acceleration: Tensor<2>,
        ports: Tensor<2>,
        factors: &BTreeMap<String, Tensor<2>>,
    ) -> Result<Tensor<2>, ModelError> {
        self.efforts(state, acceleration, ports, factors)
    }

    fn hidden(&self) -> Vec<String> {
        let joints = self.setup.joints.names.iter().filter(|_| self.law.has_hysteresis());
        joints.map(|joint| format!("{joint}.deflection")).collect()
    }

    fn memory(&self) -> usize {
        self.law.memory()
    }

    fn energy(&self, state: Tensor<2>) -> Option<Tensor<2>> {
        let (stance, v) = self.phase(&state);
        Some(dot(&v, &apply(&self.inertia_at(&stance).matrix, &v)) / 2.0 + self.potential(&stance))
    }

    fn origin(&self) -> Origin {
        self.setup.origin()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        Some(Self { setup: Arc::new(self.setup.measured_from(datum)), ..self.clone() })
    }
}
