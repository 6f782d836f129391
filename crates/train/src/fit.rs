use cotangent::{Dynamics, Notes};
use cotangent_fuse::unflatten;

use crate::checkpoint::{Phase, Stage};
use crate::refine::{FIRST_DAMPING, refine};
use crate::{Session, Split, TrainConfig, TrainError, Trainer};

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
    /// Why training ended early, if it did. The model is then the last good one.
    pub failure: Option<String>,
    /// Whether the fit ran on the fused path. An eager fit is many times slower, and cannot finish
    /// with Levenberg–Marquardt.
    pub fused: bool,
    /// Why it did not, such as the operation that has no fused form.
    pub not_fused_because: Option<String>,
    /// What the fit found out, as text for the user.
    pub findings: Vec<String>,
    /// The same as data, to be stored with the model.
    pub notes: Notes,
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
pub fn fit<M: Dynamics + 'static>(
    model: M,
    split: &Split,
    config: &TrainConfig,
    session: &mut Session,
) -> Result<Fitted<M>, TrainError> {
    let mut trainer = Trainer::new(&model, split, config, &session.backend)?;
    let weights = trainer.weights();
    let mut stage = session.begin(weights.len(), || Stage {
        phase: Phase::Adam { moments: None, rollbacks: 0 },
        step: 0,
        weights: weights.to_vec(),
        best: weights.to_vec(),
        best_loss: trainer.problem.validation_loss(weights),
        on_gpu: None,
    })?;
    let failure = loop {
        let next = match &stage.phase {
            Phase::Adam { .. } => match trainer.descend(&mut stage, session)? {
                None => Phase::Refine { damping: FIRST_DAMPING, stale: 0 },
                failure => Phase::Finished { failure },
            },
            Phase::Refine { .. } => {
                refine(&model, &trainer.problem, &mut stage, session)?;
                Phase::Finished { failure: None }
            }
            Phase::Finished { failure } => break failure.clone(),
        };
        stage.enter(next);
        session.keep(&stage)?;
    };
    session.write()?;
    Ok(Fitted {
        model: unflatten(model, &stage.best),
        validation_loss: stage.best_loss,
        horizon: trainer.problem.windows.horizon,
        failure,
        fused: trainer.is_fused(),
        not_fused_because: trainer.problem.engine.not_fused_because(),
        findings: Vec::new(),
        notes: Notes::new(),
    })
}
