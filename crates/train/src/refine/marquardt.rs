use cotangent_core::Dynamics;

use super::curvature::Curvature;
use super::secant;
use super::trial::{Loss, Trial};
use crate::{DampedStep, Damping, Trainer};

/// A step that lowers the loss by less than this share is the last.
const LEAST_GAIN: f64 = 3e-4;

/// Takes Levenberg–Marquardt steps on a trainer's loss, and on its device. [`fit`](crate::fit) adds
/// validation and checkpoints to this; benchmarks use it alone.
pub struct Marquardt<'a> {
    loss: Loss<'a>,
    curvature: Curvature,
    pub(super) affordable_steps: usize,
    /// The most evaluations that [`secant`] steps may spend with one matrix.
    gradients: usize,
    /// A step ends with the gradient that the next one starts from.
    last: Option<Trial>,
}

impl<'a> Marquardt<'a> {
    /// Compiles the residuals of the model that the trainer was made for.
    ///
    /// # Errors
    /// The reason, if the model is too large or not fused.
    pub fn new<M: Dynamics + 'static>(model: &M, trainer: &'a Trainer) -> Result<Self, String> {
        let loss = Loss::new(trainer);
        let curvature = Curvature::new(model, trainer, loss.drawn.indices.clone())?;
        let (affordable_steps, gradients) = curvature.plan(&loss.batch);
        Ok(Self { loss, curvature, affordable_steps, gradients, last: None })
    }

    /// Changes the weights and the damping, and gives the new loss, or `None` if little or nothing
    /// can be gained.
    ///
    /// The Gauss–Newton matrix comes from a subsample, which the step's `number` chooses. The
    /// gradient and the test of a step use all windows, so a step cannot overfit that subsample.
    pub fn step(
        &mut self,
        weights: &mut Vec<f32>,
        damping: &mut Damping,
        number: usize,
    ) -> Option<f64> {
        let (loss, problem) = (&self.loss, self.loss.problem);
        let gauss_newton = self.curvature.at(problem, weights, number);
        let known = self.last.take().filter(|last| last.weights == *weights);
        let start = known.or_else(|| Trial::at(loss, weights.clone()))?;
        let trial = |change: &_| {
            let moved = start.moved(loss, change);
            let reached = moved.as_ref().map_or(f64::INFINITY, |moved| moved.loss);
            (!problem.is_stopped()).then_some((reached, moved))
        };
        let DampedStep { found, factor, .. } =
            damping.step(gauss_newton, &start.gradient, start.loss, trial)?;
        let converged = (1.0 - LEAST_GAIN) * start.loss;
        let end = secant::follow(loss, &factor, [start, found?], self.gradients);
        (end.loss < converged).then(|| {
            weights.clone_from(&end.weights);
            self.last.insert(end).loss
        })
    }
}
