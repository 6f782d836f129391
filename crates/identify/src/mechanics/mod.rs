//! How a structured mechanical model is started, and the stages in which it is trained.
//!
//! 1. A prior's parameters start from least squares on the filtered inverse dynamics, and a
//!    Fourier series keeps only the terms that the data asks for.
//! 2. The structure search adds the parts that the data asks for, and the terms are chosen again.
//! 3. That model is refined on rollouts.
//! 4. Residuals are added at zero and trained, and stay only if the validation loss falls.

mod contact;
mod equations;
mod findings;
mod identified;
mod refinement;
mod remarks;
mod selection;
mod servo;
mod start;
mod substeps;
mod task;
mod variants;

use cotangent::machine::MachineConfig;
use cotangent::smm::{Integrator, Kind, Smm, SmmConfig};
use cotangent::{Architecture, Model, Plant};
use cotangent_train::{Fitted, Refine, Session, Split, TrainConfig, TrainError, fit};

pub use self::findings::{parameter_sums, withhold_parameters};
use self::task::{Task, WORTHWHILE, mechanics};
use crate::rig::{Rig, through};
use crate::search::{self, Wanted};

/// A start whose validation loss is under this is exact, and no part is looked for.
const EXACT_LOSS: f64 = 1e-4;
/// A term that is missing can hide a part, so up to this many Fourier terms are all kept in a search.
const FEW_TERMS: usize = 24;
/// With more, the search and the choice of terms take turns this often.
const PASSES: usize = 2;
/// From this many joints on, a URDF is that of a robot, whose geometry is known and whose inertias no
/// log determines in full.
const ROBOT_JOINTS: usize = 3;
/// Its hundred or so parameters are refined on windows with this many steps in all.
const ROBOT_STEPS_IN_LOSS: usize = 50_000;

/// Builds and trains a model with a mass matrix, a potential and forces.
pub(super) fn identify(
    config: &SmmConfig,
    machine: MachineConfig,
    wanted: &Wanted,
    plant: &Plant,
    split: &Split,
    training: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<Model>, TrainError> {
    let (config, machine, mut task) =
        servo::settle(config, &machine, plant, split, training, session)?;
    let mut settled = task.build(&config, &[])?.config().clone();
    // A checkpoint of format version 1 holds the weights of a model that was fitted without these.
    if session.allows_search() {
        task.suit_robot(&config, &mut settled);
        task.settle_contact(&config, &mut settled, session)?;
    }
    if config.has_prior() && config.input.value.is_none() && !machine.actuator.servo.is_present() {
        settled.input.value =
            task.reversed_inputs(&settled.without_residuals(), session)?.or(settled.input.value);
    }
    // Trained without the residual that stands for such forces, the other parts would absorb them.
    let is_whole =
        session.allows_search() && contact::has_unplaced_ports(&task.build(&settled, &[])?);
    task.confines |= is_whole;
    let mut plain = if is_whole { settled.clone() } else { settled.without_residuals() };
    if has_net(&plain) {
        let found =
            search::on_linear(&config.clone().into(), machine, wanted, plant, split, session)?;
        task = Task::new(&config, &found, plant, split, training, session)?;
    }

    let mut start = task.start(&plain, session)?;
    start.is_near &= !is_whole;
    session.keep_interim(start.model.clone());
    if plain.has_floor(&plant.system) || !plain.stopped().is_empty() {
        start.model = task.land(start.model, session)?;
    }
    let is_searched =
        !has_net(&plain) && !is_whole && task.search(&mut start, &plain, wanted, session)?;
    session.keep_interim(start.model.clone());
    let mut fitted = task.finish(start.clone(), session)?;
    while let Some(finer) =
        substeps::finer(&task, mechanics(&fitted.model))?.filter(|_| config.substeps.is_none())
    {
        plain.substeps = Some(finer);
        if is_searched || task.confines {
            let finer = mechanics(&fitted.model).config().clone().with_substeps(Some(finer));
            start.model = task.changed(&fitted.model, finer)?;
        } else {
            start = task.start(&plain, session)?;
        }
        let rival = task.finish(start.clone(), session)?;
        let loss = task.score(&rival.model, Some(fitted.horizon), session)?;
        if rival.failure.is_some() || loss >= WORTHWHILE * fitted.validation_loss {
            break;
        }
        fitted = rival;
    }
    if !is_whole && settled != settled.without_residuals() {
        fitted = task.try_residuals(fitted, &settled, session)?;
    }
    fitted.model = task::unconfined(fitted.model)?;
    Ok(fitted)
}

/// The best model of an identification that was stopped, with its validation loss.
///
/// # Errors
/// If the data does not suit it.
pub fn interim_fit(
    split: &Split,
    training: &TrainConfig,
    session: &mut Session,
) -> Result<Option<Fitted<Model>>, TrainError> {
    let Some(model) = session.take_interim::<Model>() else { return Ok(None) };
    let scoring = TrainConfig { steps: Some(0), refine: Refine::None, ..training.clone() };
    let mut fitted = fit(task::unconfined(model)?, split, &scoring, &mut Session::default())?;
    fitted
        .findings
        .push("The fit was stopped, and this is the best model that it had found.".into());
    Ok(Some(fitted))
}

fn has_net(config: &SmmConfig) -> bool {
    [&config.mass, &config.potential, &config.input, &config.force]
        .iter()
        .any(|part| part.kind == Kind::Net)
}

/// A model that is ready for training on rollouts.
#[derive(Clone)]
struct Start {
    model: Model,
    /// Whether least squares has put its weights near their optimum.
    is_near: bool,
    /// The Fourier terms from which its own were chosen.
    offered: usize,
}

impl<'a> Task<'a> {
    fn new(
        config: &SmmConfig,
        machine: &MachineConfig,
        plant: &Plant,
        split: &'a Split,
        training: &TrainConfig,
        session: &Session,
    ) -> Result<Self, TrainError> {
        let rig = Rig::new(machine, config.scalable_parts(), plant, split)?;
        let normalisation = config.normalisation(&rig.inner, &rig.data);
        Ok(Self {
            split,
            rig,
            training: training.clone(),
            normalisation,
            stop: session.stop_flag(),
            confines: false,
            regressed: Default::default(),
        })
    }

    /// Makes the choices that suit a robot, where `given` leaves them open.
    fn suit_robot(&mut self, given: &SmmConfig, settled: &mut SmmConfig) {
        let system = &self.rig.inner.system;
        let has_velocities = system.blocks().all(|placed| !placed.block.momentum);
        let is_large = system.state_width() >= 2 * ROBOT_JOINTS && has_velocities;
        if !(given.urdf.is_some() && is_large && settled.mass.kind == Kind::Analytic) {
            return;
        }
        if given.integrator == Integrator::Auto {
            settled.integrator = Integrator::Split;
        }
        settled.refine_lengths = settled.refine_lengths.or(Some(false));
        settled.symmetric = settled.symmetric.or(Some(false));
        settled.friction.sharp = settled.friction.sharp.or(Some(true));
        self.training.steps_in_loss = Some(ROBOT_STEPS_IN_LOSS);
        self.confines = true;
        if self.floats() || settled.has_floor(system) {
            let steps = (contact::DURATION / self.rig.inner.period).round().clamp(4.0, 64.0);
            self.training.horizon = self.training.horizon.or(Some(steps as usize));
        }
    }

    /// Stable mechanics, and whether least squares gave their weights.
    fn regress(&self, config: &SmmConfig) -> Result<(Smm, bool), TrainError> {
        if let Some((_, known)) = self.regressed.borrow().iter().find(|known| known.0 == *config) {
            return Ok(known.clone());
        }
        let given = self.build(config, &[])?;
        let solution = start::least_squares(&given, self);
        let mut weights = solution.as_ref().map_or(Vec::new(), |solution| solution.weights.clone());
        let (mut stable, needed) =
            (config.clone(), || self.build(config, &weights).map(|m| substeps::stable(self, &m)));
        match config.integrator {
            Integrator::Split if config.substeps.is_none() => {
                stable.kicks = Some((2 * needed()?).max(config.kicks.unwrap_or(0)));
            }
            Integrator::Split => {}
            _ if config.substeps.is_none() => stable.substeps = Some(needed()?),
            _ => {}
        }
        let links = given.link_weights().len();
        stable.subspace = solution
            .as_ref()
            .filter(|_| self.confines && links > 0)
            .and_then(|found| found.subspace(links));
        if let Some(subspace) = &mut stable.subspace {
            if contact::has_unplaced_ports(&given) {
                subspace.directions.clear();
            }
            weights.splice(..links, vec![0.0; subspace.directions.len()]);
        }
        let found = (self.build(&stable, &weights)?, solution.is_some());
        self.regressed.borrow_mut().push((config.clone(), found.clone()));
        Ok(found)
    }

    /// Starts a model that has no residual.
    fn start(&self, config: &SmmConfig, session: &mut Session) -> Result<Start, TrainError> {
        let (smm, is_near) = self.regress(config)?;
        let mut model = self.rigged(&smm)?;
        if is_near && config.symmetric.is_none() && self.prefers_symmetry(config, session)? {
            model = self.rigged(&self.regress(&config.clone().with_symmetric(Some(true)))?.0)?;
        }
        let offered = smm.open_terms().iter().flatten().count();
        let selected = if offered > 0 && !has_net(config) {
            selection::select(self, &model, session)?
        } else {
            None
        };
        // A start that was cut short must not reach the checkpoint.
        session.check_stop()?;
        Ok(Start {
            is_near: is_near || selected.is_some(),
            model: selected.unwrap_or(model),
            offered,
        })
    }

    /// Adds the parts that the data asks for, and says whether there were any.
    fn search(
        &mut self,
        start: &mut Start,
        config: &SmmConfig,
        wanted: &Wanted,
        session: &mut Session,
    ) -> Result<bool, TrainError> {
        let is_exact =
            || Ok::<_, TrainError>(self.score(&start.model, None, session)? < EXACT_LOSS);
        if wanted.is_nothing() || wanted.required.is_empty() && is_exact()? {
            return Ok(false);
        }
        let (further, mut passes, is_few) = (wanted.further(), 0, start.offered <= FEW_TERMS);
        // One joint's inertia is nearly always constant. While parts are missing, a series in its place
        // falls towards zero somewhere, and no step then moves on.
        let mut searched = config.clone();
        if config.mass.kind == Kind::Fourier && self.rig.inner.system.state_width() == 2 {
            searched.mass.degree = config.mass.degree.or(Some(0));
        }
        while passes < if is_few { 1 } else { PASSES } {
            let wanted = if passes == 0 { wanted } else { &further };
            let model = if is_few {
                selection::reopened(self, &start.model, &searched)?.0
            } else {
                start.model.clone()
            };
            let Some(found) = search::search(&model, wanted, self.split, session)? else { break };
            start.model = selection::reselect(self, &found, config, session)?;
            passes += 1;
        }
        session.check_stop()?;
        if passes > 0 {
            start.is_near = true;
            self.rig.seen = through(start.model.machine(), &self.rig.plant, self.split)?;
            self.rig.data = self.rig.seen.transitions(&self.rig.inner.system)?;
            self.regressed.take();
            self.discount_estimates();
        }
        Ok(passes > 0)
    }

    fn finish(&self, start: Start, session: &mut Session) -> Result<Fitted<Model>, TrainError> {
        let mut fitted = if start.is_near {
            self.refine(start.model, session)?
        } else {
            self.watched(start.model, session, |model, session| {
                fit(model, self.split, &self.training, session)
            })?
        };
        fitted.model = self.with_acting_contact(fitted.model);
        let information = start::information(mechanics(&fitted.model), self);
        findings::describe(&mut fitted, information, start.offered);
        Ok(fitted)
    }
}
