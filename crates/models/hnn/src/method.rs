//! Fills in the settings that depend on the system, and refuses pairings that make no sense.

use cotangent_core::ModelError;
use cotangent_core::state::{BlockKind, System};

use crate::{Dissipation, Form, HnnConfig, Input, Integrator};

/// The settings of a model, with every default filled in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Method {
    pub spheres: bool,
    /// Whether the state holds momenta, not velocities.
    pub momenta: bool,
    pub form: Form,
    pub integrator: Integrator,
    pub iterations: usize,
    pub dissipation: Dissipation,
    pub input: Input,
}

impl Method {
    pub fn choose(config: &HnnConfig, system: &System) -> Result<Self, ModelError> {
        let count = |kind| system.blocks().filter(|placed| placed.block.kind == kind).count();
        let (blocks, revolute) = (system.blocks().count(), count(BlockKind::Revolute));
        let spheres = count(BlockKind::Sphere) == blocks;
        ModelError::check(
            spheres || revolute + count(BlockKind::Prismatic) == blocks,
            "kind",
            "\"hnn\" takes either joints (revolute and prismatic blocks) or spheres alone; \
             \"calisym\" takes bodies and any mixture",
        )?;
        let momenta = system.blocks().all(|placed| placed.block.momentum);
        ModelError::check(
            momenta || system.blocks().all(|placed| !placed.block.momentum),
            "kind",
            "\"hnn\" needs momenta in every state block or velocities in every one, not a mixture",
        )?;
        let driven = system.port_width() > 0;
        let method = Self {
            spheres,
            momenta,
            form: config.form.unwrap_or(match spheres {
                true => Form::Chain,
                false if revolute == 0 || system.state_width() == 2 => Form::Separable,
                false => Form::Mechanical,
            }),
            integrator: (config.integrator).unwrap_or(if spheres {
                Integrator::Cf4
            } else {
                Integrator::Rk4
            }),
            iterations: config.iterations,
            dissipation: config.dissipation.unwrap_or(match driven {
                true if !spheres => Dissipation::Coulomb,
                false if momenta => Dissipation::None,
                _ => Dissipation::Viscous,
            }),
            input: config.input.unwrap_or(
                match spheres || system.port_width() > system.actuation().len() {
                    true => Input::Varying,
                    false => Input::Constant,
                },
            ),
        };
        check_count("substeps", config.substeps.unwrap_or(1))?;
        check_count("iterations", config.iterations)?;
        method.check()?;
        Ok(method)
    }

    pub fn check(&self) -> Result<(), ModelError> {
        let refuse = |key, cause: Option<&str>| {
            ModelError::check(cause.is_none(), key, cause.unwrap_or_default())
        };
        refuse("form", self.form_misfit())?;
        refuse("integrator", self.integrator_misfit())?;
        ModelError::check(
            !(self.spheres && self.dissipation == Dissipation::Coulomb),
            "dissipation",
            "\"coulomb\" acts on single joints, and spheres have none; use \"viscous\"",
        )
    }

    fn form_misfit(&self) -> Option<&'static str> {
        match self.form {
            Form::Chain if !self.spheres => Some(
                "\"chain\" needs sphere blocks; for joints use \"mechanical\" or \"separable\"",
            ),
            Form::Separable | Form::Mechanical if self.spheres => Some(
                "this form is for joints, and its mass matrix knows nothing of the links' lengths; \
                 on spheres use \"chain\" or \"general\"",
            ),
            Form::General if !self.momenta => Some(
                "\"general\" has no mass matrix to turn velocities into momenta; log momenta, or \
                 use \"mechanical\" for joints and \"chain\" for spheres",
            ),
            _ => None,
        }
    }

    fn integrator_misfit(&self) -> Option<&'static str> {
        use Integrator::{Cf4, LieEuler, Midpoint, Rattle, Verlet};
        match self.integrator {
            LieEuler | Cf4 if !self.spheres => Some(
                "Lie group methods turn the links of sphere blocks, and this state has none; use \
                 \"rk4\", \"verlet\" or \"midpoint\"",
            ),
            Rattle if !self.spheres => Some(
                "\"rattle\" enforces the lengths of sphere blocks, and this state has none; without \
                 constraints it is \"verlet\"",
            ),
            Rattle if self.form != Form::Chain => {
                Some("\"rattle\" needs the constant mass matrix of form = \"chain\"; use \"cf4\"")
            }
            Verlet | Midpoint if self.spheres => Some(
                "this method is symplectic on flat space only and would leave the spheres; use \
                 \"rattle\", which is symplectic there, or \"cf4\"",
            ),
            Verlet if self.form != Form::Separable => Some(
                "\"verlet\" needs H = T(p) + V(q); set form = \"separable\" if the mass matrix is \
                 constant, or use \"midpoint\", which is symplectic for any H",
            ),
            _ => None,
        }
    }
}

pub(crate) fn check_count(key: &'static str, count: usize) -> Result<(), ModelError> {
    ModelError::check((1..=64).contains(&count), key, format!("{count} is not 1 to 64"))
}
