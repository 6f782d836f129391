//! A job from start to end: the model, its scores and its report.

use std::fs;
use std::path::Path;

use cotangent::Model;

use crate::context::Context;
use crate::data::Data;
use crate::directory::REPORT;
use crate::error::Error;
use crate::evaluation::Evaluation;
use crate::job::Job;
use crate::learner::{Learner, Trainable};
use crate::output::Form;
use crate::report;
use crate::score::Measure;
use crate::trained::Trained;

/// A model that has just been trained, with its scores.
#[non_exhaustive]
pub struct Fit<M = Model> {
    /// The model.
    pub trained: Trained<M>,
    /// Its errors on the validation data, and then on each test set.
    pub evaluation: Evaluation,
    /// The report, as one HTML page.
    pub report: String,
}

impl Data {
    /// Trains and scores the config's own model.
    ///
    /// # Errors
    /// As [`Job::train`].
    pub fn fit(&self, context: &Context) -> Result<Fit, Error> {
        self.job().fit(context)
    }
}

impl<L: Learner> Job<'_, L> {
    /// Trains and scores the model, and writes no file.
    ///
    /// # Errors
    /// As [`train`](Self::train).
    pub fn fit(&self, context: &Context) -> Result<Fit<L::Model>, Error> {
        Fit::new(self.train(context)?, self.data, context)
    }

    /// Trains the model in a directory, scores it, and leaves the report there.
    ///
    /// # Errors
    /// As [`train_in`](Self::train_in).
    pub fn fit_in(
        &self,
        directory: impl AsRef<Path>,
        resume: bool,
        context: &Context,
    ) -> Result<Fit<L::Model>, Error> {
        let directory = directory.as_ref();
        let fit = Fit::new(self.train_in(directory, resume, context)?, self.data, context)?;
        fit.trained.save_report(directory, &fit.report, context)?;
        Ok(fit)
    }
}

impl<M: Trainable> Fit<M> {
    fn new(trained: Trained<M>, data: &Data, context: &Context) -> Result<Self, Error> {
        let sets = data.sets();
        let evaluation = trained.evaluate(&sets, Measure::default(), context)?;
        let report = report::page("Fit", &trained, &sets, &evaluation.sets)?.html();
        Ok(Self { trained, evaluation, report })
    }

    /// Writes a model directory that every command accepts, with the report.
    ///
    /// # Errors
    /// As [`Trained::save`].
    pub fn save(&self, directory: impl AsRef<Path>, context: &Context) -> Result<(), Error> {
        self.trained.save(&directory, context)?;
        self.trained.save_report(directory.as_ref(), &self.report, context)
    }
}

impl<M: Trainable> Trained<M> {
    /// The fit's report, if the model's directory has it.
    pub fn stored_report(&self) -> Option<String> {
        let page = self.location.as_ref()?.join(REPORT);
        Form::page().describes(&page).then(|| fs::read_to_string(page).ok())?
    }

    /// Writes the fit's report into a directory that the model has been [saved](Self::save) to.
    ///
    /// # Errors
    /// If the file cannot be written or may not be replaced.
    pub fn save_report(
        &self,
        directory: &Path,
        report: &str,
        context: &Context,
    ) -> Result<(), Error> {
        let claim = self.guard(context).claim(&directory.join(REPORT), Form::page())?;
        claim.write(report.as_bytes())?;
        tracing::info!("report: {}", claim.path().display());
        Ok(())
    }
}
