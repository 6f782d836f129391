//! The trajectories of an experiment.

use cotangent_dataset::Trajectory;
use cotangent_dataset::simulate::{Options, Simulator};
use cotangent_workflow::Error;
use serde::Serialize;

/// Training trajectories from random starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sampling {
    pub system: &'static str,
    pub trajectories: usize,
    /// Samples in each trajectory, with its start.
    pub points: usize,
    /// The length of each, in s.
    pub span: f64,
    /// The standard deviation of the noise on every sample but the start.
    pub noise: f64,
}

impl Sampling {
    pub fn period(&self) -> f64 {
        self.span / (self.points - 1) as f64
    }

    pub fn draw(&self, simulator: &Simulator, seed: u64) -> Result<Vec<Trajectory>, Error> {
        let (runs, seconds, step) = (self.trajectories, self.span, Some(self.period()));
        let draw = |noise| {
            simulator.run(&Options { runs, seconds, seed, noise, step }).map_err(Error::other)
        };
        let splice = |(clean, noisy): (Trajectory, Trajectory)| {
            let targets = (1..noisy.len()).flat_map(|sample| noisy.state(sample));
            let states = clean.state(0).iter().chain(targets).copied().collect();
            Trajectory::new(clean.label(), self.period(), clean.state(0).len(), states, Vec::new())
        };
        Ok(draw(0.0)?.into_iter().zip(draw(self.noise)?).map(splice).collect())
    }
}
