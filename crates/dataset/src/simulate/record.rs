use cotangent_state::BlockKind;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::error::SimulateError;
use super::excitation::{Excitation, normal, normalise};
use super::simulator::Simulator;
use crate::Trajectory;

/// The most numbers in one simulated log: 2 GB of them.
const MOST_VALUES: f64 = 2.5e8;
/// The longest run, in s. It bounds the solver's work however long the step is.
const MOST_SECONDS: f64 = 1e6;

/// What to simulate.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The number of runs, each from a random start. Default: 40.
    pub runs: usize,
    /// The length of each run in s, rounded down to whole steps. Default: 10.
    pub seconds: f64,
    /// Fixes the starts, the inputs and the noise. A run does not depend on how many others
    /// there are, and its motion does not depend on the noise. Default: 0.
    pub seed: u64,
    /// The standard deviation of Gaussian sensor noise on each state entry, in that entry's
    /// unit. Quaternions and directions are scaled back to unit length. Default: 0.
    pub noise: f64,
    /// The sampling period in s, over which the ports are held. Default: the system's own.
    pub step: Option<f64>,
}

impl Default for Options {
    fn default() -> Self {
        Self { runs: 40, seconds: 10.0, seed: 0, noise: 0.0, step: None }
    }
}

impl Options {
    /// The number of samples in a run.
    fn samples(&self, step: f64, width: usize) -> Result<usize, SimulateError> {
        let require = |holds: bool, option, value, needed: &str| match holds {
            true => Ok(()),
            false => Err(SimulateError::Option { option, value, needed: needed.into() }),
        };
        require(self.runs > 0, "runs", self.runs as f64, "at least 1")?;
        require(step > 0.0 && step.is_finite(), "step", step, "positive and finite")?;
        require((0.0..=1e6).contains(&self.noise), "noise", self.noise, "from 0 to 1e6")?;
        // The margin keeps 0.3 / 0.1 from rounding down to 2.
        let steps = (self.seconds / step + 1e-9).floor();
        let range = format!("from one step ({step} s) to {MOST_SECONDS:e} s");
        require(steps >= 1.0 && self.seconds <= MOST_SECONDS, "seconds", self.seconds, &range)?;
        let values = (steps + 1.0) * self.runs as f64 * width as f64;
        if values > MOST_VALUES {
            return Err(SimulateError::TooLarge(values));
        }
        Ok(steps as usize + 1)
    }
}

impl Simulator {
    /// Simulates a log: runs labelled from 0, each starting at time zero.
    ///
    /// A system with actuation is driven by random inputs, with enough feedback to keep its
    /// speeds bounded.
    ///
    /// # Errors
    /// If an option is out of range, the log would be too large, or the motion diverges.
    pub fn run(&self, options: &Options) -> Result<Vec<Trajectory>, SimulateError> {
        let step = options.step.unwrap_or(self.default_step());
        let longest = self.mechanism.longest_step();
        if step > longest {
            let needed = format!("at most {longest} s, or the {} falls", self.name());
            return Err(SimulateError::Option { option: "step", value: step, needed });
        }
        let samples =
            options.samples(step, self.system.state_width() + self.system.port_width())?;
        (0..options.runs)
            .into_par_iter()
            .map(|run| self.record(run, samples, step, options))
            .collect()
    }

    fn record(
        &self,
        run: usize,
        samples: usize,
        step: f64,
        options: &Options,
    ) -> Result<Trajectory, SimulateError> {
        let [mut motion, mut sensor] = [0, 1].map(|purpose| {
            let mut random = ChaCha8Rng::seed_from_u64(options.seed);
            random.set_stream(2 * run as u64 + purpose);
            random
        });
        let mut state = self.mechanism.log_start(&mut motion);
        let (mut excitation, mut firmware) = (Excitation::new(motion, step), self.firmware(step));
        let (mut states, mut ports) = (Vec::with_capacity(samples * state.len()), Vec::new());
        for sample in 1..=samples {
            let held = self.mechanism.drive(&state, &mut excitation);
            states.extend(self.measure(&state, options.noise, &mut sensor));
            if sample < samples {
                state = self.flow(&state, &firmware.pass(&held), step)?;
            }
            ports.extend(held);
        }
        Ok(Trajectory::new(run.to_string(), step, state.len(), states, ports))
    }

    fn measure(&self, state: &[f64], noise: f64, sensor: &mut ChaCha8Rng) -> Vec<f64> {
        if noise == 0.0 {
            return state.to_vec();
        }
        let mut reading: Vec<f64> = state.iter().map(|x| x + noise * normal(sensor)).collect();
        for placed in self.system.blocks() {
            let position = &mut reading[placed.position];
            match placed.block.kind {
                BlockKind::Sphere => normalise(position),
                BlockKind::Body(_) => normalise(&mut position[3..]),
                BlockKind::Revolute | BlockKind::Prismatic | BlockKind::Output => {}
            }
        }
        reading
    }
}
