//! Training one model on a config's logs.

use std::path::{Path, PathBuf};

use cotangent::smm::read_description;
use cotangent::state::Trajectory;
use cotangent::{MANIFEST, Ranges};
use cotangent_dataset::Source;
use cotangent_identify::StoredLinear;
use cotangent_train::{
    Backend, Calibration, Ensemble, Fitted, Novelty, Session, TrainConfig, steps_in,
};

use crate::context::Context;
use crate::data::Data;
use crate::diagnosis::Diagnosis;
use crate::directory::{Claims, Content, INTERIM, Lock};
use crate::error::{Error, ErrorKind};
use crate::fingerprint::Fingerprint;
use crate::inverse::Smoothing;
use crate::learner::{Builtin, Learner, Trainable};
use crate::output::{Form, Guard};
use crate::paths::without_root;
use crate::record::{Record, Training};
use crate::score::{interval_windows, longest, usual_horizon};
use crate::trained::Trained;

/// One model to train on some data.
pub struct Job<'a, L = Builtin> {
    pub(crate) data: &'a Data,
    learner: L,
    train: TrainConfig,
}

impl Data {
    /// The job of training the config's own model.
    pub fn job(&self) -> Job<'_> {
        let (model, machine) = (self.model.clone(), self.config.whole_machine());
        Job::new(
            self,
            Builtin { model, machine, members: self.config.members, race: self.race.clone() },
        )
    }

    /// Protects the config and its logs.
    pub(crate) fn guard(&self, context: &Context) -> Guard {
        let guard = Guard::new(context).reading("the config", self.config_files());
        guard.reading("the log", self.log_files())
    }
}

impl<'a, L: Learner> Job<'a, L> {
    /// Trains with the config's `[train]` table.
    pub fn new(data: &'a Data, learner: L) -> Self {
        Self { data, learner, train: data.config.train.clone() }
    }

    /// The same job with another seed.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { train: self.train.with_seed(seed), ..self }
    }

    /// A hash of all that decides the result. Checkpoints and models of every release carry it.
    pub(crate) fn hash(&self) -> String {
        let Data { config, sources, split, .. } = self.data;
        let hashes: Vec<_> = sources.iter().map(|source| &source.sha256).collect();
        let samples: usize = split.train.iter().map(Trajectory::len).sum();
        let model = (self.learner.name(), self.learner.identity(), self.train.seed);
        let all = serde_json::json!([config.identity(), model, hashes, samples]);
        cotangent_files::sha256(all.to_string().as_bytes())
    }

    /// Trains the model, and writes no file.
    ///
    /// # Errors
    /// If the settings do not suit the data, or training diverges or is stopped.
    pub fn train(&self, context: &Context) -> Result<Trained<L::Model>, Error> {
        self.train_with(&mut context.session(), context)
    }

    /// This job's model, if a directory holds it.
    ///
    /// # Errors
    /// If the directory holds another job's finished model.
    pub fn finished_in(&self, directory: &Path) -> Result<Option<Trained<L::Model>>, Error> {
        if Content::of(directory) != Content::Finished {
            return Ok(None);
        }
        let trained = Trained::open_as(directory)?;
        if trained.record()?.training.job != self.hash() {
            return Err(Content::Finished.refusal(directory));
        }
        Ok(Some(trained))
    }

    /// Trains the model with checkpoints in a directory, and stores it there. With `resume`, it
    /// goes on from what an earlier run of this job left. A model that is already there stays
    /// whole unless the new one is finished.
    ///
    /// # Errors
    /// As [`train`](Self::train), and if the directory holds what may not be replaced.
    pub fn train_in(
        &self,
        directory: &Path,
        resume: bool,
        context: &Context,
    ) -> Result<Trained<L::Model>, Error> {
        let content = Content::of(directory);
        if !resume {
            context.check_directory(directory)?;
        } else if let Some(finished) = self.finished_in(directory)? {
            return Ok(finished);
        }
        let claims = Claims::new(directory, &self.data.guard(context))?;
        let _lock = Lock::new(directory)?;
        let mut session = if resume && content == Content::Unfinished {
            context.session().resuming_from(directory, &self.hash())?
        } else {
            claims.remove_interim()?;
            context.session().writing_to(directory, &self.hash())
        };
        if !directory.join(MANIFEST).exists() {
            session = session.with_metrics_in(claims.metrics.path().into());
        }
        let trained = match self.train_with(&mut session, context) {
            // There is nothing to go on from, and the directory is left as it was.
            Err(error) if *error.kind() == ErrorKind::Diverged => {
                session.finish()?;
                return Err(error);
            }
            Err(error) if *error.kind() == ErrorKind::Interrupted => {
                let help = "--resume goes on with the fit; until then, the directory holds its best model so far";
                let is_usable = self.store_interim(directory, &mut session, context)?
                    && !directory.join(MANIFEST).exists();
                return Err(if is_usable { error.help(help) } else { error });
            }
            result => result?,
        };
        trained.store(&claims)?;
        session.finish()?;
        Ok(Trained { location: Some(directory.into()), ..trained })
    }

    fn train_with(
        &self,
        session: &mut Session,
        context: &Context,
    ) -> Result<Trained<L::Model>, Error> {
        let Data { config, plant, split, .. } = self.data;
        if self.learner.given_delay().max(0.0) < config.modelled_delay() {
            let error = Error::input("data.delay: a module of your own must hold its delay itself")
                .help("leave the key out, and keep the past commands among the module's hidden entries");
            return Err(config.locate(error.about("data.delay")));
        }
        let fitted = self.learner.fit(plant, split, &self.train, session);
        let fitted = fitted.map_err(|error| config.locate(error))?;
        if let Some(cause) = fitted.failure {
            return Err(Error::new(ErrorKind::Diverged, format!("training failed: {cause}")).help(
                "no model was stored or replaced; try a lower train.learning_rate or train.horizon",
            ));
        }
        self.recorded(fitted, session, context)
    }

    /// Stores the best model of a fit that was stopped beside its checkpoint, if it has one.
    fn store_interim(
        &self,
        directory: &Path,
        session: &mut Session,
        context: &Context,
    ) -> Result<bool, Error> {
        let Some(fitted) = self.learner.interim(&self.data.split, &self.train, session)? else {
            return Ok(false);
        };
        let claim = self
            .data
            .guard(context)
            .claim(&directory.join(INTERIM), Form::fixed(Form::SAFETENSORS))?;
        let trained = self.recorded(fitted, session, context)?;
        let notes = trained.notes_in(directory)?;
        claim.write(&cotangent::to_bytes(&trained.model, &notes)?)?;
        Ok(true)
    }

    /// A fitted model with all that is stored beside it.
    fn recorded(
        &self,
        fitted: Fitted<L::Model>,
        session: &Session,
        context: &Context,
    ) -> Result<Trained<L::Model>, Error> {
        let Data { config, plant, split, reader, sources, .. } = self.data;
        let (features, steps) = (self.learner.baseline(), split.transitions(&plant.system)?);
        let rows = |run: &'a Trajectory| (0..run.len()).map(|k| (run.state(k), run.ports(k)));
        let ranges = Ranges::of(split.train.iter().flat_map(rows));
        let ranges = ranges.with_features(&features, plant, &steps);
        let novelty = Novelty::of(&features, plant, &steps);
        drop(steps);

        let linear = self.learner.fit_baseline(&fitted.model, split)?;
        let diagnosis = Diagnosis::new(&fitted, &linear, self.data)?;
        let stored =
            |source: &Source| Source { path: self.stored_path(&source.path), ..source.clone() };
        let record = Record {
            reader: reader.clone(),
            config_folder: None,
            typed_folder: config.base.clone(),
            config_files: self
                .data
                .config_files()
                .iter()
                .map(|file| self.stored_path(file))
                .collect(),
            sources: sources.iter().map(stored).collect(),
            fingerprint: Some(Fingerprint::of(&plant.system, &split.train)),
            ranges,
            training: Training {
                job: self.hash(),
                settings: self.train.clone(),
                horizon: fitted.horizon,
                validation_loss: fitted.validation_loss,
                validation_steps: Some(steps_in(&split.validation)),
                device: context.device_name(session.used_gpu()).into(),
                not_fused_because: fitted.not_fused_because,
            },
            linear_baseline: StoredLinear::new(&linear),
            interval: calibrate(&fitted.model, &split.validation, novelty, context.backend()),
            diagnosis: Some(diagnosis),
            prior: self
                .data
                .model
                .files(&config.base)
                .first()
                .and_then(|file| read_description(file).ok()),
            inverse: Smoothing::choose(&fitted.model, self.data),
            findings: fitted.findings,
            further: fitted.notes,
        };
        let (model, metrics) = (fitted.model, session.metrics());
        Ok(Trained { model, record: Ok(record), fitted_options: None, metrics, location: None })
    }

    /// A file's path from the config's folder, or its name alone if it was reached from the root.
    fn stored_path(&self, file: &Path) -> PathBuf {
        let from_config = file.strip_prefix(&self.data.config.base).unwrap_or(file);
        without_root(&crate::paths::portable(from_config)).into()
    }
}

impl Context {
    /// Checks that a new fit may start in a directory. It is cheap, so call it before reading logs.
    ///
    /// # Errors
    /// If the directory holds a model or a checkpoint, unless the context [forces](Self::with_force).
    pub fn check_directory(&self, directory: &Path) -> Result<(), Error> {
        match Content::of(directory) {
            Content::Unfinished | Content::Finished if !self.force => {
                Err(Content::of(directory).refusal(directory))
            }
            _ => Ok(()),
        }
    }
}

/// A model's intervals, from rollouts of up to four times the usual horizon.
fn calibrate(
    model: &impl Trainable,
    validation: &[Trajectory],
    novelty: Option<Novelty>,
    backend: &Backend,
) -> Option<Calibration> {
    let usual = usual_horizon(model.plant().period, validation);
    let horizon = (4 * usual).min(longest(validation) / 3).max(usual);
    let (members, windows) = (
        model.members(),
        interval_windows(validation, horizon, model.plant().system.state_width()),
    );
    Some(
        Ensemble::new(model, &members, *windows.first()?, backend)
            .calibrate(&windows, horizon, novelty),
    )
}
