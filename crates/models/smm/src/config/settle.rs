//! Checks the settings against the system and makes every automatic choice.

use cotangent_core::state::System;
use cotangent_core::state::names::pair_by_name;
use cotangent_core::{Architecture, ModelError};

use super::{Integrator, Kind, Part, SmmConfig};
use crate::joints::Joints;
use crate::mechanism;

/// Fourier series are the default up to this many joints.
const MOST_FOURIER_JOINTS: usize = 5;
/// For the input map they are the default up to this many joints and ports.
const MOST_FOURIER_INPUT: (usize, usize) = (3, 4);
const MOST_SUBSTEPS: usize = 64;

impl SmmConfig {
    /// The settings with no automatic kind, a chain built into `mechanism`, and the value of a
    /// fixed input map spelled out.
    pub(crate) fn settled(&self, system: &System, joints: &Joints) -> Result<Self, ModelError> {
        let mut settled = self.clone();
        self.check_numbers()?;
        if let Some(chain) = &self.chain {
            ModelError::check(self.urdf.is_none(), "chain", "give a chain or a urdf, not both")?;
            let cause = "needs model.urdf; a chain's contact ports act at its tip";
            ModelError::check(self.contact.links.is_none(), "contact.links", cause)?;
            let has_tip = !system.contact().is_empty();
            settled.mechanism = Some(mechanism::build_chain(chain, joints, has_tip)?);
        }
        match &settled.mechanism {
            Some(mechanism) => mechanism.check(joints)?,
            None => {
                let cause = "has not been read: call SmmConfig::resolve first";
                ModelError::check(self.urdf.is_none(), "urdf", cause)?;
                let cause = "is needed for a floating base; without one use kind = \"calisym\"";
                ModelError::check(joints.base.is_none(), "urdf", cause)?;
            }
        }
        let mapped = self.joints.is_empty() || self.urdf.is_some();
        ModelError::check(mapped, "joints", "names a URDF's joints, and there is no model.urdf")?;

        // A series in an angle that does not repeat is a low polynomial, which cannot hold gravity.
        let repeats = self.periodic || !joints.revolute.contains(&true);
        let few = joints.count() <= MOST_FOURIER_JOINTS;
        let learned = if few && repeats { Kind::Fourier } else { Kind::Net };
        let rigid = if self.has_prior() { Kind::Analytic } else { learned };
        settled.mass.kind = self.mass.kind.or(rigid);
        settled.potential.kind = self.potential.kind.or(rigid);
        settled.force.kind = self.force.kind.or(Kind::Absent);
        settled.friction.viscous = self.friction.viscous.or(Kind::Analytic);
        settled.friction.coulomb = self.friction.coulomb.or(Kind::Analytic);
        settled.settle_contact(system)?;
        settled.settle_input(system, joints, learned)?;
        settled.settle_integrator(system, joints)?;
        settled.check_payload()?;
        settled.check_kinds()?;
        check_value("input", &settled.input, joints.count(), system.port_width())?;
        check_value("force", &settled.force, 1, joints.count())?;
        Ok(settled)
    }

    fn settle_integrator(&mut self, system: &System, joints: &Joints) -> Result<(), ModelError> {
        let (floats, touches) =
            (joints.base.is_some(), self.has_floor(system) || !self.stopped().is_empty());
        if self.integrator == Integrator::Auto {
            self.integrator = if floats || touches { Integrator::Split } else { Integrator::Rk4 };
        }
        let is_split = self.integrator == Integrator::Split;
        let cause = "must be \"split\" for a floating base, a floor or joint stops";
        ModelError::check(is_split || !(floats || touches), "integrator", cause)?;
        let cause = "\"split\" needs velocities, and angles that are relative";
        ModelError::check(
            !is_split || !joints.momentum && joints.is_relative(),
            "integrator",
            cause,
        )?;
        ModelError::check(
            is_split || self.kicks.is_none(),
            "kicks",
            "needs integrator = \"split\"",
        )?;
        self.kicks = self.kicks.or(touches.then_some(4));
        let kicks = self.kicks.unwrap_or(2);
        let cause = format!("{kicks} is not an even number from 2 to {MOST_SUBSTEPS}");
        ModelError::check(
            kicks.is_multiple_of(2) && (2..=MOST_SUBSTEPS).contains(&kicks),
            "kicks",
            cause,
        )?;
        if floats {
            let is_rigid = |part: &Part| part.kind.is_formula();
            let cause = "must be analytic or fixed for a floating base";
            ModelError::check(is_rigid(&self.potential), "potential", cause)?;
            let cause = "takes no residual for a floating base";
            ModelError::check(self.mass.residual == Kind::Absent, "mass", cause)?;
            let cause = "is not supported for a floating base";
            ModelError::check(self.friction.sticks != Some(true), "friction.sticks", cause)?;
            self.friction.sticks = Some(false);
        }
        Ok(())
    }

    fn check_payload(&mut self) -> Result<(), ModelError> {
        if self.payload.is_none() {
            return Ok(());
        }
        let last = self.mechanism.as_ref().and_then(|mechanism| mechanism.links.last());
        let is_carried = last.is_some_and(|link| link.is_rigid() && link.parent.is_some());
        ModelError::check(is_carried, "payload", "names a link, and there is no model.urdf")?;
        let is_fitted = [self.mass.kind, self.potential.kind] == [Kind::Analytic; 2];
        let cause = "holds the links by itself, and needs a mass and a potential that are analytic";
        ModelError::check(is_fitted, "payload", cause)?;
        self.refine_lengths = Some(false);
        Ok(())
    }

    fn settle_input(
        &mut self,
        system: &System,
        joints: &Joints,
        learned: Kind,
    ) -> Result<(), ModelError> {
        let (ports, motors) = (system.port_width(), system.actuation().len());
        let driven = self.driven_joints(motors, joints)?;
        let given = self.actuated.is_some() || self.input.value.is_some();
        if ports == 0 {
            self.input = Kind::Absent.into();
            return Ok(());
        }
        let few = joints.count() <= MOST_FOURIER_INPUT.0 && ports <= MOST_FOURIER_INPUT.1;
        if self.input.kind == Kind::Auto {
            let has_contact = motors < ports && self.contact.frame.is_none();
            let varying = if few { learned } else { Kind::Net };
            self.input.kind = if given || (self.has_prior() && driven.is_some()) {
                Kind::Fixed
            } else if has_contact || varying == Kind::Fourier && !self.has_prior() {
                varying
            } else {
                Kind::Analytic
            };
            // Nothing says where contact forces act, so their columns have to be learned.
            let unplaced = has_contact && self.input.value.is_none();
            if unplaced && self.input.kind == Kind::Fixed && self.input.residual == Kind::Absent {
                self.input.residual = Kind::Net;
            }
        }
        let unused = self.actuated.is_some() && !self.input.kind.is_formula();
        ModelError::check(!unused, "actuated", "needs an input map that is fixed or analytic")?;
        if self.input.value.is_none() && (self.input.kind == Kind::Fixed || self.actuated.is_some())
        {
            let driven = driven.ok_or_else(|| ModelError {
                key: "actuated",
                cause: format!(
                    "must list the joint that each of the {motors} actuation columns drives, \
                     out of {}",
                    joints.names.join(", ")
                ),
            })?;
            let row =
                |joint| (0..ports).map(|k| f64::from(driven.get(k) == Some(&joint))).collect();
            self.input.value = Some((0..joints.count()).map(row).collect());
        }
        Ok(())
    }

    /// Sets `actuated` where a prior would otherwise get its torques in an order that their names deny.
    pub(super) fn place_inputs_by_name(&mut self, system: &System) -> Result<(), ModelError> {
        let is_open = self.actuated.is_none()
            && self.input.value.is_none()
            && (self.input.kind == Kind::Auto || self.input.kind.is_formula());
        if !(self.has_prior() && is_open) {
            return Ok(());
        }
        let (joints, inputs) = (Joints::new(system, self.angles())?.names, system.actuation());
        let named = pair_by_name(&joints, inputs);
        let is_misplaced = |&k: &usize| named[k].is_some_and(|joint| joint != k);
        let Some(first) =
            (0..inputs.len()).find(is_misplaced).filter(|_| inputs.len() == joints.len())
        else {
            return Ok(());
        };
        self.actuated = named.iter().map(|joint| Some(joints[(*joint)?].clone())).collect();
        let cause = format!(
            "\"{}\" stands in the place of \"{}\" and is named after another joint: list the joint that \
             each actuation column drives",
            inputs[first], joints[first]
        );
        ModelError::check(self.actuated.is_some(), "actuated", cause)
    }

    /// The joint that each actuation column drives, if that is known.
    fn driven_joints(
        &self,
        motors: usize,
        joints: &Joints,
    ) -> Result<Option<Vec<usize>>, ModelError> {
        let Some(names) = &self.actuated else {
            return Ok((motors == joints.count()).then(|| (0..motors).collect()));
        };
        let cause = format!("lists {} joints for {motors} actuation columns", names.len());
        ModelError::check(names.len() == motors, "actuated", cause)?;
        let find = |name: &String| {
            let by_column = joints.names.iter().position(|column| column == name);
            by_column.or_else(|| self.mechanism.as_ref()?.coordinate_of(name)).ok_or_else(|| {
                let cause = format!(
                    "\"{name}\" is neither a moving URDF joint nor one of the position columns {}",
                    joints.names.join(", ")
                );
                ModelError { key: "actuated", cause }
            })
        };
        names.iter().map(find).collect::<Result<_, _>>().map(Some)
    }

    fn check_numbers(&self) -> Result<(), ModelError> {
        let positive = |key, value: f64| {
            let cause = format!("{value} is not a positive number");
            ModelError::check((1e-12..1e12).contains(&value), key, cause)
        };
        positive("diagonal_offset", self.diagonal_offset)?;
        positive("friction.coulomb_speed", self.friction.coulomb_speed.unwrap_or(1.0))?;
        let finite = self.gravity.iter().all(|g| g.abs() < 1e12);
        ModelError::check(finite, "gravity", format!("{:?} is not finite", self.gravity))?;
        let substeps = self.substeps.unwrap_or(1);
        let cause = format!("{substeps} is not 1 to {MOST_SUBSTEPS}");
        ModelError::check((1..=MOST_SUBSTEPS).contains(&substeps), "substeps", cause)
    }

    fn check_kinds(&self) -> Result<(), ModelError> {
        let addable = |kind: Kind| kind.is_learned() || kind == Kind::Absent;
        let choices = "must be \"net\", \"fourier\" or \"absent\"";
        for (key, part) in self.parts() {
            ModelError::check(addable(part.residual), key, format!("its residual {choices}"))?;
            let stray = part.terms.is_some() && part.kind != Kind::Fourier;
            ModelError::check(!stray, key, "only a Fourier series has terms")?;
        }
        for (key, part) in &self.parts()[..2] {
            let cause = "needs model.urdf or model.chain to be analytic or fixed";
            ModelError::check(self.has_prior() || !part.kind.is_formula(), key, cause)?;
            let cause = "takes its values from model.urdf or model.chain, and has no `value`";
            ModelError::check(part.value.is_none(), key, cause)?;
        }
        ModelError::check(
            self.mass.residual == Kind::Absent || self.mass.kind.is_formula(),
            "mass",
            "can have a residual only if it is analytic or fixed",
        )?;
        ModelError::check(addable(self.friction.learned), "friction.learned", choices)?;
        let frictions = [
            ("friction.viscous", self.friction.viscous),
            ("friction.coulomb", self.friction.coulomb),
        ];
        for (key, kind) in frictions {
            let cause = "must be \"analytic\", \"fixed\" or \"absent\"; see friction.learned";
            ModelError::check(!kind.is_learned(), key, cause)?;
            let cause = "needs model.urdf to be fixed";
            ModelError::check(kind != Kind::Fixed || self.urdf.is_some(), key, cause)?;
        }
        Ok(())
    }
}

fn check_value(
    key: &'static str,
    part: &Part,
    rows: usize,
    width: usize,
) -> Result<(), ModelError> {
    let Some(value) = &part.value else {
        return ModelError::check(part.kind != Kind::Fixed, key, "needs a `value` to be fixed");
    };
    ModelError::check(part.kind.is_formula(), key, "has a `value` only if fixed or analytic")?;
    let fits = |row: &Vec<f64>| row.len() == width && row.iter().all(|x| x.abs() < 1e30);
    let cause = format!("its `value` must be {rows} rows of {width} finite numbers");
    ModelError::check(value.len() == rows && value.iter().all(fits), key, cause)
}
