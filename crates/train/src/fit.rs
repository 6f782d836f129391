use cotangent_core::Dynamics;
use cotangent_fuse::{flatten, unflatten};

use crate::checkpoint::{Phase, Stage};
use crate::descent::{Member, descend};
use crate::problem::Problem;
use crate::refine::refine;
use crate::{Backend, Crew, Damping, Session, Split, TrainConfig, TrainError, Trainer};

/// A trained model, with the weights that had the least validation loss.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fitted<M> {
    /// The model.
    pub model: M,
    /// Its loss on the validation windows, without penalties. With scaled errors, holding the
    /// start state scores about 0.5.
    pub validation_loss: f64,
    /// The steps in a training window.
    pub horizon: usize,
    /// Why training failed, if it did. The model is then the best one from before that.
    pub failure: Option<String>,
    /// Whether the fit ran on the fused path. An eager fit is many times slower, and cannot finish
    /// with Levenberg–Marquardt.
    pub fused: bool,
    /// Why it did not, such as the operation that has no fused form.
    pub not_fused_because: Option<String>,
    /// What the fit found out, as text for the user.
    pub findings: Vec<String>,
    /// The same as data, to be stored with the model.
    pub notes: serde_json::Map<String, serde_json::Value>,
}

impl<M> Fitted<M> {
    /// The same result with the model converted.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Fitted<N> {
        Fitted {
            model: convert(self.model),
            validation_loss: self.validation_loss,
            horizon: self.horizon,
            failure: self.failure,
            fused: self.fused,
            not_fused_because: self.not_fused_because,
            findings: self.findings,
            notes: self.notes,
        }
    }
}

/// Trains the parameters that are not frozen on rollouts: Adam, then [`TrainConfig::refine`].
///
/// The same model, data and config give the same weights on the same device, whatever the number
/// of threads and however often the job is interrupted and resumed.
///
/// # Errors
/// If a setting or the data does not suit the model, the checkpoint cannot be used, or the session
/// is stopped. Training that diverges is no error: see [`Fitted::failure`].
pub fn fit<M: Dynamics + 'static>(
    model: M,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<M>, TrainError> {
    let trainer = Trainer::new(&model, split, config, session.backend())?;
    Ok(run(&[&model], vec![trainer], session)?.swap_remove(0))
}

/// As a call of [`fit`] for each model with its config, in less time. Their Adam steps run side by
/// side on the CPU's threads. On a GPU, models that differ only in their weights and seeds share
/// the dispatches.
///
/// # Errors
/// As [`fit`].
pub fn fit_together<M: Dynamics + 'static>(
    members: &[(M, TrainConfig)],
    split: &Split,
    session: &mut Session,
) -> Result<Vec<Fitted<M>>, TrainError> {
    let trainers = Crew::new(members, split, session.backend())?.into_members();
    run(&members.iter().map(|(model, _)| model).collect::<Vec<_>>(), trainers, session)
}

/// As [`fit`], but keeps the weights with the least loss on the training data. That suits a model
/// which is too small to overfit: chance in the validation data would stop it short of its optimum.
///
/// # Errors
/// As [`fit`].
pub fn fit_to_optimum<M: Dynamics + 'static>(
    model: M,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<M>, TrainError> {
    let mut trainer = Trainer::new(&model, split, config, session.backend())?;
    trainer.problem.choose_on_training();
    Ok(run(&[&model], vec![trainer], session)?.swap_remove(0))
}

/// A model's [validation loss](Fitted::validation_loss), without training it.
///
/// # Errors
/// If a setting or the data does not suit the model.
pub fn validation_loss<M: Dynamics + 'static>(
    model: &M,
    split: &Split,
    config: &TrainConfig,
    backend: &Backend,
) -> Result<f64, TrainError> {
    Ok(Problem::new(model, split, config, backend)?.validation_loss(&flatten(model)))
}

/// The cause, if Adam never improved on the first weights and ended far worse than both they and
/// holding the start state are. Its loss stayed finite, but nothing was learned.
fn divergence(first: &[f32], member: &Member, session: &Session) -> Option<String> {
    let ([_, last], stage) = (session.adam_losses(member.number).pop()?, &member.stage);
    (stage.best == first && last > (2.0 * stage.best_loss).max(1.0)).then(|| {
        format!(
            "the validation loss rose from {:.3e} to {last:.3e}, and never fell",
            stage.best_loss
        )
    })
}

fn run<M: Dynamics + 'static>(
    models: &[&M],
    trainers: Vec<Trainer>,
    session: &mut Session,
) -> Result<Vec<Fitted<M>>, TrainError> {
    let mut members = Vec::new();
    for mut trainer in trainers {
        trainer.problem.stop = session.stop_flag();
        let weights = trainer.weights();
        let (number, stage) = session.begin(weights.len(), || Stage {
            phase: Phase::Adam { moments: None, rollbacks: 0 },
            step: 0,
            weights: weights.to_vec(),
            best: weights.to_vec(),
            best_loss: trainer.problem.validation_loss(weights),
            on_gpu: None,
        })?;
        members.push(Member { trainer, stage, number, failure: None });
    }
    descend(&mut members, session)?;
    models.iter().zip(members).map(|(model, member)| finish(*model, member, session)).collect()
}

/// Takes a member from the end of its Adam steps to its result.
fn finish<M: Dynamics + 'static>(
    model: &M,
    mut member: Member,
    session: &mut Session,
) -> Result<Fitted<M>, TrainError> {
    let failure = loop {
        let next = match &member.stage.phase {
            Phase::Adam { .. } => {
                match member
                    .failure
                    .take()
                    .or_else(|| divergence(&flatten(model), &member, session))
                {
                    None => Phase::Refine { damping: Damping::default().0, stale: 0 },
                    failure => Phase::Finished { failure },
                }
            }
            Phase::Refine { .. } => {
                refine(model, &mut member, session)?;
                Phase::Finished { failure: None }
            }
            Phase::Finished { failure } => break failure.clone(),
        };
        member.stage.enter(next);
        session.keep([(member.number, &member.stage)])?;
    };
    session.write()?;
    let Member { trainer, stage, .. } = member;
    Ok(Fitted {
        model: unflatten(model.clone(), &stage.best),
        validation_loss: trainer.problem.held_out_loss(&stage.best, stage.best_loss),
        horizon: trainer.problem.windows.horizon,
        failure,
        fused: trainer.is_fused(),
        not_fused_because: trainer.problem.engine.not_fused_because(),
        findings: Vec::new(),
        notes: serde_json::Map::new(),
    })
}
