//! Candidates and their trained models, with the type of the module hidden.

use std::fs;
use std::path::Path;
use std::time::Instant;

use cotangent_report::Page;
use cotangent_train::{Predictor, Window};

use crate::context::Context;
use crate::data::{Data, Set};
use crate::error::Error;
use crate::job::Job;
use crate::learner::{Learner, Trainable};
use crate::output::Form;
use crate::report;
use crate::score::{Measure, Ranking, relative_error};
use crate::trained::Trained;

/// The file in a candidate's directory that keeps its training time, for a later run that skips it.
const SECONDS: &str = "seconds.txt";
/// The steps of the rollout that is timed.
const TIMED_STEPS: usize = 256;

/// A [`Learner`] of any type of module.
pub trait Candidate {
    fn is_random(&self) -> bool;

    fn has_prior(&self) -> bool;

    /// The model for one seed and the seconds that it took, unless the directory already holds them.
    fn train(
        &self,
        data: &Data,
        seed: u64,
        directory: &Path,
        context: &Context,
    ) -> Result<(Box<dyn Contender>, f64), Error>;
}

impl<L: Learner> Candidate for L {
    fn is_random(&self) -> bool {
        Learner::is_random(self)
    }

    fn has_prior(&self) -> bool {
        Learner::has_prior(self)
    }

    fn train(
        &self,
        data: &Data,
        seed: u64,
        directory: &Path,
        context: &Context,
    ) -> Result<(Box<dyn Contender>, f64), Error> {
        let (job, timing) = (Job::new(data, self).with_seed(seed), directory.join(SECONDS));
        if !context.force
            && let Some(finished) = job.finished_in(directory)?
        {
            let seconds = fs::read_to_string(timing).ok().and_then(|text| text.trim().parse().ok());
            return Ok((Box::new(finished), seconds.unwrap_or(f64::NAN)));
        }
        tracing::info!("training {}", directory.file_name().unwrap_or_default().display());
        let timing = data.guard(context).claim(&timing, Form::unmarked("seconds"))?;
        let began = Instant::now();
        let trained = job.train_in(directory, !context.force, context)?;
        let seconds = (100.0 * began.elapsed().as_secs_f64()).round() / 100.0;
        timing.write(format!("{seconds}\n").as_bytes())?;
        Ok((Box::new(trained), seconds))
    }
}

/// A [`Trained`] of any type of module.
pub trait Contender {
    fn parameters(&self) -> usize;

    fn relative_error(&self, set: &Set, context: &Context) -> f64;

    fn training_share(&self, set: &Set) -> Result<f64, Error>;

    /// Microseconds for one step of one rollout: the best of three.
    fn step_time(&self, probe: Window, context: &Context) -> f64;

    fn save(&self, directory: &Path, context: &Context) -> Result<(), Error>;

    /// The comparison's page, with this as the recommended model, which is in `folder`.
    fn page(
        &self,
        ranking: &Ranking,
        folder: &str,
        sets: &[Set],
        context: &Context,
    ) -> Result<Page, Error>;
}

impl<M: Trainable> Contender for Trained<M> {
    fn parameters(&self) -> usize {
        self.model.num_params()
    }

    fn relative_error(&self, set: &Set, context: &Context) -> f64 {
        relative_error(&self.model, &set.runs, context.backend())
    }

    fn training_share(&self, set: &Set) -> Result<f64, Error> {
        Trained::training_share(self, set)
    }

    fn step_time(&self, probe: Window, context: &Context) -> f64 {
        let predictor = Predictor::new(&self.model, probe, context.backend());
        let once = |_| {
            let began = Instant::now();
            std::hint::black_box(predictor.rollouts(&[probe], TIMED_STEPS));
            1e6 * began.elapsed().as_secs_f64() / TIMED_STEPS as f64
        };
        (0..3).map(once).fold(f64::INFINITY, f64::min)
    }

    fn save(&self, directory: &Path, context: &Context) -> Result<(), Error> {
        Trained::save(self, directory, context)
    }

    fn page(
        &self,
        ranking: &Ranking,
        folder: &str,
        sets: &[Set],
        context: &Context,
    ) -> Result<Page, Error> {
        let evaluation = self.evaluate(sets, Measure::default(), context)?;
        report::ranking::page(ranking, folder, self, sets, &evaluation.sets)
    }
}
