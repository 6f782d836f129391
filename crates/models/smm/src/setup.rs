//! What a model knows besides its weights.

use std::sync::Arc;

use cotangent_core::Plant;

use crate::joints::Joints;
use crate::learned::{Coordinates, Signature};
use crate::mechanism::{Limit, Load, Tree};
use crate::scales::Scales;
use crate::{Integrator, Kind, Mechanism, SmmConfig};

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
    /// The prior's geometry, if some part is computed from it.
    pub tree: Option<Arc<Tree>>,
    /// What each contact port holds, if they have been placed.
    pub loads: Vec<Load>,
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

    /// The kicks in a substep, of which a Runge–Kutta step counts as one.
    pub fn kicks(&self) -> usize {
        if self.config.integrator == Integrator::Split { self.config.kicks.unwrap_or(2) } else { 1 }
    }

    /// The length of one of them, in s.
    pub fn substep(&self) -> f64 {
        self.plant.period / (self.config.substeps.unwrap_or(1) * self.kicks()) as f64
    }

    /// The order in which the speeds are eliminated from the mass matrix.
    pub fn elimination(&self) -> Vec<usize> {
        let backwards = || (0..self.joints.count()).rev().collect();
        self.tree.as_ref().map_or_else(backwards, |tree| tree.elimination.clone())
    }

    /// In world axes, which are those of a fixed base.
    pub fn gravity(&self) -> [f64; 3] {
        self.joints.base.as_ref().map_or(self.config.gravity, |base| base.body.gravity)
    }

    pub fn has_floor(&self) -> bool {
        self.config.has_floor(&self.plant.system)
    }

    pub fn stops(&self) -> &[Limit] {
        self.config.stopped()
    }

    /// Whether learned forces take the ports as inputs.
    pub fn force_sees_ports(&self) -> bool {
        self.config.input.kind == Kind::Absent
    }

    /// Those of the mass matrix, the potential, the input map and the force.
    pub fn signatures(&self) -> [Signature; 4] {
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
