//! Choices about a prior that least squares can make before any training.

use cotangent::smm::{Kind, Smm, SmmConfig};
use cotangent::state::Trajectory;
use cotangent_train::{Session, Split, TrainError};

use super::task::{Task, WORTHWHILE};

/// The most groups of whole runs that are held out in turn.
const FOLDS: usize = 3;
/// Reversing an input must bring the validation loss under this share.
const REVERSAL_GAIN: f64 = 0.5;

impl Task<'_> {
    /// The validation loss of the model that least squares gives.
    fn loss_of(&self, config: &SmmConfig, session: &Session) -> Result<f64, TrainError> {
        self.score(&self.rigged(&self.regress(config)?.0)?, self.training.horizon, session)
    }

    /// The input map with the columns reversed that push their joints the other way, if any clearly do.
    pub fn reversed_inputs(
        &self,
        config: &SmmConfig,
        session: &Session,
    ) -> Result<Option<Vec<Vec<f64>>>, TrainError> {
        let Some(mut map) = config.input.value.clone().filter(|_| config.input.kind == Kind::Fixed)
        else {
            return Ok(None);
        };
        let system = &self.rig.inner.system;
        let (responses, mut is_changed) = (super::servo::responses(&self.rig)?, false);
        for (row, speed) in map.iter_mut().zip(system.blocks().flat_map(|placed| placed.velocity)) {
            for (gain, _) in row
                .iter_mut()
                .zip(&responses)
                .filter(|(gain, response)| **gain * response[speed] < 0.0)
            {
                (*gain, is_changed) = (-*gain, true);
            }
        }
        let mut reversed = config.clone();
        reversed.input.value = Some(map);
        let is_better = is_changed
            && self.loss_of(&reversed, session)? < REVERSAL_GAIN * self.loss_of(config, session)?;
        Ok(reversed.input.value.filter(|_| is_better))
    }

    /// Whether the centres of mass that the prior has on an axis should stay there.
    ///
    /// Off the axis they also absorb an encoder's offset, which may differ from run to run. So they
    /// must help on runs that they were not fitted to.
    pub fn prefers_symmetry(
        &self,
        config: &SmmConfig,
        session: &Session,
    ) -> Result<bool, TrainError> {
        let symmetric = config.clone().with_symmetric(Some(true));
        let trained = |smm: Smm| smm.parameters().iter().filter(|p| p.trained).count();
        if trained(self.build(&symmetric, &[])?) == trained(self.build(config, &[])?) {
            return Ok(false);
        }
        let ratio = |task: &Task| {
            Ok::<_, TrainError>(task.loss_of(config, session)? / task.loss_of(&symmetric, session)?)
        };
        if ratio(self)? >= WORTHWHILE {
            return Ok(true);
        }
        let runs: Vec<&[Trajectory]> =
            self.split.train.chunk_by(|a, b| a.label() == b.label()).collect();
        let folds = if runs.len() > 1 { runs.len().min(FOLDS) } else { 0 };
        for fold in 0..folds {
            let half = |is_held: bool| {
                runs.iter()
                    .enumerate()
                    .filter(|(k, _)| (k * folds / runs.len() == fold) == is_held)
                    .flat_map(|(_, run)| run.to_vec())
                    .collect()
            };
            let split = Split { train: half(false), validation: half(true) };
            if ratio(&Task::new(
                config,
                &self.rig.rigging.config,
                &self.rig.plant,
                &split,
                &self.training,
                session,
            )?)? >= 1.0
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
