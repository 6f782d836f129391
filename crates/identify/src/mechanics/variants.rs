//! Choices about a prior that least squares can make before any training.

use cotangent::smm::{Kind, Smm, SmmConfig};
use cotangent_train::{Session, TrainError};

use super::task::Task;

/// A centre of mass that leaves its axis must bring the validation loss under this share. It also
/// absorbs an encoder's offset, which gains about a fifth and differs in the next session's log.
const ASYMMETRY_GAIN: f64 = 0.7;
/// Reversing an input must bring the validation loss under this share.
const REVERSAL_GAIN: f64 = 0.5;

impl Task<'_> {
    /// The validation loss of the model that least squares gives.
    pub fn loss_of(&self, config: &SmmConfig, session: &Session) -> Result<f64, TrainError> {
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
        Ok(self.loss_of(config, session)? >= ASYMMETRY_GAIN * self.loss_of(&symmetric, session)?)
    }
}
