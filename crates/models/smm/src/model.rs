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
use crate::field::Moment;
use crate::friction::FrictionLaw;
use crate::joints::Joints;
use crate::learned::{Coordinates, Learned, Role, Signature};
use crate::mechanism::Motion;
use crate::scales::Scales;
use crate::tensors::apply;
use crate::{Kind, Mechanism, Part, SmmConfig, Term};

/// All of a model but its weights.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    /// With every automatic choice made.
    pub config: SmmConfig,
    pub plant: Plant,
    pub joints: Joints,
    pub scales: Scales,
    pub coordinates: Coordinates,
    /// What the prior adds to each joint's position, in a model that is measured from a datum.
    pub prior_offset: Vec<f64>,
}

impl Setup {
    /// The URDF's names of the joints, or else their position columns.
    pub fn joint_names(&self) -> Vec<String> {
        let mut names = self.joints.names.clone();
        for link in self.config.mechanism.iter().flat_map(Mechanism::leaders) {
            names[link.coordinate].clone_from(&link.joint);
        }
        names
    }

    /// The length of one Runge–Kutta step, in s.
    pub fn substep(&self) -> f64 {
        self.plant.period / self.config.substeps.unwrap_or(1) as f64
    }

    /// Whether learned forces take the ports as inputs.
    pub fn force_sees_ports(&self) -> bool {
        self.config.input.kind == Kind::Absent
    }

    /// Those of the mass matrix, the potential, the input map and the force.
    fn signatures(&self) -> [Signature; 4] {
        let (n, ports) = (self.joints.count(), self.plant.system.port_width());
        let rigid = if n == 1 { 4 } else { 2 };
        let plain = |key, outputs, default_degree| Signature {
            key,
            outputs,
            extras: 0,
            default_degree,
            relative: false,
        };
        let extras = n + if self.force_sees_ports() { ports } else { 0 };
        [
            plain("mass", n * (n + 1) / 2, rigid),
            Signature { relative: true, ..plain("potential", 1, rigid) },
            plain("input", n * ports, 1),
            Signature { extras, ..plain("force", n, 1) },
        ]
    }
}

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
        let given_inertia = |q: &[f64]| {
            let (mechanism, q) = (config.mechanism.as_ref()?, host(q));
            let motion = Motion::new(mechanism, [0.0; 3], None, &q, &q);
            let matrix = values(motion.inertia(&host(&given_links(mechanism))).matrix);
            Some(matrix.into_iter().step_by(n + 1).collect())
        };
        let ports = plant.system.port_width();
        let scales = Scales::new(&config, &joints, ports, normalisation, given_inertia)?;
        let repeats = |j| config.mechanism.as_ref().is_none_or(|mechanism| mechanism.repeats(j));
        let periodic =
            (0..n).map(|j| config.periodic && joints.revolute[j] && repeats(j)).collect();
        let coordinates = Coordinates::new(periodic, &scales);
        let prior_offset = vec![0.0; n];
        let setup =
            Setup { config, plant: plant.clone(), joints, scales, coordinates, prior_offset };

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
            analytic: Analytic::new(config, &setup.joints, &setup.scales, init),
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

    /// For each weight, in the order in which burn visits them, the part and the term if it belongs
    /// to a Fourier series whose terms the settings leave open.
    #[doc(hidden)]
    pub fn open_terms(&self) -> Vec<Option<(&'static str, Term)>> {
        self.terms_of(|part| part.terms.is_none())
    }

    /// The same for every Fourier series but the residuals.
    #[doc(hidden)]
    pub fn terms(&self) -> Vec<Option<(&'static str, Term)>> {
        self.terms_of(|_| true)
    }

    fn terms_of(&self, wanted: impl Fn(&Part) -> bool) -> Vec<Option<(&'static str, Term)>> {
        let mut terms = vec![None; self.analytic.num_params()];
        let Functions { mass, potential, input, force } = &self.learned;
        let parts = self.setup.config.parts().into_iter().zip(self.setup.signatures());
        for (((key, part), signature), function) in parts.zip([mass, potential, input, force]) {
            if part.kind == Kind::Fourier && wanted(part) {
                let periodic = &self.setup.coordinates.periodic;
                let all = signature.terms(part.terms.as_ref(), part.degree, periodic);
                terms.extend(all.into_iter().flatten().map(|term| Some((key, term))));
            } else {
                terms.resize(terms.len() + function.num_params(), None);
            }
        }
        terms.resize(self.num_params(), None);
        terms
    }

    /// The settings of the model that has, of the [`open_terms`](Self::open_terms), only those
    /// marked in `kept`. Its weights are this model's without the others.
    #[doc(hidden)]
    pub fn keeping(&self, kept: &[bool]) -> SmmConfig {
        let terms = self.open_terms();
        let mut config = self.setup.config.clone();
        let keys = config.parts().map(|(key, _)| key);
        for (key, part) in keys.into_iter().zip(config.parts_mut()) {
            if part.kind == Kind::Fourier && part.terms.is_none() {
                let chosen = terms.iter().zip(kept).filter(|pair| *pair.1).flat_map(|pair| pair.0);
                part.terms = Some(chosen.filter(|t| t.0 == key).map(|t| t.1.clone()).collect());
            }
        }
        config
    }

    /// The joints' own positions and velocities.
    fn joint_state(&self, state: &Tensor<2>) -> (Tensor<2>, Tensor<2>) {
        let joints = &self.setup.joints;
        let (q, second) = joints.split(state);
        let (q, second) = (joints.relative(q), joints.relative(second));
        let v = if joints.momentum { self.inertia_at(&q).factor().solve(second) } else { second };
        (q, v)
    }

    /// The mass matrix in the joints' own coordinates, `[batch, joints, joints]`.
    pub fn mass_matrix(&self, state: &Tensor<2>) -> Tensor<3> {
        self.inertia_at(&self.joint_state(state).0).matrix
    }

    /// For a mass matrix that is a Fourier series, the series' Cholesky pivots as shares of each
    /// joint's scale, `[batch, joints]`. Where one is under 1e-4 the matrix departs from the series
    /// to stay positive definite.
    #[doc(hidden)]
    pub fn pivots(&self, state: &Tensor<2>) -> Option<Tensor<2>> {
        let pivots = self.inertia_at(&self.joint_state(state).0).pivots;
        (!pivots.is_empty()).then(|| Tensor::cat(pivots, 1))
    }

    /// The second derivatives of the log's positions, `[batch, joints]`.
    pub fn acceleration(&self, state: &Tensor<2>, ports: Option<Tensor<2>>) -> Tensor<2> {
        let (q, v) = self.joint_state(state);
        let moment = Moment { ports, deflection: None, factors: &BTreeMap::new() };
        self.setup.joints.logged(self.field(&self.analytic.physical(&q), &q, &v, &moment))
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
        let Setup { config, plant, joints, .. } = &*self.setup;
        let state = with_hidden(self, state);
        let (n, physical) = (joints.count(), self.analytic.physical(&state));
        let halves = |y: &Tensor<2>| (columns(y, 0..n), columns(y, n..2 * n));
        let deflection =
            |y: &Tensor<2>| self.law.has_hysteresis().then(|| columns(y, 2 * n..3 * n));
        let field = |y: Tensor<2>, share: f64| {
            let (q, v) = halves(&y);
            let (own_q, own_v) = (joints.relative(q), joints.relative(v.clone()));
            let ports = (drive.ports)(share, &joints.join(&y));
            let moment = Moment { ports, deflection: deflection(&y), factors: &drive.factors };
            let acceleration = joints.logged(self.field(&physical, &own_q, &own_v, &moment));
            let creep = |z| self.law.deflection_rate(&z, &own_v, self.setup.substep());
            let creep = moment.deflection.and_then(creep);
            Tensor::cat([v, acceleration].into_iter().chain(creep).collect(), 1)
        };
        let (q, second) = joints.split(&state);
        let v = if joints.momentum { self.joint_state(&state).1 } else { second };
        let start = Tensor::cat([q, v].into_iter().chain(deflection(&state)).collect(), 1);
        let substeps = config.substeps.unwrap_or(1);
        let mut end = Tableau::RK4.advance_in_time(start, plant.period, substeps, field);
        let hidden = deflection(&end);
        if joints.momentum {
            let (q, v) = halves(&end);
            end = Tensor::cat(vec![q.clone(), apply(&self.inertia_at(&q).matrix, &v)], 1);
        }
        let next = Tensor::cat([joints.join(&end)].into_iter().chain(hidden).collect(), 1);
        Step { next, residuals: None }
    }

    fn hidden(&self) -> Vec<String> {
        let joints = self.setup.joints.names.iter().filter(|_| self.law.has_hysteresis());
        joints.map(|joint| format!("{joint}.deflection")).collect()
    }

    fn memory(&self) -> usize {
        self.law.memory()
    }

    fn energy(&self, state: Tensor<2>) -> Option<Tensor<2>> {
        let (q, v) = self.joint_state(&state);
        Some(dot(&v, &apply(&self.inertia_at(&q).matrix, &v)) / 2.0 + self.potential(&q))
    }

    fn origin(&self) -> Origin {
        self.setup.origin()
    }

    fn measured_from(&self, datum: &[f64]) -> Option<Self> {
        Some(Self { setup: Arc::new(self.setup.measured_from(datum)), ..self.clone() })
    }
}
