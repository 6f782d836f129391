use std::any::Any;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, io};

use cotangent_files::write_atomically;

use crate::checkpoint::{Checkpoint, Metric, Stage};
use crate::{Backend, TrainError};

/// Checkpoints that come faster than this are not all written.
const WRITE_INTERVAL: Duration = Duration::from_secs(1);

/// Where training stands, for a progress display.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is at work, such as `adam`, `lm` or `lbfgs`.
    pub optimiser: &'static str,
    /// Steps done by that optimiser.
    pub step: usize,
    /// The most steps that it will take.
    pub steps: usize,
    /// The latest training loss.
    pub train_loss: f64,
    /// The validation loss of the best weights so far, or infinity if it is not known.
    pub validation_loss: f64,
}

/// What surrounds one training job: its backend, its checkpoints, and whom it tells of progress.
///
/// A job may call [`fit`](crate::fit) several times. When it is resumed and makes the same calls,
/// those that had finished return at once.
pub struct Session {
    backend: Backend,
    checkpoint: Checkpoint,
    /// The calls of `fit` so far.
    stages: usize,
    directory: Option<PathBuf>,
    /// Where the metrics are kept up to date.
    metrics_file: Option<PathBuf>,
    written: Option<Instant>,
    stop: Arc<AtomicBool>,
    progress: Box<dyn FnMut(Progress)>,
    interim: Option<Box<dyn Any>>,
    has_interim: Arc<AtomicBool>,
}

impl Default for Session {
    fn default() -> Self {
        Self::new(Backend::default())
    }
}

impl Session {
    /// The file in a session's directory from which a job is resumed.
    pub const CHECKPOINT: &str = "checkpoint.json";

    /// A session that writes nothing and tells no one.
    pub fn new(backend: Backend) -> Self {
        Self {
            backend,
            checkpoint: Checkpoint::new(""),
            stages: 0,
            directory: None,
            metrics_file: None,
            written: None,
            stop: Arc::default(),
            progress: Box::new(|_| {}),
            interim: None,
            has_interim: Arc::default(),
        }
    }

    /// Keeps a checkpoint in a directory. `job` names the config and the data.
    pub fn writing_to(self, directory: &Path, job: &str) -> Self {
        Self { directory: Some(directory.into()), checkpoint: Checkpoint::new(job), ..self }
    }

    /// As [`writing_to`](Self::writing_to), from the checkpoint that the same job left there.
    pub fn resuming_from(self, directory: &Path, job: &str) -> Result<Self, TrainError> {
        let checkpoint = Checkpoint::read(&directory.join(Self::CHECKPOINT), job)?;
        Ok(Self { directory: Some(directory.into()), checkpoint, ..self })
    }

    /// Writes the [`metrics`](Self::metrics) to a file whenever the checkpoint is written.
    pub fn with_metrics_in(self, file: PathBuf) -> Self {
        Self { metrics_file: Some(file), ..self }
    }

    /// Training ends with [`TrainError::Interrupted`] soon after `stop` is set.
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// Calls `progress` after every step.
    pub fn reporting_to(self, progress: impl FnMut(Progress) + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Where the job runs.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// The training curve as CSV, with a row for each validation.
    pub fn metrics(&self) -> String {
        self.checkpoint.metrics_csv()
    }

    /// The flag of [`stopped_by`](Self::stopped_by), for work that is long between two reports.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.stop.clone()
    }

    /// Whether any call of [`fit`](crate::fit) took its latest Adam steps on the fused GPU path.
    pub fn used_gpu(&self) -> bool {
        self.checkpoint.stages.iter().any(|stage| stage.on_gpu == Some(true))
    }

    /// Whether the job's stages can be those of a model with a searched structure. A checkpoint of
    /// format version 1 holds those of a plain model, and is finished as one.
    pub fn allows_search(&self) -> bool {
        self.checkpoint.format_version > 1
    }

    /// Keeps the best model so far of a job with several stages, in case that job is stopped.
    pub fn keep_interim(&mut self, model: impl Any) {
        self.interim = Some(Box::new(model));
        self.has_interim.store(true, Ordering::Relaxed);
    }

    /// Raises a flag once there is such a model.
    pub fn flagging_interim(self, has_interim: Arc<AtomicBool>) -> Self {
        Self { has_interim, ..self }
    }

    /// That model, if one of this type was kept.
    pub fn take_interim<M: Any>(&mut self) -> Option<M> {
        Some(*self.interim.take()?.downcast().ok()?)
    }

    /// The best weights so far of the latest call of [`fit`](crate::fit).
    pub fn latest_weights(&self) -> Option<&[f32]> {
        Some(&self.checkpoint.stages.get(self.stages.checked_sub(1)?)?.best)
    }

    /// Removes the checkpoint, once the model is safely stored.
    pub fn finish(self) -> Result<(), TrainError> {
        let Some(directory) = self.directory else { return Ok(()) };
        let path = directory.join(Self::CHECKPOINT);
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                Err(TrainError::Write { path, cause })
            }
            _ => Ok(()),
        }
    }

    /// The number of the next stage, and that stage as the checkpoint has it or else as `start`
    /// makes it.
    pub(crate) fn begin(
        &mut self,
        parameters: usize,
        start: impl FnOnce() -> Stage,
    ) -> Result<(usize, Stage), TrainError> {
        self.stages += 1;
        if self.checkpoint.stages.len() < self.stages {
            self.checkpoint.stages.push(start());
            self.write()?;
        }
        let stage = self.checkpoint.stages[self.stages - 1].clone();
        if stage.fits(parameters) {
            return Ok((self.stages, stage));
        }
        let path = self.directory.clone().unwrap_or_default().join(Self::CHECKPOINT);
        let cause = format!("it does not hold the model's {parameters} weights");
        Err(TrainError::Resume { path, cause })
    }

    /// Makes these stages, each with its number, the points from which the job would resume.
    pub(crate) fn keep<'a>(
        &mut self,
        stages: impl IntoIterator<Item = (usize, &'a Stage)>,
    ) -> Result<(), TrainError> {
        for (number, stage) in stages {
            self.checkpoint.stages[number - 1].clone_from(stage);
        }
        if self.written.is_some_and(|at| at.elapsed() < WRITE_INTERVAL) {
            return Ok(());
        }
        self.write()
    }

    /// Adds a line to the metrics. It is written with the next stage that is kept.
    pub(crate) fn record(
        &mut self,
        stage: usize,
        progress: Progress,
        loss: f64,
        learning_rate: Option<f64>,
    ) {
        // Stages that run together are still listed one after the other.
        let place = self.checkpoint.metrics.partition_point(|metric| metric.stage <= stage);
        self.checkpoint.metrics.insert(
            place,
            Metric {
                stage,
                optimiser: progress.optimiser.into(),
                step: progress.step,
                train_loss: progress.train_loss,
                validation_loss: loss,
                learning_rate,
            },
        );
    }

    /// The training and the validation loss at each validation of a stage's Adam steps.
    pub(crate) fn adam_losses(&self, stage: usize) -> Vec<[f64; 2]> {
        let is_adams = |metric: &&Metric| metric.stage == stage && metric.optimiser == "adam";
        let metrics = self.checkpoint.metrics.iter().filter(is_adams);
        metrics.map(|metric| [metric.train_loss, metric.validation_loss]).collect()
    }

    /// The calls of [`fit`](crate::fit) so far.
    pub fn stages(&self) -> usize {
        self.stages
    }

    /// Leaves out of the [`metrics`](Self::metrics) some of those calls, counted from 0.
    pub fn forget_metrics(&mut self, stages: Range<usize>) {
        self.checkpoint.metrics.retain(|metric| !stages.contains(&metric.stage.saturating_sub(1)));
    }

    /// Reports a step.
    ///
    /// # Errors
    /// As [`check_stop`](Self::check_stop).
    pub fn report(&mut self, progress: Progress) -> Result<(), TrainError> {
        (self.progress)(progress);
        self.check_stop()
    }

    /// Ends the job if it has been told to stop.
    ///
    /// # Errors
    /// [`TrainError::Interrupted`], after the checkpoint has been written.
    pub fn check_stop(&mut self) -> Result<(), TrainError> {
        if self.stop.load(Ordering::Relaxed) {
            self.write()?;
            return Err(TrainError::Interrupted);
        }
        Ok(())
    }

    pub(crate) fn write(&mut self) -> Result<(), TrainError> {
        let Some(directory) = &self.directory else { return Ok(()) };
        let write = |path: PathBuf, bytes: io::Result<Vec<u8>>| {
            let written = bytes.and_then(|bytes| write_atomically(&path, &bytes));
            written.map_err(|cause| TrainError::Write { path, cause })
        };
        let state = serde_json::to_vec(&self.checkpoint).map_err(Into::into);
        write(directory.join(Self::CHECKPOINT), state)?;
        if let Some(file) = &self.metrics_file {
            write(file.clone(), Ok(self.metrics().into()))?;
        }
        self.written = Some(Instant::now());
        Ok(())
    }
}
