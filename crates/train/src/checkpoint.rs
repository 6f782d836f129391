//! The resume state: all that an interrupted job needs to reach the result of an unbroken one.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::TrainError;

const FORMAT_VERSION: u32 = 2;

/// Where one call of [`fit`](crate::fit) stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub phase: Phase,
    /// Steps done in this phase.
    pub step: usize,
    pub weights: Vec<f32>,
    /// The weights with the least validation loss so far, and that loss.
    pub best: Vec<f32>,
    pub best_loss: f64,
    /// Whether Adam runs on the fused GPU path, once that has been decided.
    #[serde(default)]
    pub on_gpu: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Adam {
        moments: Option<Moments>,
        rollbacks: u32,
    },
    Refine {
        damping: f64,
        /// Steps since the validation loss last fell.
        stale: usize,
    },
    Finished {
        /// Why training ended early, if it did.
        failure: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub time: usize,
    pub first: Vec<f32>,
    pub second: Vec<f32>,
}

impl Stage {
    /// Keeps the current weights as the best if `loss` is the least so far, and says whether it is.
    pub fn offer(&mut self, loss: f64) -> bool {
        let better = loss < self.best_loss;
        if better {
            self.best.clone_from(&self.weights);
            self.best_loss = loss;
        }
        better
    }

    /// Starts a phase from the best weights.
    pub fn enter(&mut self, phase: Phase) {
        (self.phase, self.step) = (phase, 0);
        self.weights.clone_from(&self.best);
    }

    pub fn fits(&self, parameters: usize) -> bool {
        let mut parts = vec![&self.weights, &self.best];
        if let Phase::Adam { moments: Some(moments), .. } = &self.phase {
            parts.extend([&moments.first, &moments.second]);
        }
        parts.iter().all(|part| part.len() == parameters)
    }
}

/// One line of `metrics.csv`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Metric {
    pub stage: usize,
    pub optimiser: String,
    pub step: usize,
    pub train_loss: f64,
    pub validation_loss: f64,
    pub learning_rate: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub format_version: u32,
    /// Names the config and the data, so that another job's checkpoint is refused.
    job: String,
    pub stages: Vec<Stage>,
    pub metrics: Vec<Metric>,
}

impl Checkpoint {
    pub fn new(job: &str) -> Self {
        let (stages, metrics) = (Vec::new(), Vec::new());
        Self { format_version: FORMAT_VERSION, job: job.into(), stages, metrics }
    }

    pub fn read(path: &Path, job: &str) -> Result<Self, TrainError> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
        }
        let refuse = |cause: String| TrainError::Resume { path: path.into(), cause };
        let damaged = |error: serde_json::Error| refuse(format!("it is damaged ({error})"));
        let text = fs::read(path).map_err(|error| refuse(error.to_string()))?;
        let found = serde_json::from_slice::<Header>(&text).map_err(damaged)?.format_version;
        if found > FORMAT_VERSION {
            return Err(refuse(format!("it has the newer format version {found}")));
        }
        let checkpoint: Self = serde_json::from_slice(&text).map_err(damaged)?;
        if checkpoint.job != job {
            return Err(refuse("it was made with another config or other data".into()));
        }
        Ok(checkpoint)
    }

    pub fn metrics_csv(&self) -> String {
        let mut text = "stage,optimiser,step,train_loss,validation_loss,learning_rate\n".to_owned();
        for Metric { stage, optimiser, step, train_loss, validation_loss, learning_rate } in
            &self.metrics
        {
            let rate = learning_rate.map(|rate| format!("{rate:.6e}")).unwrap_or_default();
            let losses = format!("{train_loss:.6e},{validation_loss:.6e}");
            writeln!(text, "{stage},{optimiser},{step},{losses},{rate}").expect("strings grow");
        }
        text
    }
}
