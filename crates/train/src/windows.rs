//! The stretches of a log from which batches are made.

use cotangent_core::state::Trajectory;
use cotangent_core::{Centred, Dynamics};
use cotangent_fuse::Batch;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::TrainConfig;
use crate::split::steps_in;

/// Neighbouring windows share an origin, which only has to be near.
const SAMPLES_PER_ORIGIN: usize = 32;

/// The place where a rollout starts.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// The trajectory that gives the start state and the ports.
    pub run: &'a Trajectory,
    /// The start state's sample.
    pub start: usize,
}

impl<'a> Window<'a> {
    /// The windows of `horizon` steps that fit into a trajectory, from those samples whose index
    /// in the whole run is a multiple of `stride`.
    pub fn along(run: &'a Trajectory, horizon: usize, stride: usize) -> impl Iterator<Item = Self> {
        let first = run.first_sample().next_multiple_of(stride) - run.first_sample();
        let starts = first..run.len().saturating_sub(horizon);
        starts.step_by(stride).map(move |start| Self { run, start })
    }

    /// The logged steps after the start.
    pub fn steps_left(&self) -> usize {
        self.run.len() - 1 - self.start
    }

    /// The log's own states after each of `horizon` steps, row-major, as a rollout would continue
    /// the logged start: with its whole turns, and its quaternions' signs. A value is NaN where the
    /// log has none, where it is a suspected spike, and past the end of the run.
    pub fn logged_truth(&self, horizon: usize) -> Vec<f64> {
        let Self { run, start } = *self;
        let truth = |step: usize| run.on_branch_of(start, run.truth((start + step) as isize));
        let mut all: Vec<_> = (1..=horizon.min(self.steps_left())).flat_map(truth).collect();
        all.resize(horizon * run.state(0).len(), f64::NAN);
        all
    }

    /// Whether the rows that give the start state hold a blank or a suspected spike. Nothing that
    /// is known by then could tell, so such a window is predicted but not scored.
    pub fn has_doubtful_start(&self) -> bool {
        let estimator = self.run.estimator();
        let rows = if estimator.entries.is_empty() { 1 } else { estimator.span.max(2) };
        let is_doubtful = |back: usize| {
            self.run.truth(self.start as isize - back as isize).iter().any(|value| value.is_nan())
        };
        (0..rows).any(is_doubtful)
    }
}

/// The horizon that the config asks for, or one that suits the runs.
pub fn training_horizon(config: &TrainConfig, runs: &[Trajectory], period: f64) -> usize {
    let mut lengths: Vec<_> = runs.iter().map(|run| run.len() - 1).collect();
    lengths.sort_unstable();
    let total = steps_in(runs);
    let mut passed = 0;
    let typical = lengths.iter().copied().find(|length| {
        passed += length;
        2 * passed >= total
    });
    let usual = ((0.5 / period).round() as usize).clamp(8, 64);
    let suitable = usual.min(typical.unwrap_or(1)).min(total / 16);
    let wanted =
        if config.multi_step_weight > 0.0 { config.horizon.unwrap_or(suitable) } else { 1 };
    wanted.min(lengths.last().copied().unwrap_or(1)).max(1)
}

/// The number of ports that a step takes from the row at its end.
pub(crate) fn leading_ports(model: &impl Dynamics) -> usize {
    if model.takes_next_actuation() { model.plant().system.actuation().len() } else { 0 }
}

/// Every window of some runs. A run shorter than the horizon gives one, with its tail masked.
#[derive(Clone)]
pub struct Windows<'a> {
    /// Each window with the index of its origin.
    places: Vec<(Window<'a>, usize)>,
    origins: Vec<Vec<f64>>,
    /// The steps in a window.
    pub horizon: usize,
    /// The logged steps that are run before each window, to set the model's hidden entries.
    pub memory: usize,
    hidden: usize,
    /// The first ports, which are taken from the row at a step's end.
    leading: usize,
    one_step_weight: f64,
    multi_step_weight: f64,
}

impl<'a> Windows<'a> {
    /// The windows of `horizon` steps, with the weights that `config` gives their steps.
    pub fn new(
        model: &impl Dynamics,
        runs: &'a [Trajectory],
        horizon: usize,
        config: &TrainConfig,
    ) -> Self {
        let origin = Centred::of(model).origin;
        let (mut places, mut origins) = (Vec::new(), Vec::new());
        for run in runs.iter().filter(|run| run.len() > 1) {
            for window in Window::along(run, horizon.min(run.len() - 1), 1) {
                if window.start % SAMPLES_PER_ORIGIN == 0 {
                    origins.push(origin.at(run.state(window.start)));
                }
                places.push((window, origins.len() - 1));
            }
        }
        let TrainConfig { one_step_weight, multi_step_weight, .. } = *config;
        let (memory, hidden, leading) =
            (model.memory(), model.hidden().len(), leading_ports(model));
        Self {
            places,
            origins,
            horizon,
            memory,
            hidden,
            leading,
            one_step_weight,
            multi_step_weight,
        }
    }

    /// The number of windows.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub(crate) fn any_masked(&self) -> bool {
        self.places.iter().any(|(window, _)| window.steps_left() < self.horizon)
    }

    /// The indices of up to `most` windows at even distances.
    pub fn spread(&self, most: usize) -> Vec<usize> {
        let count = most.min(self.count());
        (0..count).map(|index| (2 * index + 1) * self.count() / (2 * count)).collect()
    }

    /// The indices of `count` random windows, or of all if there are no more than that.
    pub(crate) fn draw(&self, count: usize, random: &mut ChaCha8Rng) -> Vec<usize> {
        if count >= self.count() {
            return self.spread(count);
        }
        (0..count).map(|_| random.random_range(0..self.count() as u64) as usize).collect()
    }

    /// The window with this index.
    pub fn window(&self, index: usize) -> Window<'a> {
        self.places[index].0
    }

    /// The sizes of the groups of windows that share an origin and start one sample apart.
    #[cfg(feature = "gpu")]
    pub fn groups(&self) -> impl Iterator<Item = usize> {
        self.places.chunk_by(|a, b| a.1 == b.1 && a.0.start + 1 == b.0.start).map(<[_]>::len)
    }

    /// The weight in the loss of a batch's first step, and of each of its others. Where the first
    /// steps only set the hidden entries, the [`Objective`](crate::Objective) sees to the rest.
    pub fn step_weights(&self, horizon: usize) -> [f32; 2] {
        let each = self.multi_step_weight / horizon as f64;
        let first = if self.memory == 0 { self.one_step_weight } else { 0.0 };
        [(each + first) as f32, each as f32]
    }

    /// What is carried besides the system's state: the hidden entries, and a count of the steps.
    pub(crate) fn carried_extras(&self) -> usize {
        self.hidden + usize::from(self.memory > 0)
    }

    /// The [`memory`](Self::memory) steps before some windows, and their first `horizon` steps.
    ///
    /// A step's inputs are its ports, its target, and its weight in the loss, which is zero past the
    /// end of the run. The states are for the [`Centred`] model.
    pub fn batch(&self, indices: &[usize], horizon: usize) -> Batch {
        let first = self.window(indices[0]).run;
        let (states, ports, total) =
            (first.state(0).len(), first.ports(0).len(), self.memory + horizon);
        let (carried, width) = (states + self.carried_extras(), ports + states + 1);
        let (mut start, mut inputs) =
            (vec![0.0; indices.len() * carried], vec![0.0; indices.len() * total * width]);
        let [first_weight, each] = self.step_weights(horizon);
        let samples = start.chunks_mut(carried).zip(inputs.chunks_mut(total * width));
        for (&index, (start, rows)) in indices.iter().zip(samples) {
            let (window @ Window { run, .. }, origin) = self.places[index];
            let rebase = |into: &mut [f32], sample: isize| {
                let pairs = run.state_at(sample).iter().zip(&self.origins[origin]);
                into.iter_mut().zip(pairs).for_each(|(to, (x, origin))| *to = (x - origin) as f32);
            };
            let copy = |into: &mut [f32], sample: isize| {
                into.iter_mut().zip(run.ports_at(sample)).for_each(|(to, &port)| *to = port as f32);
            };
            let begin = window.start as isize - self.memory as isize;
            rebase(start, begin);
            let steps = self.memory + window.steps_left().min(horizon);
            for (step, row) in rows.chunks_mut(width).enumerate() {
                let sample = begin + step.min(steps - 1) as isize;
                copy(row, sample);
                if self.leading > 0 {
                    copy(&mut row[..self.leading], sample + 1);
                }
                rebase(&mut row[ports..], sample + 1);
                row[width - 1] = match step {
                    0 => first_weight,
                    _ if step < steps => each,
                    _ => 0.0,
                };
            }
        }
        Batch { samples: indices.len(), horizon: total, start, inputs }
    }

    /// A small batch on which to check a compiled loss. Its steps count from the first on.
    pub fn probe(&self) -> Batch {
        let mut batch = self.batch(&self.spread(3), self.horizon.min(2));
        let carried = batch.start.len() / batch.samples;
        let counts = batch.start.iter_mut().skip(carried - 1).step_by(carried);
        counts.filter(|_| self.memory > 0).for_each(|count| *count = self.memory as f32);
        batch
    }
}
