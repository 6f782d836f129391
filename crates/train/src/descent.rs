//! The first-order phase: Adam's steps between validations, with rollbacks and an early end.

use crate::adam::Adam;
use crate::checkpoint::{Phase, Stage};
use crate::choice::{choose_device, keep_device};
use crate::crew::{advance, gpu_groups};
use crate::{Progress, Session, TrainError, Trainer};

/// The validation loss is measured about this many times in a run.
const VALIDATIONS: usize = 40;
/// Training ends early after this many validations in a row with this multiple of the least loss.
const PATIENCE: usize = 8;
const OVERFIT: f64 = 1.1;
const MAX_ROLLBACKS: u32 = 12;

/// A trainer with its stage of a session.
pub(crate) struct Member<'a> {
    pub trainer: Trainer<'a>,
    pub stage: Stage,
    /// The number of that stage.
    pub number: usize,
    /// The cause, if its loss would not stay finite.
    pub failure: Option<String>,
}

/// Takes the remaining Adam steps of all members that are in that phase.
pub(crate) fn descend(members: &mut [Member], session: &mut Session) -> Result<(), TrainError> {
    let is_adam = |member: &&mut Member| matches!(member.stage.phase, Phase::Adam { .. });
    let mut members: Vec<_> = members.iter_mut().filter(is_adam).collect();
    let mut undecided = Vec::new();
    for member in &mut members {
        member.restore();
        match member.stage.on_gpu {
            Some(on_gpu) => keep_device(&mut member.trainer, on_gpu),
            None => undecided.push(&mut member.trainer),
        }
    }
    choose_device(&mut undecided);
    members.iter_mut().for_each(|member| member.stage.on_gpu = Some(member.trainer.on_gpu));
    loop {
        session.keep(members.iter().map(|member| (member.number, &member.stage)))?;
        members.retain(|member| member.goes_on(session));
        if members.is_empty() {
            return Ok(());
        }
        let losses = until_validation(&mut members, session);
        if let Err(TrainError::Device(_)) = losses {
            session.write()?;
        }
        for (member, loss) in members.iter_mut().zip(losses?) {
            match loss {
                Some(loss) => member.validated(loss, session),
                None => member.roll_back(),
            }
        }
    }
}

/// Steps to the next validation. Gives each member's validation loss, unless something is not finite.
fn until_validation(
    members: &mut [&mut Member],
    session: &mut Session,
) -> Result<Vec<Option<f64>>, TrainError> {
    let shown: Vec<_> =
        members.iter().map(|member| member.progress(member.stage.best_loss)).collect();
    let mut trainers: Vec<_> = members.iter_mut().map(|member| &mut member.trainer).collect();
    let count =
        |own: &&mut Trainer| (own.steps / VALIDATIONS).clamp(10, 250).min(own.steps - own.step);
    let counts: Vec<_> = trainers.iter().map(count).collect();
    // Until a GPU's first losses are read, the validation loss stands in for them.
    advance(&mut trainers, &counts, &mut |index, step, loss| {
        let train_loss = loss.unwrap_or(shown[index].train_loss);
        session.report(Progress { step, train_loss, ..shown[index] })
    })?;

    let mut losses = vec![None; trainers.len()];
    for group in gpu_groups(&trainers) {
        let lead = &trainers[group[0]];
        let weights: Vec<_> = group.iter().map(|&index| trainers[index].weights()).collect();
        let remote = lead.remote().expect("the group is on a GPU");
        for (&index, outputs) in
            group.iter().zip(remote.outputs(&weights, lead.problem.validation_batch())?)
        {
            losses[index] = Some(lead.problem.validation_loss_of(&outputs));
        }
    }
    let loss = |(own, found): (&&mut Trainer, Option<f64>)| {
        let is_finite = own.last_loss.is_some() && own.adam.is_finite();
        is_finite.then(|| found.unwrap_or_else(|| own.problem.validation_loss(own.weights())))
    };
    Ok(trainers.iter().zip(losses).map(loss).collect())
}

impl Member<'_> {
    fn restore(&mut self) {
        let Self { trainer, stage, .. } = self;
        let Phase::Adam { moments, rollbacks } = stage.phase.clone() else { return };
        trainer.adam = Adam::new(stage.weights.clone(), moments);
        (trainer.step, trainer.rollbacks) = (stage.step, rollbacks);
    }

    fn rate(&self) -> f64 {
        self.trainer.course().update(self.trainer.step).rate
    }

    fn progress(&self, train_loss: f64) -> Progress {
        let Trainer { step, steps, ref problem, .. } = self.trainer;
        let validation_loss = problem.shown_loss(self.stage.best_loss);
        Progress { optimiser: "adam", step, steps, train_loss, validation_loss }
    }

    fn goes_on(&self, session: &Session) -> bool {
        self.failure.is_none()
            && self.stage.step < self.trainer.steps
            && !self.only_overfits(session)
    }

    /// Whether the validation loss has long stayed well over its least, while the training loss fell.
    fn only_overfits(&self, session: &Session) -> bool {
        let losses = session.adam_losses(self.number);
        let Some(recent) = losses.last_chunk::<PATIENCE>() else { return false };
        let (first, last) = (recent[0], recent[PATIENCE - 1]);
        self.trainer.problem.config.steps.is_none()
            && recent.iter().all(|[_, validation]| *validation > OVERFIT * self.stage.best_loss)
            && last[0] < first[0].min(last[1] / 2.0)
    }

    /// Moves the stage to the trainer's weights, whose validation loss this is.
    fn validated(&mut self, loss: f64, session: &mut Session) {
        let (progress, rate) = (self.progress(self.trainer.last_loss.unwrap_or(loss)), self.rate());
        let Self { trainer, stage, number, .. } = self;
        let Adam { weights, moments } = trainer.adam.clone();
        stage.phase = Phase::Adam { moments: Some(moments), rollbacks: trainer.rollbacks };
        (stage.weights, stage.step) = (weights, trainer.step);
        // The schedule's end has the least gradient noise, so it wins a tie.
        if stage.step == trainer.steps && loss < stage.best_loss * trainer.problem.chance_factor() {
            stage.best_loss = f64::INFINITY;
        }
        stage.offer(loss);
        session.record(
            *number,
            progress,
            trainer.problem.held_out_loss(&stage.weights, loss),
            Some(rate),
        );
    }

    fn roll_back(&mut self) {
        let (step, rollbacks) = (self.trainer.step + 1, self.trainer.rollbacks);
        if rollbacks == MAX_ROLLBACKS {
            self.failure = Some(format!(
                "the loss was not finite at step {step}, even after {MAX_ROLLBACKS} rollbacks had \
                 lowered the learning rate to {:.1e}",
                self.rate()
            ));
            return;
        }
        tracing::warn!(
            "the loss is not finite at step {step}: going back to the best weights with a lower \
             learning rate"
        );
        self.stage.weights.clone_from(&self.stage.best);
        self.stage.phase = Phase::Adam { moments: None, rollbacks: rollbacks + 1 };
        self.restore();
    }
}
