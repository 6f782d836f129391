use std::collections::BTreeMap;
use std::f64::consts::PI;

use cotangent_core::state::System;
use serde::{Deserialize, Serialize};

use crate::TrainError;

/// The most model steps in one batch, which bounds its memory.
const MAX_BATCH_STEPS: usize = 1 << 22;

/// How the learning rate changes over a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Schedule {
    /// A linear rise over the first 3 %, then a cosine down to a hundredth.
    Cosine,
    /// The full rate for the first half, and a tenth of it for the second.
    Step,
    /// The full rate throughout.
    Constant,
}

impl Schedule {
    /// The share of the full rate at a step, counted from 0.
    pub(crate) fn factor(self, step: usize, steps: usize) -> f64 {
        let done = (step + 1) as f64 / steps as f64;
        match self {
            Self::Cosine => (done / 0.03).min(1.0) * (0.505 + 0.495 * (PI * done).cos()),
            Self::Step if done > 0.5 => 0.1,
            Self::Step | Self::Constant => 1.0,
        }
    }
}

/// How the size of an error counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Loss {
    /// Robust, except that Hamiltonian models take the squared loss where the noise is Gaussian.
    Auto,
    /// `√(|e|² + δ²) − δ` for each joint and each vector of a body, so that outliers pull little.
    Robust,
    /// The mean square of the components.
    Squared,
}

/// The optimiser that follows Adam. Its result is kept only if the validation loss falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Refine {
    /// Levenberg–Marquardt if the model is small enough for a step to take about a second.
    Auto,
    /// Levenberg–Marquardt for any model whose normal equations fit in memory.
    Lm,
    /// burn's L-BFGS, which suits larger models.
    Lbfgs,
    /// Adam alone.
    None,
}

/// Settings of [`fit`](crate::fit). Those that are `None` are chosen from the model and the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainConfig {
    /// Seeds the initial weights and the batches. Default 0.
    pub seed: u64,
    /// Adam steps. Default: 1,500 to 6,000, more for more data. More fit better and take longer.
    pub steps: Option<usize>,
    /// Windows in a batch. Default 64. More give smoother, slower steps.
    pub batch: Option<usize>,
    /// Model steps in a window. Default: half a second, within 8 to 64 steps and the length of
    /// the runs. More favour long predictions and resist sensor noise.
    pub horizon: Option<usize>,
    /// The share of the steps over which the windows grow to their full length. Default 0.2.
    /// More helps a model whose first rollouts diverge.
    pub horizon_ramp: f64,
    /// Adam's peak rate. Default 0.005. More learns faster and is less stable.
    pub learning_rate: Option<f64>,
    /// Default: cosine.
    pub schedule: Schedule,
    /// The largest norm of a gradient, or 0 for no limit. Default 1.
    pub clip: f64,
    /// AdamW's decay of the weights, per unit of learning rate. Default 0. More overfits less.
    pub weight_decay: f64,
    /// Default: auto.
    pub loss: Loss,
    /// Whether errors are divided by those of holding the start state. Default true; otherwise
    /// they count in SI units.
    pub scale_errors: bool,
    /// What the errors of a state group, such as `position`, are then multiplied by. Default 1
    /// for each. More fits that group better at the cost of the others.
    pub emphasis: BTreeMap<String, f64>,
    /// The weight of the error after one step. Default 0, as the multi-step error includes it.
    pub one_step_weight: f64,
    /// The weight of the mean error over a window. Default 1.
    pub multi_step_weight: f64,
    /// Default: auto.
    pub refine: Refine,
    /// The most steps of that optimiser. Default: 10 to 40, more for a smaller model.
    pub refine_steps: Option<usize>,
    /// The most model steps in the loss of that phase, for a caller whose model needs fewer than usual.
    #[serde(skip)]
    #[doc(hidden)]
    pub steps_in_loss: Option<usize>,
}

cotangent_core::builders!(new TrainConfig {
    with_seed(seed: u64),
    with_steps(steps: Option<usize>),
    with_batch(batch: Option<usize>),
    with_horizon(horizon: Option<usize>),
    with_horizon_ramp(horizon_ramp: f64),
    with_learning_rate(learning_rate: Option<f64>),
    with_schedule(schedule: Schedule),
    with_clip(clip: f64),
    with_weight_decay(weight_decay: f64),
    with_loss(loss: Loss),
    with_scale_errors(scale_errors: bool),
    with_emphasis(emphasis: BTreeMap<String, f64>),
    with_one_step_weight(one_step_weight: f64),
    with_multi_step_weight(multi_step_weight: f64),
    with_refine(refine: Refine),
    with_refine_steps(refine_steps: Option<usize>),
});

impl Default for TrainConfig {
    fn default() -> Self {
        Self {
            seed: 0,
            steps: None,
            batch: None,
            horizon: None,
            horizon_ramp: 0.2,
            learning_rate: None,
            schedule: Schedule::Cosine,
            clip: 1.0,
            weight_decay: 0.0,
            loss: Loss::Auto,
            scale_errors: true,
            emphasis: BTreeMap::new(),
            one_step_weight: 0.0,
            multi_step_weight: 1.0,
            refine: Refine::Auto,
            refine_steps: None,
            steps_in_loss: None,
        }
    }
}

impl TrainConfig {
    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), TrainError> {
        let check = |holds: bool, key, cause: String| {
            if holds { Ok(()) } else { Err(TrainError::Setting { key, cause }) }
        };
        for (key, value) in [
            ("clip", self.clip),
            ("weight_decay", self.weight_decay),
            ("one_step_weight", self.one_step_weight),
            ("multi_step_weight", self.multi_step_weight),
        ] {
            check((0.0..f64::INFINITY).contains(&value), key, format!("{value} is not 0 or more"))?;
        }
        for (group, factor) in &self.emphasis {
            let cause = format!("{factor}, for {group}, is not 0.001 to 1000");
            check((1e-3..=1e3).contains(factor), "emphasis", cause)?;
        }
        let weight = self.one_step_weight + self.multi_step_weight;
        check(weight > 0.0, "multi_step_weight", "it and one_step_weight are both 0".into())?;
        let ramp = self.horizon_ramp;
        check((0.0..=1.0).contains(&ramp), "horizon_ramp", format!("{ramp} is not 0 to 1"))?;
        let rate = self.rate();
        let positive = rate > 0.0 && rate.is_finite();
        check(positive, "learning_rate", format!("{rate} is not a positive number"))?;
        let (batch, horizon) = (self.batch_size(), self.horizon.unwrap_or(64));
        check((1..=10_000).contains(&horizon), "horizon", format!("{horizon} is not 1 to 10000"))?;
        let most = MAX_BATCH_STEPS / horizon;
        check((1..=most).contains(&batch), "batch", format!("{batch} is not 1 to {most}"))
    }

    /// Refuses those too that do not suit a system.
    pub(crate) fn check_for(&self, system: &System) -> Result<(), TrainError> {
        let groups: Vec<_> = system.groups().into_iter().map(|group| group.name).collect();
        if let Some(name) = self.emphasis.keys().find(|name| !groups.contains(name)) {
            let cause = format!("\"{name}\" is none of the state's groups: {}", groups.join(", "));
            return Err(TrainError::Setting { key: "emphasis", cause });
        }
        self.check()
    }

    pub(crate) fn rate(&self) -> f64 {
        self.learning_rate.unwrap_or(5e-3)
    }

    pub(crate) fn batch_size(&self) -> usize {
        self.batch.unwrap_or(64)
    }
}
