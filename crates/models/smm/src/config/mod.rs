//! The `[model]` table of `kind = "smm"`.

mod contact;
mod part;
mod settle;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cotangent_core::state::System;
use cotangent_core::{Architecture, Init, ModelError, Normalisation, Plant, Recipe, Transitions};
use serde::{Deserialize, Serialize};

pub use self::contact::{ContactConfig, ForceFrame};
use self::part::kind_or_table;
pub use self::part::{FrictionConfig, Kind, Part};
use crate::joints::Joints;
use crate::{Mechanism, Smm, file, mechanism, scales};

/// How the angles of a planar chain are measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Angles {
    /// Each from the link before it.
    #[default]
    Relative,
    /// Each from the vertical.
    Absolute,
}

/// Where a planar chain points when its angles are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Zero {
    /// It hangs.
    #[default]
    Down,
    /// It stands.
    Up,
}

/// Links that swing in a vertical plane, one for each angle in the state's order.
///
/// A prismatic joint in the state is a cart that carries them. A small positive angle moves the
/// first link's tip in the cart's positive direction.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainConfig {
    /// Each link's length from its joint to the next, in m. Analytic parts refine them.
    pub lengths: Vec<f64>,
    /// The cart's mass, if there is one, and then each link's, in kg. Default 1.
    pub masses: Option<Vec<f64>>,
    /// The distance from each link's joint to its centre of mass, in m. Default: half its length.
    pub centres: Option<Vec<f64>>,
    /// Each link's inertia about its centre of mass, in kg·m². Default: a uniform rod's.
    pub inertias: Option<Vec<f64>>,
    /// Default: relative.
    #[serde(default)]
    pub angles: Angles,
    /// Default: down.
    #[serde(default)]
    pub zero: Zero,
}

cotangent_core::builders!(new ChainConfig {
    with_lengths(lengths: Vec<f64>),
    with_masses(masses: Option<Vec<f64>>),
    with_centres(centres: Option<Vec<f64>>),
    with_inertias(inertias: Option<Vec<f64>>),
    with_angles(angles: Angles),
    with_zero(zero: Zero),
});

/// How the equation of motion is stepped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Integrator {
    /// `Split` for a floating base or predicted contact. `fit` also takes it for a URDF with three or
    /// more joints. Otherwise `Rk4`.
    #[default]
    Auto,
    /// The classical Runge–Kutta method, of order 4.
    Rk4,
    /// A method of order 2 that works out the mass matrix once in a substep, and not four times.
    Split,
}

/// The weights `origin + Σ zᵢ directionᵢ` of the links, to which a fit confines them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[doc(hidden)]
pub struct Subspace {
    pub origin: Vec<f64>,
    pub directions: Vec<Vec<f64>>,
}

/// Settings of [`Smm`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SmmConfig {
    /// A URDF or MJCF file that describes the mechanism. [`resolve`](Self::resolve) reads it.
    pub urdf: Option<String>,
    /// The position column of each URDF joint; joints left out are locked at zero. Default: by
    /// name where the columns hold the joints' names, otherwise in the tree's order.
    pub joints: BTreeMap<String, String>,
    /// A planar chain, in place of a URDF.
    pub chain: Option<ChainConfig>,
    /// Gravity in the frame of a fixed base, in m/s². Default `[0, 0, -9.81]`. A floating base has
    /// that of its block.
    pub gravity: [f64; 3],
    /// Whether a coordinate of a centre of mass that the prior gives as zero stays zero. Freed, it
    /// also absorbs an encoder's offset, which may differ in the next log. Default: false, and
    /// `fit` makes it true unless the validation loss is then clearly higher.
    pub symmetric: Option<bool>,
    /// Whether analytic parts refine the distances between the joints: a URDF's by up to a tenth,
    /// and a chain's without limit. Default: true, but `fit` keeps those of a URDF with three or more
    /// joints or a floating base.
    pub refine_lengths: Option<bool>,
    /// The link of the URDF that carries a payload. All links then keep their given inertias, and the
    /// payload's mass, centre and inertia are fitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<String>,
    /// Feet, loads and joint stops.
    #[serde(skip_serializing_if = "ContactConfig::is_default")]
    pub contact: ContactConfig,
    /// For each actuation column, the joint that it drives, by URDF name or position column.
    /// Default: by name, or else all joints in order; with another number of columns, the input map is learned.
    pub actuated: Option<Vec<String>>,
    /// The mass matrix `M(q)`.
    #[serde(deserialize_with = "kind_or_table")]
    pub mass: Part,
    /// The potential energy `V(q)`.
    #[serde(deserialize_with = "kind_or_table")]
    pub potential: Part,
    /// The input map `B(q)`; analytic and fixed ones are constant.
    #[serde(deserialize_with = "kind_or_table")]
    pub input: Part,
    /// Other forces `F(q, v)`, which may add energy; analytic and fixed ones are constant. If the
    /// input map is absent, learned ones see the ports too.
    #[serde(deserialize_with = "kind_or_table")]
    pub force: Part,
    /// Joint friction.
    pub friction: FrictionConfig,
    /// Hidden layers of each net. Default 2. More fit finer detail and train more slowly.
    pub layers: usize,
    /// Units in each. Default 32. More fit finer detail and overfit sooner.
    pub width: usize,
    /// Whether learned parts repeat after a whole turn of an angle. Default true. A spring that
    /// winds up needs false.
    pub periodic: bool,
    /// Whether the inputs and outputs of learned parts are scaled by the training data. Default
    /// true; the paper's nets are not.
    pub normalise: bool,
    /// What is added to the diagonal of a mass net's factor `L`. Default 1; the paper adds 10.
    pub diagonal_offset: f64,
    /// Default: auto.
    pub integrator: Integrator,
    /// The even number of parts into which the split integrator cuts a substep for motors, friction
    /// and contact. Default: 2, or 4 with predicted contact, which `fit` raises for stiff friction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kicks: Option<usize>,
    /// The integrator's steps in one model step. Default: 1, which `fit` raises for a stiff or fast
    /// system. Time grows in proportion.
    pub substeps: Option<usize>,
    /// The mechanism that [`resolve`](Self::resolve) read from the URDF.
    pub mechanism: Option<Mechanism>,
    /// Set by `fit` while it works.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub subspace: Option<Subspace>,
}

cotangent_core::builders!(new SmmConfig {
    with_urdf(urdf: Option<String>),
    with_joints(joints: BTreeMap<String, String>),
    with_chain(chain: Option<ChainConfig>),
    with_gravity(gravity: [f64; 3]),
    with_symmetric(symmetric: Option<bool>),
    with_refine_lengths(refine_lengths: Option<bool>),
    with_payload(payload: Option<String>),
    with_contact(contact: ContactConfig),
    with_integrator(integrator: Integrator),
    with_kicks(kicks: Option<usize>),
    with_actuated(actuated: Option<Vec<String>>),
    with_mass(mass: Part),
    with_potential(potential: Part),
    with_input(input: Part),
    with_force(force: Part),
    with_friction(friction: FrictionConfig),
    with_layers(layers: usize),
    with_width(width: usize),
    with_periodic(periodic: bool),
    with_normalise(normalise: bool),
    with_diagonal_offset(diagonal_offset: f64),
    with_substeps(substeps: Option<usize>),
});

impl Default for SmmConfig {
    fn default() -> Self {
        Self {
            urdf: None,
            joints: BTreeMap::new(),
            chain: None,
            gravity: [0.0, 0.0, -9.81],
            symmetric: None,
            refine_lengths: None,
            payload: None,
            contact: ContactConfig::default(),
            integrator: Integrator::Auto,
            kicks: None,
            subspace: None,
            actuated: None,
            mass: Part::default(),
            potential: Part::default(),
            input: Part::default(),
            force: Part::default(),
            friction: FrictionConfig::default(),
            layers: 2,
            width: 32,
            periodic: true,
            normalise: true,
            diagonal_offset: 1.0,
            substeps: None,
            mechanism: None,
        }
    }
}

impl SmmConfig {
    /// The same settings with no residual. That model's weights are the first of this one's.
    #[doc(hidden)]
    pub fn without_residuals(&self) -> Self {
        let mut plain = self.clone();
        plain.parts_mut().into_iter().for_each(|part| part.residual = Kind::Absent);
        plain.friction.learned = Kind::Absent;
        if plain.contact.residual == Kind::Net {
            plain.contact.residual = Kind::Auto;
        }
        plain
    }

    pub(crate) fn parts(&self) -> [(&'static str, &Part); 4] {
        [
            ("mass", &self.mass),
            ("potential", &self.potential),
            ("input", &self.input),
            ("force", &self.force),
        ]
    }

    pub(crate) fn parts_mut(&mut self) -> [&mut Part; 4] {
        [&mut self.mass, &mut self.potential, &mut self.input, &mut self.force]
    }

    pub(crate) fn angles(&self) -> Angles {
        self.chain.as_ref().map_or(Angles::Relative, |chain| chain.angles)
    }
}

impl Architecture for SmmConfig {
    type Model = Smm;

    fn recipe(&self) -> Recipe {
        Recipe::Mechanics
    }

    fn files(&self, base: &Path) -> Vec<PathBuf> {
        self.urdf.iter().filter_map(|path| file::locate(path, base).ok()).collect()
    }

    /// Reads the URDF, if one is named, into [`mechanism`](Self::mechanism), and gives each actuation
    /// column the joint that it names.
    fn resolve(&mut self, base: &Path, system: &System) -> Result<(), ModelError> {
        if let Some(path) = &self.urdf {
            Joints::new(system, Angles::Relative)?;
            let path = file::locate(path, base).map_err(|unset| ModelError {
                key: "urdf",
                cause: format!("\"{path}\": {unset}"),
            })?;
            let refusal = |cause| file::refusal(&path, cause);
            let robot = file::parse(&file::read_description(&path)?).map_err(refusal)?;
            self.mechanism = Some(mechanism::assemble(&robot, self, system, refusal)?);
        }
        self.place_inputs_by_name(system)
    }

    fn resolved(&self) -> serde_json::Value {
        // A checkpoint of format version 1 knows a mechanism on a fixed base by its links alone.
        let identity =
            |mechanism: &Mechanism| match mechanism.floating || !self.contact.is_default() {
                true => mechanism.clone(),
                false => Mechanism::of(mechanism.links.clone()),
            };
        serde_json::json!(self.mechanism.as_ref().map(identity))
    }

    fn map_paths(&mut self, replace: &dyn Fn(&str) -> String) {
        self.urdf = self.urdf.as_deref().map(replace);
    }

    fn has_prior(&self) -> bool {
        self.urdf.is_some() || self.chain.is_some() || self.mechanism.is_some()
    }

    fn scalable_parts(&self) -> &'static [&'static str] {
        &["mass", "potential", "viscous", "coulomb"]
    }

    fn normalisation(&self, plant: &Plant, data: &Transitions) -> Normalisation {
        scales::measure(Joints::new(&plant.system, self.angles()).ok(), plant.period, data)
    }

    fn init(
        &self,
        plant: &Plant,
        normalisation: &Normalisation,
        init: &mut Init,
    ) -> Result<Smm, ModelError> {
        let joints = Joints::new(&plant.system, self.angles())?;
        Smm::new(self.settled(&plant.system, &joints)?, plant, joints, normalisation, init)
    }
}
