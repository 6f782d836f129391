//! The second-order phase, which starts from Adam's best weights.

mod curvature;
mod lbfgs;
mod marquardt;
mod secant;
mod trial;

use cotangent_core::Dynamics;

pub use self::marquardt::Marquardt;
use self::trial::Loss;
use crate::checkpoint::{Phase, Stage};
use crate::descent::Member;
use crate::problem::Problem;
use crate::{Damping, Progress, Refine, Session, TrainError};

/// The phase ends after this many steps in a row that do not lower the validation loss by
/// this share.
const PATIENCE: usize = 6;
const LEAST_GAIN: f64 = 0.002;

/// Runs the optimiser that the config asks for, or says why not.
pub(crate) fn refine<M: Dynamics + 'static>(
    model: &M,
    Member { trainer, stage, number, .. }: &mut Member,
    session: &mut Session,
) -> Result<(), TrainError> {
    let (problem, config) = (&trainer.problem, trainer.problem.config);
    if config.refine == Refine::None || config.refine_steps == Some(0) || stage.weights.is_empty() {
        return Ok(());
    }
    let stage = (*number, stage);
    if config.refine == Refine::Lbfgs {
        let loss = Loss::new(trainer);
        let step = |weights: &mut Vec<f32>, _: &mut Damping, _| lbfgs::step(&loss, weights);
        return iterate("lbfgs", config.refine_steps.unwrap_or(20), problem, stage, session, step);
    }
    match Marquardt::new(model, trainer) {
        Ok(mut marquardt) => {
            let steps = config.refine_steps.unwrap_or(marquardt.affordable_steps);
            iterate("lm", steps, problem, stage, session, |weights, damping, step| {
                marquardt.step(weights, damping, step)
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
    (number, stage): (usize, &mut Stage),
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
        session.record(number, progress, problem.held_out_loss(&stage.weights, loss), None);
        session.keep([(number, &*stage)])?;
        session.report(progress)?;
    }
    Ok(())
}
