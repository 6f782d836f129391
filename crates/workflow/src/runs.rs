//! A log's runs as plain arrays, for programs that step a model themselves.

use cotangent::state::Trajectory;
use cotangent_train::{Predictor, Window};

use crate::context::Context;
use crate::data::Set;
use crate::learner::Trainable;
use crate::trained::Trained;

/// An unbroken run in SI units, with a row for each period of the model. The tables are row-major.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The log's own label for the run, or else its index.
    pub label: String,
    /// The times on the log's clock, in s.
    pub times: Vec<f64>,
    /// The cleaned states. Velocities that the log lacks are smoothed over rows on both sides.
    pub states: Vec<f64>,
    /// The states from which `predict` starts, with their hidden entries. They use no later row.
    pub starts: Vec<f64>,
    /// The ports.
    pub ports: Vec<f64>,
}

impl<M: Trainable> Trained<M> {
    /// The runs of a set that was [read](Self::read) for this model.
    pub fn runs(&self, set: &Set, context: &Context) -> Vec<Run> {
        let Some(run) = set.runs.first() else { return Vec::new() };
        let predictor = Predictor::new(&self.model, Window { run, start: 0 }, context.backend());
        let arrays = |run: &Trajectory| {
            let rows = || 0..run.len();
            let windows: Vec<_> = rows().map(|start| Window { run, start }).collect();
            Run {
                label: run.label().into(),
                times: rows().map(|row| run.time(row)).collect(),
                states: rows().flat_map(|row| run.logged_state(row)).collect(),
                starts: predictor.starts(&windows),
                ports: rows().flat_map(|row| run.given_ports(row as isize)).collect(),
            }
        };
        set.runs.iter().map(arrays).collect()
    }

    /// The columns, or wildcards for them, that the training logs did not have in SI units.
    pub fn converted_columns(&self) -> Vec<&str> {
        self.record.iter().flat_map(|record| record.reader.converted_columns()).collect()
    }
}
