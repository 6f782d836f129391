use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cotangent_files::{sha256, sha256_of_file};
use cotangent_logs::files_of;
use cotangent_state::System;
use serde::{Deserialize, Serialize};

use crate::Trajectory;
use crate::keep::Kept;
use crate::signal::{EulerMarks, EulerOrder, quaternion_at};

/// A file or a folder that was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Where it was.
    pub path: PathBuf,
    /// The SHA-256 of its bytes, in hexadecimal.
    pub sha256: String,
}

impl Source {
    /// Hashes a file, or the hashes of those that a folder is read from.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn of(path: &Path) -> io::Result<Self> {
        let hashes = files_of(path).into_iter().map(|file| sha256_of_file(&file));
        let hashes = hashes.collect::<io::Result<String>>()?;
        let sha256 = if path.is_dir() { sha256(hashes.as_bytes()) } else { hashes };
        Ok(Self { path: path.into(), sha256 })
    }
}

/// Logs as trajectories in SI units at one step.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The layout of the states and ports.
    pub system: System,
    /// The time between samples, in s.
    pub step: f64,
    /// The runs in order. A gap splits a run into pieces with the same label.
    pub runs: Vec<Trajectory>,
    /// The files, in order.
    pub sources: Vec<Source>,
    /// What was done to the logs: conversions, repairs and estimates.
    pub notes: Vec<String>,
    /// What is probably wrong with the logs or the config.
    pub warnings: Vec<String>,
    /// The time that `data.keep` kept and left out.
    pub(crate) kept: Kept,
    /// SI units per unit of each log, for each entry.
    pub(crate) factors: Vec<Vec<f64>>,
    /// The place in `factors` of each of `runs`.
    pub(crate) log_of_run: Vec<usize>,
    /// The first entry, the order and the columns of each attitude that is logged as angles.
    pub(crate) eulers: Vec<(usize, EulerOrder, [String; 3])>,
    /// For each of `runs`, those of each such attitude.
    pub(crate) euler_marks: Vec<Arc<[EulerMarks]>>,
}

impl Dataset {
    /// Converts a state from SI units to those of the log that `runs[run]` came from.
    pub fn to_log_units(&self, run: usize, state: &mut [f64]) {
        let factors = &self.factors[self.log_of_run[run]];
        for (entry, (value, factor)) in state.iter_mut().zip(factors).enumerate() {
            if !self.eulers.iter().any(|(first, ..)| (*first..first + 4).contains(&entry)) {
                *value /= factor;
            }
        }
    }

    /// SI units for each unit of the actuation columns, in the log that `runs[run]` came from.
    pub fn actuation_units(&self, run: usize) -> &[f64] {
        &self.factors[self.log_of_run[run]][self.system.state_width()..]
            [..self.system.actuation().len()]
    }

    /// The columns of the attitudes that are logged as Euler angles, three for each.
    pub fn euler_names(&self) -> impl Iterator<Item = &str> {
        self.eulers.iter().flat_map(|(.., names)| names).map(String::as_str)
    }

    /// The values of [`euler_names`](Self::euler_names) at a sample of `runs[run]`, as its log has them.
    pub fn logged_euler_angles(&self, run: usize, sample: usize) -> Vec<f64> {
        let (factors, trajectory) = (&self.factors[self.log_of_run[run]], &self.runs[run]);
        // A row and its sample may differ in time by rounding.
        let time = trajectory.time(sample) + 1e-3 * self.step;
        let near =
            self.eulers.iter().zip(&*self.euler_marks[run]).flat_map(|((first, ..), marks)| {
                marks
                    .at(time)
                    .into_iter()
                    .zip(&factors[*first..])
                    .map(|(angle, factor)| angle / factor)
            });
        self.euler_angles(run, trajectory.state(sample), &near.collect::<Vec<_>>())
    }

    /// A state's values of [`euler_names`](Self::euler_names), in the units of `runs[run]`'s log.
    ///
    /// Of the angles that give each attitude, these are the nearest to `previous`, an earlier
    /// result, or the principal ones if that is empty.
    pub fn euler_angles(&self, run: usize, state: &[f64], previous: &[f64]) -> Vec<f64> {
        let factors = &self.factors[self.log_of_run[run]];
        let angles = |(index, (first, order, _)): (usize, &(usize, EulerOrder, _))| {
            let near = previous.get(3 * index..3 * index + 3);
            let near = near.map(|near| [0, 1, 2].map(|k| near[k] * factors[first + k]));
            let angles = order.angles(quaternion_at(&state[*first..]), near);
            [0, 1, 2].map(|k| angles[k] / factors[first + k])
        };
        self.eulers.iter().enumerate().flat_map(angles).collect()
    }
}
