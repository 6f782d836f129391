//! What a trained model's machine measures, and how noisy that is, from the fit's own errors.

use cotangent_control::{ControlModel, Sensing};

use crate::error::Error;
use crate::learner::Trainable;
use crate::trained::Trained;

/// The model's drift is taken from its errors after this time, in s.
const DRIFT_TIME: f64 = 0.25;

impl<M: Trainable> Trained<M> {
    /// The columns that the logs had, with the noise that the fit found. A model that was stored
    /// without those is taken to measure its whole state exactly.
    ///
    /// # Errors
    /// If the stored intervals are damaged.
    pub fn sensing(&self, model: &ControlModel) -> Result<Sensing, Error> {
        let (mut sensing, plant) = (Sensing::exact(model), model.plant());
        let Ok(record) = &self.record else { return Ok(sensing) };
        sensing.measured = record.reader.logged_entries(&plant.system);
        let Some(interval) = self.interval()? else { return Ok(sensing) };
        let steps = (DRIFT_TIME / plant.period).ceil().min(1e4);
        let errors =
            interval.usual_errors(1).into_iter().zip(interval.usual_errors(steps as usize));
        for (entry, (first, later)) in errors.enumerate().filter(|(_, (a, b))| (a + b).is_finite())
        {
            let places = model.tangent().places_of(entry);
            // A quaternion's entries move by half of its angle.
            let factor = if places.len() > 1 { 2.0 } else { 1.0 };
            for place in places {
                // One step's error has the noise of two rows in it, and the later one a random walk's.
                sensing.noise[place] = sensing.noise[place].max(factor * first / 2.0_f64.sqrt());
                sensing.drift[place] = sensing.drift[place].max(factor * later / steps.sqrt());
            }
        }
        Ok(sensing)
    }
}
