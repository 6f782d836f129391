//! From a config's logs to a stored model.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use cotangent::{Dynamics, MANIFEST, Model, ModelConfig, Plant};
use cotangent_control::Ranges;
use cotangent_dataset::{DataError, Reader, Source, Trajectory, find_logs};
use cotangent_train::{
    Backend, Calibration, Ensemble, Envelope, Fitted, Session, Split, StoredLinear, TrainConfig,
    TrainError, fit_builtin, fit_linear,
};
use sha2::{Digest, Sha256};

use crate::config::{Config, Overrides};
use crate::console;
use crate::device::DeviceArgs;
use crate::failure::Failure;
use crate::record::{Record, Stored, Training, announced};
use crate::scores::{longest, spread_windows, usual_horizon};

/// The distance between the seeds of an ensemble's members, so that ensembles with nearby seeds
/// share none.
const MEMBER_SEEDS: u64 = 1 << 32;

/// A flag that Ctrl-C raises. A second Ctrl-C ends the process at once.
static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let handler = || {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(1);
        }
    };
    if let Err(cause) = ctrlc::set_handler(handler) {
        tracing::warn!("Ctrl-C will lose the work since the last checkpoint: {cause}");
    }
    Arc::default()
});

/// A hash, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The logs that a config names.
pub struct Logs {
    reader: Reader,
    sources: Vec<Source>,
    pub plant: Plant,
    pub split: Split,
    pub tests: Vec<(String, Vec<Trajectory>)>,
}

impl Logs {
    /// Reads the logs, and any file that the config's model names.
    pub fn read(config: &mut Config) -> Result<Self, Failure> {
        let logs = Self::of(config).map_err(|error| config.locate(error))?;
        if let ModelConfig::Smm(smm) = &mut config.model {
            let resolved = smm.resolve(&config.base, &logs.plant.system);
            resolved.map_err(|error| config.locate(error))?;
        }
        let steps = |runs: &[Trajectory]| runs.iter().map(|run| run.len() - 1).sum::<usize>();
        let (train, validation) = (steps(&logs.split.train), steps(&logs.split.validation));
        let period = logs.plant.period as f32;
        tracing::info!("{train} steps of {period} s to train on, {validation} to validate");
        Ok(logs)
    }

    fn of(config: &Config) -> Result<Self, DataError> {
        let Config { data, state, ports, base, .. } = config;
        let (reader, train) = Reader::fit(data, state, ports, &find_logs(&data.train, base)?)?;
        let read = |patterns| reader.read(&find_logs(patterns, base)?).map(announced);
        let train = announced(train);
        let mut sources = train.sources;
        let split = if data.validation.is_empty() {
            Split::hold_out(train.runs)
        } else {
            let validation = read(&data.validation)?;
            sources.extend(validation.sources);
            Split { train: train.runs, validation: validation.runs }
        };
        // Read now, so that a fault in a test log shows before training and not after.
        let tests = data.test.iter().map(|(name, logs)| Ok((name.clone(), read(logs)?.runs)));
        let tests = tests.collect::<Result<_, DataError>>()?;
        let plant = Plant { system: train.system, period: train.step };
        Ok(Self { reader, sources, plant, split, tests })
    }
}

/// What a model directory holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Nothing,
    Unfinished,
    Finished,
}

impl Content {
    pub fn of(directory: &Path) -> Self {
        match [Session::CHECKPOINT, MANIFEST].map(|name| directory.join(name).exists()) {
            [true, _] => Self::Unfinished,
            [false, true] => Self::Finished,
            [false, false] => Self::Nothing,
        }
    }

    /// The refusal to write over this.
    pub fn refusal(self, directory: &Path) -> Failure {
        let (what, help) = if self == Self::Unfinished {
            ("an unfinished fit", "--resume goes on with it, and --force starts afresh")
        } else {
            ("a finished model", "choose another directory with -o, or replace it with --force")
        };
        Failure::input(format!("{} already holds {what}", directory.display())).help(help)
    }
}

/// One model to train on a config's logs.
pub struct Job<'a> {
    pub config: &'a Config,
    pub logs: &'a Logs,
    pub model: &'a ModelConfig,
    pub train: &'a TrainConfig,
}

impl Job<'_> {
    /// A hash of all that decides the result.
    fn hash(&self) -> Result<String, Failure> {
        let hashes: Vec<_> = self.logs.sources.iter().map(|source| &source.sha256).collect();
        let samples: usize = self.logs.split.train.iter().map(Trajectory::len).sum();
        let prior =
            if let ModelConfig::Smm(smm) = self.model { smm.mechanism.as_ref() } else { None };
        let model = (self.model.kind(), prior, self.train.seed);
        let all = (&self.config.written, model, hashes, samples);
        Ok(sha256(&serde_json::to_vec(&all).map_err(Failure::other)?))
    }

    /// This job's model, if the directory holds it. Another finished model there is an error.
    pub fn finished(&self, directory: &Path) -> Result<Option<Stored>, Failure> {
        if Content::of(directory) != Content::Finished {
            return Ok(None);
        }
        let stored = Stored::open(directory, &Overrides::default())?;
        if stored.record.training.job != self.hash()? {
            return Err(Content::Finished.refusal(directory));
        }
        Ok(Some(stored))
    }

    /// Trains the model and stores it, going on from a checkpoint if `resume` finds one.
    pub fn run(
        &self,
        directory: &Path,
        resume: bool,
        (device, backend): (&DeviceArgs, &Backend),
    ) -> Result<Fitted<Stored>, Failure> {
        let (Logs { plant, split, .. }, job) = (self.logs, self.hash()?);
        let (features, data) = (self.model.linear_baseline(), split.transitions(&plant.system)?);
        let (linear, envelope) =
            (fit_linear(&features, plant, &data)?, Envelope::new(&features, plant, &data));
        drop(data);

        let lock = Lock::new(directory)?;
        let session = Session::new(backend.clone()).stopped_by(STOP.clone());
        let session = session.reporting_to(console::training_progress());
        let mut session = if resume && Content::of(directory) == Content::Unfinished {
            session.resuming_from(directory, &job)?
        } else {
            session.writing_to(directory, &job)
        };
        let fitted = self.fit(&mut session).map_err(|error| self.config.locate(error))?;
        let folder = std::path::absolute(self.config.base.join("."));
        let record = Record {
            reader: self.logs.reader.clone(),
            config_folder: folder.map_err(Failure::other)?,
            sources: self.logs.sources.clone(),
            ranges: Ranges::of(
                split
                    .train
                    .iter()
                    .flat_map(|run| (0..run.len()).map(|k| (run.state(k), run.ports(k)))),
            ),
            envelope,
            training: Training {
                job,
                settings: self.train.clone(),
                horizon: fitted.horizon,
                validation_loss: fitted.validation_loss,
                device: device.name(session.used_gpu()).into(),
            },
            linear_baseline: StoredLinear::new(&linear),
            interval: calibrate(&fitted.model, &split.validation, backend),
        };
        let mut notes = record.notes()?;
        notes.extend(fitted.notes.clone());
        cotangent::save(&fitted.model, directory, &notes)?;
        // A report on the model that was here before would mislead; most often there is none.
        let _ = fs::remove_file(directory.join("eval.html"));
        session.finish()?;
        drop(lock);
        Ok(fitted.map(|model| Stored::new(model, record, directory)))
    }

    /// Fits each member. The findings are the first's, and the validation loss is their mean.
    fn fit(&self, session: &mut Session) -> Result<Fitted<Model>, TrainError> {
        let count = self.config.members;
        let member = |index: usize| {
            if count > 1 {
                tracing::info!("member {} of {count}", index + 1);
            }
            let mut train = self.train.clone();
            train.seed = train.seed.wrapping_add(index as u64 * MEMBER_SEEDS);
            fit_builtin(self.model, &self.logs.plant, &self.logs.split, &train, session)
        };
        let mut members = (0..count).map(member).collect::<Result<Vec<_>, _>>()?;
        let models: Vec<_> = members.iter().map(|member| member.model.clone()).collect();
        let loss = members.iter().map(|member| member.validation_loss).sum::<f64>() / count as f64;
        let failure = members.iter().find_map(|member| member.failure.clone());
        let mut whole = members.swap_remove(0);
        (whole.model, whole.validation_loss, whole.failure) =
            (Model::ensemble(&models)?, loss, failure);
        Ok(whole)
    }
}

/// An ensemble's intervals, for up to four times the usual horizon.
fn calibrate(model: &Model, validation: &[Trajectory], backend: &Backend) -> Option<Calibration> {
    let members = Some(model.members()).filter(|members| members.len() > 1)?;
    let usual = usual_horizon(model.plant().period, validation);
    let horizon = (4 * usual).min(longest(validation) / 3).max(usual);
    let windows = spread_windows(validation, horizon);
    Some(Ensemble::new(model, &members, *windows.first()?, backend).calibrate(&windows, horizon))
}

/// Keeps other fits out of a directory, where the system can lock one. A directory that is still
/// empty when the lock ends is removed, so that refused settings leave nothing behind.
struct Lock<'a> {
    directory: &'a Path,
    made: bool,
    _handle: Option<File>,
}

impl<'a> Lock<'a> {
    fn new(directory: &'a Path) -> Result<Self, Failure> {
        let made = !directory.exists();
        fs::create_dir_all(directory).map_err(|cause| Failure::writing(directory, &cause))?;
        let handle = File::open(directory).ok();
        if let Some(Err(TryLockError::WouldBlock)) = handle.as_ref().map(File::try_lock) {
            return Err(Failure::input(format!(
                "another fit is writing to {}",
                directory.display()
            )));
        }
        Ok(Self { directory, made, _handle: handle })
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        if self.made {
            // This fails, as it should, if the directory has any content.
            let _ = fs::remove_dir(self.directory);
        }
    }
}
