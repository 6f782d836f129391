use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use crate::Estimator;

/// A way in which a log writes the same state with other numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Branch {
    /// Whole turns on the angle at this entry.
    Turns(usize),
    /// The other sign on the quaternion that starts at this entry.
    Sign(usize),
}

/// Each branch's count from a sample on, wherever it changes.
pub type Branches = Vec<(Branch, Vec<(usize, i32)>)>;

/// What the log itself says at each sample, in the columns where cleaning or filtering changed it.
///
/// Each list has an item for each entry, or none at all. An unchanged column is `None`.
#[derive(Clone, Debug, Default)]
pub struct Originals {
    /// The state as far as it was known then, from no later row.
    pub known: Vec<Option<Vec<f64>>>,
    /// The state without any filter. NaN stands for a blank or a suspected spike.
    pub truth: Vec<Option<Vec<f64>>>,
    /// The ports with their suspected spikes.
    pub ports: Vec<Option<Vec<f64>>>,
}

/// A whole unbroken stretch, which its pieces share.
#[derive(Clone, Debug)]
struct Samples {
    label: String,
    first_sample: usize,
    start_time: f64,
    step: f64,
    state_width: usize,
    port_width: usize,
    states: Vec<f64>,
    ports: Vec<f64>,
    branches: Branches,
    originals: Originals,
    estimator: Estimator,
}

/// States and ports at one fixed period with no gap: a run, or an unbroken piece of one.
///
/// Angles are unwrapped and quaternions keep their sign from one sample to the next. The ports
/// of sample `k` are held until sample `k + 1`.
///
/// [`state`](Self::state) and [`ports`](Self::ports) are cleaned and smoothed, which suits training
/// and uses later rows. Predictions start from what was [`known`](Self::known), and are scored
/// against the [`truth`](Self::truth). A negative sample lies before a [slice](Self::slice), and
/// one past either end of the whole stretch stands for that end.
#[derive(Clone)]
pub struct Trajectory {
    all: Arc<Samples>,
    rows: Range<usize>,
}

impl Trajectory {
    /// A run that starts at time zero, from row-major states and ports.
    ///
    /// # Panics
    /// If there is no sample, or the states and ports do not fill the same number of rows.
    pub fn new(
        label: impl Into<String>,
        step: f64,
        state_width: usize,
        states: Vec<f64>,
        ports: Vec<f64>,
    ) -> Self {
        let rows = states.len() / state_width;
        assert!(rows > 0 && states.len() == rows * state_width, "the states fill whole rows");
        assert!(ports.len().is_multiple_of(rows), "the ports fill as many rows as the states");
        let all = Samples {
            label: label.into(),
            first_sample: 0,
            start_time: 0.0,
            step,
            state_width,
            port_width: ports.len() / rows,
            states,
            ports,
            branches: Vec::new(),
            originals: Originals::default(),
            estimator: Estimator::default(),
        };
        Self { all: Arc::new(all), rows: 0..rows }
    }

    /// A new run's samples as a piece of a logged run.
    #[must_use]
    pub fn placed(mut self, first_sample: usize, start_time: f64, branches: Branches) -> Self {
        let all = Arc::make_mut(&mut self.all);
        (all.first_sample, all.start_time, all.branches) = (first_sample, start_time, branches);
        self
    }

    /// A new run's samples with the log's own values.
    #[must_use]
    pub fn with_originals(mut self, originals: Originals) -> Self {
        Arc::make_mut(&mut self.all).originals = originals;
        self
    }

    /// The same samples, of which some velocities were not logged.
    #[must_use]
    pub fn with_estimator(mut self, estimator: Estimator) -> Self {
        Arc::make_mut(&mut self.all).estimator = estimator;
        self
    }

    /// How the velocities that were not logged are found from earlier rows.
    pub fn estimator(&self) -> &Estimator {
        &self.all.estimator
    }

    /// The number of samples, at least 1.
    #[allow(clippy::len_without_is_empty, reason = "a trajectory is never empty")]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The samples of the same unbroken stretch that lie before this slice.
    pub fn earlier_samples(&self) -> usize {
        self.rows.start
    }

    /// The log's own name for the run, or else its index.
    pub fn label(&self) -> &str {
        &self.all.label
    }

    /// The index, within the whole run, of this piece's first sample.
    pub fn first_sample(&self) -> usize {
        self.all.first_sample + self.rows.start
    }

    /// The time of a sample on the log's clock, in s.
    pub fn time(&self, sample: usize) -> f64 {
        self.all.start_time + (self.rows.start + sample) as f64 * self.all.step
    }

    #[inline]
    fn row(&self, sample: isize) -> usize {
        let rows = self.all.states.len() / self.all.state_width;
        self.rows.start.saturating_add_signed(sample).min(rows - 1)
    }

    /// The state at a sample.
    pub fn state(&self, sample: usize) -> &[f64] {
        &self.all.states[(self.rows.start + sample) * self.all.state_width..]
            [..self.all.state_width]
    }

    /// The ports from a sample until the next.
    pub fn ports(&self, sample: usize) -> &[f64] {
        &self.all.ports[(self.rows.start + sample) * self.all.port_width..][..self.all.port_width]
    }

    /// [`state`](Self::state) at a sample that may lie outside this slice.
    #[inline]
    pub fn state_at(&self, sample: isize) -> &[f64] {
        &self.all.states[self.row(sample) * self.all.state_width..][..self.all.state_width]
    }

    /// [`ports`](Self::ports) at a sample that may lie outside this slice.
    #[inline]
    pub fn ports_at(&self, sample: isize) -> &[f64] {
        &self.all.ports[self.row(sample) * self.all.port_width..][..self.all.port_width]
    }

    fn original<'a>(
        &self,
        columns: &'a [Option<Vec<f64>>],
        cleaned: &'a [f64],
        sample: isize,
    ) -> impl Iterator<Item = f64> + use<'a> {
        let row = self.row(sample);
        cleaned.iter().enumerate().map(move |(entry, &cleaned)| match columns.get(entry) {
            Some(Some(column)) => column[row],
            _ => cleaned,
        })
    }

    /// The state as the log had given it by a sample. Velocities that it lacks are zero.
    pub fn known(&self, sample: isize) -> Vec<f64> {
        let known = self.original(&self.all.originals.known, self.state_at(sample), sample);
        let mut known: Vec<_> = known.collect();
        self.estimator().entries.iter().for_each(|&entry| known[entry] = 0.0);
        known
    }

    /// The log's own state at a sample, with NaN for what is left out of a score. Velocities that
    /// the log lacks are the smoothed ones.
    pub fn truth(&self, sample: isize) -> Vec<f64> {
        let truth = self.original(&self.all.originals.truth, self.state_at(sample), sample);
        let mut truth: Vec<_> = truth.collect();
        if truth.iter().any(|value| value.is_nan()) {
            self.estimator().entries.iter().for_each(|&entry| truth[entry] = f64::NAN);
        }
        truth
    }

    /// The log's own ports at a sample.
    pub fn given_ports(&self, sample: isize) -> impl Iterator<Item = f64> {
        self.original(&self.all.originals.ports, self.ports_at(sample), sample)
    }

    /// The state at a sample, with the whole turns and quaternion signs that the log gave it.
    pub fn logged_state(&self, sample: usize) -> Vec<f64> {
        self.on_branch_of(sample, self.state(sample).to_vec())
    }

    /// Any of the run's states, with the whole turns and quaternion signs that the log has at a sample.
    pub fn on_branch_of(&self, sample: usize, mut state: Vec<f64>) -> Vec<f64> {
        let row = self.rows.start + sample;
        for (branch, changes) in &self.all.branches {
            let passed = &changes[..changes.partition_point(|change| change.0 <= row)];
            match (*branch, passed.last().map_or(0, |change| change.1)) {
                (_, 0) => {}
                (Branch::Turns(entry), turns) => state[entry] += f64::from(turns) * TAU,
                (Branch::Sign(entry), _) => {
                    state[entry..entry + 4].iter_mut().for_each(|q| *q = -*q)
                }
            }
        }
        state
    }

    /// The piece that holds a range of samples. It shares their memory.
    ///
    /// # Panics
    /// If the range is empty or passes the end.
    #[must_use]
    pub fn slice(&self, samples: Range<usize>) -> Self {
        assert!(!samples.is_empty() && samples.end <= self.len(), "a slice lies inside its run");
        let rows = self.rows.start + samples.start..self.rows.start + samples.end;
        Self { all: self.all.clone(), rows }
    }

    /// As [`slice`](Self::slice), with `shift` added to each state and no sample before or after it.
    #[must_use]
    pub fn detached(&self, samples: Range<usize>, shift: &[f64]) -> Self {
        let (piece, all) = (self.slice(samples), &*self.all);
        let rows = piece.rows.clone();
        let cut = |columns: &[Option<Vec<f64>>], shift: &[f64]| {
            let column = |(entry, column): (usize, &Option<Vec<f64>>)| {
                let by = shift.get(entry).unwrap_or(&0.0);
                Some(column.as_ref()?[rows.clone()].iter().map(|value| value + by).collect())
            };
            columns.iter().enumerate().map(column).collect()
        };
        let Originals { known, truth, ports } = &all.originals;
        let originals = Originals {
            known: cut(known, shift),
            truth: cut(truth, shift),
            ports: cut(ports, &[]),
        };
        let from_start = |(branch, changes): &(Branch, Vec<(usize, i32)>)| {
            (
                *branch,
                changes
                    .iter()
                    .map(|&(row, count)| (row.saturating_sub(rows.start), count))
                    .collect(),
            )
        };
        let states =
            (0..piece.len()).flat_map(|k| piece.state(k).iter().zip(shift).map(|(x, by)| x + by));
        let ports = (0..piece.len()).flat_map(|k| piece.ports(k)).copied().collect();
        Self::new(self.label(), all.step, all.state_width, states.collect(), ports)
            .placed(
                piece.first_sample(),
                piece.time(0),
                all.branches.iter().map(from_start).collect(),
            )
            .with_originals(originals)
            .with_estimator(all.estimator.clone())
    }
}

impl PartialEq for Trajectory {
    fn eq(&self, other: &Self) -> bool {
        let place = |run: &Self| (run.len(), run.first_sample(), run.time(0), run.all.step);
        let same = |k: usize| {
            self.logged_state(k) == other.logged_state(k) && self.ports(k) == other.ports(k)
        };
        self.label() == other.label() && place(self) == place(other) && (0..self.len()).all(same)
    }
}

impl std::fmt::Debug for Trajectory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        (formatter.debug_struct("Trajectory").field("label", &self.label()))
            .field("first_sample", &self.first_sample())
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
