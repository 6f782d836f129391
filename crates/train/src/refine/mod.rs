//! The second-order phase, which starts from Adam's best weights.

mod curvature;
mod lbfgs;
mod marquardt;
mod secant;
mod trial;

use cotangent_core::Dynamics;

use self::curvature::Curvature;
use self::trial::Trial;
use crate::checkpoint::{Phase, Stage};
use crate::problem::Problem;
use crate::{Damping, Progress, Refine, Session, TrainError};

/// The loss and its gradient are taken over windows with at most this many steps in all.
const MAX_STEPS_IN_LOSS: usize = 200_000;
/// The phase ends after this many steps in a row that do not lower the validation loss by
/// this share.
const PATIENCE: usize = 6;
const LEAST_GAIN: f64 = 0.002;

/// Runs the optimiser that the config asks for, or says why not.
pub(crate) fn refine<M: Dynamics + 'static>(
    model: &M,
    problem: &Problem,
    stage: &mut Stage,
    session: &mut Session,
) -> Result<(), TrainError> {
    let Problem { config, windows, .. } = problem;
    if config.refine == Refine::None || config.refine_steps == Some(0) || stage.weights.is_empty() {
        return Ok(());
    }
    let indices = windows.spread((MAX_STEPS_IN_LOSS / (windows.memory + windows.horizon)).max(1));
    let batch = windows.batch(&indices, windows.horizon);
    if config.refine == Refine::Lbfgs {
        let step =
            |weights: &mut Vec<f32>, _: &mut Damping, _| lbfgs::step(problem, &batch, weights);
        return iterate("lbfgs", config.refine_steps.unwrap_or(20), problem, stage, session, step);
    }
    match Curvature::new(model, problem, indices, stage.weights.len(), session.backend()) {
        Ok(curvature) => {
            let (affordable, gradients) = curvature.plan(&batch);
            let steps = config.refine_steps.unwrap_or(affordable);
            // A step ends with the gradient that the next one starts from.
            let mut last = None;
            iterate("lm", steps, problem, stage, session, |weights, damping, step| {
                let gauss_newton = curvature.at(problem, weights, step);
                let start = last.take().or_else(|| Trial::at(problem, &batch, weights.clone()))?;
                let end =
                    marquardt::step(problem, &batch, gauss_newton, gradients, start, damping)?;
                weights.clone_from(&end.weights);
                Some(last.insert(end).loss)
            })
        }
        Err(cause) => {
            tracing::info!("Levenberg-Marquardt is skipped: {cause}");
            Ok(())
        }
    }
}

/// Repeats a step, which changes the weights and the damping and gives the new training loss, or
/// `None` if it can do no more.
fn iterate(
    optimiser: &'static str,
    steps: usize,
    problem: &Problem,
    stage: &mut Stage,
    session: &mut Session,
    mut step: impl FnMut(&mut Vec<f32>, &mut Damping, usize) -> Option<f64>,
) -> Result<(), TrainError> {
    while let Phase::Refine { damping, stale } = stage.phase
        && stage.step < steps
        && stale < PATIENCE
    {
        let mut damping = Damping(damping);
        let stepped = step(&mut stage.weights, &mut damping, stage.step);
        // A step that was cut short is not kept, so a resumed job takes it again.
        session.check_stop()?;
        let Some(train_loss) = stepped else { break };
        let loss = problem.validation_loss(&stage.weights);
        let worthwhile = loss < (1.0 - LEAST_GAIN) * stage.best_loss;
        let better = loss * problem.chance_factor() < stage.best_loss && stage.offer(loss);
        let stale = if better && worthwhile { 0 } else { stale + 1 };
        (stage.phase, stage.step) = (Phase::Refine { damping: damping.0, stale }, stage.step + 1);
        let (step, validation_loss) = (stage.step, problem.shown_loss(stage.best_loss));
        let progress = Progress { optimiser, step, steps, train_loss, validation_loss };
        session.record(progress, problem.held_out_loss(&stage.weights, loss), None);
        session.keep(stage)?;
        session.report(progress)?;
    }
    Ok(())
}
