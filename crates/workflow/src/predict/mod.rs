//! Rollouts over a log, written as CSV.

mod rows;

use std::path::Path;

use cotangent_dataset::{Blanks, find_logs};
use cotangent_train::{Ensemble, Window};

pub use self::rows::Predicted;
use self::rows::{Rollout, Rows};
use crate::context::Context;
use crate::error::{Error, ErrorKind};
use crate::learner::Trainable;
use crate::output::Form;
use crate::score::{Measure, energies, no_window};
use crate::trained::Trained;

/// Which rollouts [`Trained::predict`] makes, and which further columns it writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct PredictConfig {
    /// Model steps in each rollout. Default: each run from its first sample to its last.
    pub horizon: Option<usize>,
    /// Model steps between the rollouts' starts. Default: the horizon.
    pub stride: Option<usize>,
    /// The first rows of each run, which only set the state. Later rows need no state.
    pub warm_up: Option<usize>,
    /// Whether to add the learned energy of each predicted state.
    pub energy: bool,
    /// Whether to mark the steps that lie outside the training data. An ensemble always does.
    pub outside: bool,
}

impl<M: Trainable> Trained<M> {
    /// Rolls the model out over a log, and writes the states as CSV in the log's units.
    ///
    /// # Errors
    /// If the log cannot be read or the file may not be written, and if every rollout diverges.
    pub fn predict(
        &self,
        log: &str,
        output: impl AsRef<Path>,
        config: PredictConfig,
        context: &Context,
    ) -> Result<Predicted, Error> {
        let PredictConfig { horizon, stride, warm_up, energy, outside } = config;
        let measure = Measure { horizon, stride, warm_up };
        measure.check()?;
        let (record, logs) = (self.record()?, find_logs(&[log.into()], Path::new(""))?);
        let guard = self.guard(context).reading("the log", logs.iter().map(|log| log.path.clone()));
        let claim =
            guard.claim(output.as_ref(), Form::named("predictions", "run,start,step,t,"))?;
        let blanks = if warm_up.is_some() { Blanks::KeepAll } else { Blanks::KeepLast };
        let dataset = self.clone().with_blanks(blanks).dataset(&logs)?;

        let mut rollouts = Vec::new();
        for (index, run) in dataset.runs.iter().enumerate() {
            let is_logged =
                |&sample: &usize| run.truth(sample as isize).iter().any(|x| x.is_finite());
            let last_logged = (0..run.len()).rfind(is_logged).unwrap_or(0);
            let windows = measure.windows(run, horizon, stride.or(horizon).unwrap_or(1));
            let rollout = |window| Rollout {
                run: index,
                window,
                steps: horizon.unwrap_or(Window::steps_left(&window)),
            };
            let is_started = |window: &Window| window.start <= last_logged || horizon.is_none();
            rollouts.extend(windows.into_iter().filter(is_started).map(rollout));
        }
        let Some(&Rollout { window: probe, .. }) = rollouts.first() else {
            return Err(no_window(
                log,
                horizon.unwrap_or(1) + warm_up.map_or(0, |rows| rows - 1),
                &dataset.runs,
            ));
        };
        if energy && energies(&self.model, probe.run.state(0)).is_none() {
            let kind = self.model.kind();
            return Err(Error::input(format!("--energy: a model of kind {kind} has no energy")));
        }
        let members = self.interval()?.map_or(Vec::new(), |_| self.model.members());
        let ensemble = Ensemble::new(&self.model, &members, probe, context.backend());
        let outside = outside || members.len() > 1;
        let rows = Rows { dataset: &dataset, record, ensemble, energy, outside };

        let mut draft = claim.draft()?;
        let predicted = rows.write(&mut draft, &rollouts).map_err(|cause| claim.failed(cause))?;
        if predicted.diverged == predicted.rollouts {
            let cause = format!("every rollout over {log} diverged to NaN or inf");
            return Err(Error::new(ErrorKind::Diverged, cause)
                .help("nothing was written; check the log's units, or give a shorter --horizon"));
        }
        claim.commit(draft)?;
        warn(&predicted, outside);
        Ok(predicted)
    }
}

fn warn(Predicted { rollouts, diverged, steps, outside }: &Predicted, are_marked: bool) {
    if *outside > 0 {
        let marks = if are_marked { "the column `outside` marks" } else { "--outside marks" };
        tracing::warn!("{outside} of {steps} steps lie outside the training data; {marks} them");
    }
    if *diverged > 0 {
        tracing::warn!("{diverged} of {rollouts} rollouts diverged, and end in NaN or inf");
    }
}
