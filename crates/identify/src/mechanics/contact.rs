//! What the data says of contact before any training: the frame of logged forces, the height of the
//! floor, and which joints meet their stops.

use cotangent::machine::Setting;
use cotangent::ops::{in_f64, values};
use cotangent::smm::{ForceFrame, Kind, Limit, Smm, SmmConfig};
use cotangent::{Dynamics, Model};
use cotangent_fuse::{flatten, unflatten};
use cotangent_train::{Session, TrainError};

use super::start::least_squares;
use super::substeps::sample;
use super::task::{Task, WORTHWHILE, mechanics};
use crate::weights::Places;

/// The lowest foot is taken to stand on the floor in at least this share of a log,
const STANDING: f64 = 0.1;
/// and then to be this deep in it, in m.
const DEPTH: f64 = 0.003;
/// As shares of a joint's range: how near a log must come to a limit, and how far it may pass one.
const STOP_MARGINS: [f64; 2] = [0.005, 0.05];
/// A guessed place of the contact forces is wrong if it leaves this many times the error of none.
const MISPLACED: f64 = 1.5;
/// A balancing or falling robot parts from its log so quickly that rollouts last only this long, in s.
pub(super) const DURATION: f64 = 0.1;

/// Whether the model has contact ports that neither its links nor a given input map account for.
pub(super) fn has_unplaced_ports(model: &Smm) -> bool {
    let (config, system) = (model.config(), &model.plant().system);
    let mut gains =
        config.input.value.iter().flatten().flat_map(|row| &row[system.actuation().len()..]);
    !system.contact().is_empty()
        && config.contact.frame.is_none()
        && config.input.kind == Kind::Fixed
        && gains.all(|&gain| gain == 0.0)
}

impl Task<'_> {
    /// Makes the choices about contact that `given` leaves open.
    pub fn settle_contact(
        &self,
        given: &SmmConfig,
        settled: &mut SmmConfig,
        session: &Session,
    ) -> Result<(), TrainError> {
        self.locate_contact(given, settled)?;
        if settled.has_floor(&self.rig.inner.system) {
            let mut flying = settled.without_residuals();
            flying.mechanism.iter_mut().for_each(|mechanism| mechanism.remove_sites());
            // The links that were taken for feet may be those of a drone's arm.
            if given.contact.links.is_none()
                && self.loss_of(&flying, session)?
                    < self.loss_of(&settled.without_residuals(), session)?
            {
                (settled.mechanism, settled.contact.residual) = (flying.mechanism, Kind::Auto);
            }
        }
        if given.contact.stops.is_none() && settled.mass.kind == Kind::Analytic {
            self.find_stops(given, settled, session)?;
        }
        Ok(())
    }

    /// Finds the frame of logged forces, or else the height of the floor.
    pub fn locate_contact(
        &self,
        given: &SmmConfig,
        settled: &mut SmmConfig,
    ) -> Result<(), TrainError> {
        if settled.contact.frame.is_some() {
            self.place_forces(given, settled)?;
        }
        if settled.has_floor(&self.rig.inner.system) {
            self.find_floor(settled)?;
        }
        Ok(())
    }

    /// The same motions, from contacts whose parameters are no greater than those that act. Past that
    /// point a parameter has no effect, so training may leave it anywhere.
    pub fn with_acting_contact(&self, model: Model) -> Model {
        let (mut weights, places) = (flatten(&model), Places::of(&model));
        let smm = in_f64(mechanics(&model));
        for (dial, acting) in smm.acting_contact(&sample(&self.rig.data, 2000).state) {
            for (owner, weight) in places.of_dial(dial).enumerate() {
                if acting[owner] > 0.0 && acting[owner] < 0.99 * dial.values()[owner] {
                    weights[weight] = dial.weight_for(owner, acting[owner]) as f32;
                }
            }
        }
        unflatten(model, &weights)
    }

    /// Takes the frame and the sign with which the forces best balance the motion.
    fn place_forces(&self, given: &SmmConfig, settled: &mut SmmConfig) -> Result<(), TrainError> {
        let misfit = |config: &SmmConfig| {
            let solution = least_squares(&self.build(&config.without_residuals(), &[])?, self);
            Ok::<_, TrainError>(solution.map_or(f64::INFINITY, |solution| solution.misfit))
        };
        let frames = match given.contact.frame {
            Some(frame) => vec![frame],
            None if self.floats() => vec![ForceFrame::World, ForceFrame::Base, ForceFrame::Link],
            None => vec![ForceFrame::World, ForceFrame::Link],
        };
        let signs = given.contact.reversed.map_or(vec![false, true], |reversed| vec![reversed]);
        let (mut best, mut least) = (settled.clone(), f64::INFINITY);
        for (&frame, &reversed) in
            frames.iter().flat_map(|frame| signs.iter().map(move |sign| (frame, sign)))
        {
            let mut rival = settled.clone();
            (rival.contact.frame, rival.contact.reversed) = (Some(frame), Some(reversed));
            let found = misfit(&rival)?;
            if found < least {
                (best, least) = (rival, found);
            }
        }
        *settled = best;
        if given.contact.links.is_none() && given.contact.frame.is_none() && !self.floats() {
            let mut unplaced = settled.clone();
            (unplaced.contact.frame, unplaced.contact.reversed) = (None, None);
            unplaced.input.residual = Kind::Net;
            if unplaced.input.kind == Kind::Fixed && misfit(&unplaced)? + MISPLACED.ln() < least {
                *settled = unplaced;
            }
        }
        Ok(())
    }

    fn find_floor(&self, settled: &mut SmmConfig) -> Result<(), TrainError> {
        if !(settled.contact.floor.is_auto() || settled.contact.floor.is_open()) {
            return Ok(());
        }
        let heights =
            in_f64(&self.build(settled, &[])?).foot_heights(&sample(&self.rig.data, 2000).state);
        let mut lowest = heights.map(|heights| values(heights.min_dim(1))).unwrap_or(vec![0.0]);
        lowest.sort_unstable_by(f64::total_cmp);
        settled.contact.floor =
            Setting::Fit(vec![lowest[(STANDING * lowest.len() as f64) as usize] + DEPTH]);
        Ok(())
    }

    /// Gives stops to the joints that reach a limit and go no further, if that clearly helps.
    fn find_stops(
        &self,
        given: &SmmConfig,
        settled: &mut SmmConfig,
        session: &Session,
    ) -> Result<(), TrainError> {
        let is_joints =
            |placed: &cotangent::state::Placed| placed.position.len() == placed.velocity.len();
        let entries: Vec<_> =
            self.rig.inner.system.blocks().filter(is_joints).flat_map(|p| p.position).collect();
        let [least, most] =
            [self.rig.data.state.clone().min_dim(0), self.rig.data.state.clone().max_dim(0)]
                .map(values);
        let is_met = |&Limit { coordinate, lower, upper }: &Limit| {
            let passed =
                (most[entries[coordinate]] - upper).max(lower - least[entries[coordinate]]);
            (-STOP_MARGINS[0]..STOP_MARGINS[1]).contains(&(passed / (upper - lower)))
        };
        let mut stopped = settled.clone();
        stopped.mechanism.iter_mut().for_each(|mechanism| mechanism.limits.retain(is_met));
        (stopped.contact.stops, stopped.integrator) = (Some(true), given.integrator);
        // Settings such as momenta rule stops out.
        let Some(stopped) =
            self.build(&stopped, &[]).ok().filter(|model| !model.config().stopped().is_empty())
        else {
            return Ok(());
        };
        let [with, without] = [stopped.config(), settled]
            .map(|config| self.loss_of(&config.without_residuals(), session));
        if with? < WORTHWHILE * without? {
            settled.clone_from(stopped.config());
        }
        Ok(())
    }
}
